"""Forecasts how many more days an A/B/n test will take, for `tune decide`.

The forecast draws true means that the data leave plausible, and simulates the rest of the test for
each draw. Each such simulation is called an ending. It starts from a `Look`, which is the state of
the test today. Leads are counted in tolerances, where the tolerance is the least gain that the test
must not miss. A unit is whatever was assigned to an arm, usually a visitor. An arm is dropped once
it trails the leader by more than a limit, called the boundary, which shrinks with the standard
error.

If the last week had at most three quarters as many new visitors as the week before, their number is
taken to go on falling at that rate. The forecast ignores that earlier visitors may still add
results, such as late purchases.
"""

import math
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.decision import DaysLeft
from tuner.live.rounds.intervals import confidence_radius
from tuner.live.totals.data import WEEK, RoundTotals
from tuner.live.totals.guardrails import Excess
from tuner.live.totals.look import USUAL_DAYS, Look

_RUNS = 200  # So many endings are simulated.
# This quantile of the endings' lengths is reported as `p90`, the days within which about nine tests
# in ten end. It is above 0.9 because that claim should also hold for the slowest tests, in which
# the arms are hardest to tell apart, and most draws are easier than those.
_HIGH_QUANTILE = 0.975
# An ending is checked for a winner on at most this many days, which lie ever further apart.
_MOST_LOOKS = 80
# As the standard error shrinks, the lead above which an arm wins and the lead below which it loses
# approach each other. They meet, which ends any test, by the time that 1 / squared standard error
# is this many times `gap_scale`, the rule's parameter that scales the boundary.
_MOST_INFORMATION = 8
_LONGEST_WAIT = 1000  # A wait for a guardrail is simulated for this many days.
_NEVER = 1e9  # This number of days stands for a test without an end.
# New units are running out if the latest week had at most `_DRYING_WEEK` times as many as the week
# before. In a test's first two weeks, shorter spans of days are compared. Those cover different
# weekdays, whose traffic differs anyway, so they must fall further, to `_DRYING_DAYS`.
_DRYING_WEEK, _DRYING_DAYS = 0.75, 0.5


