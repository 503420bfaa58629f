"""A log with a row for each score of an arm on a shared item, in any order."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from tuner.errors import InputError
from tuner.hashing import digest
from tuner.live.checks import Doubts
from tuner.live.log_file import LogFile, reading
from tuner.live.rounds.recognition import arms_named, item_columns, whole_log
from tuner.live.setup import WITHDRAWN, Setup, as_logged
from tuner.schema import shown
from tuner.tables.scores import with_gaps_empty
from tuner.tables.table import Table

_MOST_CELLS = 20_000_000
_LONGEST_ITEM = 100_000  # characters; the csv module reads no cell that is much longer


def with_names_from_log(setup: Setup) -> Setup:
    """With the columns as the log calls them, and its arms unless the user has listed some."""
    table = None
    if setup.log:
        with reading(setup.log) as version:
            table = whole_log(setup.log, setup.columns) if version else None
    if table:
        setup = replace(setup, columns=item_columns(table, setup.columns))
    if setup.arms:
        return setup
    return setup.with_arms(arms_named(table.names(setup.column("arm")) if table else []))


class ScoreLog:
    """`scores` is (arms, items), in the user's sign and in the order in which items are met."""

    extremes: list[tuple[int, float]]  # the least and the largest score, after their rows
    _rows: int

    def __init__(self, setup: Setup) -> None:
        given = list(setup.items or [])
        names = [str(item).strip() for item in given]
        _check(names, len(setup.arms))
        # Files are sorted by topic or difficulty, and the rule takes their order for random.
        order = sorted(range(len(names)), key=lambda k: digest(setup.seed, "item", names[k]))
        self.items, self._names = [given[k] for k in order], [names[k] for k in order]
        self._places = {as_logged(name): place for place, name in enumerate(self._names)}
        self._places |= {name: place for place, name in enumerate(self._names)}
        self._setup, self.changes = setup, 0
        columns = [setup.column(role) for role in ("arm", "item", "reward")]
        self.file = LogFile(setup.log, columns, self._take)

    def place_of(self, item: object) -> int:
        if (name := str(item).strip()) not in self._places:
            raise InputError(f"{shown(name)} is not one of the items.")
        return self._places[name]

    def add(self, arm: int, item: int, score: float) -> None:
        """Inside `file.changing`. A cell keeps its first score."""
        if not math.isnan(self.scores[arm, item]):
            return
        if (row := self._empty_rows.pop((arm, item), None)) is None:
            self.file.append([self._setup.arms[arm], self._names[item], score])
            row, self._rows = self._rows, self._rows + 1
        else:
            self.file.fill(row, self._setup.column("reward"), score)
        self._enter(row, arm, item, score)

    def order_doubts(self, items_a_round: int) -> Doubts:
        """A race leaves a staircase of scores: all arms met its first items, and ever fewer the
        later ones. Here, the first round is not complete."""
        is_scored = ~np.isnan(self.scores)
        counts, takers = is_scored.sum(axis=1), is_scored.sum(axis=0)
        stairs = np.arange(len(takers)) < counts[:, None]
        is_race = np.array_equal(is_scored[:, np.argsort(-takers)], stairs)
        if is_race and items_a_round <= counts.min() < counts.max():
            yield (
                "order",
                "The log seems to be from a race with another seed or other items, so this one "
                "starts anew and pays for more scores. To go on with that race, give its seed and "
                "items.",
            )

    def _enter(self, row: int, arm: int, item: int, score: float) -> None:
        self.changes += 1
        self.scores[arm, item] = score
        least, largest = self.extremes or [(row, score)] * 2
        self.extremes = [
            (row, score) if score < least[1] else least,
            (row, score) if score > largest[1] else largest,
        ]

    def _take(self, table: Table | None) -> None:
        setup = self._setup
        self.scores = np.full((len(setup.arms), len(self.items)), math.nan)
        self.extremes = []
        self.doubts: dict[str, str] = {}
        self._empty_rows: dict[tuple[int, int], int] = {}
        self._rows = len(table.lines) if table else 0
        self.changes += 1
        if not table:
            return
        column, rewards = setup.column("item"), setup.column("reward")
        arms, spelt = setup.arms_in(table), table.columns[rewards]
        scores = with_gaps_empty(table, [setup.column("arm"), column]).numbers(
            rewards, may_be_empty=True
        )
        cells = zip(arms.tolist(), table.names(column), scores.tolist(), strict=True)
        for row, (arm, name, score) in enumerate(cells):
            if (item := self._places.get(name)) is None:
                problem = f"{shown(name)} is not one of the items. List it, or delete its rows."
                raise table.error(row, column, problem)
            if arm == WITHDRAWN:
                continue
            if math.isnan(score):
                if not spelt[row]:  # a cell that says NaN stays, and the score gets a new row
                    self._empty_rows[arm, item] = row
            elif math.isnan(first := self.scores[arm, item]):
                self._enter(row, arm, item, score)
            elif first != score and not self.doubts:
                problem = f"is a second score of {setup.arms[arm]} on {name}. The first one counts."
                self.doubts["repeat"] = str(table.error(row, rewards, problem))


def _check(items: list[str], arms: int) -> None:
    if len(items) < 2 or "" in items:
        raise InputError("items must be a list of at least 2 names, none of them empty.")
    if len(items) * arms > _MOST_CELLS:
        raise InputError(
            f"{arms:,} arms on {len(items):,} items pass the limit of {_MOST_CELLS:,} scores."
        )
    if max(map(len, items)) > _LONGEST_ITEM:
        raise InputError(
            f"An item is longer than {_LONGEST_ITEM:,} characters, and the log holds it in every "
            "row. List the items' ids instead."
        )
    name, times = Counter(items).most_common(1)[0]
    if times > 1:
        raise InputError(f"The item {shown(name)} is listed {times} times. List each once.")
