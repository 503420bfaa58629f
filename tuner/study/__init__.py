"""Runs a study: it searches for a cheap configuration, certifies it, and stores all it measured.

running.py calls the stages in order, and is the place to start reading.
"""
