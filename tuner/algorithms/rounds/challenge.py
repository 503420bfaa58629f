"""This module has `challenge`, a rule for arms (such as prompts) that are scored on shared items.

A short tournament, the scouting, picks a likely winner by repeatedly keeping the better half of the
arms. That arm, the incumbent, is scored on every item. Each other arm is a rival, and is scored
only until bets against it have shown that it does not beat the incumbent by more than the
tolerance. An arm has met an item once it has been scored on it.

The bets are in `betting.py`. Each rival has a wealth, an amount of play money that starts at 1. For
each item that the rival meets, we forecast its score, choose a stake, and multiply the wealth by a
factor that is larger for a lower score. The bar B is the incumbent's total score over all N items,
and a rival's goal G is B plus N times the tolerance. If the rival's true total is exactly G, the
bets are fair: each factor has the mean 1. The rival is dropped at a wealth of 1/δ.

The answer is wrong only if the true best arm is dropped although it leads by more than the
tolerance. That arm's total exceeds G, so the factors have a mean of at most 1. By Ville's
inequality, such a wealth has a chance of at most δ ever to reach 1/δ. docs/method.md has that proof
for one winner. It extends as follows.

- The goal rises when a rival has met every item and replaces the incumbent. If an arm's true total
  is above every goal, put that total in place of G. This only raises each factor of the wealth, and
  gives it a mean of exactly 1. So the real wealth stays below that of a fair bet, however the goal
  moved.
- The scores from the scouting give each rival a starting wealth, by bets with a fixed stake. That
  wealth too can only rise if G is raised, so the same argument covers it, although G is chosen
  afterwards.
- For a shortlist of k arms, B is the k-th largest total. Dropping any of the k best arms could be a
  mistake, so each gets δ/k, and a rival is dropped at a wealth of k/δ.
- A control wins ties, and must not be left for an arm that is no better. So its goal is B itself,
  without the tolerance. Among n arms, a wrong drop of the control is allowed the chance δ/n, and
  that of the best other arm the rest of δ.
- A score that is missing because its call failed counts as 1 for a rival, and as 0 in B. Whatever
  it would have been, that only makes a rival harder to drop.

The proof needs the forecasts, the stakes and the items' chances of being drawn to use only scores
that were already seen, and each rival's draws to have their own random numbers. So a score that is
already in a log is used only once its item is drawn. For the same reason, the arms and items must
not be chosen by watching earlier runs with the same seed.
"""

import math
from dataclasses import dataclass, replace

from tuner.algorithms.base import Algorithm
from tuner.algorithms.parameters import DELTA, Number
from tuner.algorithms.rounds import betting
from tuner.algorithms.rounds.betting import draw_items, forecast, scouting_wealth, settle
from tuner.core.arrays import Floats
from tuner.core.board import Board, sure_total
from tuner.core.compiling import called, inlined
from tuner.core.standings import NOBODY, drop_arm, sort_arms

_TIE = 1e-12  # Means that differ by less than this count as equal, to allow for rounding.


@called
def challenge(b: Board, parameters: Floats) -> None:
    """Settle the last round's bets, drop the rivals that are out, and ask for the next items.

    `b` is the state of the run. An arm asks for items by raising its `wanted`, the number of items
    that it should have met after the next round. If no arm does, the run is over. The answer must
    name `top` arms, so there are that many incumbents, and they come first in `b.order`.
    """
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
            drop_arm(b.order, b.arm, run, place)
    for place in range(run["top"], min(run["top"] + int(rivals), run["survivors"])):
        i = b.order[place]
        if b.arm[i]["met"] < run["items"]:
            forecast(b, i, b.order[run["top"] - 1])
            draw_items(b, i, tilt, floor)


