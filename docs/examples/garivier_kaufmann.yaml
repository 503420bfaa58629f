# The first row of Table 1 in Garivier and Kaufmann (2016).
delta: 0.1
problems:
  - {family: means, means: [0.5, 0.45, 0.43, 0.4], rewards: bernoulli}
search:
  track_and_stop: {divergence: bernoulli}
  kl_lucb: {}
  kl_racing: {}
