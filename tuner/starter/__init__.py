"""Writes the first space file for `tune init`, from a pilot or from a description.

A space file is the YAML file that describes a study, and a pilot is data from an earlier
experiment. There is a module and a template for each way in which samples arrive: `ab_test`,
`shared_items` and `single_pulls`.
"""
