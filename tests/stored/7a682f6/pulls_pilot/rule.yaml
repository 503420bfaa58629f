format: 1
algorithm: heuristic
parameters:
  gap_function: polynomial
  gap_exponent: 0.8054
  gap_scale: 11.58
  tail_exponent: 1.604
  tail_scale: 7.974
  tail_stop: true
  dynamic_tail: true
  demand_sampling: true
  warmup: 96
  sigma: 0.32
delta: 0.05
tolerance: 0.01
max_samples: 400000
cost: 2946.623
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
    noise: 0.319381337436543
    tolerance: 0.01
    max_samples: 400000
    scenarios:
    - arms:
      - 4
      - 4
      noise: 0.319381337436543
      rewards:
      - 0.0
      - 1.0
  guard: false
  blind_accuracy: 0.273
  worst_case:
    algorithm: heuristic
    parameters:
      gap_function: polynomial
      gap_exponent: 0.8054
      gap_scale: 11.58
      tail_exponent: 1.604
      tail_scale: 7.974
      tail_stop: true
      dynamic_tail: true
      demand_sampling: true
      warmup: 96
      sigma: 0.32
    scenario: 1 at 0.155, 3 just over 0.01 behind
    problem:
      family: means
      rewards: bernoulli
      means:
      - 0.155
      - 0.14499
      - 0.14499
      - 0.14499
    runs: 5000
    correct: 3569
    wrong: 1431
    capped: 0
    accuracy: 0.7138
    accuracy_low: 0.6986642260130274
    accuracy_high: 0.7285957532085845
    confidence: 0.99
    mean_samples: 6737.917
    mean_samples_se: 50.30322320006009
    median_samples: 6439.5
    p95_samples: 13081.1
    role: guard
  scenarios:
  - algorithm: heuristic
    parameters:
      gap_function: polynomial
      gap_exponent: 0.8054
      gap_scale: 11.58
      tail_exponent: 1.604
      tail_scale: 7.974
      tail_stop: true
      dynamic_tail: true
      demand_sampling: true
      warmup: 96
      sigma: 0.32
    scenario: pilot.csv
    problem:
      family: data
      path: pilot.csv
      arm: variant
      successes: conversions
      trials: visitors
      uncertainty: true
    runs: 1000
    correct: 979
    wrong: 21
    capped: 0
    accuracy: 0.979
    accuracy_low: 0.9658747718276943
    accuracy_high: 0.9881262205485288
    confidence: 0.99
    mean_samples: 2946.623
    mean_samples_se: 64.06129235387817
    median_samples: 2396.0
    p95_samples: 7091.399999999999
