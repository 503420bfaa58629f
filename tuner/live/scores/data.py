"""The table of scores by candidate (arm) and test item, which is read from an experiment's log.

The log has a row for each score, in any order. A call that failed leaves a row without a score, and
a later row may supply it. A row's `version` holds hashes of its candidate and its item, so that
scores from before an edit can be left out. `ScoresEngine` adds to the table, and the rule is run on
it. Related items, such as the questions on one document, may form a group.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tuner.core.arrays import Flags, Floats, Integers
from tuner.decision import Decision
from tuner.errors import InputError
from tuner.hashing import digest
from tuner.live.checks import Extremes
from tuner.live.log import Log
from tuner.live.scores.marks import candidate_marks, content_mark
from tuner.live.setup import WITHDRAWN, Setup, with_spellings
from tuner.naming import bare_name, is_shortened, log_name, whole_text
from tuner.problems.direction import oriented
from tuner.sampling.rounds.challenging import bounds, limits
from tuner.sampling.tuned import Tuned
from tuner.schema import shown
from tuner.tables.observations import Observations
from tuner.tables.reading import Reading
from tuner.tables.scores import MOST_SCORES
from tuner.tables.versions import VERSION, version_of

Cell = tuple[int, int]  # A cell is an arm's row and an item's column in the table.

# Several calls for scores may run at once, each in a job. While the rule waits for a slow call,
# idle jobs score cells that it may need later. Such spare calls are limited to this number times
# the number of jobs, for each step of the rule.
SPARE_CALLS_A_JOB = 4

# To allow for rounding, a score may lie outside the stated range of scores by this share of that
# range.
_ROUNDING = 1e-9


class Scores:
    """Holds the scores as a `table` with a row for each arm and a column for each item.

    The scores are as the user gave them, and NaN where there is none. The items are shuffled by the
    seed. `found` has the rows of the log, if it has any, and `reading` says what its columns mean.
    """

    def __init__(self, setup: Setup, reading: Reading, found: Observations | None, log: Log):
        given = list(setup.items or [])
        names = [*map(bare_name, given)]
        _check(names, len(setup.arms))
        terms, values = setup.item_terms, setup.item_values
        texts = [terms.former_items.get(name, name) for name in names]
        # The items are shuffled by hashing their keys, which are normally their names. Earlier
        # releases spelt some names differently. A log with those former names keeps them as keys,
        # since in another order the rule would ask for other scores than the logged ones.
        logged = {*found.items.names} if found and found.items else set()
        keys = names if logged.isdisjoint(terms.former_items.values()) else texts
        labels = [terms.groups.get(name, key) for name, key in zip(names, keys, strict=True)]

        def place(k: int) -> list[str]:
            """Return item k's random sort key. For `check`, a group's items stay together."""
            ranked_by = [labels[k], keys[k]] if terms.is_gate else [keys[k]]
            return [digest(setup.seed, "item", key) for key in ranked_by]

        # The rules assume a random order, but users' items are often sorted by topic or difficulty.
        order = sorted(range(len(names)), key=place)
        self.items = [given[k] for k in order]
        self.names, self.keys = ([x[k] for k in order] for x in (names, keys))
        self.groups = numbered([labels[k] for k in order])
        self._places = with_spellings(
            {str(item).strip(): k for k, item in enumerate(self.items) if isinstance(item, dict)}
            | {own[k]: column for own in (texts, names) for column, k in enumerate(order)}
        )
        self._setup = setup
        self._arm_marks, unmarked = candidate_marks(setup)
        self._item_marks = [
            content_mark(texts[k], values[names[k]]) if values else 0 for k in order
        ]
        # New rows call an arm or item what the log already calls it, so that the log has one name
        # for each when it is read alone.
        self.logged_arms: dict[int, str] = {}
        self.logged_items: dict[int, str] = {}
        self._texts = {name: whole_text(x) for name, x in (setup.arm_values or {}).items()}
        self.measure = None if reading.reward in (None, "reward") else log_name(str(reading.reward))
        self.table = np.full((len(setup.arms), len(names)), math.nan)
        self.were_tried = np.zeros(self.table.shape, bool)
        self.lost = [(setup.place_of(arm), self.place_of(item)) for arm, item in terms.lost]
        self.extremes: Extremes = []
        # This has one scored cell for each candidate or item that was edited and then changed back.
        self.reverted: list[Cell] = []
        self.notes = [*(found.notes if found else []), *(unmarked if log.path else [])]
        is_ours = VERSION not in reading.used() and log.may_hold(VERSION)
        self.has_versions = is_ours and bool(setup.arm_values or setup.item_values)
        if found:
            self._take(found)

    def place_of(self, item: object) -> int:
        """Return the column of an item that the user has named, or refuse an unknown one."""
        if (name := bare_name(item)) not in self._places:
            raise InputError(f"{shown(name)} is not one of the items.")
        return self._places[name]

    def version(self, arm: int, item: int) -> str:
        """Return the log's `version` for a score of this arm on this item, as both are today."""
        return version_of(self._arm_marks[arm], self._item_marks[item])

    def described(self, decision: Decision) -> Decision:
        """Return `decision` with the fields that describe the data, such as the number of items."""
        known = self.table[~np.isnan(self.table)]
        return replace(
            decision,
            samples_logged=len(known),
            item_count=len(self.items),
            group_count=int(self.groups.max()) + 1,
            are_rates=bool(np.all((known == 0) | (known == 1))),
            measure=self.measure,
            texts=self._texts,
            fixed_scores=self._setup.item_terms.fixed_scores,
        )

    def is_of_another_race(self, items_a_round: int) -> bool:
        """Return whether the log looks like that of a run with another seed or other items.

        A rule that drops arms leaves a staircase of scores: all arms met its first items, and ever
        fewer met the later ones. Call this only if the log lacks scores that this run needs for its
        first round. A staircase then suggests that the log was made with the items in another
        order.
        """
        counts, takers = self.were_tried.sum(axis=1), self.were_tried.sum(axis=0)
        stairs = np.arange(len(takers)) < counts[:, None]
        is_race = np.array_equal(self.were_tried[:, np.argsort(-takers)], stairs)
        return bool(is_race and items_a_round <= counts.min() < counts.max())

    def _take(self, found: Observations) -> None:
        """Fill the table from the log's rows, and note which rows were left out."""
        table, rows = found.table, found.rows
        arms, items = self._arms_of(found), self._items_of(found)
        self._skip(items == WITHDRAWN, arms, "are of items that are not listed")
        if self.has_versions and (column := table.find(VERSION)):
            marks, codes = table.spellings(column), table.codes(column)[rows]
            cells = zip(arms.tolist(), items.tolist(), codes.tolist(), strict=True)
            is_stale = np.array([marks[k] not in ("", self.version(i, j)) for i, j, k in cells])
            self.reverted = self._reverted(arms, items, [marks[k] for k in codes], found)
            self._skip(is_stale, arms, "are from before their candidate or item was edited")
        elif any(self._arm_marks):
            self.notes.append(
                f"Scores in {table.path} count by name, even if a candidate is edited. To have "
                f"edits noticed from now on, add an empty column `{VERSION}`."
            )
        is_used = arms != WITHDRAWN
        self.were_tried[arms[is_used], items[is_used]] = True
        is_used &= found.amounts.size > 0
        rows, arms, items, scores = (x[is_used] for x in (rows, arms, items, found.amounts.mean))
        firsts = np.sort(np.unique(arms * len(self.items) + items, return_index=True)[1])
        self.table[arms[firsts], items[firsts]] = scores[firsts]
        ends = [firsts[end(scores[firsts])] for end in (np.argmin, np.argmax) if len(firsts)]
        self.extremes = [(table.place(rows[k]), float(scores[k])) for k in ends]
        for k in np.flatnonzero(scores != self.table[arms, items])[:1]:
            self.notes.append(
                f"{table.place(rows[k])}: a second score of "
                f"{log_name(self._setup.arms[arms[k]])} on "
                f"{log_name(self.names[items[k]])}. The first counts."
            )

    def _reverted(
        self, arms: Integers, items: Integers, versions: list[str], found: Observations
    ) -> list[Cell]:
        """Return a scored cell for each candidate or item whose edit has been undone.

        Such a candidate or item has scores in today's version, but its last row is in another
        version.
        """
        # Both dicts have the key (0, arm) for a candidate, and (1, item) for an item.
        is_outdated: dict[tuple[int, int], bool] = {}
        scored: dict[tuple[int, int], Cell] = {}
        cells = zip(arms.tolist(), items.tolist(), strict=True)
        for cell, version, size in zip(cells, versions, found.amounts.size, strict=True):
            if WITHDRAWN in cell or not version:
                continue
            now = self.version(*cell)
            for owner, old, new in zip(
                enumerate(cell), version.split("-"), now.split("-"), strict=False
            ):
                is_outdated[owner] = old != new
                if size and version == now:
                    scored[owner] = cell
        return sorted({cell for owner, cell in scored.items() if is_outdated[owner]})

    def _arms_of(self, found: Observations) -> Integers:
        """Return the index of each row's arm, or `WITHDRAWN` for a candidate that was removed.

        An unknown name is usually a mistake, and is refused. But its rows are just skipped if the
        candidates were given as a dict, or if the name is a long prompt that the log has shortened,
        since editing such a prompt changes its name.
        """
        setup = self._setup
        known = setup.spellings()
        self.logged_arms = {known[name]: name for name in found.arms.names if name in known}
        unknown = [name for name in found.arms.names if name not in known]
        if gone := [name for name in unknown if setup.arm_values or is_shortened(name)]:
            self.notes.append(f"The log's scores of {len(gone):,} other candidate(s) are not used.")
        setup = replace(setup, withdrawn=[*setup.withdrawn, *gone])
        return setup.numbered(found.arms, found.table, found.reading.arm, found.rows).astype(int)

    def _items_of(self, found: Observations) -> Integers:
        """Return the column of each row's item, or `WITHDRAWN` if that item is not listed."""
        assert found.items
        places = [self._places.get(name, WITHDRAWN) for name in found.items.names]
        self.logged_items = dict(zip(places, found.items.names, strict=True))
        # No logged item is listed, so the log seems to be from another experiment.
        if max(places) == WITHDRAWN and not self.has_versions:
            name = found.items.names[0]
            problem = f"{shown(name)} is not one of the items. List it, or delete its rows."
            raise found.table.error(found.rows[0], found.reading.item or name, problem)
        return np.array(places, np.int64)[found.items.codes]

    def _skip(self, is_skipped: Flags, arms: Integers, why: str) -> None:
        """Mark these rows as `WITHDRAWN` in `arms`, and leave a note that says `why`."""
        if count := int(np.sum(is_skipped & (arms != WITHDRAWN))):
            self.notes.append(f"{count:,} row(s) of the log {why}, and are not used.")
            arms[is_skipped] = WITHDRAWN


