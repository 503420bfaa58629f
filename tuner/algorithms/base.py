"""What an algorithm declares: its parameters, its definition in words, and its loop."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tuner.algorithms.parameters import Parameter, Values
from tuner.arrays import Floats
from tuner.hashing import text_digest
from tuner.simulation.arms import Arms
from tuner.simulation.streams import Key

Loop = Callable[[Arms, Floats, Floats, Floats], int]
"""One run: (arms, parameters, scratch, memo) → the answer, or the leader if a pull was refused.

`parameters` holds the declared parameters in order, with NaN for null. `scratch` holds whatever
the last run left. `memo` has the shape `MEMO_SHAPE`, starts as zeros, and lasts for many runs with
the same parameters: each row can remember a costly function of the pull count.
"""

Policy = Callable[[Floats, Floats, Floats, int, Key], int]
"""(estimates, widths, parameters, step, key) → an arm for one context.

The first two hold f̂ and s by arm. Steps count from 0, and `ANSWER` asks for the arm to recommend.
`key` is a stream of random numbers for this step.
"""

ANSWER = -1
MEMO_SHAPE = (3, 2**17)


@dataclass(frozen=True)
class Code:
    """Where a user's rule is defined."""

    file: str
    class_name: str
    text: str

    @property
    def sha256(self) -> str:
        return text_digest(self.text)


@dataclass(frozen=True, eq=False, kw_only=True)
class Algorithm:
    name: str
    source: str
    proven: str | None = None  # what its defaults are proven to do, with probability 1 − delta
    parameters: tuple[Parameter, ...]
    # Its definition, for reports and ports: sentences with {parameter} and {u} as placeholders.
    steps: Callable[[Values], Iterable[str]]
    needs_unit_rewards: Callable[[Values], bool] = lambda _: False
    # Roughly the time of a pull among n arms, in pulls of a fast loop. Budgets count this work
    # and not seconds, so that results do not depend on the machine.
    work_per_pull: Callable[[int, Values], float] = lambda n, _: 1
    code: Code | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class PlainAlgorithm(Algorithm):
    """One that seeks a single best arm, and decides for itself when to stop."""

    loop: Loop
    scratch: Callable[[int], tuple[int, int]] = lambda n: (0, 0)  # its shape, for n arms


@dataclass(frozen=True, eq=False, kw_only=True)
class ContextualAlgorithm(Algorithm):
    """One that spends a budget on learning the best arm for each context."""

    policy: Policy
