"""Rules in rounds: on totals, on single pulls, and on shared items."""
