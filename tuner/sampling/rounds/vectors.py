"""Rounds of totals or tables of scores, with the drops and the answer that they must give."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tuner.core.arrays import Floats
from tuner.problems.direction import oriented
from tuner.sampling.rounds.feed import MEAN
from tuner.sampling.rounds.replay import Replay, replay_items, replay_totals
from tuner.sampling.tuned import Tuned

# (arms beyond `top`, the gap between neighbours in a round's standard errors, the most rounds)
_CASES = [(1, 2.0, 200), (1, 0.3, 200), (3, 0.3, 200), (3, 0.1, 200), (7, 0.2, 200), (3, 0.0, 3)]
_MOST_ITEMS = 1000


def cases(tuned: Tuned, noise: float) -> Iterator[dict[str, Any]]:
    """In the user's sign. There are totals, scores or both, as the certificate covers them."""
    assert tuned.rounds
    rng, noise, rounds = np.random.default_rng(0), noise or 0.5, tuned.rounds
    covered = tuned.covers.scenarios if tuned.covers else []
    has_items = rounds.per_arm and (not covered or any(s.items for s in covered))
    has_totals = not has_items or not covered or any(s.traffic for s in covered)
    for place, (others, gap, most_rounds) in enumerate(_CASES):
        arms = tuned.top + others
        each = rounds.per_arm or (rounds.total or 0) // arms
        if not each or arms > (tuned.configuration.budget or math.inf):
            continue
        means = rng.permutation(arms) * gap * noise / math.sqrt(each)
        control = int(rng.integers(arms)) if tuned.control else None
        cap, is_odd = most_rounds * each * arms, bool(place % 2)
        head = {"arms": arms, "control": control, "max_samples": cap}
        if has_totals:
            totals, run = _totals(tuned, cap, control, means, noise, is_odd, rng)
            yield head | _outcome(run) | {"totals": totals.tolist()}
        if has_items:
            items = min(30 * each + 3, _MOST_ITEMS)
            scores = means[:, None] + noise * rng.standard_normal((arms, items))
            scores += noise * rng.standard_normal(items)
            # Zeros and ones tie often, as ports must.
            scores = 1.0 * (scores > means.mean()) if is_odd else _rounded(scores, noise)
            seen = oriented(scores, tuned.direction)
            run = replay_items(tuned.configuration, tuned.terms, cap, seen, control)
            yield head | _outcome(run) | {"scores": scores.tolist()}


def _totals(
    tuned: Tuned,
    cap: int,
    control: int | None,
    means: Floats,
    noise: float,
    is_uneven: bool,
    rng: np.random.Generator,
) -> tuple[Floats, Replay]:
    """Each round is drawn as the rule asks for it, with a shift that all its arms share."""
    totals = np.zeros((0, len(means), 3))
    while True:
        seen = totals.copy()
        seen[:, :, MEAN] = oriented(seen[:, :, MEAN], tuned.direction)
        run = replay_totals(tuned.configuration, tuned.terms, cap, seen, control)
        if run.status != "continue":
            return totals, run
        counts = np.ceil(run.wanted * (rng.uniform(0.5, 1, len(means)) if is_uneven else 1))
        mean = rng.normal(means + rng.normal(0, noise), noise / np.sqrt(counts))
        freedom = np.maximum(counts - 1, 1)
        variance = noise**2 * rng.chisquare(freedom, len(means)) / freedom * (counts > 1)
        entry = np.broadcast_arrays(counts, _rounded(mean, noise), _rounded(variance, noise**2))
        is_running = run.dropped_in[:, None] == 0
        totals = np.concatenate([totals, [np.where(is_running, np.transpose(entry), 0)]])


def _rounded(values: Floats, scale: float) -> Floats:
    return np.round(values, 6 - math.floor(math.log10(scale))) + 0.0


def _outcome(run: Replay) -> dict[str, Any]:
    answer = run.survivors if run.status == "done" else None
    return {"answer": answer, "dropped_in": run.dropped_in.tolist()}
