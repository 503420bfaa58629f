"""Reads the export of an A/B/n test for `decide`, and asks the user wherever it is ambiguous.

The export is the user's table of results. It has either a row for each user or event, or totals for
each day and arm. `Export` settles which it is, and makes a `Reading`, which says what each column
holds. The test's `Plan` keeps that reading from the first call on. `Export` then gives the
`RoundTotals`, the counts and sums by day and arm from which the test is decided. A unit is whatever
was assigned to an arm, usually a user. A running total is one that includes all earlier days. To
ask the user is to raise a `Question`, an error that lists the possible answers.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tuner.api.export_days import numbers_of, place_of_day, rows_that_count
from tuner.api.export_events import ask_of_events, with_the_event
from tuner.api.export_sums import are_segments, ask_of_running_column, ask_of_running_sums
from tuner.errors import InputError
from tuner.live.setup import Setup
from tuner.live.totals.data import RoundTotals
from tuner.live.totals.metric import MainMetric, OtherMetric
from tuner.live.totals.moments import DENOMINATOR, JointMoments
from tuner.live.totals.options import PlanOptions, Size, Statistic
from tuner.live.totals.plan import Plan
from tuner.problems.terms import Rounds
from tuner.question import Question
from tuner.tables.applying import apply, without, without_late_rounds
from tuner.tables.cells import plain
from tuner.tables.codes import combined
from tuner.tables.observations import Amounts, Observations
from tuner.tables.reading import NO_COLUMN, RESULT_KEYS, Reading, columns_in
from tuner.tables.suggesting.profiles import Profile, profiles_of, sample_of
from tuner.tables.suggesting.question import ask_of_direction
from tuner.tables.suggesting.samples import Live, suggest
from tuner.tables.table import Table
from tuner.tables.timeline import Timeline, timeline
from tuner.tables.versions import RESULT_OF
from tuner.tables.vocabulary import MONEY, NO_ID, RUNNING, role_of, suggests

# A header with one of these words says that each visitor is counted on their first day only.
_FIRST_VISITS = "new first enrolled assigned randomized randomised"
# A note points out a unit whose amount, such as its revenue, causes this share of the variance.
# That needs at least this many amounts other than 0. Among fewer, such a unit is nothing unusual.
_DOMINANT_SHARE, _FEWEST_AMOUNTS = 1 / 3, 50


class Export:
    """Holds the user's export, with the meaning of its columns settled. It writes no file."""

    def __init__(
        self, table: Table, given: Mapping[str, Any], options: PlanOptions, plan: Plan | None
    ) -> None:
        """Read the table. `given` has the options for columns, as in {"reward": "revenue"}."""
        self._options, self._plan = options, plan
        self._others = [*filter(None, [options.covariate, options.per, *options.other_columns])]
        # The plan must not keep what depends on today's rows, or the column that --event makes.
        not_kept = {"skip", "distinct", "maximize"} | (
            {"reward"} - {*given} if options.event else set()
        )
        table = table.having([*self._others, *columns_in(given, ["reward"])])
        if options.event:
            table, given = with_the_event(table, given, options.event)
        else:
            ask_of_events(table, given)
        reading, self._notes = self._suggested(table, dict(given))
        if not (plan or options.minimize or given.get("maximize")):
            ask_of_direction(reading)
        if not (plan or reading.round or "round" in given):
            _ask_of_times(table)
        # A unit counts on the day of its first row. `_all_days` has the days of all rows, so it may
        # go on past the last day on which a new unit came.
        self._all_days, self._skipped = None, list[int]()
        if reading.round and (reading.unit or options.window or options.skip_day):
            self._all_days = days = timeline(table, reading.round, True)
            self._skipped = [place_of_day(x, days.labels, "skip-day") for x in options.skip_day]
            if reading.unit and (options.window or self._skipped):
                table = rows_that_count(table, reading.unit, days, options.window, self._skipped)
        _refuse_missing_results(table, reading)
        found = apply(table, reading, by_day=True)
        one_day = Timeline(np.zeros(len(found.rows), np.int32), ["1"], [], None, False)
        self._rounds = rounds = found.rounds or one_day
        self.found = replace(found, rounds=rounds)
        self.start = rounds.labels[0] if rounds.days is None else int(rounds.days[0])
        self._sizes = sizes = self._column_of_sizes(given)
        self._refuse_unfit_options()

        # The plan keeps these options, so that later exports are read in the same way.
        self.columns = {
            k: x for k, x in {**given, **reading.as_keys()}.items() if k not in not_kept
        }
        # `sizes` is the column that says how many things each row sums over. If no column counts
        # visitors, it is the column of --per, such as orders. An arm may well change the number of
        # orders, so that column cannot be used to check the split.
        self._counts_visitors = (
            not (sizes and reading.reward and sizes == options.per)
            or role_of(str(sizes)) == "trials"
        )
        if sizes and reading.reward:
            self.columns |= {"trials": sizes} if self._counts_visitors else {}
            self.found = self._as_means(sizes)
        self.statistics = {x: self._statistic_of(x) for x in options.other_columns}
        self.counted = self._how_visitors_are_counted()

    def totals(self, setup: Setup) -> RoundTotals:
        """Add up the export by day and arm, for the arms of the `setup`."""
        found, reading, options, sizes = self.found, self.found.reading, self._options, self._sizes
        if not self._counts_visitors:
            setup = replace(setup, uneven_split=True)
            self._notes.append("No column counts the visitors, so the split is not checked.")
        totals = RoundTotals(setup, Rounds(total=1, name=self._round_name()))
        others = [
            OtherMetric(column, statistic or "mean", _spread_of(found.table, column))
            for column, statistic in self.statistics.items()
        ]
        cap = Size.of(options.cap) if options.cap else None
        totals.take(found, MainMetric(options.per, options.covariate, cap), others, sizes)
        below = options.per or (sizes if reading.reward or reading.successes else None)
        totals.measure = f"{reading.metric} ÷ {below}" if below else reading.metric
        totals.notes += [*self._notes, *([] if sizes or cap else _largest_amount(found))]
        totals.is_dated = bool(reading.round)
        # The last row of running totals has all results so far, so all days count as complete.
        if totals.running:
            totals.complete = len(totals.labels)
        if days := self._all_days:
            skipped = {days.labels[day] for day in self._skipped}
            totals.skipped = [day for day, x in enumerate(totals.labels) if x in skipped]
            entry_days = numbers_of(self._rounds)
            if options.window:
                totals.complete = int(np.sum(entry_days <= numbers_of(days)[-1] - options.window))
            elif days.days is not None:
                totals.later_days = days.labels[np.sum(days.days <= entry_days[-1]) :]
        return totals

    def ask_of_running_columns(self, totals: RoundTotals, is_decisive: bool) -> None:
        """Ask if one column of the `totals` may be a running total, while the others are not.

        Today's call `is_decisive` if it would stop an arm.
        """
        reading, metric = self.found.reading, totals.metric
        sizes, per = self._sizes, self._options.per
        if not (sizes and reading.round and reading.cumulative is None):
            return
        sums = {x: totals.others[x].sums() for x, kind in self.statistics.items() if kind != "mean"}
        if per and per != sizes and isinstance(metric, JointMoments):
            sums[per] = metric.column(DENOMINATOR).sums()
        if reading.metric and not reading.mean:
            sums[reading.metric] = metric.sums()
            ask_of_running_column(
                totals, sizes, totals.counts, reading.metric, metric.sums(), is_decisive
            )
        for name, own in sums.items():
            ask_of_running_column(totals, name, own, sizes, totals.counts, is_decisive)

    def _round_name(self) -> str:
        """Return what the messages call one of the export's rounds."""
        if self._rounds.are_weeks:
            return "week"
        words = (x for x in ("week", "month") if suggests(str(self.found.reading.round), x))
        return next(words, "round") if self._rounds.days is None else "day"

    def _suggested(self, table: Table, given: dict[str, Any]) -> tuple[Reading, list[str]]:
        """Return a `Reading` of the arms, the days and the main metric, with notes on it.

        The columns that other options name, such as a guardrail's, are hidden meanwhile. So they
        cannot be taken for the main metric.
        """
        options, plan = self._options, self._plan
        hidden = {*self._others, *(_spread_of(table, x) for x in options.other_columns)}
        if options.per and given.keys().isdisjoint(RESULT_KEYS):
            amounts = [x for x in table.columns if x not in hidden and suggests(x, MONEY)]
            given |= {"reward": amounts[0]} if len(amounts) == 1 else {}
        # For sums, the column of visitors (`trials`) is left to `_column_of_sizes`.
        if "reward" in given:
            hidden.add(given.pop("trials", None))
            given = {"combine": "sum"} | given if options.per else given
        if options.covariate in columns_in(given):
            raise InputError("--covariate must name a column of its own.")
        hidden -= {*columns_in(given)}
        shown = {name: cells for name, cells in table.columns.items() if name not in hidden}
        known_arms = plan.arms if plan and plan.advice.rounds else ()
        reading, notes = suggest(replace(table, columns=shown), given, Live(known_arms))
        if reading.group:
            raise InputError(f"An export holds one test. Keep the rows of one {reading.group}.")
        if options.per and reading.combine not in (None, "sum"):
            raise InputError("--per divides two sums, so it needs --combine 'sum'.")
        return reading, notes

    def _column_of_sizes(self, given: Mapping[str, Any]) -> str | None:
        """Return the column that counts each row's units, or None if the rows are not totals."""
        found, reading, table = self.found, self.found.reading, self.found.table
        if reading.is_totalled:
            return reading.trials or reading.count or "ratings"
        if reading.unit or not reading.reward:
            return None
        if (named := given.get("trials", NO_COLUMN)) != NO_COLUMN:
            return str(named)
        # A column such as revenue may be one user's amount, or a sum over many users. It is a sum
        # if each day and arm has just one row.
        places, rows = self._rounds.places, len(found.rows)
        is_long = rows > len(self._rounds.labels) * len(found.arms.names)
        sizes = [x for x in table.columns if role_of(x) == "trials" and x != reading.reward]
        if is_long or combined([places, found.arms.codes]).max() + 1 < rows:
            if sizes and not (self._plan or "trials" in given) and are_segments(found):
                raise Question(
                    f"In {table.path}, is each row's {reading.reward} a sum over its {sizes[0]}, "
                    "or the result of a single user (-)?",
                    [{"trials": x} for x in (*sizes, NO_COLUMN)],
                )
            return None
        if len(sizes) != 1 and not self._options.per:
            raise InputError(
                f"{table.path} has one {reading.reward} for each arm and day. If that is a sum, "
                "name the column of its visitors with --trials COLUMN."
            )
        return sizes[0] if len(sizes) == 1 else self._options.per

    def _refuse_unfit_options(self) -> None:
        """Refuse options that need something which this export does not have."""
        options, reading, path = self._options, self.found.reading, self.found.table.path
        if self._others and (reading.rewards or reading.counts):
            raise InputError(
                "--covariate, --per, --guardrail and --also need a column of arms and one of "
                "results."
            )
        if self._sizes and (options.covariate or options.cap):
            option = "--covariate" if options.covariate else "--cap"
            raise InputError(f"{option} needs a row for each user, and {path} has totals.")
        if not reading.round and (options.window or options.skip_day or any(options.split)):
            raise InputError(
                f"{path} has no column of days, which --window, --skip-day and a dated --split "
                "need. Add it, or name it with --round COLUMN."
            )
        if not reading.round and self._sizes and (reading.reward or options.per):
            raise InputError(
                f"{path} has sums without their spread or their days, so their noise is unknown. "
                "Export a row for each user, or for each day."
            )
        if reading.cumulative and options.skip_day:
            raise InputError(
                "Running totals keep a day's results in every later row, so --skip-day cannot "
                "leave it out. Export each day's new visitors, or a row for each user."
            )

    def _as_means(self, sizes: str) -> Observations:
        """Return the observations with each row's sum turned into a count of units and a mean."""
        counts = self.found.table.numbers(sizes, whole=True)
        means = self.found.amounts.mean / np.maximum(counts, 1)
        found = replace(self.found, amounts=Amounts(counts, means, np.zeros(len(counts))))
        if found.reading.cumulative is None:
            ask_of_running_sums(found)
        return found

    def _how_visitors_are_counted(self) -> str | None:
        """Return the value of --counted, and ask for it if daily totals need it.

        A visitor who is counted on several days is not new evidence on each of them.
        """
        counted, reading, sizes = self._options.counted, self.found.reading, self._sizes
        if sizes and counted == "daily":
            raise InputError(
                "Totals that count a returning visitor on each day cannot decide a test: they "
                "overstate the evidence, and no sum shows by how much. Export a row for each user, "
                "or running totals of distinct visitors, or totals by the day of each visitor's "
                "first visit."
            )
        is_daily = sizes and self._counts_visitors and reading.round and not reading.cumulative
        if counted or not is_daily or suggests(str(sizes), _FIRST_VISITS):
            return counted
        raise Question(
            f"In {self.found.table.path}, does {sizes} count somebody only on their first day "
            "(once), or on each day that they come (daily)?",
            [{"counted": "once"}, {"counted": "daily"}],
        )

    def _statistic_of(self, column: str) -> Statistic | None:
        """Return whether a further metric's column is read as a sum, a mean, a count or a maximum.

        Return None if there is nothing to choose, because each unit has exactly one value.
        Otherwise ask the user, unless they have said it or an older release wrote the plan.
        """
        options, table, unit = self._options, self.found.table, self.found.reading.unit
        said, is_format_1 = (
            options.statistics.get(column),
            self._plan and self._plan.plan_format == 1,
        )
        kinds: tuple[str, ...] = ("sum", "mean", "count" if self._sizes else "max")
        if said and said not in kinds and (self._sizes or unit):
            raise InputError(
                f"In {table.path}, {column} may be a {' or a '.join(kinds)}, not a {said}."
            )
        if said:
            return said
        if self._sizes:
            problem = (
                f"Is each row's {column} a sum over its {self._sizes} (as for revenue), a mean "
                "over them (as for latency), or a count of those to whom something happened?"
            )
        elif unit:
            problem = (
                f"One {unit} may have several rows. Is its {column} their sum (as for revenue), "
                "their mean (as for latency), or the largest (as for whether it ever crashed)?"
            )
        elif 0 < (gaps := table.is_in(column, NO_ID).sum()) < len(table.lines):
            # If users without revenue were left out, an arm could lose half its buyers unnoticed.
            kinds = ("sum", "mean")
            problem = (
                f"{gaps:,} row(s) have no {column}. Do they count as 0 (sum, as for revenue), or "
                "are they left out (mean, as for a latency that was not measured)?"
            )
        else:
            return None
        if is_format_1:
            return _as_in_format_1(table, column, unit, bool(self._sizes))
        answers = [options.spelt_with({**options.statistics, column: x}) for x in kinds]
        raise Question(f"{table.path}: {problem}", answers)


