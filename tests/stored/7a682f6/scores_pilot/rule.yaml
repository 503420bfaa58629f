format: 1
algorithm: racing
parameters:
  gap_exponent: 0.5
  gap_scale: 3.0
  slack: 1.0
  warmup: 1
  prior: 5.0
  sigma: 0.5
  head_start: 0.5
  budget: null
rounds:
  per_arm: 10
  name: round
delta: 0.05
tolerance: 0.03
max_samples: 1000000
cost: 731.27
certified: true
certificate:
  confidence: 0.99
  attempt: 1
  error_bound: 0.01
  streams: 1
  covers:
    arms:
    - 12
    - 12
    noise: 0.4402482464684198
    tolerance: 0.03
    max_samples: 1000000
    rounds:
      per_arm: 10
      name: round
    scenarios:
    - arms:
      - 12
      - 12
      noise: 0.4402482464684198
      rewards:
      - 0.0
      - 1.0
      items: 150
  guard: false
  blind_accuracy: 0.25
  worst_case:
    algorithm: racing
    parameters:
      gap_exponent: 0.5
      gap_scale: 3.0
      slack: 1.0
      warmup: 1
      prior: 5.0
      sigma: 0.5
      head_start: 0.5
      budget: null
    scenario: 1 at 0.693, 11 just over 0.03 behind
    problem:
      family: scores
      path: pilot.csv
      item: item
      vary:
        means:
        - 0.693
        - 0.66297
        repeats:
        - 1
        - 11
    runs: 5000
    correct: 4462
    wrong: 538
    capped: 0
    accuracy: 0.8924
    accuracy_low: 0.8817926141299908
    accuracy_high: 0.9023807561248515
    confidence: 0.99
    mean_samples: 1207.154
    mean_samples_se: 2.7194512571156646
    median_samples: 1230.0
    p95_samples: 1480.0
    mean_rounds: 13.2668
    median_rounds: 14.0
    p95_rounds: 14.0
    most_rounds: 15.0
    role: guard
  scenarios:
  - algorithm: racing
    parameters:
      gap_exponent: 0.5
      gap_scale: 3.0
      slack: 1.0
      warmup: 1
      prior: 5.0
      sigma: 0.5
      head_start: 0.5
      budget: null
    scenario: pilot.csv
    problem:
      family: scores
      path: pilot.csv
      item: item
    runs: 1000
    correct: 1000
    wrong: 0
    capped: 0
    accuracy: 1.0
    accuracy_low: 0.995405417351527
    accuracy_high: 1.0
    confidence: 0.99
    mean_samples: 731.27
    mean_samples_se: 3.487642577838324
    median_samples: 740.0
    p95_samples: 890.0
    mean_rounds: 11.857
    median_rounds: 12.0
    p95_rounds: 14.0
    most_rounds: 14.0
