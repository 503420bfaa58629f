"""The user's export, as the log of a test. It is only ever read."""

from dataclasses import replace
from typing import Any

import numpy as np

from tuner.core.arrays import Integers
from tuner.errors import InputError
from tuner.live.ab.columns import Columns, spread_of
from tuner.live.ab.plan import Options
from tuner.live.rounds.totals_log import TotalsLog
from tuner.live.setup import Setup
from tuner.problems.terms import Rounds
from tuner.tables.observations import Amounts, Observations
from tuner.tables.reading import NO_COLUMN, RESULT_KEYS, Reading, columns_in
from tuner.tables.suggesting.question import Question, cost_in
from tuner.tables.suggesting.samples import Live, suggest
from tuner.tables.table import Table, combined
from tuner.tables.timeline import Timeline, timeline
from tuner.tables.vocabulary import MONEY, role_of, suggests

_BY_THE_DAY = Rounds(total=1, name="day")
_FOUND_ANEW = ("skip", "distinct")  # each morning, as they depend on the rows


class Export(TotalsLog):
    """Its `totals` are of the metric's column as it stands."""

    def __init__(self, table: Table, setup: Setup, options: Options) -> None:
        self._options = options
        self._sizes: str | None = None
        self._others = [options.covariate, options.per, *(x.column for x in options.limits)]
        table = table.having(filter(None, self._others))
        super().__init__(replace(setup, log=table), _BY_THE_DAY)

    def _take(self, table: Table | None) -> None:
        super()._take(table)
        found, options = self._found, self._options
        assert found.rounds
        if found.reading.rewards and any(self._others):
            raise InputError("--covariate, --per and --guardrail need a column that names the arm.")
        if found.reading.reward and self._sizes:
            self.totals[..., 2] = 0  # that between segments is no unit's
        columns = Columns(found, self._cells(found), self.totals, self._sizes)
        self.metric = columns.metric(options.per, options.covariate)
        self.guarded = {x.column: columns.guarded(x.column) for x in options.limits}
        self.notes += columns.notes
        self.is_signed = bool(found.amounts.mean.min() < 0)
        # Orders, say, stand in for visitors that are not counted. The arms may well change them.
        stands_in = found.reading.reward and options.per and options.per == self._sizes
        self.has_counts = not stands_in or role_of(str(options.per)) == "trials"
        if not self.has_counts:
            self.notes.append("No column counts the visitors, so the split is not checked.")
        days = _days(found.rounds)
        self.start = self.labels[0] if found.rounds.days is None else int(days[0])
        self.complete = int(np.sum(days <= self._last_day - options.window))
        self.measure = self._measure(found.reading)

    @property
    def round_name(self) -> str:
        assert self._found.rounds
        column = str(self._found.reading.round)
        if self._found.rounds.days is not None:
            return "day"
        return next((x for x in ("week", "month") if suggests(column, x)), "round")

    @property
    def columns(self) -> dict[str, Any]:
        """The options that read later exports in the same way."""
        keys = {k: x for k, x in self._found.reading.as_keys().items() if k not in _FOUND_ANEW}
        has_sums = "reward" in keys and self._sizes and self.has_counts
        return self._given | keys | ({"trials": self._sizes} if has_sums else {})

    def _observations(self, table: Table) -> Observations:
        reading, notes = self._suggested(table)
        rounds = timeline(table, str(reading.round), True) if self._options.window else None
        if rounds and reading.unit:
            table = _within_the_window(table, reading.unit, rounds, self._options.window)
        found = self._applied(table, reading, notes)
        assert found.rounds
        self._last_day = _days(rounds or found.rounds)[-1]
        self._sizes = self._column_of_sizes(found)
        if self._sizes and reading.reward:
            sizes = found.table.numbers(self._sizes, whole=True)
            means = found.amounts.mean / np.maximum(sizes, 1)
            found = replace(found, amounts=Amounts(sizes, means, np.zeros(len(sizes))))
        self._found = found
        return found

    def _suggested(self, table: Table) -> tuple[Reading, list[str]]:
        given, options = dict(self._given), self._options
        hidden = {*self._others, *(spread_of(table, x.column) for x in options.limits)}
        if options.per and given.keys().isdisjoint(RESULT_KEYS):
            amounts = [x for x in table.columns if x not in hidden and suggests(x, MONEY)]
            given |= {"reward": amounts[0]} if len(amounts) == 1 else {}
        if "reward" in given:
            hidden.add(given.pop("trials", None))
        if options.per and given.get("combine", "sum") != "sum":
            raise InputError("--per divides two sums, so it cannot go with another --combine.")
        if options.covariate in columns_in(given):
            raise InputError(f"--covariate {options.covariate} must be a column of its own.")
        hidden -= {*columns_in(given)}
        own = {name: cells for name, cells in table.columns.items() if name not in hidden}
        table = table if len(own) == len(table.columns) else replace(table, columns=own)
        reading, notes = suggest(table, given, Live(self.setup.arms))
        self._refuse_unless_by_round(table, reading)
        if (cost := cost_in(reading)) and not self.setup.knows_direction:
            choices = [{"minimize": True}, {"maximize": True}]
            raise Question(f"Should the arm with the least {cost!r} win, or the most?", choices)
        if options.per and reading.unit:
            reading = reading.model_copy(update={"combine": "sum"})
        return reading, notes

    def _column_of_sizes(self, found: Observations) -> str | None:
        """None if each row, or each unit's rows, are one observation."""
        reading, table, per = found.reading, found.table, self._options.per
        assert found.rounds
        if reading.is_totalled:
            if reading.counts and any(self._others):
                raise InputError("--covariate, --per and --guardrail do not go with --counts.")
            return reading.trials or reading.count or "ratings"
        if reading.unit or not reading.reward:
            return None
        if (named := self._given.get("trials", NO_COLUMN)) != NO_COLUMN:
            return str(named)
        cells = len(found.rounds.labels) * len(found.arms.names)
        if len(found.rows) > cells or _has_repeats(found.rounds.places, found.arms.codes):
            return None
        sizes = [x for x in table.columns if role_of(x) == "trials" and x != reading.reward]
        if len(sizes) != 1 and not per:
            raise InputError(
                f"{table.path} has one {reading.reward} for each arm and day. If that is a sum, "
                "name the column of its visitors with --trials."
            )
        return sizes[0] if len(sizes) == 1 else per

    def _measure(self, reading: Reading) -> str | None:
        below = self._options.per or (self._sizes if reading.reward or reading.successes else None)
        return f"{reading.metric} ÷ {below}" if below else reading.metric


def _days(rounds: Timeline) -> Integers:
    return np.arange(len(rounds.labels)) if rounds.days is None else rounds.days


def _has_repeats(*codes: Integers) -> bool:
    return bool(combined(codes).max() + 1 < len(codes[0]))


def _within_the_window(table: Table, unit: str, rounds: Timeline, window: int) -> Table:
    """Later rows of a unit would make older rounds count for more, and never stop changing them."""
    units, days = table.codes(unit), _days(rounds)[rounds.places]
    np.minimum.at(firsts := np.full(units.max() + 1, days.max()), units, days)
    return table.only(days <= firsts[units] + window)
