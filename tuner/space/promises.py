"""Two checks that keep a certificate meaningful: adding hard cases, and spotting a trivial task.

A rule can be accurate on average and still fail when the best arm leads only narrowly. So `guard:
true` adds such *hard cases* to the scenarios that are certified, and `control: true` adds one in
which all arms are equal, to test for false positives, and one in which an arm leads by just over
the tolerance, to test for power. A study is *vacuous* if its tolerance is so wide that a *blind*
pick, which is a random arm without any samples, would nearly pass. A `Setting` is the code for one
way in which samples arrive, such as in rounds.
"""

import math
from collections.abc import Sequence

import numpy as np

from tuner.sampling import Setting
from tuner.sampling.hard_cases import hard_cases
from tuner.schema import Mistake
from tuner.simulation.outcomes import ROUNDING
from tuner.simulation.scenario import Scenario

# A blind pick nearly passes if its accuracy is at most this far below the required one, where 0.15
# is 15 percentage points.
_NEAR_THE_TARGET = 0.15


def required_cases(setting: Setting, scenarios: Sequence[Scenario], guard: bool) -> list[Scenario]:
    """Return the scenarios that `guard` and `control` add to a study."""
    terms = scenarios[0].terms
    if not (guard or terms.control):
        return []
    key = ("guard" if guard else "control",)
    if not setting.has_fixed_means:
        raise Mistake(key, f"needs arms with fixed means, and these have {setting.samples}.")
    if not terms.tolerance:
        raise Mistake(
            key, "needs a `tolerance`: no rule can resolve a lead however small. Set one."
        )
    return [case for cases in hard_cases(setting, scenarios) for case in cases.required(guard)]


def blind_accuracy(setting: Setting, scenarios: Sequence[Scenario]) -> float:
    """Return the accuracy of a random pick, in the hardest of the file's own scenarios."""
    return min(setting.blind_accuracy(s) for s in scenarios if s.role is None)


def is_near(blind: float, target: float) -> bool:
    """Say whether a blind pick with the accuracy `blind` would nearly meet the `target`."""
    return blind >= target - _NEAR_THE_TARGET


def vacuity(setting: Setting, scenarios: Sequence[Scenario], target: float) -> str | None:
    """Return a warning if a random pick would nearly meet the `target`."""
    tolerance = scenarios[0].tolerance
    if not (tolerance and is_near(blind := blind_accuracy(setting, scenarios), target)):
        return None
    gaps = np.concatenate([own for s in scenarios if s.role is None for own in setting.gaps(s)])
    advice = "The arms do not differ."
    if len(real := gaps[gaps > ROUNDING]):
        usual = float(np.median(real))
        # The advised tolerance is half the median gap or half the present tolerance, whichever is
        # less, rounded down to one significant digit.
        unit = 10.0 ** math.floor(math.log10(half := min(usual, tolerance) / 2))
        advice = (
            f"Arms usually differ by {usual:.2g}, so try `tolerance: {int(half / unit) * unit:g}`."
        )
    return (
        f"A blind pick, without any samples, is right {blind:.0%} of the time: the tolerance of "
        f"{tolerance:g} lets almost any arm count as correct. {advice}"
    )
