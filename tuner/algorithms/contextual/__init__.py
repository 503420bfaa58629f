"""These rules spend a fixed number of pulls on learning which arm is best in each context.

A context is a vector of features that is seen before a pull, such as a visitor's age.
"""
