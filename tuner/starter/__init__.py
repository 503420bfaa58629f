"""Writes the first space file for `tune init`, from a pilot or from a description.

A space file is the YAML file that describes a study, and a pilot is data from an earlier
experiment. There is a module and a template for each way in which samples arrive. `ab_test` is for
independent samples in rounds, such as days. `shared_items` is for prompts or models that are scored
on the same test items. `single_pulls` is for rules that choose an arm for every sample.
"""
