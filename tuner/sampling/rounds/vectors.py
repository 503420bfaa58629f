"""Rounds of totals or tables of scores, with the drops and the answer that they must give."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from tuner.core.arrays import Floats
from tuner.problems.direction import oriented
from tuner.sampling.rounds.feed import MEAN
from tuner.sampling.rounds.replay import Replay, replay_items, replay_totals
from tuner.sampling.tuned import Tuned
from tuner.sampling.vectors import Case, Family, Run, on_lattice, telling_cases

# Coarse arms tie often, level ones differ only by their leads, and loud ones race to the end.
_STYLES = ("fine", "coarse", "level", "loud")
_OTHERS = (1, 2, 6)  # arms beyond `top`
_ROUNDS = (1, 4, 20)  # that max_samples allows with all arms
_LONG = 120
_MOST_ITEMS = 1000


def cases(tuned: Tuned, noise: float) -> list[Case]:
    """In the user's sign. There are totals, scores or both, as the certificate covers them."""
    assert tuned.rounds
    covered = tuned.covers.scenarios if tuned.covers else []
    has_items = tuned.rounds.per_arm and (not covered or any(s.items for s in covered))
    has_totals = not has_items or not covered or any(s.traffic for s in covered)
    forms = [form for form, is_used in (("totals", has_totals), ("scores", has_items)) if is_used]
    return [x for form in forms for x in telling_cases(tuned, _families(tuned, form, noise), noise)]


def _families(tuned: Tuned, form: str, noise: float) -> Iterator[Family]:
    assert tuned.rounds
    rng, build = np.random.default_rng(0), _totals if form == "totals" else _scores
    lengths = (*_ROUNDS, max(_LONG, math.ceil(2 * (tuned.usual_rounds or 0))))
    for style, others, rounds in itertools.product(_STYLES, _OTHERS, lengths):
        arms = tuned.top + others
        each = tuned.rounds.per_arm or (tuned.rounds.total or 0) // arms
        if each and arms <= (tuned.configuration.budget or math.inf):
            control = int(rng.integers(arms)) if tuned.control else None
            head = {"arms": arms, "control": control, "max_samples": rounds * each * arms}
            places = rng.permutation(arms)[:, None] / (arms - 1)
            yield build(head, each, places, 8 * noise if style == "loud" else noise, style, rng)


def _totals(
    head: Case, each: int, places: Floats, noise: float, style: str, rng: np.random.Generator
) -> Family:
    """All arms share a shift in each round."""
    # With all but two arms dropped, and counts of a half, the samples last for so many rounds.
    shape, error = (head["arms"], head["max_samples"] // each + 1), noise / math.sqrt(each)
    counts = np.ceil(each * rng.uniform(0.5 if style == "fine" else 1, 1, shape))
    freedom = np.maximum(counts - 1, 1)
    variances = on_lattice(noise**2 * rng.chisquare(freedom) / freedom * (counts > 1), noise**2, 8)
    errors = np.zeros(shape) if style == "level" else error * rng.standard_normal(shape)
    bits = -2 if style == "coarse" else 12
    shifts = on_lattice(noise * rng.standard_normal(shape[1]), noise, 4)

    def means(lead: float) -> Floats:
        return shifts + on_lattice(errors + lead * noise * places, error, bits)

    def play(tuned: Tuned, seen: Floats) -> Run:
        totals = np.transpose([counts, seen, variances])
        run = replay_totals(
            tuned.configuration, tuned.terms, head["max_samples"], totals, head["control"]
        )

        def shown() -> Case:
            used = totals[: run.rounds].copy()
            used[:, :, MEAN] = oriented(used[:, :, MEAN], tuned.direction)
            used[(run.dropped_in > 0) & (run.dropped_in <= np.arange(run.rounds)[:, None])] = 0
            return head | _outcome(run) | {"totals": used.tolist()}

        return Run(*_decided(run), 3 * head["arms"] * run.rounds, shown)

    return Family((style, head["arms"]), means, play)


def _scores(
    head: Case, each: int, places: Floats, noise: float, style: str, rng: np.random.Generator
) -> Family:
    """Coarse scores are 0 or 1. The items end within a round, and often before max_samples."""
    items = min(head["max_samples"] // head["arms"] + each + 3, 30 * each + 3, _MOST_ITEMS)
    rows = 1 if style == "level" else head["arms"]
    draws = rng.standard_normal((rows, items)) + rng.standard_normal(items)

    def scores(lead: float) -> Floats:
        latent = draws + lead * (places - 0.6)
        return (
            (latent > 0).astype(float)
            if style == "coarse"
            else on_lattice(noise * latent, noise, 8)
        )

    def play(tuned: Tuned, seen: Floats) -> Run:
        run = replay_items(
            tuned.configuration, tuned.terms, head["max_samples"], seen, head["control"]
        )
        return Run(
            *_decided(run),
            seen.size,
            lambda: head | _outcome(run) | {"scores": oriented(seen, tuned.direction).tolist()},
        )

    return Family((style, head["arms"]), scores, play)


def _decided(run: Replay) -> tuple[bytes, tuple[int, ...] | None]:
    """The arms that entered each round, and the answer."""
    entered = (run.dropped_in == 0) | (run.dropped_in > np.arange(run.rounds)[:, None])
    return entered.tobytes(), tuple(run.survivors) if run.status == "done" else None


def _outcome(run: Replay) -> Case:
    answer = run.survivors if run.status == "done" else None
    return {"answer": answer, "dropped_in": run.dropped_in.tolist()}
