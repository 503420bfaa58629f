"""Rules that pull one arm at a time, and decide for themselves when to stop."""
