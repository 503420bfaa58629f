certify: {runs: 1000}
control: true
delta: 0.05
format: 1
guard: true
max_samples: 2000000
problems:
- arm: variant
  control: A
  drift: [1.08, 1.1, 1.06, 1.12, 0.987, 0.814, 0.748]
  family: data
  path: pilot.csv
  round: date
  successes: conversions
  trials: visitors
  uncertainty: true
rounds: {name: day, total: 5990}
search:
  racing:
    gap_scale: {high: 6, low: 3.5}
    head_start: 0.5
tolerance: 0.005
trials: 6
