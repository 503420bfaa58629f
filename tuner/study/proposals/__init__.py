"""What to try next: the Optuna samplers, and the model behind our own."""
