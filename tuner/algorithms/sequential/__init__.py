"""These rules pull one arm at a time, and decide for themselves when to stop.

`base.py` explains the form of a rule, and the notation that their comments and formulas share.
"""
