trials: 30
certify: {runs: 4000}
problems:
  - {family: sparse, arms: [2, 5], gap: 0.2}
search:
  my_rule.py:MyRule:
    width: {low: 0.5, high: 6}
    strikes: {low: 1, high: 30, log: true}
