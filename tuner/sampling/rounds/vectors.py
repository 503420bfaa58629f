"""This module makes test cases with which to check another implementation of a rule in rounds.

A case has either totals (a count, a mean and a variance for each arm in each round) or a table of
scores on shared items. It also says when each arm must be dropped, and what the answer must be.
This module offers families of runs, in which the arms' leads can be any size. `sampling/vectors.py`
then picks the runs that expose mistakes best.
"""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from tuner.core.arrays import Floats
from tuner.problems.direction import oriented
from tuner.sampling.rounds.driver import rounds_of
from tuner.sampling.rounds.feed import MEAN
from tuner.sampling.rounds.replay import Replay, replay_items, replay_totals
from tuner.sampling.tuned import Tuned
from tuner.sampling.vectors import Case, Family, PlayedCase, on_lattice, telling_cases

# These are the styles of rewards. Fine ones rarely tie. Coarse ones are rounded, and tie often.
# "Level" ones have no noise between arms, which differ only by their leads. Loud ones have 8 times
# the noise, so runs last long.
_STYLES = ("fine", "coarse", "level", "loud")
_OTHERS = (1, 2, 6)  # A case has this many arms more than the answer names.
_ROUNDS = (1, 4, 20)  # A short case's `max_samples` pays for this many rounds with all arms.
_LONG = 120  # A long case's `max_samples` pays for at least this many rounds.
_MOST_ITEMS = 1000


def cases(tuned: Tuned, noise: float) -> list[Case]:
    """Return cases with totals, scores or both, whichever the rule was certified on.

    Their rewards are as a user would give them, so when minimizing, smaller ones are better.
    """
    covered = tuned.covers.scenarios if tuned.covers else []
    has_items = rounds_of(tuned.terms).per_arm and (not covered or any(s.items for s in covered))
    has_totals = not has_items or not covered or any(s.traffic for s in covered)
    forms = [form for form, is_used in (("totals", has_totals), ("scores", has_items)) if is_used]
    return [x for form in forms for x in telling_cases(tuned, _families(tuned, form, noise), noise)]


def _families(tuned: Tuned, form: str, noise: float) -> Iterator[Family]:
    """Yield a family for each style, number of arms and length. `form` is "totals" or "scores"."""
    rng, build = np.random.default_rng(0), _totals if form == "totals" else _scores
    lengths = (*_ROUNDS, max(_LONG, math.ceil(2 * (tuned.usual_rounds or 0))))
    sizes = rounds_of(tuned.terms)
    for style, others, rounds in itertools.product(_STYLES, _OTHERS, lengths):
        arms = tuned.top + others
        each = sizes.per_arm or (sizes.total or 0) // arms
        if each and arms <= (tuned.configuration.budget or math.inf):
            control = int(rng.integers(arms)) if tuned.control else None
            head = {"arms": arms, "control": control, "max_samples": rounds * each * arms}
            places = rng.permutation(arms)[:, None] / (arms - 1)
            yield build(head, each, places, 8 * noise if style == "loud" else noise, style, rng)


def _totals(
    head: Case, each: int, places: Floats, noise: float, style: str, rng: np.random.Generator
) -> Family:
    """Return a family of rounds of totals, in which each round shifts all arms' means alike.

    `head` has the keys with which each case begins, and `each` is an arm's samples in a full round.
    `places` has a number from 0 to 1 for each arm, and that share of the lead is added to the arm's
    mean.
    """
    # The totals must last for the longest possible run. In that, only two arms are left, and each
    # gets the smallest count that is drawn below, which is half of `each`. Such a run spends `each`
    # samples a round.
    shape, error = (head["arms"], head["max_samples"] // each + 1), noise / math.sqrt(each)
    counts = np.ceil(each * rng.uniform(0.5 if style == "fine" else 1, 1, shape))
    freedom = np.maximum(counts - 1, 1)
    variances = on_lattice(noise**2 * rng.chisquare(freedom) / freedom * (counts > 1), noise**2, 8)
    errors = np.zeros(shape) if style == "level" else error * rng.standard_normal(shape)
    bits = -2 if style == "coarse" else 12
    shifts = on_lattice(noise * rng.standard_normal(shape[1]), noise, 4)

    def means(lead: float) -> Floats:
        return shifts + on_lattice(errors + lead * noise * places, error, bits)

    def play(tuned: Tuned, seen: Floats) -> PlayedCase:
        totals = np.transpose([counts, seen, variances])
        run = replay_totals(
            tuned.configuration, tuned.terms, head["max_samples"], totals, head["control"]
        )

        def shown() -> Case:
            used = totals[: run.rounds].copy()
            used[:, :, MEAN] = oriented(used[:, :, MEAN], tuned.direction)
            used[(run.dropped_in > 0) & (run.dropped_in <= np.arange(run.rounds)[:, None])] = 0
            return {"totals": used.tolist()}

        return _played(run, 3 * head["arms"] * run.rounds, head, shown)

    return Family((style, head["arms"]), means, play)


def _scores(
    head: Case, each: int, places: Floats, noise: float, style: str, rng: np.random.Generator
) -> Family:
    """Return a family of tables of scores, with the same arguments as `_totals`.

    Coarse scores are 0 or 1. The number of items is chosen so that they run out in the middle of a
    round, and often before `max_samples` is reached.
    """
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

    def play(tuned: Tuned, seen: Floats) -> PlayedCase:
        run = replay_items(
            tuned.configuration, tuned.terms, head["max_samples"], seen, head["control"]
        )
        return _played(
            run, seen.size, head, lambda: {"scores": oriented(seen, tuned.direction).tolist()}
        )

    return Family((style, head["arms"]), scores, play)


def _played(run: Replay, size: int, head: Case, rewards: Callable[[], Case]) -> PlayedCase:
    """Return `run` as a `PlayedCase`, whose decisions are the arms that took part in each round."""
    entered = (run.dropped_in == 0) | (run.dropped_in > np.arange(run.rounds)[:, None])
    answer = run.survivors if run.status == "done" else None
    outcome = {"answer": answer, "dropped_in": run.dropped_in.tolist()}
    return PlayedCase(entered.tobytes(), answer, size, lambda: head | outcome | rewards())
