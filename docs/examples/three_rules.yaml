# Three rules, each with ranges to tune, on one problem whose lower bound is known.
delta: 0.05
trials: 60
problems:
  - {family: means, means: [1.0, 0.8, 0.7, 0.6, 0.5]}
search:
  heuristic:
    gap_scale: {low: 0.3, high: 100, log: true}
    tail_scale: {low: 0.3, high: 100, log: true}
  lil_ucb:
    beta: {low: 0, high: 1.5}
    lambda: {low: 0.1, high: 10, log: true}
    lambda_arms: 0
  top_two:
    threshold_scale: {low: 0.1, high: 2, log: true}