@inlined
def _scout(b: Board, first_items: float, growth: float) -> None:
    """Keep the better half of the arms that are being scouted, and ask for their next items.

    The last `top` arms that are left go on to meet all items, and so become the incumbents.
    """
    run = b.run[0]
    for place in range(run["scouts"]):
        arm = b.arm[b.order[place]]
        arm["sort_key"], arm["scouted"] = sure_total(arm), arm["met"]
    sort_arms(b.order, b.arm, 0, run["scouts"])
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
    """Put the incumbents first in `b.order`, and then the rivals from the most promising.

    The incumbents are the best `top` arms among those that have met every item.
    """
    run = b.run[0]
    for place in range(run["survivors"]):
        i = b.order[place]
        tie_break = _TIE * run["items"] if i == run["control"] else 0.0
        is_complete = b.arm[i]["met"] == run["items"]
        b.arm[i]["sort_key"] = sure_total(b.arm[i]) + tie_break if is_complete else -1.0
    for place in range(run["top"]):
        best = place
        for other in range(place + 1, run["survivors"]):
            if b.arm[b.order[other]]["sort_key"] > b.arm[b.order[best]]["sort_key"]:
                best = other
        b.order[place], b.order[best] = b.order[best], b.order[place]
    incumbent = b.order[run["top"] - 1]
    for place in range(run["top"], run["survivors"]):
        i = b.order[place]
        arm = b.arm[i]
        # Rivals are ranked by `estimate`, a forecast of their total over all items. This one has
        # met no item since the scouting, so its lead over the incumbent there is extrapolated.
        if arm["met"] == arm["scouted"]:
            # It lost the scouting, so 1 is taken off its lead, as if it had lost one more item.
            lead = arm["total"] - 1
            for j in range(arm["met"]):
                lead -= b.scores[incumbent, j]
            arm["estimate"] = _bar(b) + run["items"] * lead / (arm["met"] + betting.LEVEL_PRIOR)
        # A rival that has met every item can ask for no more, so it gets a key that sorts last.
        arm["sort_key"] = arm["estimate"] if arm["met"] < run["items"] else -2.0 * run["items"]
    sort_arms(b.order, b.arm, run["top"], run["survivors"])


@inlined
def _is_out(b: Board, i: int, delta: float, scouting_stake: float) -> bool:
    """Return whether rival `i` cannot pass its goal, or the bets have shown that it will not."""
    run, arm, goal = b.run[0], b.arm[i], _goal(b, i)
    left = run["items"] - arm["met"]
    # A rival that seems better than an incumbent stays. If it becomes an incumbent, the goal rises
    # for all other rivals, which can then be dropped sooner.
    if left and arm["estimate"] > _bar(b):
        return False
    beyond_reach = (goal - arm["total"] - left) / run["items"]
    if beyond_reach > (_TIE if i == run["control"] else -_TIE):
        return True
    wealth = arm["wealth"] + scouting_wealth(b, i, goal, scouting_stake)
    return bool(wealth >= _enough(b, i, delta))


@inlined
def _bar(b: Board) -> float:
    """Return the bar B: the least total of any incumbent, with failed scores counted as 0."""
    return sure_total(b.arm[b.order[b.run[0]["top"] - 1]])


@inlined
def _goal(b: Board, i: int) -> float:
    """Return the total that arm `i` would need, for it to be a mistake to drop the arm."""
    run = b.run[0]
    return _bar(b) + (0.0 if i == run["control"] else float(run["tolerance"] * run["items"]))


@inlined
def _enough(b: Board, i: int, delta: float) -> float:
    """Return the log wealth at which arm `i` is dropped.

    The allowed chance δ of an error is divided among the arms that it would be a mistake to drop:
    the `top` best arms, or else the control and the best other arm.
    """
    run = b.run[0]
    if run["control"] == NOBODY:
        return math.log(run["top"] / delta)
    controls_share = 1 / run["arms"]
    return -math.log(delta * (controls_share if i == run["control"] else 1 - controls_share))


