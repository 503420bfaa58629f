"""Writes a tuned rule in the formats that `tune export` offers to other programs."""
