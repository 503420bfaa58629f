"""This module holds the state of a run in rounds, which is called its standings.

In each round all surviving arms, those that have not been dropped, are sampled. Then the rule may
drop some. The rules in `algorithms/rounds` use the functions here, and never the fields. Samples
arrive either as totals (a count, a mean and a variance for each arm), or as scores on items that
all arms share.

Arms are compared only within a round, so that a change that affects all arms alike cancels. The
evidence on a pair of arms is therefore a set of paired differences, each one arm's reward minus the
other's in the same round. A shared item gives one such difference. If a round gives only totals,
and the two arms have m and n samples in it, they count as 2mn/(m + n) differences. The mean of that
many would be just as precise as the difference of the two arms' means.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from tuner.core.arrays import Floats, Integers, Records
from tuner.core.compiling import called, inlined, vectorised

NOBODY = -1  # This stands in for the index of the control, in a run that has none.
CONTINUING, ANSWERED, CAPPED = range(3)  # A capped run ran out of samples without an answer.

_RUN = np.dtype(
    [
        # These fields are fixed during a run. The answer must name `top` of the `arms`. Arms may be
        # dropped only after a round whose number is at least `min_rounds` and a multiple of
        # `multiple_of`. With `swings`, differences between rounds that chance does not explain
        # count as extra noise. With `keep_control`, the control is not dropped while more than two
        # arms are left. `budget` is the most samples that the rule may spend.
        ("arms", np.int64),
        ("top", np.int64),
        ("control", np.int64),  # This is the arm in use today, which stays unless it is beaten.
        ("tolerance", np.float64),
        # When arms are compared, this share of the tolerance is added to the control's mean.
        ("head_start", np.float64),
        # A round has either `total` samples in all, or `per_arm` for each survivor. The other is 0.
        ("total", np.int64),
        ("per_arm", np.int64),
        ("multiple_of", np.int64),
        ("min_rounds", np.int64),
        ("swings", np.bool_),
        ("keep_control", np.bool_),
        ("items", np.float64),  # This is the number of shared items, or ∞ for totals.
        ("budget", np.float64),
        # These fields change as the run goes on.
        ("rounds", np.int64),
        ("survivors", np.int64),
        ("spent", np.int64),  # This counts the samples of all arms.
        ("each", np.float64),  # A surviving arm has had this many samples.
        ("goal", np.float64),  # The rule wants a round to end when `each` reaches this.
        ("status", np.int64),
    ],
    align=True,
)
_ARM = np.dtype(
    [("sort_key", np.float64), ("total", np.float64), ("dropped_in", np.int64)], align=True
)
# A pair of arms has the count, the sum and the sum of squares of its differences. `between` is what
# `squares` would be if each difference were equal to the mean difference of its round.
_PAIR = np.dtype(
    [(name, np.float64) for name in ("count", "sum", "squares", "between")], align=True
)


class Standings(NamedTuple):
    """The state of one run in rounds."""

    run: Records  # This has length 1, because compiled code cannot assign to a tuple.
    arm: Records
    # This ranks the arms. The survivors come first, from the best. The dropped arms follow,
    # starting with the one that was dropped last.
    order: Integers
    pairs: Records  # For i < j, pairs[i, j] sums up arm i's rewards minus arm j's.
    # On shared items, scores[i, k] is arm i's score on the k-th item that the run used.
    scores: Floats
    cap: (
        Integers  # This is the most samples allowed. Another thread sets it to 0 to cancel the run.
    )


def new_standings(size: int, shared_items: int, cap: Integers) -> Standings:
    """Allocate the state for runs that have up to `size` arms."""
    # Threads slow each other down if they write to the same cache line. The unused records on both
    # sides keep this thread's counters away from any other thread's.
    run, order = np.zeros(3, _RUN)[1:2], np.zeros(size, np.int64)
    pairs, scores = np.zeros((size, size), _PAIR), np.zeros((size, shared_items))
    return Standings(run, np.zeros(size, _ARM), order, pairs, scores, cap)


STANDINGS_TYPE = numba.typeof(new_standings(2, 2, np.zeros(1, np.int64)))


@called
def restart(s: Standings) -> None:
    """Forget all samples, and bring back all arms."""
    run = s.run[0]
    run["rounds"], run["spent"], run["each"], run["goal"] = 0, 0, 0.0, math.inf
    run["survivors"], run["status"] = run["arms"], CONTINUING
    for i in range(run["arms"]):
        s.order[i], s.arm[i]["total"], s.arm[i]["dropped_in"] = i, 0.0, 0
        for j in range(i + 1, run["arms"]):
            pair = _pair(s, i, j)
            pair["count"] = pair["sum"] = pair["squares"] = pair["between"] = 0.0


@inlined
def add_differences(
    s: Standings, i: int, j: int, pairs: float, total: float, squares: float
) -> None:
    """Add a round's differences of arm `i` minus arm `j`: their count, sum and sum of squares."""
    pair = _pair(s, i, j)
    pair["count"] += pairs
    pair["sum"] += total if i < j else -total
    pair["squares"] += squares
    pair["between"] += total * total / max(pairs, 1.0)


