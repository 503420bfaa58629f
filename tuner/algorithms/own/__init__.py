"""Loads the code that users write themselves: their own rules, and their simulators."""
