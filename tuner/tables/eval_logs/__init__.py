"""Reads the logs of the evaluation tools Inspect, lm-eval and promptfoo, as a table of scores.

Each tool has a module that turns its logs into `runs.EvalRun` records. A run here is one evaluation
of one model and prompt on a set of test items. `files` finds the logs, `candidates` decides which
runs are of the same model and prompt, and `joining` builds the table.
"""