@inlined
def add_scores(
    s: Standings, i: int, row: Floats, items: Integers, stretch: float, offset: float
) -> float:
    """Record arm `i`'s scores on the next shared `items`, and return their sum.

    Its score on an item is stretch · row[item] + offset.
    """
    scores, arm = s.scores[np.uint64(i)], s.arm[np.uint64(i)]
    total, added, met = arm["total"], 0.0, int(samples_each(s))
    for k in range(len(items)):
        scores[np.uint64(met + k)] = score = stretch * row[np.uint64(items[k])] + offset
        total, added = total + score, added + score
    arm["total"] = total
    return added


@called
def rank(s: Standings) -> None:
    """Sort the survivors from the best, by their lead over the arm that was first until now."""
    reference = s.order[0]
    for place in range(survivors(s)):
        i = survivor(s, place)
        s.arm[np.uint64(i)]["sort_key"] = _difference(s, i, reference) + _head_start(s, i)
    sort_arms(s.order, s.arm, 0, survivors(s))


@inlined
def sort_arms(order: Integers, arm: Records, start: int, stop: int) -> None:
    """Sort `order[start:stop]` by the arms' falling `sort_key`. A tie goes to the lowest index.

    This is an insertion sort, which is quick because the order changes little between rounds.
    """
    for place in range(start + 1, stop):
        i = order[np.uint64(place)]
        own = arm[np.uint64(i)]["sort_key"]
        while place > start:
            other = order[np.uint64(place - 1)]
            others = arm[np.uint64(other)]["sort_key"]
            if (others > own) | ((others == own) & (other < i)):
                break
            order[np.uint64(place)] = other
            place -= 1
        order[np.uint64(place)] = i


@inlined
def drop_arm(order: Integers, arm: Records, run: np.void, place: int) -> None:
    """Move the survivor at `place` behind all other survivors, and mark it as dropped."""
    i = order[place]
    run["survivors"] -= 1
    for later in range(place, run["survivors"]):
        order[later] = order[later + 1]
    order[run["survivors"]], arm[i]["dropped_in"] = i, run["rounds"]


@inlined
def arm_count(s: Standings) -> int:
    return int(s.run[0]["arms"])


@inlined
def survivors(s: Standings) -> int:
    """Return the number of arms that have not been dropped."""
    return int(s.run[0]["survivors"])


@inlined
def survivor(s: Standings, place: int) -> int:
    """Return the arm at `place` in the ranking, where the best has place 0."""
    # An unsigned index is faster, because numba then omits its test for negative indices.
    return int(s.order[np.uint64(place)])


@inlined
def top(s: Standings) -> int:
    """Return how many arms the answer must name."""
    return int(s.run[0]["top"])


