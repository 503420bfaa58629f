"""This package runs rules that take one sample at a time, each from an arm that they choose."""
