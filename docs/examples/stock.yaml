simulator: stock.py:quarter
delta: 0.05
search:
  s: {low: 0, high: 120, whole: true}
  extra: {low: 0, high: 150, whole: true}
scenarios:
  - {name: usual, demand: 20}
  - {name: busy, demand: 26}
