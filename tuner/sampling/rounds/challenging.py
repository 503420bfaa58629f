"""This module has the loop that runs the rule `challenge`, in simulations and in live experiments.

The rule compares arms, such as prompts, by their scores on shared items. In each round it asks for
the scores of certain (arm, item) cells. This loop fetches them from a table, and gives the rule its
next turn. The other rules in rounds use `driver.py`, since their arms all meet the same items
together. An arm *meets* an item when it is scored on it.

The rule begins with the *scouting*, a short tournament that picks a likely winner. That arm, the
*incumbent*, meets every item. Each other arm is a *rival*, and meets items only until it is shown
not to beat the incumbent by more than the tolerance. It is then dropped. If the answer is to name
several arms (`top` of them), there are as many incumbents.

A rival's items are drawn at random by *clocks*. Each cell has one, which starts at a random value
and runs down at a speed that the rule sets, and the item whose clock reaches 0 first is next. The
state of a run is kept in a `Board`. `algorithms/rounds/challenge.py` has the rule itself.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numba
import numpy as np

from tuner.algorithms import Configuration
from tuner.algorithms.parameters import Values
from tuner.algorithms.rounds.challenge import challenge
from tuner.core.arrays import Flags, Floats, Integers
from tuner.core.board import BOARD_TYPE, Board, clear, enter, new_board
from tuner.core.compiling import (
    FLAGS,
    FLOATS,
    INTEGERS,
    TABLE,
    called,
    entry_point,
    function_and_arguments,
    uncompiled,
)
from tuner.core.standings import ANSWERED, CAPPED, CONTINUING, NOBODY
from tuner.core.streams import Key, children, uniform, word
from tuner.problems.direction import Direction, oriented
from tuner.problems.shared_items import SharedItems
from tuner.problems.terms import Terms
from tuner.sampling.base import Trace
from tuner.sampling.rounds.driver import is_correct, rounds_of
from tuner.sampling.rounds.feed import Feed
from tuner.sampling.rounds.inspection import as_trace
from tuner.sampling.rounds.instances import DRAW_SIGNATURE, Draw, Recipe, compiled_draw, prepared
from tuner.sampling.rounds.replay import STATUSES, Replay
from tuner.sampling.tuned import Tuned
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.scenario import Scenario

_PLAY = numba.void(BOARD_TYPE, FLOATS, TABLE)
_DRIVE = numba.void(
    *(*_PLAY.args, FLOATS, *function_and_arguments(DRAW_SIGNATURE)),
    *(numba.int64, FLOATS, INTEGERS, FLAGS, INTEGERS),
)
# A run's random stream has numbered child streams. The clocks use the one with this number, and the
# draw of the run's arms uses those from 0 on.
_CLOCKS = -2
# Each tuple describes one test case for another implementation of the rule. It has the number of
# arms beyond `top`, the number of items, the gap from one arm's mean to the next, and whether all
# scores are either the worst or the best possible.
_CASES = [(1, 40, 0.2, True), (3, 90, 0.08, False), (3, 120, 0.0, True), (8, 150, 0.04, True)]


@called
def play(b: Board, parameters: Floats, table: Floats) -> None:
    """Play rounds until the run ends, or until the rule asks for a score that is NaN in `table`.

    In the second case, call it again once that score has been filled in, and it goes on from there.
    """
    run = b.run[0]
    if run["rounds"] == 0:
        clear(b)
        challenge(b, parameters)
    while run["status"] == CONTINUING:
        asked, is_at_hand = 0, True
        for place in range(run["survivors"]):
            i = b.order[place]
            for k in range(b.arm[i]["met"], b.arm[i]["wanted"]):
                asked += 1
                is_at_hand &= not math.isnan(table[i, b.sequence[i, k]])
        if run["spent"] + asked > b.cap[0]:
            run["status"] = CAPPED
        elif not is_at_hand:
            return
        else:
            is_scouting = run["scouts"] > run["top"]
            for place in range(run["survivors"]):
                i = b.order[place]
                for k in range(b.arm[i]["met"], b.arm[i]["wanted"]):
                    enter(b, i, table[i, b.sequence[i, k]])
            run["rounds"] += 1
            challenge(b, parameters)
            best_rival = b.arm[b.order[run["top"]]]
            if run["survivors"] == run["top"]:
                run["status"] = ANSWERED
            elif not is_scouting and best_rival["wanted"] <= best_rival["met"]:
                # The rivals have met every item, but cannot be dropped, because some calls for a
                # score failed, and each unknown score is assumed to favour the rival.
                run["status"] = CAPPED


def bounds(configuration: Configuration) -> tuple[float, float]:
    """Return the least and the greatest possible score, as the user gives them."""
    parameters: Values = configuration.parameters
    return parameters["low"], parameters["high"]


def limits(configuration: Configuration, direction: Direction) -> tuple[float, float]:
    """Return the worst and the best possible score as the rule sees them, with larger as better."""
    worst, best = sorted(oriented(end, direction) for end in bounds(configuration))
    return worst, best


def board_for(terms: Terms, arms: int, items: int, cap: Integers) -> Board:
    board = new_board(arms, items, rounds_of(terms).per_arm or 1, cap)
    board.run["top"] = terms.top
    return board


class Contest:
    """A run of `challenge` on real scores, which goes on as they arrive.

    The caller writes each score into `table`, calls `advance`, and learns from `asked` which scores
    are needed next. The scouting uses the items in their given order, so the caller must shuffle
    them. `clocks` has an independent standard exponential draw for each arm and item.
    """

    def __init__(self, tuned: Tuned, clocks: Floats, control: int | None, cap: int) -> None:
        self._parameters, self._direction = tuned.configuration.packed, tuned.direction
        self._worst, best = limits(tuned.configuration, tuned.direction)
        self._range = best - self._worst
        self.board = board_for(tuned.terms, len(clocks), clocks.shape[1], np.array([cap], np.int64))
        self.board.clocks[:] = clocks
        self.board.run["control"] = NOBODY if control is None else control
        self.board.run["tolerance"] = tuned.tolerance / self._range
        # A cell holds a `scaled` score, or `FAILED` (∞) if the call for it failed, or NaN while
        # there is no score.
        self.table = np.full(clocks.shape, math.nan)

    def scaled(self, scores: Floats) -> Floats:
        """Convert the user's scores to the rule's scale, from 0 for the worst to 1 for the best."""
        return np.clip((oriented(scores, self._direction) - self._worst) / self._range, 0, 1)

    def means(self) -> Floats:
        """Return each arm's mean over all items, on the user's scale.

        It is exact for an arm that has met every item. A rival's items are drawn with unequal
        chances, so their plain mean would be biased, and the rule's own estimate is used for it.
        """
        arm, items = self.board.arm, len(self.board.item)
        is_estimated = (arm["met"] > arm["scouted"]) & (arm["met"] < items)
        total = np.where(is_estimated, arm["estimate"], arm["total"]) - arm["failed"]
        shares = total / np.maximum(np.where(is_estimated, items, arm["met"]) - arm["failed"], 1)
        means: Floats = self._worst + self._range * np.clip(shares, 0, 1)
        return oriented(means, self._direction)

    def replay(self) -> Replay:
        """Return the state of the run, in the form that the other rules in rounds report."""
        run, dropped_in = self.board.run[0], np.array(self.board.arm["dropped_in"])
        spent = int(run["spent"] - self.board.arm["failed"].sum())
        status, rounds = STATUSES[self.status], int(run["rounds"])
        return Replay(status, rounds, spent, 0.0, 0, self.survivors, dropped_in, np.zeros(0))

    def advance(self) -> None:
        """Play all the rounds whose scores are in `table`."""
        entry_point(uncompiled(play), _PLAY)(self.board, self._parameters, self.table)

    @property
    def status(self) -> int:
        return int(self.board.run[0]["status"])

    @property
    def survivors(self) -> list[int]:
        """The arms that have not been dropped, best first. At the end, they are the answer."""
        order: list[int] = self.board.order[: self.board.run[0]["survivors"]].tolist()
        return order

    def asked(self) -> list[tuple[int, int]]:
        """Return the (arm, item) cells of the round that the rule is waiting for."""
        if self.status != CONTINUING:
            return []
        met, wanted = self.board.arm["met"], self.board.arm["wanted"]
        return [
            (arm, item)
            for arm in np.flatnonzero(wanted > met).tolist()
            for item in self.board.sequence[arm, met[arm] : wanted[arm]].tolist()
        ]

    def likely_next(self, rivals: int, count: int) -> list[tuple[int, int]]:
        """Return up to `count` unscored (arm, item) cells that later rounds will probably ask for.

        During the scouting they are the leader's cells. Later they belong to the best rivals, of
        which `rivals` gives the number, and are those whose clocks will run out soonest. Idle
        workers can score them ahead of time. The rule does not see such a score until it asks for
        it, so this cannot change the answer.
        """
        board, run = self.board, self.board.run[0]
        if self.status != CONTINUING:
            return []
        # The leader of the scouting will probably become the incumbent, which meets every item.
        if run["scouts"] > run["top"]:
            leader = int(board.order[0])
            items = np.flatnonzero(np.isnan(self.table[leader])).tolist() if run["rounds"] else []
            return [(leader, item) for item in items[:count]]
        cells = []
        for arm in self.survivors[run["top"] :][:rivals]:
            due = board.clocks[arm] / board.weights[arm]
            due[~np.isnan(board.scores[arm])] = math.inf
            soonest = np.argpartition(due, min(count, len(due) - 1))[:count]
            for turn, item in enumerate(soonest[np.argsort(due[soonest])].tolist()):
                if math.isnan(self.table[arm, item]):
                    cells.append((turn, arm, item))
        return [(arm, item) for _, arm, item in sorted(cells)[:count]]


def clocks_from(arms: Sequence[int], items: Sequence[int]) -> Floats:
    """Return the clocks of a `Contest`, from a 64-bit key for each arm and for each item.

    A clock depends only on its two keys, so it stays the same if other arms or items are added.
    """
    bits = children(np.array(arms, np.uint64)[:, None], np.array(items, np.uint64))
    return np.asarray(-np.log(((bits >> np.uint64(12)) + 0.5) * 2.0**-52))


def prepare(configuration: Configuration) -> None:
    entry_point(_drive, _DRIVE)


def misfit(configuration: Configuration, scenario: Scenario) -> str | None:
    """Return the reason why `challenge` cannot run on `scenario`, or None if it can."""
    source = scenario.distribution
    if not isinstance(source, SharedItems):
        return "it needs shared items. Use the family `items` or `scores`."
    worst, best = limits(configuration, scenario.direction)
    if worst == best or not worst <= source.reward_limits[0] <= source.reward_limits[1] <= best:
        low, high = sorted(oriented(x, scenario.direction) for x in source.reward_limits)
        return (
            f"its scores lie from {low:g} to {high:g}. Set `low` and `high` to the least and the "
            "greatest possible score."
        )
    return None


def simulate(
    configuration: Configuration, scenario: Scenario, key: int, runs: range, cap: Integers
) -> Outcomes:
    """Simulate the numbered `runs`, as `Setting.simulate` describes."""
    return _simulate(configuration, scenario, key, runs, cap)[0]


def trace(configuration: Configuration, scenario: Scenario, key: int, run: int) -> Trace:
    """Return a row for each score of one run, arm by arm."""
    cap = np.array([scenario.max_samples], np.int64)
    _, board, feed = _simulate(configuration, scenario, key, range(run, run + 1), cap)
    state = board.run[0]
    arms, turns = np.nonzero(np.arange(state["items"]) < board.arm["met"][: state["arms"], None])
    items = board.sequence[arms, turns]
    worst, best = limits(configuration, scenario.direction)  # The board's scores go from 0 to 1.
    rewards = worst + (best - worst) * board.scores[arms, items]
    columns = {"arm": arms, "item": items, "reward": rewards}
    return as_trace(columns, feed, state, board.order)


def cases(tuned: Tuned) -> Iterator[dict[str, Any]]:
    """Yield test cases for another implementation of the rule, with scores on the user's scale."""
    rng = np.random.default_rng(0)
    for others, items, gap, is_binary in _CASES:
        arms = tuned.top + others
        means = 0.8 - np.minimum(gap * rng.permutation(arms), 0.6)
        shares = means[:, None] + rng.normal(0, 0.3, items) + rng.normal(0, 0.2, (arms, items))
        shares = 1.0 * (shares > 0.5) if is_binary else np.round(np.clip(shares, 0, 1), 4)
        scores = np.interp(shares, (0, 1), bounds(tuned.configuration))
        clocks = np.round(rng.standard_exponential((arms, items)), 8)
        control = int(rng.integers(arms)) if tuned.control else None
        contest = Contest(tuned, clocks, control, arms * items)
        contest.table[:] = contest.scaled(scores)
        contest.advance()
        board = contest.board
        yield {
            **{"arms": arms, "control": control, "max_samples": arms * items},
            **{"answer": contest.survivors, "dropped_in": board.arm["dropped_in"].tolist()},
            "items_met": [board.sequence[i, : board.arm["met"][i]].tolist() for i in range(arms)],
            **{"scores": scores.tolist(), "clocks": clocks.tolist()},
        }