class Enrolment(NamedTuple):
    """Enrolment is the rate at which new units enter the test."""

    a_day: float  # So many enter on one day at present.
    decay: float  # Each day's number is this factor times that of the day before.

    @staticmethod
    def of(totals: RoundTotals) -> "Enrolment":
        """Estimate the rate from the latest whole days."""
        whole = _whole_days(totals).sum(axis=1)
        daily = np.append(
            np.delete(whole, [x for x in totals.skipped if x < len(whole)]),
            [0] * len(totals.later_days),
        )
        if (days := min(len(daily) // 2, WEEK)) > 1:
            now, before = daily[-days:].mean(), daily[-2 * days : -days].mean()
            if now <= before * (_DRYING_WEEK if days == WEEK else _DRYING_DAYS):
                decay = max(now / max(before, 1), 1e-9) ** (1 / days)
                # `now` is the rate in the middle of its span, and has decayed since.
                return Enrolment(now * decay ** ((days - 1) / 2), decay)
        return Enrolment(daily[-WEEK:].sum() / max(len(daily[-WEEK:]), 1), 1)

    def days_for(self, at_this_pace: Floats) -> Floats:
        """Turn a number of days at the present rate into the days that it takes with the decay."""
        if self.decay == 1:
            return at_this_pace
        # This solves decay + decay² + … + decay^days = at_this_pace, which may have no solution.
        rest = 1 - at_this_pace * (1 - self.decay) / self.decay
        return np.where(rest > 0, np.log(np.maximum(rest, 1e-300)) / math.log(self.decay), _NEVER)


def days_left(look: Look, to_wait: int, delay: int, enrolment: Enrolment) -> DaysLeft | None:
    """Return the forecast, or None if the test has no end in sight.

    Nothing may be decided for another `to_wait` days. `delay` is a number of days that is added to
    every ending, for results that arrive late.
    """
    rng, options = np.random.default_rng(0), look.plan.options
    arms = sorted(look.ranked(look.alive), key=lambda arm: arm != look.control)
    if not (endings := _endings(look, arms, enrolment.a_day, rng)):
        return None
    left, winners = endings
    # A winner must also wait until each guardrail is shown to hold or to be broken.
    alpha = options.delta / (len(look.totals.setup.arms) - 1)
    for limit in options.limits:
        for place, arm in enumerate(arms[1:], 1):
            wait = _days_to_settle(look.excess(arm, limit), look.days, alpha, rng)
            left = np.where(winners == place, np.maximum(left, wait), left)
    left = np.maximum(np.ceil(enrolment.days_for(left) - 1e-9), max(to_wait, 1)) + delay
    median, most = np.quantile(left, [0.5, _HIGH_QUANTILE], method="higher").tolist()
    return DaysLeft(int(median), int(most) if most < _NEVER else None) if median < _NEVER else None


def _whole_days(totals: RoundTotals) -> Floats:
    """Return the counts by day and arm, without a last day that was still under way."""
    return totals.counts[: len(totals.labels) - totals.ends_early()]


def _pace(look: Look, arms: list[int], a_day: float) -> tuple[Floats, bool]:
    """Return each arm's new units tomorrow, and whether a drop gives the other arms more traffic.

    It does not if the user has been ignoring the advice, and dropped arms have kept their traffic.
    """
    whole, weights = _whole_days(look.totals), look.weights[-1]
    # The user cannot have followed a drop until the day after it was advised.
    last_judged = len(whole) - look.plan.options.window
    advised = [arm for arm, drop in look.drops.items() if drop.round < last_judged]
    ignored = [arm for arm in advised if whole[-1, arm] > 0.5 * whole[-1, arms].min()]
    if look.totals.setup.uneven_split and whole[-1, arms].all():
        weights = whole[-1]
    return a_day * weights[arms] / weights[arms + ignored].sum(), not ignored


def _endings(
    look: Look, arms: list[int], a_day: float, rng: np.random.Generator
) -> tuple[Floats, Integers] | None:
    """Simulate the rest of the test, with `a_day` new units each day.

    Return each run's number of days, and its winner's index in `arms`. Return None if the noise is
    not yet known. The first of the `arms` is the control, or the leader if there is no control.
    """
    pace, is_resplit = _pace(look, arms, a_day)
    pairs = [look.pair(arm, arms[0]) for arm in arms[1:]]
    if not all(pair.variances.any() and pair.has_interval for pair in pairs):
        return None
    # From here on, means are measured from that of the first arm, so each is a lead over it. The
    # lead's squared standard error is divided between the two arms, in inverse proportion to their
    # sizes.
    leads, squares = np.transpose([look.lead(arm, arms[0]) for arm in arms[1:]])
    parts = np.array([x.sizes[::-1] / x.sizes.sum() for x in pairs]) * squares[:, None]
    means, squared_errors = np.append(0, leads), np.append(parts[0, 1], parts[:, 0])
    sizes = np.array([pairs[0].sizes[1], *(x.sizes[0] for x in pairs)])
    daily_variances = squared_errors * sizes / np.maximum(pace, 1e-9)  # These are of a day's mean.
    gap_scale = float(look.boundary.parameters["gap_scale"] or 0)
    if not (longest := _MOST_INFORMATION * gap_scale * 2 * daily_variances.max() + 1) < _NEVER:
        return None
    days = np.unique(np.geomspace(1, longest, _MOST_LOOKS).round())[:, None]

    # Draw what each arm's mean will be on each of those days. The shape is (runs, days, arms).
    is_challenger = np.arange(len(arms)) > 0
    equal = is_challenger * float(
        look.boundary.is_margin
    )  # A test with a margin adds 1 to leads, so an arm equal to the control leads by 1.
    truths = (equal + _plausible_means(means - equal, squared_errors, rng))[:, None]
    noise = rng.standard_normal((_RUNS, len(days), len(arms)))
    noise *= np.sqrt(np.diff(days, axis=0, prepend=0) / daily_variances)
    sums = means / squared_errors + truths * days / daily_variances + noise.cumsum(axis=1)
    squared_errors = 1 / (1 / squared_errors + days / daily_variances)
    head_start = look.boundary.head_start if look.control is not None else 0
    seen = sums * squared_errors - is_challenger * head_start

    # An arm is out on the first day on which it is behind the leader by more than is `needed`.
    leaders = seen.argmax(axis=2)
    apart = squared_errors + squared_errors[np.arange(len(days)), leaders][..., None]
    needed = -look.boundary.ends(apart, is_control=False)[0]
    if look.control is not None:
        low, high = look.boundary.ends(apart, is_control=True)
        needed = np.where(leaders[..., None] == 0, head_start - low, needed)
        needed[..., 0] = high[..., 0] - head_start
    is_out = seen.max(axis=2, keepdims=True) - seen > needed
    ran = np.where(is_out.any(axis=1), days[is_out.argmax(axis=1), 0], days[-1, 0] + 1)
    # The test ends when the second last arm is out. A control keeps its traffic until then, even if
    # it is beaten.
    winners, end = ran.argmax(axis=1), np.sort(ran, axis=1)[:, -2]
    ran = np.minimum(ran, end[:, None])
    ran[:, 0] = end if look.control is not None else ran[:, 0]
    # If dropped arms pass on their traffic, the days needed are the samples of all arms divided by
    # the daily traffic. That is the mean of the arms' days, weighted by their traffic.
    return np.average(ran, axis=1, weights=pace) if is_resplit else end, winners


def _plausible_means(means: Floats, squared_errors: Floats, rng: np.random.Generator) -> Floats:
    """Draw true means from their posterior, with the shape (runs, arms).

    The normal prior says that two arms differ by about one tolerance. It is wider if the measured
    means differ by much more than their noise explains.
    """
    prior_variance = max(0.5, means.var(ddof=1) - 4 * squared_errors.mean())
    weight = prior_variance / (prior_variance + squared_errors)
    centre = np.average(means, weights=1 / squared_errors)
    draws = rng.standard_normal((_RUNS, len(means))) * np.sqrt(weight * squared_errors)
    return np.asarray(centre + weight * (means - centre) + draws)


def _days_to_settle(excess: Excess, days: int, alpha: float, rng: np.random.Generator) -> Floats:
    """Draw how many more days it takes to show that a guardrail holds, or that it is broken.

    `excess` says how far the arm's mean lies past the guardrail's limit, as measured over `days`
    days. `alpha` is the error rate of the guardrail's test.
    """
    if excess.holds() is not None:
        return np.zeros(_RUNS)
    more = np.unique(np.geomspace(1, _LONGEST_WAIT, 60).round())
    z_score = excess.amount / excess.error
    steps = rng.standard_normal((_RUNS, len(more))) * np.sqrt(np.diff(more, prepend=0))
    truths = z_score + rng.standard_normal((_RUNS, 1))
    # These add up the daily excesses, past and future, in standard deviations of one day's excess.
    sums = (days * z_score + truths * more) / days**0.5 + steps.cumsum(axis=1)
    is_settled = abs(sums) > confidence_radius(days + more, USUAL_DAYS, alpha)
    return np.asarray(np.where(is_settled, more, _LONGEST_WAIT).min(axis=1))
