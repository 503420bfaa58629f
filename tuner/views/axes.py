"""Logarithmic axes. Accuracy is drawn as an error rate, so that 99% and 99.9% lie well apart."""

import math
from collections.abc import Iterable

_TICKS = [1, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, *(10.0**-k for k in range(3, 9))]


def cost_ticks(low: float, high: float) -> list[float]:
    steps = (1,) if high > 3000 * low else (1, 2, 5) if high > 8 * low else (1, 1.5, 2, 3, 5, 7)
    return [step * 10**k for k in range(-6, 13) for step in steps if low <= step * 10**k <= high]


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
