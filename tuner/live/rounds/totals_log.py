"""A log of each round's totals: the user's own export, or rounds told one at a time."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError
from tuner.live.log_file import LogFile, Version, reading, spelt
from tuner.live.rounds.export import Export, read_export
from tuner.live.rounds.recognition import arms_named, whole_log
from tuner.live.rounds.told import Told
from tuner.live.setup import WITHDRAWN, Setup
from tuner.problems.terms import Rounds
from tuner.tables.columns import RESULT_KEYS
from tuner.tables.dates import is_date
from tuner.tables.shapes import are_bare_percents
from tuner.tables.table import Table, unambiguous

_MOST_CELLS = 5_000_000  # rounds times arms


class TotalsLog:
    """`totals` is (rounds, arms, 3): a count, a mean in the user's sign, and a variance."""

    totals: Floats

    def __init__(self, setup: Setup, rounds: Rounds) -> None:
        self.setup, self._rounds = setup, rounds
        self.readings = 0  # how often the file was read anew
        self.told = 0  # so many rounds are known to be complete
        self._version: Version | None = None
        self._table: Table | None = None
        self._options = setup.columns
        self._adopt(self._read())

    @property
    def notes(self) -> list[str]:
        """On what was repaired in reading it."""
        return [*self.export.notes, *self.export.doubts.values()] if self.export else []

    @property
    def measure(self) -> str | None:
        return self.export.columns.measure() if self.export else None

    @property
    def after_gaps(self) -> list[int]:
        """The rounds whose predecessor is missing."""
        return self.export.timeline.after_gaps if self.export else []

    def refresh(self) -> None:
        if self.setup.log:
            with reading(self.setup.log) as version:
                has_changed = version != self._version
            if has_changed:
                try:
                    self._adopt(self._read())
                except InputError:
                    self._version = (-1, -1, -1)  # so that it is met again
                    raise

    def place(self, round_: int, arm: int | None = None) -> str:
        """Where the user finds an arm's row, or a round's first."""
        if not self.export:
            return f"{self._rounds.name.capitalize()} {self.labels[round_]}"
        lines = self._lines[round_] if arm is None else self._lines[round_, [arm]]
        line = (lines if np.isfinite(lines).any() else self._lines[round_]).min()
        return f"{self.setup.log}, line {line:.0f}" if np.isfinite(line) else str(self.setup.log)

    def add(self, results: Mapping[int, Told], label: object) -> None:
        """One more round."""
        if not self.setup.log:
            entry = np.zeros((1, *self.totals.shape[1:]))
            for arm, told in results.items():
                entry[0, arm] = told.count, told.mean, told.variance
            self.labels.append(self._new_label(label))
            self.totals = np.concatenate([self.totals, entry])
        else:
            self._write(results, label)
            self.refresh()
        self.told = len(self.labels)

    def _write(self, results: Mapping[int, Told], label: object) -> None:
        setup, readings = self.setup, self.readings
        names = self.export.columns.model_dump(exclude_none=True) if self.export else setup.columns
        if names.get("cumulative"):
            raise InputError(f"{setup.log} holds running totals. Add its rows yourself.")
        self._options = {**setup.columns, "cumulative": False}  # however the told rounds may grow
        are_rates = all(told.successes is not None for told in results.values())
        shape = [key for key in RESULT_KEYS if key in names]
        shape = shape or (["successes", "trials"] if are_rates else ["count", "mean", "sd"])
        label = self._new_label(label)
        rows: list[list[str | float]] = [
            [label, setup.arms[arm], *cells]
            for arm, told in results.items()
            for cells in told.as_rows(shape)
        ]
        columns = [names.get(key, key) for key in ("round", "arm", *shape)]
        if self._table:
            if "success_rate" in shape:
                _spell_rates(self._table, names["success_rate"], rows, columns)
            self._rehearse(self._table, rows, columns)
        file = LogFile(setup.log, columns, lambda _: None)
        with file.changing():
            self.refresh()
            if self.readings != readings:
                raise InputError(f"{setup.log} was changed by another program just now. Try again.")
            for row in rows:
                file.append(row)

    def _rehearse(self, table: Table, rows: list[list[str | float]], columns: list[str]) -> None:
        """Refuse rows that would spoil the log, or that it would not read as one more round."""
        added = dict(zip(columns, zip(*rows, strict=True), strict=True))
        cells = {
            name: [*own, *map(spelt, added.get(name, [""] * len(rows)))]
            for name, own in table.columns.items()
        }
        lines = [*table.lines, *range(table.lines[-1] + 1, table.lines[-1] + 1 + len(rows))]
        name, label = self._rounds.name, rows[0][0]
        try:
            longer = replace(table, lines=lines, columns=cells)
            labels = self._export(longer).timeline.labels
        except InputError as error:
            raise InputError(
                f"{name.capitalize()} {label!r} was not added. With it: {error}"
            ) from None
        if len(labels) != len(self.labels) + 1:
            raise InputError(f"The log has {name} {label!r} already. Each needs a name of its own.")

    def _new_label(self, label: object) -> str:
        name = self._rounds.name
        if label is None:
            last = self.labels[-1] if self.labels else "0"
            if not last.isdecimal() or is_date(last):
                raise InputError(f"The last {name} is called {last}. Name this one with round=.")
            label = int(last) + 1
        if not (text := str(label).strip()) or text in self.labels:
            raise InputError(f"The log has {name} {text!r} already. Each needs a name of its own.")
        return text

    def _read(self) -> Export | None:
        if not (path := self.setup.log):
            return None
        with reading(path) as self._version:
            table = whole_log(path, self.setup.columns) if self._version else None
        self._table = table = table if table and table.lines else None
        return self._export(table) if table else None

    def _export(self, table: Table) -> Export:
        return read_export(table, self._options, self._rounds, self.setup.arms)

    def _adopt(self, export: Export | None) -> None:
        if not self.setup.arms:
            self.setup = self.setup.with_arms(arms_named(export.rows.arms if export else []))
        labels = list(export.timeline.labels) if export else []
        shape = (len(labels), len(self.setup.arms))
        if shape[0] * shape[1] > _MOST_CELLS:
            raise InputError(
                f"{self.setup.log} has {shape[0]:,} rounds of {shape[1]:,} arms, past the limit of "
                f"{_MOST_CELLS:,} totals. Are --round and --arm the right columns?"
            )
        totals, lines = np.zeros((shape[0] * shape[1], 3)), np.full(shape[0] * shape[1], np.inf)
        if export:
            rows, column = export.rows, export.columns.arm or "arm"
            named = Table(rows.table.path, rows.table.separator, rows.lines, {column: rows.arms})
            arms = replace(self.setup, columns={"arm": column}).arms_in(named)
            cells = np.where(
                arms == WITHDRAWN, len(lines), export.timeline.places * shape[1] + arms
            )
            pooled = rows.amounts.pooled(cells)
            found = np.column_stack([pooled.size, pooled.mean, pooled.variance])[: len(lines)]
            totals[: len(found)] = found
            np.minimum.at(lines, cells[arms != WITHDRAWN], np.array(rows.lines)[arms != WITHDRAWN])
        self.export, self.labels = export, labels
        self.totals, self._lines = totals.reshape(*shape, 3), lines.reshape(shape)
        self.readings += 1


def _spell_rates(
    table: Table, column: str, rows: list[list[str | float]], columns: list[str]
) -> None:
    """In percent, if the log's own are."""
    sign, place = "%" * any("%" in cell for cell in table.columns[column]), columns.index(column)
    if sign or are_bare_percents(table, column):
        for row in rows:
            row[place] = unambiguous(round(100 * float(row[place]), 12)) + sign
