"""Reward tapes, with the pulls and the answer that they must give."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from tuner.core.arrays import Floats
from tuner.sampling.sequential.replay import replay
from tuner.sampling.tuned import Tuned
from tuner.sampling.vectors import Case, Family, Run, on_lattice, telling_cases

_ARMS = (2, 3, 7, 15)
# For each arm: so many pulls, or so many times those that even the clearest case takes.
_PULLS = [(2, 1.25), (10, 2), (30, 4), (100, 12)]
_MOST_PULLS = 200_000  # of a fast rule
_LONG = [(10, 5000), (2, 10_000), (2, 40_000), (2, _MOST_PULLS)]  # for stops that come late


def cases(tuned: Tuned, noise: float) -> list[Case]:
    return telling_cases(tuned, _families(tuned, noise), noise)


def _families(tuned: Tuned, noise: float) -> Iterator[Family]:
    """Coins tie often, and level arms always. A lead is there from the start, or comes late."""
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
        for style, tapes in grounds.items():
            yield _steady(style, tapes, noise, rng)
            yield _sudden(style, tapes, noise, tuned)


def _fewest_pulls(tuned: Tuned, lead: float, cap: int) -> int:
    """Of a hopeless arm, or 0 if the rule does not even stop then."""
    tapes = [np.full(cap, lead), np.zeros(cap)]
    run = replay(tuned.configuration, tapes, tuned.tolerance, cap)
    return int(run.counts[1]) if run.status == "done" else 0


def _coins(arms: int, cap: int, rng: np.random.Generator) -> Family:
    draws, places = rng.random((arms, cap)), rng.permutation(arms)[:, None] / (arms - 1)
    return Family(
        ("coins", arms),
        lambda lead: (draws < 0.5 + lead * (places - 0.6)).astype(float),
        partial(_play, cap),
    )


def _steady(style: str, tapes: Floats, noise: float, rng: np.random.Generator) -> Family:
    """One arm leads from the start."""
    arms, cap = tapes.shape
    leads = noise * (np.arange(arms) == rng.integers(arms))[:, None]
    return Family(
        ("steady", style, arms),
        lambda lead: tapes + on_lattice(lead * leads, noise, 10),
        partial(_play, cap),
    )


def _sudden(style: str, tapes: Floats, noise: float, tuned: Tuned) -> Family:
    """Shortly before the run would end, one reward gives the most-pulled arm its lead."""
    arms, cap = tapes.shape
    pulls = np.frombuffer(_play(cap, tuned, tapes).decisions, np.int64)
    if len(pulls) < cap:
        cap = max(len(pulls) - 1, arms)
    counts = np.bincount(pulls[: max(cap - 1, arms)], minlength=arms)
    arm, count = counts.argmax(), max(counts.max(), 1)

    def rewards(lead: float) -> Floats:
        changed = tapes[:, :cap].copy()
        changed[arm, count - 1] += on_lattice(np.array(lead * noise * count), noise, 14)
        return changed

    return Family(("sudden", style, arms), rewards, partial(_play, cap))


def _play(cap: int, tuned: Tuned, tapes: Floats) -> Run:
    run = replay(tuned.configuration, list(tapes), tuned.tolerance, cap, keep_pulls=True)
    answer = run.leader if run.status == "done" else None
    return Run(
        run.pulls.tobytes(),
        None if answer is None else (answer,),
        len(run.pulls),
        lambda: {
            "arms": len(tapes),
            "tolerance": tuned.tolerance,
            "max_samples": cap,
            "answer": answer,
            "pulls": run.pulls.tolist(),
            "rewards": [tape[:n].tolist() for tape, n in zip(tapes, run.counts, strict=True)],
        },
    )
