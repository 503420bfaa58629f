"""The functions that `tuner` exports: one for each command."""