def _ask_of_times(table: Table) -> None:
    """Ask about columns that look like times. Without days, a test could end on its first one."""
    if times := [p.name for p in profiles_of(sample_of(table)).values() if p.is_time]:
        raise Question(
            f"Does a column of {table.path} say when each row met its arm, or none (-)?",
            [{"round": x} for x in (*times, NO_COLUMN)],
        )


def _refuse_missing_results(table: Table, reading: Reading) -> None:
    """Refuse a row without an amount, with advice that keeps the comparison fair.

    Exports often leave the revenue of a user who bought nothing empty. Without those rows, the test
    would compare revenue per buyer, and an arm that loses buyers could win.
    """
    # Some rows rightly have no result: those of failed calls, those with which an `Experiment` logs
    # a requested pull, and those of the last days while their results are still to come.
    if reading.reward and not reading.error and RESULT_OF not in table.columns:
        rows = without_late_rounds(without(table, reading.skip or {}, []), reading, True, [])
        rows.refuse(
            rows.is_in(reading.reward, NO_ID),
            reading.reward,
            "has no value. Write 0 if nothing happened, as for a user who bought nothing, and "
            "otherwise the true value. Keep the row: leaving out such rows would bias the result.",
        )


def _as_in_format_1(table: Table, column: str, unit: str | None, are_totals: bool) -> Statistic:
    """Guess how to read a further metric's column, as the release that wrote plan format 1 did.

    That release did not ask, but went by the column's name and values. A test that began with it
    must go on with the same reading.
    """
    profile, role = Profile(table, column), role_of(column)
    if are_totals:
        if profile.is_count and role in ("successes", "failures", "trials", None):
            return "count"
        is_sum = suggests(column, f"total sum summe cost {MONEY}") and role not in ("mean", "rate")
        return "sum" if is_sum else "mean"
    if not unit:
        return "mean"
    if profile.is_binary or suggests(column, RUNNING):
        return "max"
    rows = np.bincount(table.codes(unit))
    is_additive = role in ("successes", "failures") or suggests(column, MONEY)
    return "sum" if is_additive and not 1 < rows.min() == rows.max() else "mean"


def _spread_of(table: Table, column: str) -> str | None:
    """Return the column that has the given one's standard deviation, as latency_sd for latency."""
    words = {x for x in plain(column).replace("_", " ").split() if role_of(x) != "mean"}
    spreads = (x for x in table.columns if role_of(x) == "sd")
    return next((x for x in spreads if words <= {*plain(x).replace("_", " ").split()}), None)


def _largest_amount(found: Observations) -> list[str]:
    """Return a note if one unit's amount is so large that it alone could decide the test."""
    values = found.amounts.mean
    if np.count_nonzero(values) < _FEWEST_AMOUNTS or not (squares := values.var() * len(values)):
        return []
    row = int(values.argmax())
    if (share := (values[row] - values.mean()) ** 2 / squares) < _DOMINANT_SHARE or values[
        row
    ] == 1:
        return []
    return [
        f"{found.table.place(found.rows[row])}: one amount of {values[row]:,.6g}, in "
        f"{found.arms.names[found.arms.codes[row]]}, makes {share:.0%} of the variance, and may "
        "sway the lift. To limit such amounts, begin a plan with --cap 99.9%."
    ]
