"""Chooses the parameters to try next, with Optuna's samplers or with our own statistical models."""
