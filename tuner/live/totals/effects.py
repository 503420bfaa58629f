"""Turns a comparison of two arms into the figures that are reported: a lift and its interval.

`tune decide` uses this for the main metric, for guardrails and for metrics that are only shown. The
reference is the arm that the other is compared with, usually the control. Each figure is given
twice, in the metric's own unit and as a share of the reference arm's mean.

A test tends to stop when a lead is large by luck, so the lift at the stop is too large on average.
If the test has a control, and its plan has recorded the earlier looks, `after_the_stop` removes
that bias from the final lift and its interval. Every other interval is a confidence sequence, which
holds after all days at once. The interval of a lift in percent comes from that of the logarithm of
the ratio.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tuner.live.rounds.stopping import after_stopping
from tuner.live.totals.boundary import Boundary
from tuner.live.totals.comparison import PairComparison
from tuner.live.totals.options import Size

# Three numbers say how many standard errors the reported lift, the lower end of its interval and
# the upper end lie from the measured difference. A textbook interval has (0, −1.96, 1.96).
Shifts = Sequence[float]

# An interval for a ratio is left out if it reaches e to this power (about 1,000 times) either way,
# since it then tells nothing.
_WIDEST_LOG_RATIO = 7
_NO_CHANGE = Size(0, is_share=False)
# The correction for that bias uses only the looks whose squared standard error was at least this
# many times the final one. A look that was as precise as the final one had the same data.
_EARLIER_LOOK = 1.005


def effect(pair: PairComparison, shifts: Shifts, threshold: Size = _NO_CHANGE) -> dict[str, Any]:
    """Return the lift and its interval, as fields for an `Estimate` or a `Change` in a decision.

    The relative interval comes from the logarithm of the ratio of the means, so it allows for the
    reference's noise and stays above −100%. It must not contradict the absolute interval on whether
    the change passes the `threshold`, which is 0 or a guardrail's limit. An end that would do so is
    taken from the absolute interval.
    """
    reference, most = float(pair.means[1]), 1 if pair.are_rates else np.inf
    lift, low, high = np.clip(
        pair.difference + np.multiply(shifts, pair.error), -most, most
    ).tolist()
    fields = {
        "difference": lift,
        "reference_mean": reference,
        "relative": lift / abs(reference) if reference else None,
    }
    if not pair.has_interval:
        return fields
    fields |= {"low": low, "high": high}
    ratio, error = pair.log_ratio()
    if error * max(map(abs, shifts)) < _WIDEST_LOG_RATIO:
        sign, plain_ends = np.sign(reference), np.divide([low, high], abs(reference))
        ends = sign * np.expm1(sign * (ratio + np.multiply(shifts[1:], error)))
        limit = threshold.beside(reference) / abs(reference)
        ends = np.where((ends > limit) == (plain_ends > limit), ends, plain_ends)
        fields |= {"relative_low": float(ends[0]), "relative_high": float(ends[1])}
    return fields


def after_the_stop(
    boundary: Boundary,
    earlier: Sequence[tuple[float, float]],
    last: tuple[float, float],
    alpha: float,
) -> Shifts:
    """Return shifts that allow for the `earlier` looks, at each of which the test could have ended.

    A look is given as the arm's lead over the control and its squared standard error, both counted
    in tolerances. Each end of the resulting interval is wrong with the chance `alpha`.
    """
    lead, squared_error = last
    looks = [look for look in earlier if look[1] > _EARLIER_LOOK * squared_error]
    leads, squares = np.reshape(looks, (-1, 2)).T
    low, high = boundary.ends(squares, is_control=True)
    # The boundary is the pair of leads, `low` and `high`, beyond which the arm has lost or won. An
    # arm may have been past it and gone on, because it had yet to beat a third arm or to pass a
    # guardrail. Such a look could not end the test, so it counts as having no boundary on that
    # side.
    low, high = np.where(leads > low, low, -np.inf), np.where(leads < high, high, np.inf)
    errors = np.sqrt([*squares, squared_error])
    shifts = (np.array(after_stopping(lead, errors, low, high, alpha)) - lead) / errors[-1]
    return [*(shifts if boundary.sign > 0 else -shifts[[0, 2, 1]])]
