format: 1
algorithm: racing
parameters:
  gap_exponent: 0.5
  gap_scale: 2.258
  slack: 1.0
  warmup: 1
  prior: 5.0
  sigma: 0.5
  head_start: 0.5
  budget: null
rounds:
  per_arm: 5
  name: round
delta: 0.05
tolerance: 0.03
max_samples: 1000000
cost: 107.46
certified: true
certificate:
  confidence: 0.99
  attempt: 1
  error_bound: 0.01
  streams: 1
  covers:
    arms:
    - 4
    - 4
    noise: 0.4898979485566356
    tolerance: 0.03
    max_samples: 1000000
    rounds:
      per_arm: 5
      name: round
    scenarios:
    - arms:
      - 4
      - 4
      noise: 0.4898979485566356
      rewards:
      - 0.0
      - 1.0
      items: 60
  guard: false
  blind_accuracy: 0.30625
  worst_case:
    algorithm: racing
    parameters:
      gap_exponent: 0.5
      gap_scale: 2.258
      slack: 1.0
      warmup: 1
      prior: 5.0
      sigma: 0.5
      head_start: 0.5
      budget: null
    scenario: 1 at 0.523, 3 just over 0.03 behind
    problem:
      family: items
      arms: 4
      items: 60
      accuracy: 0.6
      spread: 0.12
      correlation: 0.5
      vary:
        means:
        - 0.523
        - 0.49297
        repeats:
        - 1
        - 3
    runs: 5000
    correct: 4056
    wrong: 944
    capped: 0
    accuracy: 0.8112
    accuracy_low: 0.7979798399664649
    accuracy_high: 0.8239245472960455
    confidence: 0.99
    mean_samples: 170.353
    mean_samples_se: 0.5922197421942373
    median_samples: 175.0
    p95_samples: 225.0
    mean_rounds: 10.2976
    median_rounds: 11.0
    p95_rounds: 12.0
    most_rounds: 12.0
    role: guard
  scenarios:
  - algorithm: racing
    parameters:
      gap_exponent: 0.5
      gap_scale: 2.258
      slack: 1.0
      warmup: 1
      prior: 5.0
      sigma: 0.5
      head_start: 0.5
      budget: null
    scenario: 4 candidates, 60 items
    problem:
      family: items
      arms: 4
      items: 60
      accuracy: 0.6
      spread: 0.12
      correlation: 0.5
    runs: 1000
    correct: 970
    wrong: 30
    capped: 0
    accuracy: 0.97
    accuracy_low: 0.9549495708079716
    accuracy_high: 0.9811603602864641
    confidence: 0.99
    mean_samples: 107.46
    mean_samples_se: 1.4173769284694022
    median_samples: 107.5
    p95_samples: 180.0
    mean_rounds: 7.217
    median_rounds: 7.0
    p95_rounds: 12.0
    most_rounds: 12.0
