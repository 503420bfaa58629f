"""A user's function plays each run, and says whether it succeeded and what it cost."""
