max_score: 60
score_aggregation: min
require_pass: secret/any
output_validator_args: [even]
