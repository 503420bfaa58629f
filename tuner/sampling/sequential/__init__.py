"""Samples that arrive one at a time, from the arm that the rule chooses."""
