"""The state of a run in rounds. Rules use the functions here and never the fields.

Arms are compared only within rounds. For each pair of survivors, a round adds so many paired
differences: one for each shared item, or as many as the harmonic mean of the two arms' counts.
On shared items a pair's squares are added up only when a rule asks for them, as most never are.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from tuner.core.arrays import Floats, Integers, Records
from tuner.core.compiling import called, inlined, vectorised

NOBODY = -1
CONTINUING, ANSWERED, CAPPED = range(3)

_RUN = np.dtype(
    [
        # Fixed for a run:
        ("arms", np.int64),
        ("top", np.int64),
        ("control", np.int64),
        ("tolerance", np.float64),
        ("head_start", np.float64),  # the control's, in tolerances
        ("total", np.int64),  # samples in a round: either for all survivors, or for each
        ("per_arm", np.int64),
        ("multiple_of", np.int64),
        ("min_rounds", np.int64),
        ("swings", np.bool_),
        ("keep_control", np.bool_),
        ("items", np.float64),  # infinite unless they are shared
        ("budget", np.float64),
        # So far:
        ("rounds", np.int64),
        ("survivors", np.int64),
        ("spent", np.int64),
        ("each", np.float64),  # the samples of a survivor
        ("goal", np.float64),  # the value of `each` at which the rule next acts
        ("status", np.int64),
    ],
    align=True,
)
_ARM = np.dtype([("lead", np.float64), ("total", np.float64), ("dropped_in", np.int64)], align=True)
# `between` is the part of `squares` that the rounds' mean differences make up.
_PAIR = np.dtype(
    [(name, np.float64) for name in ("count", "sum", "squares", "between")], align=True
)


class Standings(NamedTuple):
    run: Records  # of length 1
    arm: Records
    order: Integers  # the survivors from the best, and then the others from the last dropped
    pairs: Records  # (arms, arms): for i < j, the differences of arm i's rewards minus arm j's
    scores: Floats  # (arms, shared items), in the order in which they were met
    cap: Integers  # of length 1; another thread zeroes it to cancel the run


def new_standings(size: int, shared_items: int, cap: Integers) -> Standings:
    # Spare records keep this thread's counters off any other thread's cache line.
    run, order = np.zeros(3, _RUN)[1:2], np.zeros(size, np.int64)
    pairs, scores = np.zeros((size, size), _PAIR), np.zeros((size, shared_items))
    return Standings(run, np.zeros(size, _ARM), order, pairs, scores, cap)


STANDINGS_TYPE = numba.typeof(new_standings(2, 2, np.zeros(1, np.int64)))


@called
def restart(s: Standings) -> None:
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
    """Of arm `i`'s rewards minus arm `j`'s."""
    pair = _pair(s, i, j)
    pair["count"] += pairs
    pair["sum"] += total if i < j else -total
    pair["squares"] += squares
    pair["between"] += total * total / max(pairs, 1.0)


@inlined
def add_scores(
    s: Standings, i: int, row: Floats, items: Integers, stretch: float, offset: float
) -> float:
    """Arm `i` meets the next shared `items`, and scores as in `row`. Returns the sum of that."""
    scores, arm = s.scores[np.uint64(i)], s.arm[np.uint64(i)]
    total, added, met = arm["total"], 0.0, int(samples_each(s))
    for k in range(len(items)):
        scores[np.uint64(met + k)] = score = stretch * row[np.uint64(items[k])] + offset
        total, added = total + score, added + score
    arm["total"] = total
    return added


@called
def rank(s: Standings) -> None:
    """Sort the survivors by their lead over the last leader; among equals, by their index."""
    reference = s.order[0]
    for place in range(survivors(s)):  # a loop of its own, so that no division waits for a branch
        i = survivor(s, place)
        s.arm[np.uint64(i)]["lead"] = _difference(s, i, reference) + _head_start(s, i)
    for place in range(1, survivors(s)):
        i = survivor(s, place)
        own = s.arm[np.uint64(i)]["lead"]
        while place:
            other = survivor(s, place - 1)
            others = s.arm[np.uint64(other)]["lead"]
            if (others > own) | ((others == own) & (other < i)):
                break
            s.order[np.uint64(place)] = other
            place -= 1
        s.order[np.uint64(place)] = i


@inlined
def arm_count(s: Standings) -> int:
    return int(s.run[0]["arms"])


@inlined
def survivors(s: Standings) -> int:
    return int(s.run[0]["survivors"])


@inlined
def survivor(s: Standings, place: int) -> int:
    """The leader is at place 0."""
    return int(s.order[np.uint64(place)])


@inlined
def top(s: Standings) -> int:
    """How many arms an answer has."""
    return int(s.run[0]["top"])


@inlined
def rounds(s: Standings) -> int:
    return int(s.run[0]["rounds"])


@inlined
def tolerance(s: Standings) -> float:
    return float(s.run[0]["tolerance"])


@inlined
def samples_each(s: Standings) -> float:
    return float(s.run[0]["each"])


@inlined
def item_count(s: Standings) -> float:
    return float(s.run[0]["items"])


@inlined
def shares_items(s: Standings) -> bool:
    """If so, leads add up: i's over j and j's over k make i's over k."""
    return item_count(s) != math.inf


