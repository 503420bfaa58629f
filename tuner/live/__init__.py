"""Runs real experiments, by feeding their results to the same code that ran in simulation.

An engine is the object that holds an experiment's data and appends new results to its `Log`. There
is one for each kind of data: `pulls` (single results), `totals` (sums for each round) and `scores`
(on shared test items). The engine's `Decider` replays the rule, which means that it runs the rule
on the logged results in place of simulated ones, and gives a `Decision`. Nothing here guesses what
the columns of a user's table mean: `tuner.api` settles that first.
"""
