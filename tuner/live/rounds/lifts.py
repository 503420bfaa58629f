"""Makes each arm's reported lift over the control agree with what the rule has decided.

The rule drops an arm when another leads it by more than a limit, called the boundary. The intervals
are computed apart from the rule, so they could show a gain that the rule has not accepted, or deny
one that it has. `RoundsDecider` calls `lifts` to prevent both.

A test also tends to stop when a lead is large by luck, so the lift at the stop is too large on
average. Once the test is over, `lifts` removes that bias. In this module a larger number is always
better, even if the user minimizes. A challenger is any arm but the control.
"""

import numpy as np

from tuner.algorithms.rounds.base import RoundsAlgorithm
from tuner.core.arrays import Floats
from tuner.live.rounds.intervals import RunningDifferences
from tuner.live.rounds.stopping import after_stopping
from tuner.sampling.rounds.replay import Replay
from tuner.sampling.tuned import Tuned


def lifts(
    tuned: Tuned, run: Replay, control: int, differences: RunningDifferences, figures: Floats
) -> Floats:
    """Return the `figures`, adjusted to agree with the rule.

    The figures have the shape (3, rounds, arms), for the lift and the two ends of its interval.
    While the test runs, an interval may lie wholly above 0 only in a round in which its arm leads
    the control by more than the boundary. Once it is over, each challenger's last figures are
    replaced by ones that allow for the bias from stopping, and those may lie above 0 without such a
    lead.
    """
    result, measured, head_start = figures.copy(), figures[0], head_start_of(tuned)
    upper = head_start + _boundary(tuned, differences.squared_errors, tuned.tolerance - head_start)
    result[1] = np.where(measured > upper, result[1], np.minimum(result[1], 0))
    if run.status == "continue":
        return result

    last = np.where(run.dropped_in, run.dropped_in, run.rounds) - 1
    challengers = [arm for arm in range(len(last)) if arm != control]
    winner = run.survivors[0] if run.status == "done" else None
    while_running = np.where(np.arange(run.rounds)[:, None] <= last, measured, -np.inf)
    for arm in challengers:
        end, own = last[arm], measured[: last[arm] + 1, arm]
        errors = differences.errors_in_hindsight(end, arm)
        # In each round, the arm would have won with a lift over `above`, and lost with one under
        # `below`. Both depend on the other challengers too, since it had to beat all of them to
        # win, and any one of them could have put it out.
        rivals = np.delete(while_running[: end + 1], [arm, control], axis=1)
        best_rival = rivals.max(axis=1, initial=-np.inf)
        to_win, to_lose, apart = (
            _boundary(tuned, errors[:, None] ** 2, leeway, len(last))[:, 0]
            for leeway in (tuned.tolerance - head_start, head_start, tuned.tolerance)
        )
        above = np.maximum(head_start + to_win, best_rival + np.nan_to_num(apart))
        below = np.maximum(head_start - to_lose, best_rival - apart)
        # If in some round the arm's lift was beyond `above` or `below` and the arm went on all the
        # same, that limit cannot have applied in that round, so it is removed.
        above, below = np.where(own < above, above, np.inf), np.where(own > below, below, -np.inf)
        lift, low, high = after_stopping(own[-1], errors, below, above, tuned.delta / 2)

        has_passed = own[-1] > upper[end, arm]
        if arm == winner and low <= 0 and (has_passed or tuned.false_positive_rate):
            # The rule switched to this arm, so its interval should not include 0. The lower end
            # becomes the amount by which the lift passed the boundary, which is positive. If the
            # lift did not pass it, but the rule has a known rate of false positives, the lower end
            # is the lift less the control's head start (see `head_start_of`). A claim that the lift
            # is above 0 is then wrong only as often as the rule switches to an arm that is no
            # better.
            low = own[-1] - (upper[end, arm] if has_passed else head_start)
        elif control == winner:
            low = min(low, 0)
        result[:, end:, arm] = np.array([max(lift, low), low, max(high, low)])[:, None]
    if winner not in (None, control):
        # Each arm was corrected on its own, which could raise a loser above the winner.
        for arm in challengers:
            capped = np.minimum(result[:2, -1, arm], result[:2, -1, winner])
            result[:2, last[arm] :, arm] = capped[:, None]
    return result


def head_start_of(tuned: Tuned) -> float:
    """Return the amount that the rule adds to the control's mean, so that it wins near ties."""
    return float(tuned.configuration.parameters["head_start"] or 0) * tuned.tolerance


def _boundary(tuned: Tuned, squared_errors: Floats, leeway: float, arms: int = 0) -> Floats:
    """Return, for each round, the lead at which the rule drops the arm that is behind.

    `leeway` is how much better the dropped arm may truly be without making the drop an error. The
    result is infinite in rounds in which the rule drops nobody.
    """
    algorithm, parameters = tuned.configuration.algorithm, tuned.configuration.parameters
    assert isinstance(algorithm, RoundsAlgorithm)
    assert tuned.rounds
    if not algorithm.boundary:
        return np.full(squared_errors.shape, np.inf)
    numbers = np.arange(1, len(squared_errors) + 1)[:, None]
    may_drop = (numbers >= tuned.rounds.min_rounds) & (numbers % tuned.rounds.multiple_of == 0)
    arms = arms or squared_errors.shape[1]
    lead = algorithm.boundary(parameters, squared_errors, leeway, tuned.tolerance, arms)
    return np.where(may_drop, np.maximum(lead, 0), np.inf)
