"""Reward streams, the compiled driver, the parallel runner, and what they measure."""