def _simulate(
    configuration: Configuration, scenario: Scenario, key: int, runs: range, cap: Integers
) -> tuple[Outcomes, Board, Feed]:
    """Return the outcomes of `runs`, and the board and the feed after the last of them.

    The feed holds a run's true means and its table of unscaled scores.
    """
    source = scenario.distribution
    assert isinstance(source, SharedItems)
    outcomes = Outcomes.blank(len(runs), has_rounds=True)
    board, (recipe, feed) = (
        board_for(source.terms, source.arms, source.items, cap),
        prepared(source),
    )
    drive: Any = entry_point(_drive, _DRIVE)
    drive(
        *(board, configuration.packed, np.zeros_like(board.scores)),
        np.array([*limits(configuration, scenario.direction), scenario.tolerance]),
        *(compiled_draw(feed), recipe, feed, np.uint64(key), runs.start),
        *(outcomes.scores, outcomes.samples, outcomes.capped, outcomes.rounds),
    )
    return outcomes, board, feed


def _drive(
    b: Board,
    parameters: Floats,
    table: Floats,
    scale: Floats,
    draw: Draw,
    recipe: Recipe,
    feed: Feed,
    key: Key,
    first_run: int,
    scores: Floats,
    samples: Integers,
    capped: Flags,
    rounds: Integers,
) -> None:
    """Play the runs from number `first_run` on, and write their results to the outcome arrays.

    `scale` holds the worst possible score, the best, and the tolerance.
    """
    run = b.run[0]
    worst, best, tolerance = scale
    for r in range(len(samples)):
        if b.cap[0] == 0:
            return
        own = word(key, first_run + r)
        run["arms"], run["control"] = draw(recipe, feed, own)
        run["rounds"] = 0
        run["tolerance"] = tolerance / _deal(b, table, feed, worst, best, word(own, _CLOCKS))
        play(b, parameters, table)
        capped[r], rounds[r] = run["status"] == CAPPED, run["rounds"]
        scores[r] = not capped[r] and is_correct(
            feed, run["arms"], b.order[: run["top"]], run["control"], tolerance
        )
        samples[r] = b.cap[0] if capped[r] else run["spent"]


@called
def _deal(b: Board, table: Floats, feed: Feed, worst: float, best: float, key: Key) -> float:
    """Fill in a run's clocks and its table of scores, which are scaled to lie from 0 to 1.

    Return the width of the scores' range before the scaling. That is `best` − `worst`, or more if
    the scenario shifts or stretches some scores beyond those limits.
    """
    arms, items = b.run[0]["arms"], b.run[0]["items"]
    for i in range(arms):
        row, offset, own = feed.table[feed.arm[i]["row"]], feed.arm[i]["offset"], word(key, i)
        for j in range(items):
            score = table[i, j] = feed.stretch * row[feed.item_order[j]] + offset
            worst, best = min(worst, score), max(best, score)
            b.clocks[i, j] = -math.log(uniform(own, j))
    for i in range(arms):
        for j in range(items):
            table[i, j] = (table[i, j] - worst) / (best - worst)
    return best - worst
