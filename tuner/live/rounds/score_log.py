"""A log with a row for each score of an arm on a shared item, in any order."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tuner.core.arrays import Flags, Integers
from tuner.errors import InputError
from tuner.hashing import digest
from tuner.live.checks import Extremes, extremes_of
from tuner.live.log_file import LogFile
from tuner.live.naming import bare_name, fingerprint, is_shortened, short
from tuner.live.setup import WITHDRAWN, Setup, with_spellings
from tuner.schema import shown
from tuner.tables.observations import Observations
from tuner.tables.reading import Reading, columns_in
from tuner.tables.scores import MOST_SCORES, apply_scores
from tuner.tables.suggesting.scores import suggest_scores
from tuner.tables.table import Table
from tuner.tables.versions import VERSION, version_of

Cell = tuple[int, int]  # (arm, item)


def with_names_from_log(setup: Setup) -> Setup:
    """With the columns as the log calls them, and its arms unless the user has listed some."""
    tables: list[Table | None] = []
    LogFile(setup.log, columns_in(setup.columns), tables.append, setup.sheet)
    names: list[str] = []
    if table := tables[-1]:
        reading, _ = suggest_scores(table, setup.columns, setup.remembered)
        setup.ask_of_direction(reading)
        # A listed arm or item is no row of totals, even if it is called "mean" or "all".
        listed = {*setup.arms, *(x.strip() for x in setup.items or [] if isinstance(x, str))}
        skip = {
            key: [x for x in own if x not in listed] for key, own in (reading.skip or {}).items()
        }
        reading = reading.model_copy(update={"skip": {k: x for k, x in skip.items() if x} or None})
        setup = replace(setup, columns=reading.as_keys())
        names = apply_scores(table, reading, []).arms.names if len(table.lines) else []
    return setup.with_arms_of(names)


class ScoreLog:
    """`scores` is (arms, items), in the user's sign and in the order in which items are met."""

    extremes: Extremes

    def __init__(self, setup: Setup) -> None:
        given = list(setup.items or [])
        names = [*map(bare_name, given)]
        _check(names, len(setup.arms))
        # Files are sorted by topic or difficulty, and the rule takes their order for random.
        order = sorted(range(len(names)), key=lambda k: digest(setup.seed, "item", names[k]))
        self.items, self.names = [given[k] for k in order], [names[k] for k in order]
        self._places = with_spellings(
            {str(item).strip(): k for k, item in enumerate(self.items) if isinstance(item, dict)}
            | {name: k for k, name in enumerate(self.names)}
        )
        self._arm_marks = _marks(setup.arms, setup.arm_values)
        self._item_marks = _marks(self.names, setup.item_values)
        self._has_values = bool(setup.arm_values or setup.item_values)
        self._setup, reward = setup, setup.column("reward")
        self.measure = None if reward == "reward" else short(reward)
        long = [] if "rewards" in setup.columns else ["arm", "item", "reward"]
        self._reading = Reading.read({**setup.columns, **{x: setup.column(x) for x in long}})
        self._columns = [setup.column(x) for x in long]
        self.file = LogFile(setup.log, self._columns, self._take, setup.sheet)
        if self._reading.rewards:
            self.file.why_read_only = "it has a column for each candidate"

    def place_of(self, item: object) -> int:
        if (name := bare_name(item)) not in self._places:
            raise InputError(f"{shown(name)} is not one of the items.")
        return self._places[name]

    def add(self, arm: int, item: int, score: float) -> None:
        """Inside `file.changing`. A cell keeps its first score."""
        if not math.isnan(self.scores[arm, item]):
            return
        if (row := self._empty_rows.pop((arm, item), None)) is None:
            row = self._append(arm, item, score)
        else:
            self.file.fill(row, self._setup.column("reward"), score)
        self.scores[arm, item] = score
        self.extremes = extremes_of([*self.extremes, (row, score)])

    def add_failure(self, arm: int, item: int) -> bool:
        """Inside `file.changing`: a row without a score, unless there is one. Says if it is new."""
        if is_new := not self._were_tried[arm, item]:
            self._empty_rows[arm, item] = self._append(arm, item, None)
            self._were_tried[arm, item] = True
        return is_new

    def is_of_another_race(self, items_a_round: int) -> bool:
        """A race leaves a staircase of scores: all arms met its first items, and ever fewer the
        later ones. Here, the first round is not complete."""
        is_scored = ~np.isnan(self.scores) | self._were_tried
        counts, takers = is_scored.sum(axis=1), is_scored.sum(axis=0)
        stairs = np.arange(len(takers)) < counts[:, None]
        is_race = np.array_equal(is_scored[:, np.argsort(-takers)], stairs)
        return bool(is_race and items_a_round <= counts.min() < counts.max())

    def _append(self, arm: int, item: int, score: float | None) -> int:
        row: list[str | float | None] = [
            short(self._setup.arms[arm]),
            short(self.names[item]),
            score,
        ]
        if self._has_versions:
            row.append(self._version(arm, item))
        self.file.columns = [*self._columns, VERSION] if self._has_versions else self._columns
        return self.file.append(row)

    def _version(self, arm: int, item: int) -> str:
        return version_of(self._arm_marks[arm], self._item_marks[item])

    def _take(self, table: Table | None) -> None:
        setup = self._setup
        self.scores = np.full((len(setup.arms), len(self.items)), math.nan)
        self.extremes = []
        self.notes: list[str] = []
        self._empty_rows: dict[Cell, int] = {}
        self._were_tried = np.zeros(self.scores.shape, bool)
        version = table.find(VERSION) if table else None
        version = None if version in self._reading.used() else version
        self._has_versions = self._has_values and (not table or version is not None)
        if not table or not len(table.lines):
            return
        reading = self._reading
        found = apply_scores(table, reading, [])
        assert found.items
        self.notes += found.notes
        rows = np.searchsorted(table.lines, found.lines)
        arms, items = self._arms_of(found), self._items_of(found, rows)
        is_gone = (items == WITHDRAWN) & (arms != WITHDRAWN)
        self._skip(is_gone, arms, "are of items that are not listed")
        if self._has_values and version:
            marks, codes = table.spellings(version), table.codes(version)[rows]
            cells = zip(arms.tolist(), items.tolist(), codes.tolist(), strict=True)
            is_stale = [marks[k] not in ("", self._version(i, j)) for i, j, k in cells]
            is_edited = np.array(is_stale, bool) & (arms != WITHDRAWN)
            self._skip(is_edited, arms, "are from before their candidate or item was edited")
        elif self._has_values and any(self._arm_marks):
            self.notes.append(
                f"Scores in {table.path} count by name, even if a candidate is edited. To have "
                f"edits noticed from now on, add an empty column `{VERSION}`."
            )
        is_used, is_scored = arms != WITHDRAWN, found.amounts.size > 0
        self._were_tried[arms[is_used], items[is_used]] = True
        # A cell that says NaN, or whose call failed, stays, and the score gets a new row.
        if reading.reward and not (reading.error or reading.epoch):
            for k in np.flatnonzero(is_used & table.is_empty(reading.reward)[rows]):
                self._empty_rows[int(arms[k]), int(items[k])] = int(rows[k])
        rows, arms, items = (x[is_used & is_scored] for x in (rows, arms, items))
        scores = found.amounts.mean[is_used & is_scored]
        firsts = np.sort(np.unique(arms * len(self.items) + items, return_index=True)[1])
        self.scores[arms[firsts], items[firsts]] = scores[firsts]
        if len(firsts):
            ends = firsts[[scores[firsts].argmin(), scores[firsts].argmax()]]
            self.extremes = [(int(rows[k]), float(scores[k])) for k in ends]
        for k in np.flatnonzero(scores != self.scores[arms, items])[:1]:
            second = f"a second score of {setup.arms[arms[k]]} on {self.names[items[k]]}"
            self.notes.append(f"{table.place(rows[k])}: {second}. The first counts.")

    def _arms_of(self, found: Observations) -> Integers:
        """A dict lists all arms that count. So do long texts, whose edit is a new name."""
        setup = self._setup
        known = with_spellings(dict.fromkeys([*setup.arms, *setup.withdrawn], 0))
        unknown = [name for name in found.arms.names if name not in known]
        if gone := [name for name in unknown if setup.arm_values or is_shortened(name)]:
            self.notes.append(f"The log's scores of {len(gone):,} other candidate(s) are not used.")
        return np.array(
            replace(setup, withdrawn=[*setup.withdrawn, *gone]).arms_of(found), np.int64
        )

    def _items_of(self, found: Observations, rows: Integers) -> Integers:
        assert found.items
        places = [self._places.get(name, WITHDRAWN) for name in found.items.names]
        if max(places) == WITHDRAWN and not self._has_versions:  # so it is some other job's log
            name = found.items.names[0]
            problem = f"{shown(name)} is not one of the items. List it, or delete its rows."
            raise found.table.error(rows[0], self._reading.item or name, problem)
        return np.array(places, np.int64)[found.items.codes]

    def _skip(self, is_skipped: Flags, arms: Integers, why: str) -> None:
        if count := int(is_skipped.sum()):
            self.notes.append(f"{count:,} row(s) of the log {why}, and are not used.")
            arms[is_skipped] = WITHDRAWN


def _marks(names: Sequence[str], values: Mapping[str, object] | None) -> list[int]:
    """0 where the name says it all."""
    marks = []
    for name in names:
        value = values[name] if values else name
        is_its_name = isinstance(value, str | int) and str(value) == name
        marks.append(0 if is_its_name else fingerprint(value))
    return marks


def _check(items: list[str], arms: int) -> None:
    if len(items) < 2 or "" in items:
        raise InputError("items must be a list of at least 2 names, none of them empty.")
    if len(items) * arms > MOST_SCORES:
        raise InputError(
            f"{arms:,} arms on {len(items):,} items pass the limit of {MOST_SCORES:,} scores."
        )
    name, times = Counter(items).most_common(1)[0]
    if times > 1:
        raise InputError(f"The item {shown(name)} is listed {times} times. List each once.")