@inlined
def rounds(s: Standings) -> int:
    return int(s.run[0]["rounds"])


@inlined
def tolerance(s: Standings) -> float:
    """Return how far below the best mean an answer may lie and still be correct."""
    return float(s.run[0]["tolerance"])


@inlined
def samples_each(s: Standings) -> float:
    """Return how many samples a surviving arm has had."""
    return float(s.run[0]["each"])


@inlined
def item_count(s: Standings) -> float:
    """Return the number of shared items, or ∞ if samples arrive as totals."""
    return float(s.run[0]["items"])


@inlined
def shares_items(s: Standings) -> bool:
    """Return whether all arms are scored on the same items.

    If so, leads add up exactly: i's lead over j plus j's lead over k is i's lead over k.
    """
    return item_count(s) != math.inf


@inlined
def full_round(s: Standings) -> int:
    """Return the number of samples in a round in which no arm has been dropped yet."""
    return int(s.run[0]["total"] + s.run[0]["per_arm"] * arm_count(s))


@inlined
def pair_count(s: Standings, i: int, j: int) -> float:
    """Return the number of paired differences between arms `i` and `j`."""
    return samples_each(s) if shares_items(s) else float(_pair(s, i, j)["count"])


@inlined
def lead(s: Standings, i: int, j: int) -> float:
    """Return how far arm `i`'s mean is ahead of arm `j`'s, counting the control's head start."""
    return _difference(s, i, j) + _head_start(s, i) - _head_start(s, j)


@inlined
def leeway(s: Standings, ahead: int, behind: int) -> float:
    """Return the part of the tolerance that may be added to the lead of `ahead` over `behind`.

    A rule may add it because an answer within the tolerance is right. If neither arm is the
    control, it is the whole tolerance. Otherwise the control's `head_start` splits the tolerance.
    With a head start of 0.3, a control that leads gets 30% of it, and an arm that leads the control
    gets 70%.
    """
    run = s.run[0]
    if ahead == run["control"]:
        return float(run["head_start"] * run["tolerance"])
    return float((1 - run["head_start"] * (behind == run["control"])) * run["tolerance"])


@inlined
def variance(s: Standings, i: int, j: int, prior: float, sigma: float) -> float:
    """Estimate the variance of one paired difference between arms `i` and `j`.

    Early estimates are steadied as if there were `prior` more differences, from rewards with the
    standard deviation `sigma`.
    """
    if shares_items(s):
        _catch_up(s, i, j)
    pair = _pair(s, i, j)
    if pair["count"] - 1 + prior <= 0 or pair["count"] == 0:
        return math.inf
    # Independent rewards give a difference the variance 2·sigma². On a shared item much of the two
    # arms' noise cancels, so half of that is expected.
    expected = sigma * sigma * (1 if shares_items(s) else 2)
    squares = max(pair["squares"] - pair["sum"] ** 2 / pair["count"], 0.0)
    return float((squares + prior * expected) / (pair["count"] - 1 + prior))


def overdispersion(q: Any, freedom: Any) -> Any:
    """Return the factor by which to multiply a variance, if rounds disagree more than by chance.

    `q` is Cochran's Q: the sum over the rounds of the squared distance of a round's mean difference
    from the overall mean, in units of that round's standard error. It has `freedom` degrees of
    freedom, and either argument may be an array. By chance alone, q/freedom has the mean 1 and the
    standard deviation √(2/freedom). The factor is 1 unless that ratio is more than 1.5 standard
    deviations above 1. It is then the ratio times 1 + 4/freedom, which allows for how poorly a few
    rounds measure the ratio.
    """
    ratio = q / freedom
    return 1 + (ratio * (1 + 4 / freedom) - 1) * (ratio > 1 + 1.5 * (2 / freedom) ** 0.5)


_overdispersion = inlined(overdispersion)


