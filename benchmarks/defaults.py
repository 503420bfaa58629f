"""What `tune init` writes by default, in experiments that are hard or untidy.

In a close race, one arm leads the others by 1.02 tolerances.
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

import tuner
from benchmarks import days
from benchmarks.common import Rows
from benchmarks.days import TOLERANCE, Config

WEEK = tuple(np.array([1, 1, 1, 1, 1, 0.7, 0.7]) * 7 / 6.4)


def at_other_traffic_and_rates() -> Rows:
    """A rule for two arms at 4.5% and 2,000 a day, with a dip at weekends."""
    config, rng = days.ab_test(2, 0.045, 2000), np.random.default_rng(0)
    for traffic, rate in [(667, 0.09), (6000, 0.0225)]:
        for lead in (0, 1.02 * TOLERANCE):
            rates = {"A": rate, "B": rate + lead}
            states = (
                days.play(config, [*rates.values()], rng, traffic, week=WEEK)
                for _ in range(days.TESTS)
            )
            yield {"traffic": traffic, "rate": rate, "lead": lead, **_judged(states, rates)}


def from_a_pilot() -> Rows:
    """Close races through ask and tell, a batch a day, by the rule for a pilot without dates."""
    rng = np.random.default_rng(0)
    for rate, tolerance, batch in [(0.3, 0.05, 300), (0.01, 0.007, 1500)]:
        rates = {"A": rate, "B": rate, "C": rate + 1.02 * tolerance}
        pilot = pd.DataFrame({"variant": [*rates], "visitors": 20 * batch})
        pilot["conversions"] = rng.binomial(20 * batch, rate + tolerance * np.arange(3) / 2)
        config = days.tuned(pilot, tolerance=tolerance)
        cases = {"weekend dip": (WEEK, False)}
        if rate > 0.1:
            cases = {"steady": ((1,), False), "sorted batches": ((1,), True)}
        for name, (week, is_sorted) in cases.items():
            states = (serve(config, rates, rng, batch, week, is_sorted) for _ in range(days.TESTS))
            yield {"rate": rate, "rewards": name, **_judged(states, rates)}


def with_several_rows_a_user() -> Rows:
    """Two equal arms. Each user has a rate of her own, and one to five sessions."""
    rng = np.random.default_rng(0)
    config = days.tuned(sessions(rng, 14), control="A", tolerance=0.06, **_BY_USER)
    with warnings.catch_warnings(action="ignore", category=tuner.InputWarning):
        states = (
            tuner.Experiment(config, sessions(rng, 45), control="A").peek()
            for _ in range(days.TESTS)
        )
        yield _judged(states, {"A": 0, "B": 0})


_BY_USER: Config = {"unit": "user_id", "combine": "mean"}


def sessions(rng: np.random.Generator, length: int, users_a_day: int = 60) -> pd.DataFrame:
    users = length * users_a_day
    user = np.repeat(np.arange(users), rng.integers(1, 6, users))
    return pd.DataFrame(
        {
            "date": pd.Timestamp("2026-03-02") + pd.to_timedelta(user // users_a_day, "D"),
            "user_id": user,
            "variant": rng.choice(["A", "B"], users)[user],
            "converted": 1 * (rng.random(len(user)) < rng.beta(0.3, 1.2, users)[user]),
        }
    )


def serve(
    config: Config,
    rates: Mapping[str, float],
    rng: np.random.Generator,
    batch: int,
    week: Sequence[float] = (1,),
    is_sorted: bool = False,
) -> Config:
    experiment = tuner.Experiment(config, arms=rates, seed=int(rng.integers(2**32)))
    day = int(rng.integers(len(week)))
    with warnings.catch_warnings(action="ignore", category=tuner.InputWarning):
        while pulls := experiment.ask(batch):
            names, draws, day = np.array(pulls), rng.random(len(pulls)), day + 1
            rewards = np.zeros(len(pulls))
            for arm, rate in rates.items():
                own = draws[names == arm] < rate * week[day % len(week)]
                rewards[names == arm] = np.sort(own) if is_sorted else own
            experiment.tell(pulls, rewards.tolist())
        return experiment.peek()


def _judged(states: Iterable[Config], rates: Mapping[str, float]) -> dict[str, object]:
    """An experiment that names no winner counts as wrong."""
    rows = [
        (days.is_right(state, rates), state["status"] == "withheld", state["samples_used"])
        for state in states
    ]
    return dict(zip(("right", "withheld", "samples"), np.mean(rows, axis=0), strict=True))
