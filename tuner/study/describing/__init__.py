"""Builds a study's `Verdict`, the record of all that is shown of it, from what it stored.

Nothing here simulates or writes. findings.py puts the verdict together from the other files.
"""