def items_a_round(items: int) -> int:
    """Return a good number of items for a rival to meet in each round (`per_arm`).

    Smaller rounds waste fewer scores, but each round takes the time of a pass over all the items.
    """
    return max(2, items // 200)


def first_items_for(arms: int, items: int) -> int:
    """Return a good value for the parameter `first_items`.

    A poor incumbent wastes a score on every item. So the more items there are for each arm, the
    longer it pays to scout.
    """
    return max(3, items // (20 * arms))


_STEPS = (
    (
        "Here each arm meets the N items in an order of its own. Scores and τ are scaled so that "
        "they lie from 0 to 1, in place of {low} to {high}. A case of the vectors gives each arm's "
        "`clocks` too, and the `items_met` that a port must reproduce."
    ),
    (
        "Scout: in round t, from 0, the arms that are left meet the next ⌈{first_items} · "
        "{growth}^t⌉ items, and the better half by total stays, rounded up and at least k. The "
        "last k meet all the other items. No arm is dropped yet."
    ),
    (
        "The incumbents are the k arms with the largest totals among those that met every item. "
        "In a tie an earlier incumbent comes first. The k-th has the total B and the scores r. A "
        "rival's goal G is B + τN. With a control, it comes first in any tie, and its G is B."
    ),
    (
        "A rival's wealth starts as the product of 1 − {scouting_stake} + {scouting_stake} · "
        "(1 − x)/(1 − m) over its scouting, with today's G. x is a score, and m < 1 the mean that "
        "the items from that one on needed for G."
    ),
    (
        "In each round the {rivals} rivals with the largest estimates meet `per_arm` items each. "
        "An estimate is the total so far plus the latest forecasts of the rest. Before any, it is "
        f"B + N(d − 1)/(T + {betting.LEVEL_PRIOR:g}), after T items with a summed lead d over r."
    ),
    (
        "Forecast: with all scores less B/N, an item's ease e is (the sum of the other arms' "
        f"scores on it + {betting.EASE_PRIOR:g} · {betting.INCUMBENTS_SHARE:g} · r)/(their number "
        f"+ {betting.EASE_PRIOR:g}), without the rival and the k-th incumbent. p is the rival's "
        f"ridge regression on (1, r, e), with penalties ({betting.LEVEL_PRIOR:g}, "
        f"{betting.SLOPE_PRIOR:g}, {betting.SLOPE_PRIOR:g}) towards {(0, *betting.USUAL_SLOPES)}, "
        "plus B/N and kept within [0, 1]."
    ),
    (
        "An unmet item has the weight w = √((1 − p + {floor})(1 − {tilt} + {tilt} · p + {floor})), "
        "and the chance q = w/Σw. It is drawn when its clock, a standard exponential draw that "
        "runs down at the speed w, is the rival's first to reach 0."
    ),
    (
        "Its score x multiplies the wealth by 1 + λ(g − (x − p)/q), unless that is enough "
        "already. g is G less the total so far, less Σp over the unmet items. λ = {boldness} · "
        "h/(V + h²), where h = max(g, {least_gap} · √(V/(T + 1))) and V = φ · Σv/q, with v = "
        f"(p + {{floor}})(1 − p + {{floor}}). φ is ({betting.NOISE_PRIOR:g} + Σ(x − p)²)/"
        f"({betting.NOISE_PRIOR:g} + Σv) over the items of earlier rounds. λ is cut so that "
        f"λ(max((1 − p)/w) · Σw − g) ≤ {betting.MOST_AT_STAKE:g}, with the maximum of the "
        "round's start."
    ),
    (
        "Drop a rival once it cannot pass G, or its wealth is k/{delta}; but not while it has "
        "items left and an estimate above B. With a control, it stays while it can reach G, and "
        "enough wealth is n/{delta} for it, and n/((n − 1) · {delta}) for the others."
    ),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class _ChallengeAlgorithm(Algorithm):
    """The type of `challenge`, which runs in its own loop in `sampling/rounds/challenging.py`.

    The other rules for rounds share one loop, which scores all arms on the same items in a round.
    """

    setting = "rounds"


CHALLENGE = _ChallengeAlgorithm(
    name="challenge",
    source="Betting (Waudby-Smith and Ramdas) against an incumbent",
    proven="is right on any table of scores from `low` to `high`, whatever its other parameters",
    parameters=(  # The study benchmarks/challenge.yaml chose the defaults.
        Number(
            "first_items", 3, "items in the first phase of the scouting", whole=True, at_least=1
        ),
        Number(
            "growth", 2.1, "multiplies the items from one scouting phase to the next", at_least=1
        ),
        Number(
            "scouting_stake",
            0.15,
            "the share of the wealth bet on a scouting item",
            at_least=0,
            below=1,
        ),
        Number("rivals", 3, "how many arms are challenged at a time", whole=True, at_least=1),
        Number("boldness", 2.4, "multiplies the stake that is best in the long run", at_most=100),
        Number(
            "least_gap",
            0.95,
            "the smallest gap that a stake assumes, in standard errors",
            at_most=100,
        ),
        Number(
            "tilt",
            0.17,
            "0 prefers to draw hard items, and 1 uncertain ones",
            at_least=0,
            at_most=1,
        ),
        Number("floor", 0.0005, "keeps every item's chance above 0", at_least=1e-6, at_most=100),
        replace(DELTA, meaning="the chance of a wrong answer that its proof allows"),
        Number("low", 0.0, "the least possible score", at_least=-1e15),
        Number("high", 1.0, "the greatest possible score", at_least=-1e15),
    ),
    steps=lambda _: _STEPS,
)
