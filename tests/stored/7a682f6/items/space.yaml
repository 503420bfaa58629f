trials: 6
tolerance: 0.03
certify: {runs: 1000}
rounds: {per_arm: 5}
problems:
  - {family: items, arms: 4, items: 60, accuracy: 0.6, spread: 0.12, correlation: 0.5}
search:
  racing:
    gap_scale: {low: 1, high: 6, log: true}
  successive_halving: {budget: 240}
