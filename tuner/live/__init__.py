"""Real experiments, which replay their results through the same loop that was simulated.

There is an engine for each kind of data: `pulls` (single results), `totals` (sums for each round)
and `scores` (on shared test items). An engine holds the data and appends new results to the `Log`.
The engine's `Decider` replays the rule on those data, and gives a `Decision`. Nothing here guesses
what a table means: `tuner.api` settles that first.
"""
