"""This package holds the building blocks of the compiled simulation loops.

They are the random numbers, the simulated rewards, the state of a run, and the calls to numba.
"""
