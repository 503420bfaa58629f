"""The building blocks with which you can write your own best-arm algorithm.

Subclass `Rule`, and name your class under `search` in a space file, as `my_rule.py:MyRule`.

A rule is compiled by numba. It may use numbers, `math`, loops, the functions here, and functions of
its own that are marked `@helper`. It cannot create arrays or lists while it runs, so it declares
the working memory that it needs in advance. With `compiled = False` it runs as plain Python
instead, which is slower but may use anything.

Which arms a rule pulls must depend only on its parameters, on the rewards that it has seen, and on
random numbers from `uniform` and `normal`. Otherwise a run could not be repeated.

For working memory, declare `scratch = ROWS` in the class, with up to 100 rows. Its method `run`
then gets an array of zeros with so many rows, and a column for each arm. A rule in plain Python is
so much slower that you should lower the space file's `certify.runs`, the number of runs for the
certificate.

In Python, a notebook included, you may pass the class itself in place of its name. The study then
stores it as `code/MyRule.py`, with the imports, helpers and constants that it uses. A rule that
uses any other object needs a file of its own.
"""

from tuner.algorithms.own.toolkit import (
    Arms,
    Rule,
    arm_count,
    best_mean,
    count,
    helper,
    mean,
    normal,
    number,
    pull,
    switch,
    tolerance,
    total_pulls,
    uniform,
)
from tuner.algorithms.parameters import DELTA, SIGMA

__all__ = [
    "DELTA",
    "SIGMA",
    "Arms",
    "Rule",
    "arm_count",
    "best_mean",
    "count",
    "helper",
    "mean",
    "normal",
    "number",
    "pull",
    "switch",
    "tolerance",
    "total_pulls",
    "uniform",
]
