"""These rules sample all surviving arms in each round, and may drop some after it."""
