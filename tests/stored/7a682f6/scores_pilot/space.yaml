certify: {runs: 1000}
delta: 0.05
format: 1
max_samples: 1000000
problems:
- {family: scores, item: item, path: pilot.csv}
rounds: {per_arm: 10}
search:
  racing:
    gap_exponent: {high: 1.0, low: 0.2}
    gap_scale: {high: 15, log: true, low: 0.3}
    prior: {high: 30, log: true, low: 0.5}
    slack: {high: 4, low: 0}
tolerance: 0.03
trials: 6
