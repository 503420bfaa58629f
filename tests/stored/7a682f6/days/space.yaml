trials: 6
tolerance: 0.02
certify: {runs: 1000}
rounds: {total: 3000, name: day}
control: true
guard: true
problems:
  - {family: random, arms: 3, low: 0.1, high: 0.13, rewards: bernoulli}
search:
  racing:
    gap_scale: {low: 2, high: 6, log: true}
    head_start: 0.5
  kn: {head_start: 0.5}
  even_split: {rounds: 14, head_start: 0.5}
