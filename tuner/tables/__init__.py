"""Reads users' tables: pilots (data from an earlier experiment), logs of running ones, and scores.

Every table takes the same three steps:

    file or frame ──read──▶ Table ──suggest──▶ Reading ──apply──▶ Observations

A `Table` holds the cells as text, a `Reading` says what each column means, and `Observations` are
the numbers that result. Only `suggest` guesses, and it asks the user where a table is ambiguous.
"""
