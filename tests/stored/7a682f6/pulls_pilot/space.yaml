certify: {runs: 1000}
delta: 0.05
format: 1
max_samples: 400000
problems:
- {arm: variant, family: data, path: pilot.csv, successes: conversions, trials: 
    visitors, uncertainty: true}
search:
  heuristic:
    gap_exponent: {high: 1.0, low: 0.3}
    gap_scale: {high: 300, log: true, low: 0.3}
    sigma: 0.32
    tail_exponent: {high: 2.5, low: 0.5}
    tail_scale: {high: 300, log: true, low: 0.3}
    warmup: {high: 260, log: true, low: 13}
tolerance: 0.01
trials: 6
