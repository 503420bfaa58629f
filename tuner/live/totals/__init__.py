"""Decides experiments whose results come as totals for each round, such as an A/B test's days.

There are two ways to decide. `decider.py` replays any tuned rule round by round, as an `Experiment`
does. `look_decider.py` judges all results so far in a single look, as `tune decide` usually does.
"""
