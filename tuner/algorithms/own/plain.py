"""Runs a user's rule that says `compiled = False` as plain Python.

The rule meets the same arms and rewards as it would if it were compiled. It calls the toolkit, the
functions such as `pull` and `mean` that users import from `tuner.rule`. Outside compiled code, each
of those calls the method of `PlainArms` that has the same name.
"""

import math
import operator
from collections import namedtuple
from collections.abc import Callable, Sequence
from typing import Any

from tuner.algorithms.parameters import Number, Parameter
from tuner.algorithms.sequential.base import Loop
from tuner.core import arms as _arms
from tuner.core import streams
from tuner.core.arms import Arms
from tuner.core.arrays import Floats
from tuner.core.compiling import entry_point


class _RunIsOver(BaseException):
    """Ends a run that can have no more pulls. A rule's `except Exception` does not catch this."""


class PlainArms:
    """The `arms` that a plain Python rule is handed, with a method for each toolkit function.

    The counts and means are copied into lists, because each call into compiled code is slow.
    """

    def __init__(self, arms: Arms) -> None:
        self.__arms, n = arms, int(arms.run[0]["arms"])
        self._counts, self._means, self._pulls = [0] * n, [-math.inf] * n, 0
        self._tolerance = float(arms.run[0]["tolerance"])

    def pull(self, i: int) -> float:
        is_pulled, reward, mean = entry_point(_pull)(self.__arms, i := self._arm(i))
        if not is_pulled:
            raise _RunIsOver
        self._counts[i], self._means[i], self._pulls = self._counts[i] + 1, mean, self._pulls + 1
        return float(reward)

    def count(self, i: int) -> int:
        return self._counts[self._arm(i)]

    def mean(self, i: int) -> float:
        return self._means[self._arm(i)]

    def best_mean(self) -> int:
        return self._means.index(max(self._means))

    def arm_count(self) -> int:
        return len(self._counts)

    def total_pulls(self) -> int:
        return self._pulls

    def tolerance(self) -> float:
        return self._tolerance

    def uniform(self) -> float:
        return float(entry_point(_draw)(self.__arms, False))

    def normal(self) -> float:
        return float(entry_point(_draw)(self.__arms, True))

    def _arm(self, i: int) -> int:
        if not 0 <= i < len(self._counts) or i != int(i):
            raise IndexError("there is no such arm")
        return int(i)


def as_plain_loop(run: Callable[..., Any], parameters: Sequence[Parameter]) -> Loop:
    """Wrap the user's `run` in a function with the signature of a built-in rule."""
    named = namedtuple("named", [p.name for p in parameters])  # type: ignore[misc]
    # All parameters arrive in one array of floats, and each is converted back to its own type.
    kinds = [(int if p.whole else float) if isinstance(p, Number) else bool for p in parameters]

    def loop(arms: Arms, packed: Floats, scratch: Floats, memo: Floats) -> int:
        plain, state = PlainArms(arms), arms.run[0]
        scratch[:] = 0
        try:
            p = named(*map(operator.call, kinds, packed))
            answer = run(plain, p, scratch[:, : plain.arm_count()])
            if not (hasattr(answer, "__index__") and 0 <= answer < plain.arm_count()):
                raise ValueError(f"it answered {answer!r}, which is not an arm")
        except (_RunIsOver, Exception):
            # An exception is normal if the run may take no more pulls (`halted`), since `pull` then
            # raises one. It is also excused if the rule has been given made-up rewards, which it
            # may not be written to handle. A live experiment makes up rewards that have not arrived
            # yet, to plan several pulls ahead.
            if state["halted"] or state["first_guess"] >= 0:
                return plain.best_mean()
            raise
        return int(answer)

    return loop


def _pull(arms: Arms, i: int) -> tuple[bool, float, float]:
    is_pulled = _arms.pull(arms, i)
    return is_pulled, _arms.last_reward(arms), _arms.mean(arms, i)


def _draw(arms: Arms, is_normal: bool) -> float:
    key = _arms.own_stream(arms)
    return streams.normal(key, 0) if is_normal else streams.uniform(key, 0)
