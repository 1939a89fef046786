name: Thirds
validator_flags: float_tolerance 1e-2
limits:
  memory: 32
