"""Bets that a candidate's total over all items falls short of a goal.

Each multiplies a wealth by a factor that is positive, and whose expectation is at most 1 if the
total does reach the goal (Waudby-Smith and Ramdas, "Estimating means of bounded random variables by
betting"). That needs only scores in [0, 1], and items drawn with the stated chances. Forecasts and
stakes may be anything that is known before the draw, so their constants affect only the cost.
"""

import math

from tuner.core.board import Board
from tuner.core.compiling import called

MOST_AT_STAKE = 0.85  # of the wealth, on one item

# An item's ease is the mean of the others' scores on it, shrunk to a blend of the incumbent's
# score on it and the incumbent's mean.
EASE_PRIOR, INCUMBENTS_SHARE = 1.5, 0.6
# A forecast is a ridge regression on the incumbent's score and the ease.
USUAL_SLOPES, SLOPE_PRIOR, LEVEL_PRIOR = (0.1, 0.8), 0.8, 5.0
NOISE_PRIOR = 0.5


@called
def scouting_wealth(b: Board, i: int, goal: float, stake: float) -> float:
    """The logarithm. Its stakes are fixed and it grows with `goal`, which may thus come later."""
    wealth = 0.0
    for j in range(b.arm[i]["scouted"]):
        needed = goal / (b.run[0]["items"] - j)
        if needed >= 1:
            break
        wealth += math.log(1 - stake + stake * (1 - b.scores[i, j]) / (1 - needed))
        goal -= b.scores[i, j]
    return wealth


@called
def forecast(b: Board, i: int, incumbent: int) -> None:
    """Arm `i`'s score on every item."""
    items, own, theirs = b.run[0]["items"], b.scores[i], b.scores[incumbent]
    mean = b.arm[incumbent]["total"] / items
    n, rr, re, ee = LEVEL_PRIOR, SLOPE_PRIOR, 0.0, SLOPE_PRIOR
    r_sum = e_sum = y_sum = ry = ey = 0.0
    for j in range(items):
        item, r, is_met = b.item[j], theirs[j] - mean, not math.isnan(own[j])
        others = item["takers"] - 1 - is_met
        excess = item["total"] - theirs[j] - (own[j] if is_met else 0.0) - others * mean
        e = item["ease"] = (excess + EASE_PRIOR * INCUMBENTS_SHARE * r) / (others + EASE_PRIOR)
        if is_met:
            y = own[j] - mean - USUAL_SLOPES[0] * r - USUAL_SLOPES[1] * e
            n, r_sum, e_sum, y_sum = n + 1, r_sum + r, e_sum + e, y_sum + y
            rr, re, ee, ry, ey = rr + r * r, re + r * e, ee + e * e, ry + r * y, ey + e * y
    rr, re, ee = rr - r_sum * r_sum / n, re - r_sum * e_sum / n, ee - e_sum * e_sum / n
    ry, ey, determinant = ry - r_sum * y_sum / n, ey - e_sum * y_sum / n, rr * ee - re * re
    on_r, on_e = (ee * ry - re * ey) / determinant, (rr * ey - re * ry) / determinant
    level = mean + (y_sum - on_r * r_sum - on_e * e_sum) / n
    on_r, on_e = on_r + USUAL_SLOPES[0], on_e + USUAL_SLOPES[1]
    for j in range(items):
        fitted = level + on_r * (theirs[j] - mean) + on_e * b.item[j]["ease"]
        b.item[j]["forecast"] = min(max(fitted, 0.0), 1.0)


@called
def draw_items(b: Board, i: int, tilt: float, floor: float) -> None:
    """Ask for a round's items, each with a chance in proportion to its weight.

    The next is the one whose clock runs out first, at the speed of its weight. What is left on the
    other clocks is again exponential, so the weights may change between rounds.
    """
    arm, items, weights, due = b.arm[i], b.run[0]["items"], b.weights[i], b.due
    weight = expected = spread = worst = 0.0
    errors = usual_errors = NOISE_PRIOR
    for j in range(items):
        p, score = b.item[j]["forecast"], b.scores[i, j]
        if math.isnan(score):
            w = weights[j] = math.sqrt((1 - p + floor) * (1 - tilt + tilt * p + floor))
            weight, expected, worst = weight + w, expected + p, max(worst, (1 - p) / w)
            spread += (p + floor) * (1 - p + floor) / w
            due[j] = b.clocks[i, j] / w
        else:
            errors += (score - p) * (score - p)
            usual_errors += (p + floor) * (1 - p + floor)
            due[j] = math.inf

    now, arm["drawn"] = 0.0, min(b.run[0]["per_arm"], items - arm["met"])
    for k in range(arm["drawn"]):
        now, first = math.inf, 0
        for j in range(items):
            if due[j] < now:
                now, first = due[j], j
        draw, p, w = b.draws[i, k], b.item[first]["forecast"], weights[first]
        draw["forecast"], draw["chance"], draw["expected"] = p, w / weight, expected
        draw["variance"], draw["worst"] = errors / usual_errors * weight * spread, worst * weight
        weight, expected = weight - w, expected - p
        spread -= (p + floor) * (1 - p + floor) / w
        b.sequence[i, arm["met"] + k], due[first] = first, math.inf
    for j in range(items):
        b.clocks[i, j] = (due[j] - now) * weights[j]
    arm["wanted"] = arm["met"] + arm["drawn"]


@called
def settle(b: Board, i: int, goal: float, enough: float, boldness: float, least_gap: float) -> None:
    """The bets on the round's items. None is made once the wealth is `enough`."""
    arm = b.arm[i]
    start, needed = arm["met"] - arm["drawn"], goal - arm["total"]
    for k in range(arm["drawn"]):
        needed += b.scores[i, b.sequence[i, start + k]]
    for k in range(arm["drawn"]):
        draw, score = b.draws[i, k], b.scores[i, b.sequence[i, start + k]]
        shortfall, variance = needed - draw["expected"], draw["variance"]
        gap = max(shortfall, least_gap * math.sqrt(variance / (start + k + 1)))
        stake = boldness * gap / (variance + gap * gap)
        if stake * (draw["worst"] - shortfall) > MOST_AT_STAKE:
            stake = MOST_AT_STAKE / (draw["worst"] - shortfall)
        if arm["wealth"] < enough:
            surprise = (score - draw["forecast"]) / draw["chance"]
            arm["wealth"] += math.log(1 + stake * (shortfall - surprise))
        needed -= score
        arm["estimate"] = arm["total"] + draw["expected"] - draw["forecast"]
    arm["drawn"] = 0
