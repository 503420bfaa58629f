"""Runs experiments whose candidates are scored on the same test items, as in `pick` and `check`."""
