format: 1
algorithm: racing
parameters:
  gap_exponent: 0.5
  gap_scale: 3.5
  slack: 1.0
  warmup: 1
  prior: 5.0
  sigma: 0.5
  head_start: 0.5
  budget: null
rounds:
  total: 5990
  name: day
control: true
delta: 0.05
tolerance: 0.005
max_samples: 2000000
cost: 144155.34
certified: true
certificate:
  confidence: 0.99
  attempt: 1
  error_bound: 0.01
  streams: 1
  covers:
    arms:
    - 4
    - 4
    noise: 0.2214206629924136
    tolerance: 0.005
    max_samples: 2000000
    rounds:
      total: 5990
      name: day
    control: true
    scenarios:
    - arms:
      - 4
      - 4
      noise: 0.20884661553780967
      rewards:
      - 0.0
      - 1.0
      means:
      - 0.0405051
      - 0.0522484
      traffic: 5990
    - arms:
      - 4
      - 4
      noise: 0.2214206629924136
      rewards:
      - 0.0
      - 1.0
      means:
      - 0.0517
      - 0.0517
      traffic: 5990
    - arms:
      - 4
      - 4
      noise: 0.2214206629924136
      rewards:
      - 0.0
      - 1.0
      means:
      - 0.046695
      - 0.0517
      traffic: 5990
    - arms:
      - 4
      - 4
      noise: 0.2214206629924136
      rewards:
      - 0.0
      - 1.0
      means:
      - 0.046695
      - 0.0517
      traffic: 5990
  guard: true
  blind_accuracy: 0.6085
  worst_case:
    algorithm: racing
    parameters:
      gap_exponent: 0.5
      gap_scale: 3.5
      slack: 1.0
      warmup: 1
      prior: 5.0
      sigma: 0.5
      head_start: 0.5
      budget: null
    scenario: 1 at 0.0517, 2 0.0025 behind, the control just over 0.005 behind
    problem:
      family: means
      drift:
      - 1.08
      - 1.1
      - 1.06
      - 1.12
      - 0.987
      - 0.814
      - 0.748
      rewards: bernoulli
      means:
      - 0.046695
      - 0.0517
      - 0.0492
      - 0.0492
    runs: 1000
    correct: 973
    wrong: 27
    capped: 0
    accuracy: 0.973
    accuracy_low: 0.9585518647551455
    accuracy_high: 0.9835237346371176
    confidence: 0.99
    mean_samples: 137722.08
    mean_samples_se: 2150.02429259121
    median_samples: 119800.0
    p95_samples: 263560.0
    mean_rounds: 22.992
    median_rounds: 20.0
    p95_rounds: 44.0
    most_rounds: 71.0
    role: guard
  false_positive_rate: 0.01732094141906948
  power: 0.9799573940991211
  scenarios:
  - algorithm: racing
    parameters:
      gap_exponent: 0.5
      gap_scale: 3.5
      slack: 1.0
      warmup: 1
      prior: 5.0
      sigma: 0.5
      head_start: 0.5
      budget: null
    scenario: pilot.csv
    problem:
      family: data
      drift:
      - 1.08
      - 1.1
      - 1.06
      - 1.12
      - 0.987
      - 0.814
      - 0.748
      path: pilot.csv
      arm: variant
      successes: conversions
      trials: visitors
      round: date
      uncertainty: true
      control: A
    runs: 1000
    correct: 1000
    wrong: 0
    capped: 0
    accuracy: 1.0
    accuracy_low: 0.995405417351527
    accuracy_high: 1.0
    confidence: 0.99
    mean_samples: 144155.34
    mean_samples_se: 2520.9202525673445
    median_samples: 131780.0
    p95_samples: 299500.0
    mean_rounds: 24.066
    median_rounds: 22.0
    p95_rounds: 50.0
    most_rounds: 63.0
  - algorithm: racing
    parameters:
      gap_exponent: 0.5
      gap_scale: 3.5
      slack: 1.0
      warmup: 1
      prior: 5.0
      sigma: 0.5
      head_start: 0.5
      budget: null
    scenario: 4 equal arms at 0.0517
    problem:
      family: means
      drift:
      - 1.08
      - 1.1
      - 1.06
      - 1.12
      - 0.987
      - 0.814
      - 0.748
      rewards: bernoulli
      means:
      - 0.0517
      - 0.0517
      - 0.0517
      - 0.0517
    runs: 1000
    correct: 992
    wrong: 8
    capped: 0
    accuracy: 0.992
    accuracy_low: 0.9826790585809305
    accuracy_high: 0.9970879248103225
    confidence: 0.99
    mean_samples: 181748.58
    mean_samples_se: 1998.4559934963645
    median_samples: 179700.0
    p95_samples: 287520.0
    mean_rounds: 30.342
    median_rounds: 30.0
    p95_rounds: 48.0
    most_rounds: 68.0
    role: false positives
  - algorithm: racing
    parameters:
      gap_exponent: 0.5
      gap_scale: 3.5
      slack: 1.0
      warmup: 1
      prior: 5.0
      sigma: 0.5
      head_start: 0.5
      budget: null
    scenario: 1 at 0.0517, 2 just over 0.005 behind, the control just over 0.005
      behind
    problem:
      family: means
      drift:
      - 1.08
      - 1.1
      - 1.06
      - 1.12
      - 0.987
      - 0.814
      - 0.748
      rewards: bernoulli
      means:
      - 0.046695
      - 0.0517
      - 0.046695
      - 0.046695
    runs: 1000
    correct: 990
    wrong: 10
    capped: 0
    accuracy: 0.99
    accuracy_low: 0.9799573940991211
    accuracy_high: 0.9958597019348553
    confidence: 0.99
    mean_samples: 116535.45
    mean_samples_se: 1725.89970925425
    median_samples: 107820.0
    p95_samples: 215640.0
    mean_rounds: 19.455
    median_rounds: 18.0
    p95_rounds: 36.0
    most_rounds: 54.0
    role: power
  - algorithm: racing
    parameters:
      gap_exponent: 0.5
      gap_scale: 3.5
      slack: 1.0
      warmup: 1
      prior: 5.0
      sigma: 0.5
      head_start: 0.5
      budget: null
    scenario: 1 at 0.0517, 2 0.0025 behind, the control just over 0.005 behind
    problem:
      family: means
      drift:
      - 1.08
      - 1.1
      - 1.06
      - 1.12
      - 0.987
      - 0.814
      - 0.748
      rewards: bernoulli
      means:
      - 0.046695
      - 0.0517
      - 0.0492
      - 0.0492
    runs: 1000
    correct: 973
    wrong: 27
    capped: 0
    accuracy: 0.973
    accuracy_low: 0.9585518647551455
    accuracy_high: 0.9835237346371176
    confidence: 0.99
    mean_samples: 137722.08
    mean_samples_se: 2150.02429259121
    median_samples: 119800.0
    p95_samples: 263560.0
    mean_rounds: 22.992
    median_rounds: 20.0
    p95_rounds: 44.0
    most_rounds: 71.0
    role: guard
