"""Writes a space file for independent samples that arrive in rounds, such as the days of a test.

The tolerance is how close to the best arm's mean an answer must be to count as correct, and the
noise is the standard deviation of one reward. The limits on samples and on simulated runs are
derived from the length of a "fixed design", which is a test with an even split whose length is
chosen beforehand.
"""

import math
from dataclasses import replace
from typing import Any

from tuner.core.rewards import BERNOULLI
from tuner.errors import InputError
from tuner.space import daily_rules
from tuner.starter.options import InitOptions
from tuner.starter.pilot import Pilot
from tuner.starter.tolerance import fixed_design, rounded
from tuner.starter.writing import runs_for, written

_TOO_LONG = 365  # If a fixed design needs more rounds, the user is warned.
# The warning says which tolerance or traffic would shorten the test to this many rounds.
_BEARABLE = 60
# A simulated run draws one sum of rewards for each arm in each round. The number of runs for the
# certificate is chosen to need about this many such draws, within the limits of `runs_for`.
_CERTIFICATION_WORK = 1.6e7
# If neither the pilot nor the user says how many samples a round has, its size is chosen so that a
# fixed design needs about this many rounds.
_USUAL = 40
_FEWEST = 10  # Such a round still gives each arm at least this many samples.
_CAP = 10  # A simulated run may take this many times as long as a fixed design.
_SHORTEST_CAP = 100  # That limit is raised to this many rounds if it would be lower.


def from_nothing(options: InitOptions) -> str:
    """Return the space file for a test of success rates, from the options and no pilot."""
    rate = options.rate
    if not (options.arms and rate and options.per_round):
        raise InputError(
            "Without a pilot, an A/B/n test needs --arms, --rate and --per-round, and a choice "
            "among prompts needs --arms and --items."
        )
    options.check_arms(options.arms, options.arms)
    rarer = min(rate, 1 - rate)
    tolerance = options.tolerance or rounded(rarer / 10, 1)
    _refuse_a_lift(tolerance, rate)
    # The simulated rates must spread beyond the tolerance, or there would be nothing to decide.
    spread = max(rounded(rarer / 9, 1), tolerance * (1 if options.control else 2))
    low, high = (rounded(x, 9) for x in (max(rate - spread, 0), min(rate + spread, 1)))
    noisiest = min(max(0.5, low), high)  # The rate that is nearest to 0.5 has the most noise.
    return _text(
        options,
        arms=options.arms,
        traffic=options.per_round,
        name="day",
        mean=rate,
        noise=math.sqrt(noisiest * (1 - noisiest)),
        usual_noise=math.sqrt(rate * (1 - rate)),
        tolerance=tolerance,
        low=low,
        high=high,
        prior=None,
        reason="a tenth of the rarer outcome's rate",
    )


def from_pilot(pilot: Pilot) -> str:
    """Return the space file for a pilot. If it has no rounds, their size is chosen here."""
    found, options = pilot.found, pilot.options
    options.refuse(["rate"], "is for a test without a pilot. Remove it.")
    options.refuse(["items"], "is for scores by item. Name their column with --item.")
    if rounds := pilot.rounds:
        pilot = replace(pilot, found=rounds.comparable)
    source, mean, noise = pilot.source, pilot.mean, pilot.noise
    arms, has_traffic = options.arms or source.arms, bool(rounds or options.per_round)
    options.check_arms(options.arms or source.fewest_arms, arms)
    if options.control or (options.guard and has_traffic):
        # Normally the tolerance must be below the gaps between the pilot's arms, or any answer
        # would be right. With a control or the guard it need not be, because the study then also
        # simulates arms that lie just a tolerance apart.
        level = pilot.rare_rate or abs(mean) or math.inf
        tolerance = options.tolerance or rounded(min(level / 10, noise / 15), 1)
        reason = "a tenth of the mean" if level / 10 < noise / 15 else "a fifteenth of the noise"
    else:
        tolerance, reason = pilot.tolerance_below_the_gaps()
    if source.rewards == BERNOULLI and options.tolerance and mean:
        _refuse_a_lift(tolerance, mean)
    if rounds:
        traffic = round(rounded(rounds.sizes.mean(), 3))
    else:
        each = rounded(fixed_design(arms, noise, tolerance, options) / _USUAL, 1)
        traffic = arms * max(round(each), _FEWEST)
    are_days = found.rounds.days is not None if rounds and found.rounds else has_traffic
    # If most rewards are 0, as with revenue, the first few understate the noise. So the file sets
    # the parameter `prior` of the rule `racing`. The rule then blends a default noise into its
    # estimate, and gives that default as much weight as `prior` rewards.
    is_sparse = source.rewards != BERNOULLI and 0 < 2 * mean < noise
    return _text(
        options,
        arms=arms,
        traffic=options.per_round or traffic,
        name="day" if are_days else "round",
        mean=mean,
        noise=noise,
        usual_noise=noise,
        tolerance=tolerance,
        **pilot.account(),
        rounds=rounds,
        drift=rounds and rounds.weekday_factors(),
        prior=is_sparse and round(rounded(min(2 * (noise / mean) ** 2, 1000), 1)),
        reason=reason,
    )