class Scale:
    """Maps the user's scores to those of the rules, which lie from 0, the worst, to 1."""

    def __init__(self, tuned: Tuned) -> None:
        self._direction, (self._low, self._high) = tuned.direction, bounds(tuned.configuration)
        self._worst = limits(tuned.configuration, tuned.direction)[0]
        self.range = self._high - self._low
        if self.range <= 0:
            raise InputError("The least possible score must be below the greatest.")

    def scaled(self, scores: Floats) -> Floats:
        return np.clip((oriented(scores, self._direction) - self._worst) / self.range, 0, 1)

    def unscaled_interval(self, low: float, high: float) -> tuple[float, float]:
        """Return the ends of a difference's interval, in the user's unit and sign."""
        unit = -self.range if self._direction == "minimize" else self.range
        first, last = sorted(end * unit + 0.0 for end in (low, high))
        return first, last

    def refuse_outliers(self, scores: Scores) -> None:
        """Refuse a score outside the stated range, on which the rule's guarantee depends."""
        margin = _ROUNDING * self.range
        for place, score in scores.extremes:
            if not self._low - margin <= score <= self._high + margin:
                raise InputError(
                    f"{place}: the score {score:g} lies outside the bounds, "
                    f"{self._low:g} to {self._high:g}, on which the guarantee rests. Give the "
                    "least and the greatest possible score as `bounds` (--bounds LOW,HIGH; in a "
                    "configuration, `low` and `high`), or mend that score. If there is a log, it "
                    "keeps all scores so far."
                )


def numbered(groups: Sequence[str]) -> Integers:
    """Number each item's group from 0, in the order in which the groups first appear."""
    numbers: dict[str, int] = {}
    codes = np.array([numbers.setdefault(group, len(numbers)) for group in groups])
    if len(numbers) < 2:
        raise InputError("All items are in one group, and it takes at least 2 groups.")
    return codes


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
