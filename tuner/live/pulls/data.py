"""The pulls of an experiment in the order of their requests, and how a log holds them.

A pull is one try of an arm. When it is requested, the log gets a row without a reward, and the pull
is pending. Its result comes as a later row, whose `result_of` is the pull's number, counted from 1
among the rows that have no `result_of`. A row with a reward and no `result_of` is a request and its
result in one.
"""

import math
import re
from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.live.checks import Extremes, extremes_of
from tuner.live.log import Log, Row
from tuner.live.setup import WITHDRAWN, Setup
from tuner.tables.table import Labels, Table
from tuner.tables.versions import RESULT_OF

# We never edit a header. So if a log lacks the column `result_of`, the arm's cell names the pull
# instead, as in "b (result of pull 2)".
_ARM_WITH_PULL = re.compile(r"(.*?)(?: \(result of pull (\d{1,12})\))?", re.DOTALL)


class Pull(str):
    """The name of an arm that is to be pulled.

    It also holds its `place`, which is its index among the experiment's pulls, so that results may
    be passed to `Experiment.tell` in any order.
    """

    place: int


class PullColumns(NamedTuple):
    """The names of the columns in a log of pulls."""

    arm: str
    reward: str
    features: Sequence[str]

    @property
    def names(self) -> list[str]:
        return [self.arm, self.reward, *self.features]

    def row(
        self, log: Log, arm: str, reward: float | None, context: Sequence[float], place: int | None
    ) -> Row:
        """Return the log's row for a pull.

        Without a `reward` it is a request. With a `place`, it is the result of that pending pull.
        """
        cells = {
            self.arm: arm,
            self.reward: reward,
            **dict(zip(self.features, context, strict=True)),
        }
        if place is None or log.may_hold(RESULT_OF):
            return {**cells, RESULT_OF: None if place is None else place + 1}
        return {**cells, self.arm: f"{arm} (result of pull {place + 1})"}


class Pulls:
    """Holds each pull's arm, reward and context, in the order of the requests.

    A pull's place is its index in that order. Rewards are as the user gave them, and NaN for a
    pending pull or for an arm that the user has withdrawn from the experiment. They are also kept
    arm by arm, since the rule is run again on each arm's rewards after every result.
    """

    def __init__(self, setup: Setup, table: Table | None, columns: PullColumns, log: Log) -> None:
        arms: Integers = np.zeros(0, np.int64)
        rewards, lines, features = np.zeros(0), arms, []
        names: list[str] = []
        if table and len(table.lines):
            names, arms, rewards, rows = _settled(table, columns, setup)
            lines, features = table.lines[rows], [table.numbers(x)[rows] for x in columns.features]
        setup.for_a_log_of(names)
        self.arms, self.rewards = array("q", arms.tobytes()), array("d", rewards.tobytes())
        # This one flat array has the features of the first pull, then those of the second, and so
        # on.
        self.contexts = array("d", np.transpose(features).tobytes())

        order = np.argsort(arms, kind="stable")
        by_arm = np.split(order, np.searchsorted(arms[order], range(len(setup.arms))))[1:]
        self._by_arm = [array("d", rewards[own].tobytes()) for own in by_arm]
        waiting = np.flatnonzero(np.isnan(rewards) & (arms != WITHDRAWN)).tolist()
        # This maps each pending pull's place, oldest first, to its index among its own arm's pulls.
        self.pending = {k: int(by_arm[arms[k]].searchsorted(k)) for k in waiting}
        ends = [] if np.isnan(rewards).all() else [np.nanargmin(rewards), np.nanargmax(rewards)]
        self.extremes: Extremes = [(log.place(lines[k]), float(rewards[k])) for k in ends]

    def request(self, arm: int, context: Sequence[float] = ()) -> int:
        """Add a pending pull, and return its place."""
        self.pending[len(self.arms)] = len(self._by_arm[arm])
        self.arms.append(arm)
        self.rewards.append(math.nan)
        self._by_arm[arm].append(math.nan)
        self.contexts.extend(context)
        return len(self.arms) - 1

    def receive(self, place: int, reward: float, where: str) -> None:
        """Record the reward of a pending pull. `where` says where the log holds it."""
        self.rewards[place] = self._by_arm[self.arms[place]][self.pending.pop(place)] = reward
        self.extremes = extremes_of([*self.extremes, (where, reward)])

    def by_arm(self) -> list[Floats]:
        """Return a copy of each arm's rewards, in the order of their requests."""
        joined = np.frombuffer(bytearray().join(self._by_arm))
        return np.split(joined, np.cumsum([len(own) for own in self._by_arm])[:-1])

    def received(self, count: int | None = None) -> tuple[Integers, Floats]:
        """Return the arms and rewards of those among the first `count` pulls that have a reward."""
        arms, rewards = np.array(self.arms)[:count], np.array(self.rewards)[:count]
        return arms[~np.isnan(rewards)], rewards[~np.isnan(rewards)]


def _settled(
    table: Table, columns: PullColumns, setup: Setup
) -> tuple[list[str], Integers, Floats, Integers]:
    """Match each result in the log to its request, and refuse one that fits no pending pull.

    Return the arms' names in the log and, for each pull, its arm, its reward and the row of its
    result, or of its request if it has no result yet.
    """
    cells, codes = table.labels(columns.arm)
    parts = [found.groups(0) for cell in cells if (found := _ARM_WITH_PULL.fullmatch(cell))]
    names, numbers = [str(name) for name, _ in parts], np.array([int(x) for _, x in parts])[codes]
    if column := table.find(RESULT_OF):
        numbers += np.nan_to_num(table.numbers(column, whole=True, may_be_empty=True)).astype(int)
    arms = setup.numbered(Labels(names, codes), table, columns.arm, range(len(codes)))
    rewards = table.numbers(columns.reward, may_be_empty=True)

    rows, results = np.flatnonzero(numbers == 0), np.flatnonzero(numbers)
    # If a result names a pull that does not exist, the log's last row stands in for its request.
    # The check below then refuses it, because a request must come before its result.
    places = np.minimum(numbers[results] - 1, len(rows))
    requests = np.append(rows, len(codes) - 1)[places]
    is_first = np.isin(np.arange(len(places)), np.unique(places, return_index=True)[1])
    is_awaited = (requests < results) & (arms[requests] == arms[results]) & is_first
    for row in results[~(is_awaited & np.isnan(rewards[requests]))][:1]:
        raise table.error(
            row,
            columns.reward,
            f"is the result of pull {numbers[row]}, but that is no pending pull of this arm. Keep "
            "one result for each pull, and neither delete nor sort the other rows.",
        )
    rows[places] = results
    arms = arms[rows].astype(np.int64)
    return names, arms, np.where(arms == WITHDRAWN, math.nan, rewards[rows]), rows
