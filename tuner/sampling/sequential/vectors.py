"""This module makes test cases with which to check another implementation of a sequential rule.

A sequential rule pulls one arm at a time. A case lists each arm's rewards, and the pulls and the
answer that they must lead to. This module offers *families* of runs. A family is a function that
makes a table of rewards for any size of one arm's lead. `sampling/vectors.py` then picks the runs
that expose mistakes best.
"""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from tuner.core.arrays import Floats
from tuner.sampling.sequential.replay import replay
from tuner.sampling.tuned import Tuned
from tuner.sampling.vectors import Case, Family, PlayedCase, on_lattice, telling_cases

_ARMS = (2, 3, 7, 15)
# Each pair (pulls, times) sets the length of some short runs. An arm gets that many pulls on
# average, or that many times the pulls that the rule spends on a hopeless arm (one that is very far
# behind), whichever is more, but at most 3,000 more than a hopeless arm.
_PULLS = [(2, 1.25), (10, 2), (30, 4), (100, 12)]
_MOST_PULLS = 200_000  # No case is longer than this, and a slow rule's cases are shorter still.
# These long runs, given as (arms, pulls in all), reach those of a rule's conditions for stopping
# that hold only after many pulls.
_LONG = [(10, 5000), (2, 10_000), (2, 40_000), (2, _MOST_PULLS)]


def cases(tuned: Tuned, noise: float) -> list[Case]:
    """Return the test cases for `tuned`, with rewards that have about this much `noise`."""
    return telling_cases(tuned, _families(tuned, noise), noise)


def _families(tuned: Tuned, noise: float) -> Iterator[Family]:
    """Yield families with three styles of rewards.

    "Coins" are 0 or 1, and so tie often. "Level" rewards have no noise, so all arms tie except the
    one with the lead. "Normal" rewards have Gaussian noise, and rarely tie. In the last two styles,
    the lead is either there from the start, or comes suddenly near the end.
    """
    rng, configuration = np.random.default_rng(0), tuned.configuration
    only_rates = configuration.algorithm.needs_unit_rewards(configuration.parameters)

    def allowed(arms: int, pulls: float) -> int:
        slowness = max(configuration.work_per_pull(arms) / 1.5, 1)
        return max(int(min(pulls, _MOST_PULLS / slowness, tuned.max_samples)), arms)

    fewest = _fewest_pulls(tuned, 1.0 if only_rates else 1000 * noise, allowed(2, _MOST_PULLS))
    short = [
        (arms, arms * min(max(pulls, times * fewest), fewest + 3000))
        for arms, (pulls, times) in itertools.product(_ARMS, _PULLS)
    ]
    for arms, pulls in [*short, *_LONG]:
        cap, is_short = allowed(arms, pulls), (arms, pulls) in short
        if only_rates or is_short:
            yield _coins(arms, cap, rng)
        if only_rates:
            continue
        grounds = {"level": np.zeros((arms, cap))}
        if is_short:
            grounds["normal"] = on_lattice(noise * rng.standard_normal((arms, cap)), noise, 5)
        for style, base in grounds.items():
            yield _steady(style, base, noise, rng)
            yield _sudden(style, base, noise, tuned)


def _fewest_pulls(tuned: Tuned, lead: float, cap: int) -> int:
    """Return how often the rule pulls a hopeless arm, or 0 if even that run does not stop."""
    rewards = [np.full(cap, lead), np.zeros(cap)]
    run = replay(tuned.configuration, rewards, tuned.tolerance, cap)
    return int(run.counts[1]) if run.status == "done" else 0


def _coins(arms: int, cap: int, rng: np.random.Generator) -> Family:
    """Return a family with rewards of 0 or 1, whose rates spread apart as the lead grows."""
    draws, places = rng.random((arms, cap)), rng.permutation(arms)[:, None] / (arms - 1)
    return Family(
        ("coins", arms),
        lambda lead: (draws < 0.5 + lead * (places - 0.6)).astype(float),
        partial(_play, cap),
    )


def _steady(style: str, base: Floats, noise: float, rng: np.random.Generator) -> Family:
    """Return a family that adds the lead to all of one arm's `base` rewards."""
    arms, cap = base.shape
    leads = noise * (np.arange(arms) == rng.integers(arms))[:, None]
    return Family(
        ("steady", style, arms),
        lambda lead: base + on_lattice(lead * leads, noise, 10),
        partial(_play, cap),
    )


def _sudden(style: str, base: Floats, noise: float, tuned: Tuned) -> Family:
    """Return a family in which one late, large reward gives the most pulled arm its lead."""
    arms, cap = base.shape
    pulls = np.frombuffer(_play(cap, tuned, base).decisions, np.int64)
    if len(pulls) < cap:
        cap = max(len(pulls) - 1, arms)
    counts = np.bincount(pulls[: max(cap - 1, arms)], minlength=arms)
    arm, count = counts.argmax(), max(counts.max(), 1)

    def rewards(lead: float) -> Floats:
        changed = base[:, :cap].copy()
        changed[arm, count - 1] += on_lattice(np.array(lead * noise * count), noise, 14)
        return changed

    return Family(("sudden", style, arms), rewards, partial(_play, cap))


def _play(cap: int, tuned: Tuned, rewards: Floats) -> PlayedCase:
    """Run the rule on `rewards`, which has a row for each arm, for at most `cap` pulls."""
    run = replay(tuned.configuration, list(rewards), tuned.tolerance, cap, keep_pulls=True)
    answer = run.leader if run.status == "done" else None
    return PlayedCase(
        run.pulls.tobytes(),
        answer,
        len(run.pulls),
        lambda: {
            "arms": len(rewards),
            "tolerance": tuned.tolerance,
            "max_samples": cap,
            "answer": answer,
            "pulls": run.pulls.tolist(),
            "rewards": [own[:n].tolist() for own, n in zip(rewards, run.counts, strict=True)],
        },
    )
