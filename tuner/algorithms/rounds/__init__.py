"""Rules that sample all surviving arms together, and drop some after each round."""
