format: 1
algorithm: racing
parameters:
  gap_exponent: 0.5
  gap_scale: 3.0
  slack: 1.0
  warmup: 1
  prior: 5.0
  sigma: 0.5
  head_start: 0.5
  budget: null
rounds:
  total: 3000
  name: day
control: true
delta: 0.05
tolerance: 0.02
max_samples: 1500000
cost: 15141.0
certified: true
certificate:
  confidence: 0.99
  attempt: 1
  error_bound: 0.01
  streams: 1
  covers:
    arms:
    - 3
    - 3
    noise: 0.34172357249683555
    tolerance: 0.02
    max_samples: 1500000
    rounds:
      total: 3000
      name: day
    control: true
    scenarios:
    - arms:
      - 3
      - 3
      noise: 0.33630343441600474
      rewards:
      - 0.0
      - 1.0
      means:
      - 0.10022
      - 0.129822
      traffic: 3000
    - arms:
      - 3
      - 3
      noise: 0.34172357249683555
      rewards:
      - 0.0
      - 1.0
      means:
      - 0.135
      - 0.135
      traffic: 3000
    - arms:
      - 3
      - 3
      noise: 0.34172357249683555
      rewards:
      - 0.0
      - 1.0
      means:
      - 0.11498
      - 0.135
      traffic: 3000
    - arms:
      - 3
      - 3
      noise: 0.34172357249683555
      rewards:
      - 0.0
      - 1.0
      means:
      - 0.11498
      - 0.135
      traffic: 3000
  guard: true
  blind_accuracy: 0.6393333333333333
  worst_case:
    algorithm: racing
    parameters:
      gap_exponent: 0.5
      gap_scale: 3.0
      slack: 1.0
      warmup: 1
      prior: 5.0
      sigma: 0.5
      head_start: 0.5
      budget: null
    scenario: 3 equal arms at 0.135
    problem:
      family: means
      rewards: bernoulli
      means:
      - 0.135
      - 0.135
      - 0.135
    runs: 1000
    correct: 979
    wrong: 21
    capped: 0
    accuracy: 0.979
    accuracy_low: 0.9658747718276943
    accuracy_high: 0.9881262205485288
    confidence: 0.99
    mean_samples: 18321.0
    mean_samples_se: 247.10123030454142
    median_samples: 18000.0
    p95_samples: 33000.0
    mean_rounds: 6.107
    median_rounds: 6.0
    p95_rounds: 11.0
    most_rounds: 15.0
    role: false positives
  false_positive_rate: 0.03412522817230568
  power: 0.977302532127393
  scenarios:
  - algorithm: racing
    parameters:
      gap_exponent: 0.5
      gap_scale: 3.0
      slack: 1.0
      warmup: 1
      prior: 5.0
      sigma: 0.5
      head_start: 0.5
      budget: null
    scenario: random 0.1 to 0.13, 3 arms, Bernoulli
    problem:
      family: random
      rewards: bernoulli
      arms: 3
      low: 0.1
      high: 0.13
    runs: 1000
    correct: 1000
    wrong: 0
    capped: 0
    accuracy: 1.0
    accuracy_low: 0.995405417351527
    accuracy_high: 1.0
    confidence: 0.99
    mean_samples: 15141.0
    mean_samples_se: 277.0954725377174
    median_samples: 12000.0
    p95_samples: 33000.0
    mean_rounds: 5.047
    median_rounds: 4.0
    p95_rounds: 11.0
    most_rounds: 14.0
  - algorithm: racing
    parameters:
      gap_exponent: 0.5
      gap_scale: 3.0
      slack: 1.0
      warmup: 1
      prior: 5.0
      sigma: 0.5
      head_start: 0.5
      budget: null
    scenario: 3 equal arms at 0.135
    problem:
      family: means
      rewards: bernoulli
      means:
      - 0.135
      - 0.135
      - 0.135
    runs: 1000
    correct: 979
    wrong: 21
    capped: 0
    accuracy: 0.979
    accuracy_low: 0.9658747718276943
    accuracy_high: 0.9881262205485288
    confidence: 0.99
    mean_samples: 18321.0
    mean_samples_se: 247.10123030454142
    median_samples: 18000.0
    p95_samples: 33000.0
    mean_rounds: 6.107
    median_rounds: 6.0
    p95_rounds: 11.0
    most_rounds: 15.0
    role: false positives
  - algorithm: racing
    parameters:
      gap_exponent: 0.5
      gap_scale: 3.0
      slack: 1.0
      warmup: 1
      prior: 5.0
      sigma: 0.5
      head_start: 0.5
      budget: null
    scenario: 1 at 0.135, 1 just over 0.02 behind, the control just over 0.02 
      behind
    problem:
      family: means
      rewards: bernoulli
      means:
      - 0.11498
      - 0.135
      - 0.11498
    runs: 1000
    correct: 988
    wrong: 12
    capped: 0
    accuracy: 0.988
    accuracy_low: 0.977302532127393
    accuracy_high: 0.9945566217113111
    confidence: 0.99
    mean_samples: 13722.0
    mean_samples_se: 200.5066555476873
    median_samples: 12000.0
    p95_samples: 24000.0
    mean_rounds: 4.574
    median_rounds: 4.0
    p95_rounds: 8.0
    most_rounds: 13.0
    role: power
  - algorithm: racing
    parameters:
      gap_exponent: 0.5
      gap_scale: 3.0
      slack: 1.0
      warmup: 1
      prior: 5.0
      sigma: 0.5
      head_start: 0.5
      budget: null
    scenario: 1 at 0.135, 1 0.01 behind, the control just over 0.02 behind
    problem:
      family: means
      rewards: bernoulli
      means:
      - 0.11498
      - 0.135
      - 0.125
    runs: 1000
    correct: 979
    wrong: 21
    capped: 0
    accuracy: 0.979
    accuracy_low: 0.9658747718276943
    accuracy_high: 0.9881262205485288
    confidence: 0.99
    mean_samples: 14514.0
    mean_samples_se: 223.8837375244748
    median_samples: 12000.0
    p95_samples: 27000.0
    mean_rounds: 4.838
    median_rounds: 4.0
    p95_rounds: 9.0
    most_rounds: 13.0
    role: guard