def _text(
    options: InitOptions,
    *,
    arms: int,
    traffic: int,
    name: str,
    mean: float,
    noise: float,
    usual_noise: float,
    tolerance: float,
    **values: Any,
) -> str:
    """Fill in the template, to which any further `values` are passed as they are.

    A round is called `name`, and has `traffic` samples for all arms together. `noise` is the
    largest that an arm may have, and sets the length of the fixed design. `usual_noise` is that of
    a typical arm, and is used to forecast how many days the test would take with `tune decide`.
    """
    if traffic < arms:
        raise InputError(
            f"A round of {traffic:,} samples is too small for {arms:,} arms. "
            "Give the samples of all arms together with --per-round."
        )
    length = fixed_design(arms, noise, tolerance, options) * arms / traffic  # This counts rounds.
    cap = rounded(max(_CAP * length, _SHORTEST_CAP) * traffic, 2)
    can_use_decide = noise and name == "day" and not options.has_shortlist
    return written(
        "ab_test",
        options,
        tolerance,
        mean,
        arms=arms,
        traffic=traffic,
        name=name,
        length=math.ceil(length),
        max_samples=min(round(cap), 10**12),
        runs=runs_for(_CERTIFICATION_WORK / (length * arms + 1)),
        too_long=length > _TOO_LONG and _how_to_shorten(length, name, tolerance),
        days=can_use_decide and _days_with_decide(options, arms, traffic, usual_noise, tolerance),
        **values,
    )


def _days_with_decide(
    options: InitOptions, arms: int, traffic: int, noise: float, tolerance: float
) -> tuple[int, int] | None:
    """Forecast how many days `tune decide` would take if the arms' means are hard to tell apart.

    Return the median and the 95th percentile, or None if none of that command's ready-made rules
    covers so many arms.
    """
    rule = daily_rules.shipped(arms, 0.05, bool(options.control))
    per_day = daily_rules.information(tolerance, noise, traffic / arms)
    return daily_rules.close_race(rule, max(per_day, 1e-12)) if rule else None


def _how_to_shorten(length: float, name: str, tolerance: float) -> str:
    """Return the warning for a test whose fixed design takes `length` rounds, which is too many."""
    bearable = rounded(tolerance * math.sqrt(length / _BEARABLE), 2)
    return (
        f"This test would take very long: about {rounded(length, 2):,.0f} {name}s "
        f"with an even split, and perhaps half of that with a tuned rule. For {_BEARABLE} with "
        f"an even split, it needs --tolerance {bearable:g}, or "
        f"{rounded(length / _BEARABLE, 2):,g} times the traffic."
    )


def _refuse_a_lift(tolerance: float, rate: float) -> None:
    """Refuse a tolerance so large that the user must have meant a relative change of the rate."""
    if tolerance >= 0.5 or tolerance > rate:
        raise InputError(
            f"--tolerance is a difference of rates, and {tolerance:g} is large beside a rate of "
            f"{rate:.3g}. For a lift of 10%, write --tolerance {rounded(rate / 10, 2):g}."
        )
