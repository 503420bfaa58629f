"""The ready-made rules that `tune decide` uses for A/B/n tests, and the space they are tuned in.

Each is the algorithm `racing`, which drops an arm once another leads it by more than a limit. There
is one for each of several numbers of arms and values of δ, with and without a control. They are
stored in `daily_rules.jsonl`, which `api/rule_making.py` writes.

These rules look only at leads and standard errors, both in units of the tolerance. So one
certificate holds for data of any scale, provided that a day's `information` lies within the range
that was simulated.

That information is (tolerance / standard error)², where the standard error is that of the
difference between two arms on a single day. The simulated range is 0.03 to 3 with a control, and
0.01 to 1 without. For a test with less information, the rule is simulated again at that test's
traffic before any answer is given. A test uses the rule with the fewest arms that has at least as
many as the test.
"""

import functools
import json
import math
from pathlib import Path
from typing import Any

Config = dict[str, Any]

SHIPPED = Path(__file__).with_suffix(".jsonl")

# The simulated rewards have a noise of 1, and this is the tolerance on that scale.
_TOLERANCE = 0.01
# The rules are certified for daily traffic from this many times lower to this many times higher
# than that in `space_of`.
_REACH = 10
# A certification has enough runs to expect 600 failures at the rate δ, and at least 2,000 runs.
_RUNS_PER_FAILURE, _FEWEST_RUNS = 600, 2000


def information(tolerance: float, noise: float, samples_each: float) -> float:
    """Return (τ/se)², for the tolerance τ and the standard error se of two arms' difference."""
    return tolerance**2 * samples_each / (2 * noise**2)


def space_of(arms: int, delta: float, has_control: bool) -> dict[str, Any]:
    """Return the content of the space file in which one of the rules is tuned."""
    # With this many samples a day, a classic test of 2 arms, whose length is fixed in advance, at δ
    # = 0.05 takes about five weeks, and about a year at the lowest traffic that is certified.
    total = arms * (6000 if has_control else 2000)
    ranges = {"gap_scale": {"low": 0.3, "high": 40, "log": True}}
    if has_control:
        ranges["head_start"] = {"low": 0.42, "high": 0.72}
    high = _TOLERANCE * (2 if has_control else 4)
    return {
        "delta": delta,
        "tolerance": _TOLERANCE,
        "guard": True,
        "control": has_control,
        "rounds": {"total": total, "name": "day", "guard_traffic": _REACH},
        "max_samples": 2000 * total,
        "trials": 16 if has_control else 10,
        "certify": {"runs": max(round(_RUNS_PER_FAILURE / delta), _FEWEST_RUNS)},
        "problems": [{"family": "random", "arms": arms, "low": 0, "high": high, "sigma": 1}],
        "search": {"racing": {"gap_exponent": 1, "slack": 0.4, "prior": 0, "sigma": 1, **ranges}},
    }


def shipped(arms: int, delta: float, has_control: bool) -> Config | None:
    """Return the shipped rule for the smallest number of arms that is at least `arms`.

    That is safe, because a rule errs less on fewer arms than it was tuned for.
    """
    fitting = (
        rule
        for rule in _all_shipped()
        if (rule["delta"], rule.get("control", False)) == (delta, has_control)
        if arms_of(rule) >= arms
    )
    return min(fitting, key=arms_of, default=None)


def arms_of(rule: Config) -> int:
    """Return the number of arms that a rule was tuned for."""
    return int(max(rule["certificate"]["covers"]["arms"]))


def information_in(rule: Config, scenario: int) -> float:
    """Return the `information` of one day with all arms, in a scenario of the certificate."""
    covered = rule["certificate"]["covers"]["scenarios"][scenario]
    return information(rule["tolerance"], covered["noise"], covered["traffic"] / arms_of(rule))


def close_race(rule: Config, daily_information: float) -> tuple[int, int]:
    """Return the median and the 95th percentile of the days that a close race takes.

    A close race is a problem whose means make the rule err most. The figures come from the
    certificate's second scenario, in which the best arm leads by just over the tolerance. They are
    scaled to a test that gains `daily_information` each day.
    """
    measured, stretch = (
        rule["certificate"]["scenarios"][1],
        information_in(rule, 1) / daily_information,
    )
    median, most = (
        max(math.ceil(stretch * measured[key]), rule["rounds"]["min_rounds"])
        for key in ("median_rounds", "p95_rounds")
    )
    return median, most


@functools.cache
def _all_shipped() -> list[Config]:
    return [json.loads(line) for line in SHIPPED.read_text(encoding="utf-8").splitlines()]
