"""Whether an experiment in rounds is still like those that its certificate was measured on."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from tuner.core.arrays import Floats
from tuner.live.checks import TUNE_AGAIN, Doubts
from tuner.live.rounds.intervals import boundary
from tuner.sampling.tuned import CoveredScenario, Tuned

_FALSE_ALARMS = 0.005  # of whole experiments, for each of the two tests of the split
_WEEK = 7
_CLEARLY = 3.0  # standard errors
_NOISIER, _MORE_ITEMS = 1.5, 3  # factors
_ADVICE = f"To mend that, {TUNE_AGAIN}"


def split_doubts(counts: Floats, arms: Sequence[str], place: Callable[[int, int], str]) -> Doubts:
    """A sample ratio mismatch, in one round or building up over all."""
    is_alive, traffic = counts > 0, counts.sum(axis=1, keepdims=True)
    share = is_alive / is_alive.sum(axis=1, keepdims=True)
    # Were the variance of a few samples taken as it is, their skew would raise false alarms.
    excess, variance = counts - traffic * share, traffic * share * (1 - share) + is_alive
    alpha, numbers = _FALSE_ALARMS / len(arms), np.arange(1, len(counts) + 1)[:, None]
    sudden = excess**2 > 2 * variance * np.log(numbers * (numbers + 1) / alpha)
    limit = boundary(variance.cumsum(axis=0), _WEEK * variance[0, 0], alpha)
    strays = sudden | (abs(excess.cumsum(axis=0)) > limit)
    if not strays.any():
        return
    r = int(strays.any(axis=1).argmax())
    rounds = slice(r if sudden[r].any() else 0, r + 1)
    arm = int((abs(excess[rounds].sum(axis=0)) * strays[r]).argmax())
    got, due = counts[rounds, arm].sum(), (traffic * share)[rounds, arm].sum()
    yield (
        "split",
        f"{place(r, arm)}: {'up to here, ' * (not sudden[r].any())}{arms[arm]} has {got:,.0f} "
        f"samples where the even split gives {due:,.0f}, which is beyond chance. Samples may be "
        "getting lost or misassigned, which biases the differences. If you chose that split, add "
        "--uneven-split (in Python, uneven_split=True).",
    )


def traffic_doubts(tuned: Tuned, counts: Floats) -> Doubts:
    assert tuned.rounds
    covered = [s.traffic for s in _scenarios(tuned) if s.traffic]
    sizes = counts.sum(axis=1) / ((counts > 0).sum(axis=1) if tuned.rounds.per_arm else 1)
    # The first rounds may all fall on a weekend.
    factor = 1.5 if len(sizes) >= _WEEK else 2 if len(sizes) > 2 else 3
    if covered and not min(covered) / factor <= sizes.mean() <= max(covered) * factor:
        is_growing = bool(sizes.mean() > max(covered) and np.all(np.diff(sizes) > 0))
        hint = " If the rows are running totals, add --cumulative." * is_growing
        yield (
            "traffic",
            f"The traffic is {sizes.mean():,.0f} a {tuned.rounds.name}"
            f"{' for each arm' * bool(tuned.rounds.per_arm)}, but the certificate is for "
            f"{_span(min(covered), max(covered), ',.0f')}. {_ADVICE}{hint}",
        )


def reward_doubts(tuned: Tuned, counts: Floats, means: Floats, variance: float) -> Doubts:
    covered = [end for scenario in _scenarios(tuned) for end in scenario.means or []]
    if not covered or not tuned.covers:
        return
    mean, low, high = (counts * means).sum() / counts.sum(), min(covered), max(covered)
    swing = 0.2 if len(counts) >= _WEEK else 0.35
    chance = _CLEARLY * math.sqrt(max(variance, tuned.covers.noise**2) / counts.sum())
    if not low - swing * abs(low) - chance <= mean <= high + swing * abs(high) + chance:
        span = _span(low, high, ".3g")
        yield "means", f"The mean is {mean:.3g}, but the certificate is for {span}. {_ADVICE}"
    elif len(counts) > 2 and counts.sum() > 100 and variance > (_NOISIER * tuned.covers.noise) ** 2:
        yield (
            "noise",
            f"The rewards have noise {math.sqrt(variance):.3g}, but the certificate is for at most "
            f"{tuned.covers.noise:.3g}. {_ADVICE}",
        )


def item_doubts(tuned: Tuned, items: int) -> Doubts:
    covered = [s.items for s in _scenarios(tuned) if s.items]
    if covered and items > max(covered) * _MORE_ITEMS:  # with fewer, it has fewer chances to err
        span = _span(min(covered), max(covered), ",.0f")
        yield "items", f"There are {items:,} items, but the certificate is for {span}. {_ADVICE}"


def _scenarios(tuned: Tuned) -> list[CoveredScenario]:
    return tuned.covers.scenarios if tuned.covers else []


def _span(low: float, high: float, form: str) -> str:
    return " to ".join(dict.fromkeys([format(low, form), format(high, form)]))
