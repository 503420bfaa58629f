"""Plays many simulated runs in parallel, and turns their outcomes into confidence bounds.

`runner.py` spreads the runs over threads or machines, and `processes.py` isolates users' Python
code. `evidence.py` collects the outcomes, which `ledger.py` turns into summary statistics (a
`Tally`) for each scenario. `betting.py` holds the test that a certificate rests on.
"""
