_target_: tuner.Experiment
_recursive_: false
_convert_: all
config:
  format: 1
  algorithm: heuristic
  parameters:
    gap_function: polynomial
    gap_exponent: 0.5
    gap_scale: 1.08
    tail_exponent: 2.0
    tail_scale: 2.03
    tail_stop: true
    dynamic_tail: true
    demand_sampling: true
    warmup: 1
    sigma: 0.5
  delta: 0.05
  tolerance: 0.1
  max_samples: 5000
  cost: 26.191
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
      tolerance: 0.1
      max_samples: 5000
      scenarios:
      - arms:
        - 3
        - 3
        noise: 0.5
        rewards: null
    guard: false
    blind_accuracy: 0.33333333333333326
    worst_case:
      algorithm: heuristic
      parameters:
        gap_function: polynomial
        gap_exponent: 0.5
        gap_scale: 1.08
        tail_exponent: 2.0
        tail_scale: 2.03
        tail_stop: true
        dynamic_tail: true
        demand_sampling: true
        warmup: 1
        sigma: 0.5
      scenario: 1 at 0.5, 2 just over 0.1 behind
      problem:
        family: means
        rewards: gaussian
        sigma: 0.5
        means:
        - 0.5
        - 0.3999
        - 0.3999
      runs: 5000
      correct: 3795
      wrong: 1205
      capped: 0
      accuracy: 0.759
      accuracy_low: 0.7446268722446325
      accuracy_high: 0.772961011601272
      confidence: 0.99
      mean_samples: 100.416
      mean_samples_se: 1.1742528359533773
      median_samples: 81.0
      p95_samples: 263.0
      role: guard
    scenarios:
    - algorithm: heuristic
      parameters:
        gap_function: polynomial
        gap_exponent: 0.5
        gap_scale: 1.08
        tail_exponent: 2.0
        tail_scale: 2.03
        tail_stop: true
        dynamic_tail: true
        demand_sampling: true
        warmup: 1
        sigma: 0.5
log: null
arms: ???
seed: 0
