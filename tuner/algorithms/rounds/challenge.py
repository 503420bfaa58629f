"""Score a likely winner on every item, and bet against each rival until it is shown no better.

The answer is wrong only if the true best is dropped while it leads by more than the tolerance. Its
wealth is then a supermartingale, and reaches 1/δ with a chance of at most δ (Ville's inequality).
docs/method.md has the proof, also for `top`, a control and scores that fail.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tuner.algorithms.base import Algorithm
from tuner.algorithms.parameters import DELTA, Number, Values
from tuner.algorithms.rounds import betting
from tuner.algorithms.rounds.betting import draw_items, forecast, scouting_wealth, settle
from tuner.core.arrays import Floats
from tuner.core.board import Board, drop, sort, sure_total
from tuner.core.compiling import called, inlined
from tuner.core.standings import NOBODY

LEVEL = 1e-12  # means that differ by less are equal, but for rounding


@called
def challenge(b: Board, parameters: Floats) -> None:
    """Before each round: drop whom the last one allows, and ask for items. At the end it asks for
    none. The first `top` survivors are the incumbents."""
    first_items, growth, scouting_stake, rivals, boldness, least_gap, tilt, floor = parameters[:8]
    run, delta = b.run[0], parameters[8]
    if run["scouts"] > run["top"]:
        _scout(b, first_items, growth)
        return
    for place in range(run["top"], run["survivors"]):
        i = b.order[place]
        if b.arm[i]["drawn"]:
            goal = _goal(b, i)
            enough = _enough(b, i, delta) - scouting_wealth(b, i, goal, scouting_stake)
            settle(b, i, goal, enough, boldness, least_gap)
    _rank(b)
    for place in range(run["survivors"] - 1, run["top"] - 1, -1):
        if _is_out(b, b.order[place], delta, scouting_stake):
            drop(b, place)
    for place in range(run["top"], min(run["top"] + int(rivals), run["survivors"])):
        i = b.order[place]
        if b.arm[i]["met"] < run["items"]:
            forecast(b, i, b.order[run["top"] - 1])
            draw_items(b, i, tilt, floor)


@inlined
def _scout(b: Board, first_items: float, growth: float) -> None:
    """A halving on the first items, whose winners go on to meet them all."""
    run = b.run[0]
    for place in range(run["scouts"]):
        arm = b.arm[b.order[place]]
        arm["rank"], arm["scouted"] = sure_total(arm), arm["met"]
    sort(b, 0, run["scouts"])
    if run["rounds"]:
        run["scouts"] = max((run["scouts"] + 1) // 2, run["top"])
    more = first_items * math.pow(growth, run["rounds"])
    if run["scouts"] == run["top"] or more > run["items"]:
        more = run["items"]
    for place in range(run["scouts"]):
        arm = b.arm[b.order[place]]
        arm["wanted"] = min(arm["met"] + math.ceil(more), run["items"])


@inlined
def _rank(b: Board) -> None:
    """The best of those that met every item, and then the rivals from the most promising."""
    run = b.run[0]
    for place in range(run["survivors"]):
        i = b.order[place]
        tie_break = LEVEL * run["items"] if i == run["control"] else 0.0
        is_complete = b.arm[i]["met"] == run["items"]
        b.arm[i]["rank"] = sure_total(b.arm[i]) + tie_break if is_complete else -1.0
    for place in range(run["top"]):
        best = place
        for other in range(place + 1, run["survivors"]):
            if b.arm[b.order[other]]["rank"] > b.arm[b.order[best]]["rank"]:
                best = other
        b.order[place], b.order[best] = b.order[best], b.order[place]
    incumbent = b.order[run["top"] - 1]
    for place in range(run["top"], run["survivors"]):
        i = b.order[place]
        arm = b.arm[i]
        if arm["met"] == arm["scouted"]:
            lead = arm["total"] - 1  # as if it had lost one more: the incumbent beat it
            for j in range(arm["met"]):
                lead -= b.scores[incumbent, j]
            arm["estimate"] = _bar(b) + run["items"] * lead / (arm["met"] + betting.LEVEL_PRIOR)
        arm["rank"] = arm["estimate"] if arm["met"] < run["items"] else -2.0 * run["items"]
    sort(b, run["top"], run["survivors"])


@inlined
def _is_out(b: Board, i: int, delta: float, scouting_stake: float) -> bool:
    run, arm, goal = b.run[0], b.arm[i], _goal(b, i)
    left = run["items"] - arm["met"]
    if left and arm["estimate"] > _bar(b):  # it may raise the bar for all the others
        return False
    beyond_reach = (goal - arm["total"] - left) / run["items"]
    if beyond_reach > (LEVEL if i == run["control"] else -LEVEL):
        return True
    wealth = arm["wealth"] + scouting_wealth(b, i, goal, scouting_stake)
    return bool(wealth >= _enough(b, i, delta))


@inlined
def _bar(b: Board) -> float:
    """The total that every incumbent is sure to have. It never falls."""
    return sure_total(b.arm[b.order[b.run[0]["top"] - 1]])


@inlined
def _goal(b: Board, i: int) -> float:
    """The total at which dropping arm `i` would make the answer wrong."""
    run = b.run[0]
    return _bar(b) + (0.0 if i == run["control"] else float(run["tolerance"] * run["items"]))


@inlined
def _enough(b: Board, i: int, delta: float) -> float:
    """The logarithm of the wealth that drops arm `i`. Those that must not be dropped share δ."""
    run = b.run[0]
    if run["control"] == NOBODY:
        return math.log(run["top"] / delta)
    controls_share = 1 / run["arms"]
    return -math.log(delta * (controls_share if i == run["control"] else 1 - controls_share))


def items_a_round(items: int) -> int:
    """A good `per_arm`. Smaller rounds save calls, and each takes a pass over all the items."""
    return max(2, items // 200)


def first_items_for(arms: int, items: int) -> int:
    """A wrong incumbent costs all the items, so with many for each candidate, scout longer."""
    return max(3, items // (20 * arms))


def _steps(p: Values) -> Iterator[str]:
    yield (
        "Here each arm meets the N items in an order of its own. Scores and τ are scaled so that "
        "they lie from 0 to 1, in place of {low} to {high}. A case of the vectors gives each arm's "
        "`clocks` too, and the `items_met` that a port must reproduce."
    )
    yield (
        "Scout: in round t, from 0, the arms that are left meet the next ⌈{first_items} · "
        "{growth}^t⌉ items, and the better half by total stays, rounded up and at least k. The "
        "last k meet all the other items. No arm is dropped yet."
    )
    yield (
        "The incumbents are the k arms with the largest totals among those that met every item. "
        "In a tie an earlier incumbent comes first. The k-th has the total B and the scores r. A "
        "rival's goal G is B + τN. With a control, it comes first in any tie, and its G is B."
    )
    yield (
        "A rival's wealth starts as the product of 1 − {scouting_stake} + {scouting_stake} · "
        "(1 − x)/(1 − m) over its scouting, with today's G. x is a score, and m < 1 the mean that "
        "the items from that one on needed for G."
    )
    yield (
        "In each round the {rivals} rivals with the largest estimates meet `per_arm` items each. "
        "An estimate is the total so far plus the latest forecasts of the rest. Before any, it is "
        f"B + N(d − 1)/(T + {betting.LEVEL_PRIOR:g}), after T items with a summed lead d over r."
    )
    yield (
        "Forecast: with all scores less B/N, an item's ease e is (the sum of the other arms' "
        f"scores on it + {betting.EASE_PRIOR:g} · {betting.INCUMBENTS_SHARE:g} · r)/(their number "
        f"+ {betting.EASE_PRIOR:g}), without the rival and the k-th incumbent. p is the rival's "
        f"ridge regression on (1, r, e), with penalties ({betting.LEVEL_PRIOR:g}, "
        f"{betting.SLOPE_PRIOR:g}, {betting.SLOPE_PRIOR:g}) towards {(0, *betting.USUAL_SLOPES)}, "
        "plus B/N and kept within [0, 1]."
    )
    yield (
        "An unmet item has the weight w = √((1 − p + {floor})(1 − {tilt} + {tilt} · p + {floor})), "
        "and the chance q = w/Σw. It is drawn when its clock, a standard exponential draw that "
        "runs down at the speed w, is the rival's first to reach 0."
    )
    yield (
        "Its score x multiplies the wealth by 1 + λ(g − (x − p)/q), unless that is enough "
        "already. g is G less the total so far, less Σp over the unmet items. λ = {boldness} · "
        "h/(V + h²), where h = max(g, {least_gap} · √(V/(T + 1))) and V = φ · Σv/q, with v = "
        f"(p + {{floor}})(1 − p + {{floor}}). φ is ({betting.NOISE_PRIOR:g} + Σ(x − p)²)/"
        f"({betting.NOISE_PRIOR:g} + Σv) over the items of earlier rounds. λ is cut so that "
        f"λ(max((1 − p)/w) · Σw − g) ≤ {betting.MOST_AT_STAKE:g}, with the maximum of the "
        "round's start."
    )
    yield (
        "Drop a rival once it cannot pass G, or its wealth is k/{delta}; but not while it has "
        "items left and an estimate above B. With a control, it stays while it can reach G, and "
        "enough wealth is n/{delta} for it, and n/((n − 1) · {delta}) for the others."
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class _OnItems(Algorithm):
    setting = "rounds"


CHALLENGE = _OnItems(
    name="challenge",
    source="Betting (Waudby-Smith and Ramdas) against an incumbent",
    proven="is right on any table of scores from `low` to `high`, whatever its other parameters",
    parameters=(  # benchmarks/challenge.yaml is the study behind the defaults
        Number("first_items", 3, "of the scouting", whole=True, at_least=1),
        Number("growth", 2.1, "of the items, from one phase of it to the next", at_least=1),
        Number("scouting_stake", 0.15, "the share of the wealth bet there", at_least=0, below=1),
        Number("rivals", 3, "challenged side by side", whole=True, at_least=1),
        Number("boldness", 2.4, "multiplies the stake that is best in the long run", at_most=100),
        Number("least_gap", 0.95, "that a stake assumes, in standard errors", at_most=100),
        Number("tilt", 0.17, "0 draws hard items most, and 1 doubtful ones", at_least=0, at_most=1),
        Number("floor", 0.0005, "keeps every item's chance above 0", at_least=1e-6, at_most=100),
        replace(DELTA, meaning="the chance of a wrong answer that its proof allows"),
        Number("low", 0.0, "the least possible score", at_least=-1e15),
        Number("high", 1.0, "the greatest possible score", at_least=-1e15),
    ),
    steps=_steps,
)
