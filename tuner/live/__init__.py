"""Real experiments, by replaying their log through the loop that was simulated."""
