"""`tune decide`: what an A/B/n test adds to an experiment on each day's totals."""
