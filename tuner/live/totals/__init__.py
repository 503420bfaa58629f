"""Decides experiments whose results come as totals for each round, such as an A/B test's days.

Totals are each arm's count, mean and variance. There are two ways to decide. `decider.py` feeds
them to a tuned rule round by round, as an `Experiment` does. `look_decider.py` judges all results
so far in a single look, as `tune decide` usually does.
"""
