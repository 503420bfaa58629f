"""The final heuristic against its parts and its rivals, and outside the thesis's setting."""

import altair as alt
import pandas as pd

from studies.chapter4.common import (
    NOISE,
    accuracy_and_samples,
    log_axis,
    measure,
    problem,
    rule,
    space,
)

_DIFFICULTIES = [2, 30, 144, 4771]
_RIVALS = ["heuristic", "successive_elimination", "lil_ucb", "lucb", "top_two", "track_and_stop"]
_RULES = {name: rule(name) for name in _RIVALS} | {
    "top_two, told the noise": rule("top_two", sigma=NOISE)
}


def switches() -> pd.DataFrame:
    rules = {
        label: rule("heuristic", demand_sampling=demand, dynamic_tail=dynamic)
        for label, demand, dynamic in [
            ("neither", False, False),
            ("demand sampling", True, False),
            ("dynamic tail", False, True),
            ("both", True, True),
        ]
    }
    return measure(space(problem(_DIFFICULTIES), rules), runs=2000)


def on_fixed_difficulty() -> pd.DataFrame:
    return measure(space(problem([2, 11, 30, 144]), _RULES), runs=500)


def on_random_problems() -> pd.DataFrame:
    """Their mean samples are infinite, as gaps near 0 are common. So the cap is low."""
    random = {"family": "random", "arms": [5, 10, 20], "sigma": NOISE}
    return measure(space(random, _RULES, cap=300_000), runs=300)


def many_arms() -> pd.DataFrame:
    rules = {
        "gap 0.5, tail 2": rule("heuristic"),
        "gap 0.6": rule("heuristic", gap_exponent=0.6),
        "gap 0.7": rule("heuristic", gap_exponent=0.7),
        "tail 1.8": rule("heuristic", tail_exponent=1.8),
        "tail 1.5": rule("heuristic", tail_exponent=1.5),
    }
    return measure(space(problem(30, [2, 10, 100, 1000, 10_000]), rules), runs=400)


def noise() -> pd.DataFrame:
    base = problem(_DIFFICULTIES)
    problems = {f"Gaussian {x}": base | {"sigma": x} for x in (0.1, 0.25, 0.3, 0.4, 0.5)}
    del base["sigma"]
    for best in (0.9, 0.5):
        problems[f"Bernoulli, best {best}"] = base | {"rewards": "bernoulli", "best": best}
    return pd.concat(
        measure(space(own, {label: rule("heuristic")}), runs=2000)
        for label, own in problems.items()
    )


def draw_by_difficulty(frame: pd.DataFrame) -> alt.HConcatChart:
    return accuracy_and_samples(frame, alt.X(**log_axis("difficulty")))


def draw_by_arms(frame: pd.DataFrame) -> alt.HConcatChart:
    return accuracy_and_samples(frame, alt.X(**log_axis("arms")), samples="median_samples")
