"""Samples that arrive in rounds, for all surviving arms together."""
