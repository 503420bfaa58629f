format: 1
trials: 6
tolerance: 0.1
max_samples: 5000
certify: {runs: 1000}
problems:
  - {family: sparse, arms: 3, gap: 0.4}
search:
  heuristic:
    gap_scale: {low: 1, high: 8, log: true}
    tail_scale: {low: 2, high: 20, log: true}
  top_two: {}
