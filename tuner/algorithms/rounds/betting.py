"""This module has the bets by which `challenge` shows that a rival arm is not good enough.

The rule `challenge` starts with a short tournament, the scouting. Its winner, the incumbent, is
scored on every item, and the other arms are its rivals. A rival's goal is the total score over all
items that it would need to beat the incumbent by the tolerance.

Each bet is that the rival's total falls short of its goal. The bet multiplies an amount of play
money, the wealth, by a positive factor that depends on the rival's next score. If the total does
reach the goal, the factor's expectation is at most 1. So a large wealth is evidence that the total
falls short (Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting").

That argument needs only scores in [0, 1], and items that are drawn with the probabilities that the
bets assume. A bet also uses a forecast of the score, and a stake that sets its size. Both may be
computed in any way from what is known before the item is drawn. So the constants below affect how
many scores the rule needs, but never its guarantee.
"""

import math

from tuner.core.board import Board
from tuner.core.compiling import called

MOST_AT_STAKE = 0.85  # One item can lose at most this share of the wealth.

# An item's ease says how far above average the other arms scored on it. Few arms may have met it
# (been scored on it), so EASE_PRIOR imaginary arms are added. They deviate from the average by
# INCUMBENTS_SHARE times as much as the incumbent (the best arm so far, which has met every item)
# does on that item.
EASE_PRIOR, INCUMBENTS_SHARE = 1.5, 0.6
# An arm's scores are forecast by a ridge regression on the incumbent's score and the ease. Its two
# slopes are pulled towards USUAL_SLOPES with the penalty SLOPE_PRIOR, and its intercept towards 0
# with LEVEL_PRIOR.
USUAL_SLOPES, SLOPE_PRIOR, LEVEL_PRIOR = (0.1, 0.8), 0.8, 5.0
# `draw_items` compares the squared errors of the forecasts with those to be expected of scores that
# are 0 or 1. This is added to both sums, so that their ratio starts at 1.
NOISE_PRIOR = 0.5


@called
def scouting_wealth(b: Board, i: int, goal: float, stake: float) -> float:
    """Return the log wealth from betting against arm `i` on the items that it met in the scouting.

    The goal is not known during the scouting, so these bets are worked out afterwards. That is
    valid because their stake is fixed, and a lower goal never gives more wealth. If the arm's true
    total reaches the goal, the wealth is thus at most that of fair bets on the true total.
    """
    wealth = 0.0
    for j in range(b.arm[i]["scouted"]):
        # To reach the goal, the arm needs this mean score on the items from j on.
        needed = goal / (b.run[0]["items"] - j)
        if needed >= 1:
            break
        wealth += math.log(1 - stake + stake * (1 - b.scores[i, j]) / (1 - needed))
        goal -= b.scores[i, j]
    return wealth


@called
def forecast(b: Board, i: int, incumbent: int) -> None:
    """Forecast arm `i`'s score on every item, and store that in `b.item`.

    The regression is fitted on the items that the arm has met. r is the incumbent's score and e is
    the item's ease, both relative to the incumbent's mean. y is the part of the arm's score that
    the usual slopes leave unexplained. Names such as `re` are sums of products, here of r·e.
    """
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
    # Centre the sums, and solve the two normal equations for the slopes.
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
    """Draw the items that arm `i` meets in this round, and record what the bets on them need.

    An item's chance is in proportion to its weight. With `tilt` 0, the weight is largest where the
    forecast is low. With `tilt` 1, it is largest where the forecast is near ½, and so uncertain.
    `floor` keeps every weight above 0.

    Each item has a clock, a standard exponential draw that runs down at the speed of its weight.
    The item whose clock reaches 0 first is drawn. The time that is left on the other clocks is
    again exponential, so the weights may change between rounds without any new random numbers.
    """
    arm, items, weights, due = b.arm[i], b.run[0]["items"], b.weights[i], b.due
    weight = expected = spread = worst = 0.0
    # `errors` sums the squared errors of the arm's forecasts. `usual_errors` is what that sum would
    # be on average if each score were 1 with the forecast as its probability, and else 0. Their
    # ratio scales the variance that the bets assume.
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
    """Update the wealth against arm `i` with its scores of this round.

    This also updates the arm's `estimate` of its total over all items. Betting stops once the log
    wealth is `enough` to drop the arm, so that this wealth cannot be lost again.
    """
    arm = b.arm[i]
    # The round's scores are in the total already. Taking them out again gives what the arm still
    # needed, to reach the goal, before the first of them was drawn.
    start, needed = arm["met"] - arm["drawn"], goal - arm["total"]
    for k in range(arm["drawn"]):
        needed += b.scores[i, b.sequence[i, start + k]]
    for k in range(arm["drawn"]):
        draw, score = b.draws[i, k], b.scores[i, b.sequence[i, start + k]]
        shortfall, variance = needed - draw["expected"], draw["variance"]
        # By the forecasts, the arm will miss its goal by `shortfall`. If that is right, the stake
        # gap/(variance + gap²) makes the wealth grow about as fast as it can (Kelly's criterion).
        # The gap is the shortfall, but at least `least_gap` standard errors, so that the stake
        # stays positive.
        gap = max(shortfall, least_gap * math.sqrt(variance / (start + k + 1)))
        stake = boldness * gap / (variance + gap * gap)
        if stake * (draw["worst"] - shortfall) > MOST_AT_STAKE:
            stake = MOST_AT_STAKE / (draw["worst"] - shortfall)
        if arm["wealth"] < enough:
            # Averaged over the items that could have been drawn, `surprise` is the amount by which
            # the arm's scores on all items not yet met exceed their forecasts. If the arm's total
            # is exactly its goal, that amount equals `shortfall`, and the bet neither wins nor
            # loses on average.
            surprise = (score - draw["forecast"]) / draw["chance"]
            arm["wealth"] += math.log(1 + stake * (shortfall - surprise))
        needed -= score
        arm["estimate"] = arm["total"] + draw["expected"] - draw["forecast"]
    arm["drawn"] = 0
