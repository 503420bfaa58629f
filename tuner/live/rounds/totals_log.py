"""A log of each round's totals: the user's own export, or rounds told one at a time."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.live.log_file import LogFile
from tuner.live.rounds.arm_result import ArmResult
from tuner.live.setup import WITHDRAWN, Setup
from tuner.problems.terms import Rounds
from tuner.tables.applying import apply, percent_sign
from tuner.tables.cells import unambiguous
from tuner.tables.observations import Observations
from tuner.tables.reading import RESULT_KEYS, Reading, columns_in
from tuner.tables.suggesting.samples import Live, suggest, with_known_columns
from tuner.tables.table import Table
from tuner.tables.timeline import Timeline, is_date, timeline

_MOST_CELLS = 5_000_000  # rounds times arms
_NO_LINE = np.int32(2**31 - 1)
_LAST_ROUNDS = 3  # enough to show how the log spells its dates


class TotalsLog:
    totals: Floats  # (rounds, arms, 3): a count, a mean in the user's sign, and a variance
    labels: list[str]
    after_gaps: list[int]  # the rounds whose predecessor is missing
    notes: list[str]  # on what was repaired in reading it
    measure: str | None
    _lines: Integers  # (rounds, arms)

    def __init__(self, setup: Setup, rounds: Rounds) -> None:
        self.setup, self._rounds, self._by_day = setup, rounds, rounds.name.casefold() == "day"
        self.readings = 0  # how often the file was read anew
        self.told = 0  # so many rounds are known to be complete
        self._given = dict(setup.columns)
        self._file = LogFile(setup.log, columns_in(self._given), self._take, setup.sheet)
        self.refresh()
        if not self.setup.arms:
            self.setup = setup.with_arms_of([])

    def refresh(self) -> None:
        self._file.refresh()

    def place(self, round_: int, arm: int | None = None) -> str:
        """Where the user finds an arm's row, or a round's first."""
        lines = self._lines[round_]
        line = lines.min() if arm is None or lines[arm] == _NO_LINE else lines[arm]
        if line == _NO_LINE:
            return f"{self._rounds.name.capitalize()} {self.labels[round_]}"
        return f"{self.source}, line {line}"

    def add(self, results: Mapping[int, ArmResult], label: object) -> None:
        """One more round. The file is not read again, unless that round is not its last."""
        readings = self.readings
        with self._file.changing():
            if self.readings != readings:
                raise InputError(f"{self.source} was changed by another program. Try again.")
            text = self._new_label(label)
            last = self._timeline([*self.labels[-_LAST_ROUNDS:], text])
            is_last = last.places[-1] == len(last.labels) - 1
            if not is_last:
                self._timeline([*self.labels, text])
            first_rows = self._write(results, text) if self._file.path else {}
        if is_last or not self._file.path:
            arms = len(self.setup.arms)
            totals, lines = np.zeros((1, arms, 3)), np.full((1, arms), _NO_LINE)
            for arm, told in results.items():
                totals[0, arm] = told.count, told.mean, told.variance
            for arm, row in first_rows.items():
                lines[0, arm] = self._file.lines[row]
            if len(last.labels) - 1 in last.after_gaps:
                self.after_gaps.append(len(self.labels))
            self.labels.append(last.labels[last.places[-1]])
            self.totals, self._lines = (
                np.vstack([self.totals, totals]),
                np.vstack([self._lines, lines]),
            )
        else:
            self._file.reread()
        self.told = len(self.labels)

    def _write(self, results: Mapping[int, ArmResult], label: str) -> dict[int, int]:
        """In the log's own columns. Returns each arm's first row."""
        names = self._names
        if names.get("cumulative") or columns_in(names, ["unit"]):
            held = "running totals" if names.get("cumulative") else f"rows by {names['unit']}"
            raise InputError(f"{self.source} holds {held}. Add its rows yourself.")
        self._given["cumulative"] = False  # however the told rounds may grow
        if names.keys().isdisjoint(RESULT_KEYS):
            are_rates = all(told.successes is not None for told in results.values())
            names |= {x: x for x in ("successes trials" if are_rates else "count mean sd").split()}
        shape = [key for key in RESULT_KEYS if key in names]
        rows = {arm: told.as_rows(shape) for arm, told in results.items()}
        self._file.columns = [names.get(key, key) for key in ("round", "arm", *shape)]
        firsts: dict[int, int] = {}
        for arm, own in rows.items():
            for cells in own:
                spelt: list[str | float] = [*cells]
                if self._percent is not None:  # the rate comes first
                    spelt[0] = unambiguous(round(100 * cells[0], 12)) + self._percent
                firsts.setdefault(arm, self._file.append([label, self.setup.arms[arm], *spelt]))
        return firsts

    def _new_label(self, label: object) -> str:
        if label is None:
            last = self.labels[-1] if self.labels else "0"
            if not last.isdecimal() or is_date(last):
                name = self._rounds.name
                raise InputError(f"The last {name} is called {last}. Name this one with round=.")
            return str(int(last) + 1)
        return str(label).strip()

    def _timeline(self, labels: list[str]) -> Timeline:
        """Refuses a last label that the log would not read as one more round."""
        name, column = self._rounds.name, {"round": pa.chunked_array([labels])}
        refusal = f"{name.capitalize()} {labels[-1]!r} was not added"
        try:
            found = timeline(
                Table(self.source, np.arange(len(labels)), column), "round", self._by_day
            )
        except InputError:
            found = None
        if not found or (len(labels) > 1 and is_date(labels[0]) != is_date(labels[-1])):
            raise InputError(f"{refusal}. Spell it like the others, such as {labels[0]}.")
        if len(found.labels) < len(labels):
            raise InputError(f"{refusal}: the log has it already. Each needs a name of its own.")
        return found

    def _take(self, table: Table | None) -> None:
        self.source = table.path if table else Path(str(self.setup.log))
        self._names: dict[str, Any] = dict(self._given)
        self._percent: str | None = None
        self.labels, self.after_gaps, self.notes, self.measure = [], [], [], None
        found = self._observations(table) if table and len(table.lines) else None
        if table and not found:
            self._names = with_known_columns(table, self._given, self.setup.remembered)
        if found and not self.setup.arms:
            self.setup = self.setup.with_arms_of(found.arms.names)
        shape = len(self.labels), len(self.setup.arms)
        if (size := shape[0] * shape[1]) > _MOST_CELLS:
            raise InputError(
                f"{self.source} has {shape[0]:,} rounds of {shape[1]:,} arms, past the limit of "
                f"{_MOST_CELLS:,} totals. Are --round and --arm the right columns?"
            )
        totals = np.zeros((size, 3))
        lines: Integers = np.full(size + 1, _NO_LINE)
        if found and found.rounds:
            cells = self._cells(found)
            pooled = found.amounts.pooled(cells, size)
            totals = np.column_stack([pooled.size, pooled.mean, pooled.variance])[:size]
            np.minimum.at(lines, cells, found.lines)
        self.totals, self._lines = totals.reshape(*shape, 3), lines[:size].reshape(shape)
        self.readings += 1

    def _cells(self, found: Observations) -> Integers:
        """Numbers each one's round and arm. Those of a withdrawn arm lie past the last."""
        assert found.rounds
        arms, width = self.setup.arms_of(found), len(self.setup.arms)
        cells = found.rounds.places * width + arms
        cells[arms == WITHDRAWN] = len(self.labels) * width
        return cells

    def _observations(self, table: Table) -> Observations:
        setup, rounds = self.setup, self._rounds
        live = Live(
            setup.arms, setup.remembered, rounds.total or rounds.per_arm or 0, not rounds.total
        )
        reading, notes = suggest(table, self._given, live)
        self._refuse_unless_by_round(table, reading)
        setup.ask_of_direction(reading)
        return self._applied(table, reading, notes)

    def _refuse_unless_by_round(self, table: Table, reading: Reading) -> None:
        if not reading.round:
            raise InputError(
                f"{table.path} has no column of days or rounds ({', '.join(table.columns)}), and "
                "arms are compared only within one. Add it, or name it with --round COLUMN."
            )
        if reading.group:
            raise InputError(f"A log holds one experiment. Keep the rows of one {reading.group}.")

    def _applied(self, table: Table, reading: Reading, notes: list[str]) -> Observations:
        found = apply(table, reading, self._by_day)
        assert found.rounds
        self._names, self.measure = reading.as_keys(), reading.measure()
        self._percent = percent_sign(table, reading.success_rate) if reading.success_rate else None
        self.labels, self.after_gaps = found.rounds.labels, found.rounds.after_gaps
        self.notes = found.notes + notes
        return found
