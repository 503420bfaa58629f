"""A/B/n tests by the day, under `tune init`'s defaults, played through `Experiment`.

The random numbers are numpy's, which the simulator never saw.
"""

import functools
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

import tuner
from benchmarks.common import Rows

Config = dict[str, Any]

TESTS, TOLERANCE = 1000, 0.005
_PLAIN = {
    "min_rounds": 1,
    "swings": False,
    "keep_control": False,
    "guard_traffic": 1,
    "guard_rate": 1,
}


def play(
    config: Config,
    rates: Sequence[float],
    rng: np.random.Generator,
    traffic: int = 6000,
    swing: float = 0.0,
    week: Sequence[float] = (1,),
    most_days: int = 10_000,
) -> Config:
    """The last state. A is the control. Each day's difference between two arms moves by `swing`."""
    by_arm, start = dict(zip("ABCDEFGH", rates, strict=False)), int(rng.integers(len(week)))
    control, seed = "A" if config.get("control") else None, int(rng.integers(2**32))
    experiment = tuner.Experiment(config, arms=by_arm, control=control, seed=seed)
    share = dict.fromkeys(by_arm, 1 / len(by_arm))
    with warnings.catch_warnings(action="ignore", category=tuner.InputWarning):
        for day in range(1, most_days + 1):
            # To be quick, it peeks only when the split may have changed.
            if len(share) > 2 and day > config["rounds"].get("min_rounds", 1):
                share = experiment.peek()["share"] or share
            counts = rng.multinomial(traffic, [*share.values()])
            today = np.array([by_arm[arm] for arm in share]) * week[(start + day) % len(week)]
            won = rng.binomial(counts, np.clip(rng.normal(today, swing / 2**0.5), 0, 1))
            totals = zip(share, won.tolist(), counts.tolist(), strict=True)
            results = {arm: {"successes": x, "trials": n} for arm, x, n in totals}
            try:
                experiment.tell_round(results, round=day)
            except tuner.InputError:
                assert experiment.status != "continue"
                break
        return experiment.peek()


def is_right(state: Config, rates: Mapping[str, float]) -> bool:
    rate, control = rates.get(state["best"], -1), state.get("control")
    beats_control = control in (None, state["best"]) or rate > rates[control]
    return bool(rate >= max(rates.values()) - state["tolerance"] and beats_control)


def tuned(
    source: pd.DataFrame | None = None, rounds: Config | None = None, **wishes: Any
) -> Config:
    """The rule of the space that `init` writes, with any changes to its `rounds`."""
    with tempfile.TemporaryDirectory() as folder:
        path, yaml = Path(folder, "space.yaml"), YAML()
        tuner.init(source, output=path, **wishes)
        if rounds:
            space = yaml.load(path)
            space["rounds"].update(rounds)
            yaml.dump(space, path)
        best = tuner.tune(path, out=Path(folder, "study")).best
    assert best
    return best


@functools.cache
def ab_test(arms: int, rate: float, traffic: int, *, is_plain: bool = False) -> Config:
    wishes = {"arms": arms, "rate": rate, "per_round": traffic, "tolerance": TOLERANCE}
    return tuned(None, _PLAIN if is_plain else None, control="A", **wishes)


def with_swings() -> Rows:
    """Two equal arms at 12%, with 13,000 visitors a day: how many switch within 90 days?"""
    config, rng = ab_test(2, 0.12, 13_000), np.random.default_rng(0)
    for swing in (0, 0.004, 0.008, 0.015):
        states = [play(config, [0.12] * 2, rng, 13_000, swing, most_days=90) for _ in range(TESTS)]
        yield {
            "swing": swing,
            "switched": np.mean([state["best"] == "B" for state in states]),
            "withheld": np.mean([state["status"] == "withheld" for state in states]),
            "fewest days": min(state["rounds_used"] for state in states),
        }


def cost_of_the_defaults() -> Rows:
    """Mean days at 4.5%, beside a rule tuned with `rounds` at their plain values."""
    rng = np.random.default_rng(0)
    for arms, traffic in [(2, 2000), (4, 6000)]:
        rules = {"default": ab_test(arms, 0.045, traffic)}
        rules["plain"] = ab_test(arms, 0.045, traffic, is_plain=True)
        for lift in (0, TOLERANCE):
            rates = [0.045] * (arms - 1) + [0.045 + lift]
            row: dict[str, float] = {}
            for name, config in rules.items():
                days = np.array(
                    [play(config, rates, rng, traffic)["rounds_used"] for _ in range(TESTS)]
                )
                row |= {name: days.mean(), f"{name}, if over 7": days[days > 7].mean()}
            yield {"arms": arms, "traffic": traffic, "lift": lift, **row}


def final_intervals() -> Rows:
    """One arm has a lift, in tolerances, over the others at 4.5%. How often is each end wrong?"""
    rng = np.random.default_rng(0)
    for arms, traffic in [(2, 2000), (4, 6000)]:
        config = ab_test(arms, 0.045, traffic)
        for lift in (-1, 0, 0.5, 1, 2, 3):
            rates = [0.045, 0.045 + lift * TOLERANCE] + [0.045] * (arms - 2)
            runs = pd.DataFrame([last_estimate(config, rates, rng, traffic) for _ in range(TESTS)])
            yield {
                "arms": arms,
                "lift": lift,
                "low is wrong": np.mean(runs.low > lift * TOLERANCE),
                "high is wrong": np.mean(runs.high < lift * TOLERANCE),
                "median lift": runs.difference.median() / TOLERANCE,
                "uncorrected": runs.measured_difference.median() / TOLERANCE,
                "against the decision": np.mean(runs.disagrees),
            }


def last_estimate(
    config: Config, rates: Sequence[float], rng: np.random.Generator, traffic: int
) -> Config:
    """B's, and whether the intervals contradict the decision."""
    state = play(config, rates, rng, traffic)
    rows = {row["arm"]: row for row in state["estimates"]}
    above = {arm for arm, row in rows.items() if row["low"] > 0}
    disagrees = bool(above) if state["best"] == "A" else state["best"] not in {*above, None}
    return dict(rows["B"], disagrees=disagrees)
