"""This module lists the further problems of a stress test, for a rule in rounds.

A stress test measures a tuned rule on problems that it was not tuned for. `sampling/neighbours.py`
varies the arms, the gaps and the noise. An axis is a series of problems that change one thing in
ever larger steps. The axes here vary what only rounds have, such as the traffic, which is the
number of samples in a round.
"""

import numpy as np

from tuner.problems.direction import oriented
from tuner.sampling.base import Axis, Setting
from tuner.sampling.neighbours import short, varied
from tuner.simulation.scenario import Scenario


def axes_of_totals(setting: Setting, base: Scenario) -> dict[str, Axis]:
    """Return the axes for rounds without shared items, such as the days of an A/B test.

    They vary the drift over time and the traffic. If rewards are 0 or 1, they also raise and lower
    the means, which are then called rates.
    """
    problem = base.problem
    traffic, shift = problem.get("traffic", 1), problem.get("vary", {}).get("shift", 0)
    # The means dip on two rounds of every seven, as they might on a weekend.
    dips = {f"2 in 7 at {f:g}": problem | {"drift": [1] * 5 + [f] * 2} for f in (0.7, 0.5, 0.2)}
    axes = {"drift": Axis(base, dips)}
    for name, factors in {"less traffic": (0.5, 0.2, 0.05), "more traffic": (2, 5, 20)}.items():
        steps = {f"traffic × {f:g}": problem | {"traffic": short(traffic * f)} for f in factors}
        axes[name] = Axis(base, steps)
    # Shifting all means alike matters only for rates, whose noise depends on it.
    if base.origin.plain_rewards == {"rewards": "bernoulli"}:
        rate = oriented(float(np.concatenate(setting.instances(base, 100)).mean()), base.direction)
        for name, factors in {
            "lower rates": (0.75, 0.5, 0.25),
            "higher rates": (1.5, 2, 4),
        }.items():
            moved = {f: short(shift + (f - 1) * rate) for f in factors if f * rate < 0.95}
            axes[name] = Axis(
                base, {f"rates × {f:g}": varied(base, shift=x) for f, x in moved.items()}
            )
    return axes


def axes_of_items(base: Scenario, items: int) -> dict[str, Axis]:
    """Return axes that vary the number of items, and how much the arms' scores on an item agree.

    Both may differ between the table that a rule was tuned on and the one that it is used on.
    """
    problem, axes = base.problem, {}
    for name, factors in {"fewer items": (0.5, 0.25), "more items": (2, 5, 20)}.items():
        sizes = [round(items * f) for f in factors]
        axes[name] = Axis(base, {f"{n:,} items": problem | {"items": n} for n in sizes})
    weaker = {}
    for f in (0.75, 0.5, 0.0):
        if "correlation" in problem:
            change = {"correlation": short(f * problem["correlation"])}
        else:
            # `shuffle` is the share of recorded scores that are replaced by the same arm's score on
            # a random item. Two arms' scores belong to the same item only if neither was replaced.
            # So their correlation is in proportion to (1 − shuffle)².
            change = {"shuffle": short(1 - f**0.5 * (1 - problem.get("shuffle", 0)))}
        weaker[f"correlation × {f:g}"] = problem | change
    return axes | {"less correlation": Axis(base, weaker)}
