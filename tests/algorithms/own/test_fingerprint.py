import threading

import numpy as np
import pytest

from tuner.algorithms.own.fingerprint import fingerprint

CELL = """
import functools, numpy as np
from scipy.stats import norm
TABLE, UNUSED = np.arange(3), 1
class Model:
    def step(self): return 2
@functools.cache
def helper(n): return helper(n - 1) if n in {"a", "b"} else 3
def make(rate):
    return lambda p, s, rng, k=4: (Model().step(), helper(1), TABLE, rate, LOCK, norm)
simulate = make(5)
"""


def of_cell(text, name="cell 1"):
    names = {"__name__": "__main__", "LOCK": threading.Lock()}
    exec(compile(text, name, "exec"), names)
    return fingerprint(names["simulate"])


def test_it_ignores_what_cannot_change_a_run():
    before = of_cell(CELL)
    np.random.seed(1)  # SciPy's distributions hold that generator
    assert of_cell("# moved\n" + CELL.replace(", 1\n", ", 9\n"), "cell 7") == before
    assert before.holds_generator


@pytest.mark.parametrize("part", ["arange(3", "return 2", "else 3", "k=4", "make(5"])
def test_it_follows_globals_classes_helpers_defaults_and_closures(part):
    assert of_cell(CELL.replace(part, f"{part}0")).digest != of_cell(CELL).digest
