format: 1
algorithm: heuristic
parameters:
  gap_function: polynomial
  gap_exponent: 0.5
  gap_scale: 1.198
  tail_exponent: 2.0
  tail_scale: 2.0
  tail_stop: true
  dynamic_tail: true
  demand_sampling: true
  warmup: 1
  sigma: 0.5
delta: 0.05
tolerance: 0.0
max_samples: 1000000
cost: 42.24
certified: true
certificate:
  confidence: 0.99
  attempt: 1
  error_bound: 0.01
  streams: 1
  covers:
    arms:
    - 3
    - 3
    noise: 0.5
    tolerance: 0.0
    max_samples: 1000000
  scenarios:
  - algorithm: heuristic
    parameters:
      gap_function: polynomial
      gap_exponent: 0.5
      gap_scale: 1.198
      tail_exponent: 2.0
      tail_scale: 2.0
      tail_stop: true
      dynamic_tail: true
      demand_sampling: true
      warmup: 1
      sigma: 0.5
    scenario: sparse, gap 0.4, 3 arms
    problem:
      family: sparse
      rewards: gaussian
      sigma: 0.5
      arms: 3
      gap: 0.4
      best: 0.5
    runs: 1000
    correct: 989
    wrong: 11
    capped: 0
    accuracy: 0.989
    accuracy_low: 0.9786227003591085
    accuracy_high: 0.995216222757279
    confidence: 0.99
    mean_samples: 42.24
    mean_samples_se: 1.560440121687908
    median_samples: 33.0
    p95_samples: 102.0
