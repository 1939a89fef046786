problem_format_version: 2023-07-draft
type: [pass-fail, interactive]
name: Echo
limits:
  time_limit: 1