@inlined
def swing(s: Standings, i: int, j: int) -> float:
    """Return the `overdispersion` of arms `i` and `j`, or 1 if the option `swings` is off."""
    if not s.run[0]["swings"] or rounds(s) < 2:
        return 1.0
    pair = _pair(s, i, j)
    common = pair["sum"] ** 2 / pair["count"]
    if not pair["squares"] > common:
        return 1.0
    q = (pair["between"] - common) * (pair["count"] - 1) / (pair["squares"] - common)
    return float(_overdispersion(q, rounds(s) - 1.0))


@inlined
def squared_error(s: Standings, i: int, j: int, prior: float, sigma: float) -> float:
    """Return the squared standard error of `lead`.

    On shared items it is multiplied by the share of the items that are not scored yet (the finite
    population correction), and so is 0 once all are scored.
    """
    pairs = pair_count(s, i, j)
    return swing(s, i, j) * variance(s, i, j, prior, sigma) / pairs * (1 - pairs / item_count(s))


@inlined
def drop(s: Standings, place: int) -> None:
    """Drop the survivor at `place`, unless it is a control that must be kept running."""
    if not _is_kept(s, place):
        drop_arm(s.order, s.arm, s.run[0], place)


@inlined
def keep(s: Standings, best: int) -> None:
    """Drop the worst survivors until `best` are left, but never fewer than the answer needs."""
    while survivors(s) > max(best, top(s)):
        last = survivors(s) - 1
        drop(s, last - int(_is_kept(s, last)))


@inlined
def answer(s: Standings) -> None:
    """End the run, by dropping all but the leading arms."""
    keep(s, 0)


@inlined
def act_at(s: Standings, samples: float) -> None:
    """Ask for a round to end, so that the rule can act, when each survivor has these `samples`.

    If rounds have a size `per_arm`, the round that would pass that number is cut short. Rounds of a
    fixed `total` size are not affected.
    """
    s.run[0]["goal"] = samples


@inlined
def _is_kept(s: Standings, place: int) -> bool:
    """Return whether `place` holds a control that must run until only one other arm is left."""
    run = s.run[0]
    return bool(run["keep_control"] and run["survivors"] > 2 and s.order[place] == run["control"])


@inlined
def _pair(s: Standings, i: int, j: int) -> np.void:
    pair: np.void = s.pairs[np.uint64(min(i, j)), np.uint64(max(i, j))]
    return pair


@inlined
def _catch_up(s: Standings, i: int, j: int) -> None:
    """Add a pair's differences on the shared items that were met since the last such call.

    This is put off until a rule asks for the pair's variance, because most pairs are never asked
    for.
    """
    own, other, counted = s.scores[np.uint64(i)], s.scores[np.uint64(j)], _pair(s, i, j)["count"]
    total, squares = _differences(own, other, int(counted), int(samples_each(s)))
    add_differences(s, i, j, samples_each(s) - counted, total, squares)


@vectorised
def _differences(own: Floats, other: Floats, start: int, stop: int) -> tuple[float, float]:
    """Return the sum and the sum of squares of own[start:stop] − other[start:stop]."""
    total = squares = 0.0
    for k in range(np.uint64(start), np.uint64(stop)):
        difference = own[k] - other[k]
        total, squares = total + difference, squares + difference * difference
    return total, squares


@inlined
def _difference(s: Standings, i: int, j: int) -> float:
    """Return the mean of arm `i`'s rewards minus arm `j`'s, without any head start."""
    if i == j or pair_count(s, i, j) == 0:
        return 0.0
    if shares_items(s):
        return float(s.arm[np.uint64(i)]["total"] - s.arm[np.uint64(j)]["total"]) / samples_each(s)
    pair = _pair(s, i, j)
    return float((pair["sum"] if i < j else -pair["sum"]) / pair["count"])


@inlined
def _head_start(s: Standings, i: int) -> float:
    run = s.run[0]
    return float(run["head_start"] * run["tolerance"]) if i == run["control"] else 0.0
