"""Accuracy is drawn as a logarithmic error rate, so that 99% and 99.9% lie well apart."""

import math
from collections.abc import Iterable

_TICKS = [1, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, *(10.0**-k for k in range(3, 9))]


def error_of(accuracy: float, runs: int) -> float:
    """No failure at all is drawn as half of one."""
    return 1 - accuracy if accuracy < 1 else 0.5 / runs


def ticks_around(errors: Iterable[float]) -> list[float]:
    """Round error rates, from one above the largest to one below the least."""
    values = list(errors)
    above = min((t for t in _TICKS if t > max(values) * 1.001), default=1)
    below = max((t for t in _TICKS if t < min(values) * 0.999), default=_TICKS[-1])
    ticks = [tick for tick in _TICKS if below <= tick <= above]
    return [t for t in ticks if math.log10(above / below) < 2 or t != 0.3 or t == above]
