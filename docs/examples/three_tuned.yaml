# Three rules, each with ranges to tune, for a front of each.
trials: 90
problems:
  - {family: difficulty, arms: [2, 10], difficulty: 30, rewards: gaussian, sigma: 0.5}
search:
  heuristic:
    gap_exponent: {low: 0.3, high: 1.0}
    gap_scale: {low: 0.3, high: 100, log: true}
    tail_scale: {low: 0.3, high: 100, log: true}
  top_two:
    threshold_scale: {low: 0.1, high: 2, log: true}
    leader_share: {low: 0.2, high: 0.8}
  uniform:
    pulls: {low: 10, high: 20000, log: true}