@inlined
def full_round(s: Standings) -> int:
    """The samples of a round with all arms."""
    return int(s.run[0]["total"] + s.run[0]["per_arm"] * arm_count(s))


@inlined
def pair_count(s: Standings, i: int, j: int) -> float:
    return samples_each(s) if shares_items(s) else float(_pair(s, i, j)["count"])


@inlined
def lead(s: Standings, i: int, j: int) -> float:
    """d: how far arm `i` is ahead of arm `j`, with any head start."""
    return _difference(s, i, j) + _head_start(s, i) - _head_start(s, j)


@inlined
def leeway(s: Standings, ahead: int, behind: int) -> float:
    """What is left of the tolerance between two arms. A head start splits it in two."""
    run = s.run[0]
    if ahead == run["control"]:
        return float(run["head_start"] * run["tolerance"])
    return float((1 - run["head_start"] * (behind == run["control"])) * run["tolerance"])


@inlined
def variance(s: Standings, i: int, j: int, prior: float, sigma: float) -> float:
    """s² of a paired difference, shrunk as if by `prior` more of them."""
    if shares_items(s):
        _catch_up(s, i, j)
    pair = _pair(s, i, j)
    if pair["count"] - 1 + prior <= 0 or pair["count"] == 0:
        return math.inf
    # On a shared item, much of two arms' noise cancels. Otherwise it adds up.
    expected = sigma * sigma * (1 if shares_items(s) else 2)
    squares = max(pair["squares"] - pair["sum"] ** 2 / pair["count"], 0.0)
    return float((squares + prior * expected) / (pair["count"] - 1 + prior))


def overdispersion(q: Any, freedom: Any) -> Any:
    """The factor on a variance, from Cochran's Q of the rounds' differences. Also for arrays.

    It is 1 unless Q is 1.5 standard deviations high. Otherwise it errs high while rounds are few.
    """
    ratio = q / freedom
    return 1 + (ratio * (1 + 4 / freedom) - 1) * (ratio > 1 + 1.5 * (2 / freedom) ** 0.5)


_overdispersion = inlined(overdispersion)


@inlined
def swing(s: Standings, i: int, j: int) -> float:
    """φ: how many times more the rounds' differences vary than their samples explain."""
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
    """se² of `lead`. It vanishes as shared items run out."""
    pairs = pair_count(s, i, j)
    return swing(s, i, j) * variance(s, i, j, prior, sigma) / pairs * (1 - pairs / item_count(s))


@inlined
def drop(s: Standings, place: int) -> None:
    """Survivors at later places move up. A control that is kept running stays."""
    if _is_kept(s, place):
        return
    run, i = s.run[0], s.order[place]
    run["survivors"] -= 1
    for later in range(place, run["survivors"]):
        s.order[later] = s.order[later + 1]
    s.order[run["survivors"]], s.arm[i]["dropped_in"] = i, run["rounds"]


@inlined
def keep(s: Standings, best: int) -> None:
    while survivors(s) > max(best, top(s)):
        last = survivors(s) - 1
        drop(s, last - int(_is_kept(s, last)))


@inlined
def answer(s: Standings) -> None:
    """End the run with its leaders."""
    keep(s, 0)


@inlined
def act_at(s: Standings, samples: float) -> None:
    """Cut a round short, where its size is by arm, rather than take survivors past `samples`."""
    s.run[0]["goal"] = samples


@inlined
def _is_kept(s: Standings, place: int) -> bool:
    run = s.run[0]
    return bool(run["keep_control"] and run["survivors"] > 2 and s.order[place] == run["control"])


@inlined
def _pair(s: Standings, i: int, j: int) -> np.void:
    pair: np.void = s.pairs[np.uint64(min(i, j)), np.uint64(max(i, j))]
    return pair


@inlined
def _catch_up(s: Standings, i: int, j: int) -> None:
    """Add the differences on the shared items since this pair was last looked at."""
    own, other, counted = s.scores[np.uint64(i)], s.scores[np.uint64(j)], _pair(s, i, j)["count"]
    total, squares = _differences(own, other, int(counted), int(samples_each(s)))
    add_differences(s, i, j, samples_each(s) - counted, total, squares)


@vectorised
def _differences(own: Floats, other: Floats, start: int, stop: int) -> tuple[float, float]:
    """Their sum, and that of their squares."""
    total = squares = 0.0
    for k in range(np.uint64(start), np.uint64(stop)):
        difference = own[k] - other[k]
        total, squares = total + difference, squares + difference * difference
    return total, squares


@inlined
def _difference(s: Standings, i: int, j: int) -> float:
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
