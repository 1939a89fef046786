problem_format_version: 2025-09
type: scoring
name:
  en: Halves
limits:
  time_limit: 0.5
  memory: 32
constants:
  uneven_share: 0.5
