"""A log with a row for each score of an arm on a shared item, in any order."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from tuner.errors import InputError
from tuner.hashing import digest
from tuner.live.checks import Doubts
from tuner.live.log_file import LogFile
from tuner.live.setup import WITHDRAWN, Setup, as_logged
from tuner.schema import shown
from tuner.tables.reading import Reading, columns_in
from tuner.tables.scores import MOST_SCORES, apply_scores
from tuner.tables.suggesting.scores import suggest_scores
from tuner.tables.table import Table

_LONGEST_ITEM = 100_000  # characters


def with_names_from_log(setup: Setup) -> Setup:
    """With the columns as the log calls them, and its arms unless the user has listed some."""
    tables: list[Table | None] = []
    LogFile(setup.log, columns_in(setup.columns), tables.append, setup.sheet).refresh()
    names: list[str] = []
    if table := tables[-1]:
        reading, _ = suggest_scores(table, setup.columns, setup.remembered)
        setup.ask_of_direction(reading)
        setup = replace(setup, columns=reading.as_keys())
        names = apply_scores(table, reading, []).arms.names if len(table.lines) else []
    return setup if setup.arms else setup.with_arms_of(names)


class ScoreLog:
    """`scores` is (arms, items), in the user's sign and in the order in which items are met."""

    extremes: list[tuple[int, float]]  # the least and the largest score, after their rows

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
        long = [] if "rewards" in setup.columns else ["arm", "item", "reward"]
        self._reading = Reading.read({**setup.columns, **{x: setup.column(x) for x in long}})
        self.file = LogFile(setup.log, [setup.column(x) for x in long], self._take, setup.sheet)
        if self._reading.rewards:
            self.file.why_read_only = "it has a column for each candidate"

    def place_of(self, item: object) -> int:
        if (name := str(item).strip()) not in self._places:
            raise InputError(f"{shown(name)} is not one of the items.")
        return self._places[name]

    def add(self, arm: int, item: int, score: float) -> None:
        """Inside `file.changing`. A cell keeps its first score."""
        if not math.isnan(self.scores[arm, item]):
            return
        if (row := self._empty_rows.pop((arm, item), None)) is None:
            row = self.file.append([self._setup.arms[arm], self._names[item], score])
        else:
            self.file.fill(row, self._setup.column("reward"), score)
        self._enter(row, arm, item, score)

    def order_doubts(self, items_a_round: int) -> Doubts:
        """A race leaves a staircase of scores: all arms met its first items, and ever fewer the
        later ones. Here, the first round is not complete."""
        is_scored = ~np.isnan(self.scores) | self._were_tried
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
        self._were_tried = np.zeros(self.scores.shape, bool)
        self.changes += 1
        if not table or not len(table.lines):
            return
        reading = self._reading
        found = apply_scores(table, reading, [])
        assert found.items
        self.doubts |= {note: note for note in found.notes}
        rows, arms = np.searchsorted(table.lines, found.lines), setup.arms_of(found)
        for name in (x for x in found.items.names if x not in self._places):
            problem = f"{shown(name)} is not one of the items. List it, or delete its rows."
            raise table.error(rows[found.items.first_row(name)], reading.item or name, problem)
        items = np.array([self._places[name] for name in found.items.names])[found.items.codes]
        self._were_tried[arms[arms != WITHDRAWN], items[arms != WITHDRAWN]] = True
        # A cell that says NaN, or whose call failed, stays, and the score gets a new row.
        may_fill = reading.reward and not (reading.error or reading.epoch)
        is_empty = table.is_empty(str(reading.reward)) if may_fill else None
        scores = np.where(found.amounts.size, found.amounts.mean, math.nan)
        for row, arm, item, score in zip(
            *(x.tolist() for x in (rows, arms, items, scores)), strict=True
        ):
            if arm == WITHDRAWN:
                continue
            if math.isnan(score):
                if is_empty is not None and is_empty[row]:
                    self._empty_rows[arm, item] = row
            elif math.isnan(first := self.scores[arm, item]):
                self._enter(row, arm, item, score)
            elif first != score:
                second = f"a second score of {setup.arms[arm]} on {self._names[item]}"
                self.doubts.setdefault("repeat", f"{table.place(row)}: {second}. The first counts.")


def _check(items: list[str], arms: int) -> None:
    if len(items) < 2 or "" in items:
        raise InputError("items must be a list of at least 2 names, none of them empty.")
    if len(items) * arms > MOST_SCORES:
        raise InputError(
            f"{arms:,} arms on {len(items):,} items pass the limit of {MOST_SCORES:,} scores."
        )
    if max(map(len, items)) > _LONGEST_ITEM:
        raise InputError(
            f"An item is longer than {_LONGEST_ITEM:,} characters, and the log holds it in every "
            "row. List the items' ids instead."
        )
    name, times = Counter(items).most_common(1)[0]
    if times > 1:
        raise InputError(f"The item {shown(name)} is listed {times} times. List each once.")
