# Three rules that take a δ, on one problem whose lower bound is known.
problems:
  - {family: means, means: [1.0, 0.8, 0.7, 0.6, 0.5]}
search:
  track_and_stop: {}
  top_two_thompson: {}
  lil_ucb: {}
