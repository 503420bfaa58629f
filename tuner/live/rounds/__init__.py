"""Holds what live experiments in rounds share: differences between arms, intervals and checks.

A round is a batch of samples that all remaining arms take together, such as a day's visitors.
"""
