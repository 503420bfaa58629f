"""Turns the columns of an export into each metric's count, mean and variance (its `Moments`).

An export is the user's table of an A/B/n test's results. The main metric decides the test. Other
metrics are guardrails, or are only shown. A unit is whatever was assigned to an arm, usually a
visitor. A row of the export holds either one unit's results, or the totals of many units.
"""

from dataclasses import dataclass

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.live.setup import Setup
from tuner.live.totals.comparison import PairComparison
from tuner.live.totals.moments import COVARIATE, DENOMINATOR, RESULT, JointMoments, Moments
from tuner.live.totals.options import Size, Statistic
from tuner.live.totals.plan import Plan
from tuner.sampling.rounds.feed import COUNT, MEAN
from tuner.tables.applying import by_unit
from tuner.tables.observations import Amounts, Observations, previous_rows
from tuner.tables.vocabulary import NO_ID

# A covariate is a value from before the test, such as a user's earlier spending, which is used to
# take noise out of the main metric. It is refused if an arm differs in it from the control (or else
# the largest arm) by this many standard errors. Chance does that in under 1 test of 1,000.
_COVARIATE_IMBALANCE = 4.5


@dataclass(frozen=True)
class Units:
    """Knows the round and arm of each observation, and reads other columns for the observations.

    An observation is one unit's result, or one row of totals.
    """

    found: Observations
    # Each observation's cell is its round × the number of arms + its arm. An arm that the user has
    # withdrawn has the cell rounds × arms, which is past the end.
    cells: Integers
    shape: tuple[int, int]  # These are the numbers of rounds and of arms.
    sizes: str | None  # If rows are totals, this is the column that counts their units.
    notes: list[str]  # The metrics append their notes for the user to this list.

    def pooled(self, amounts: Amounts) -> Floats:
        """Return the count, mean and variance of `amounts`, by round and arm."""
        added = amounts.pooled(self.cells, size := self.shape[0] * self.shape[1])
        totals = np.column_stack([added.size, added.mean, added.variance])
        return totals[:size].reshape(*self.shape, 3)

    def by_row(self, column: str) -> Floats:
        """Return a column's numbers. A row without visitors gives 0, even if it says #DIV/0!."""
        table = self.found.table
        if self.sizes and column != self.sizes:
            table = table.blanked(column, table.numbers(self.sizes) == 0, "0")
        return table.numbers(column)

    def by_unit(self, column: str, statistic: str, may_lack: bool) -> Floats:
        """Return, for each unit, the `statistic` (such as the sum) of its rows in `column`.

        If units `may_lack` a value, one whose cells are all empty or NA gets NaN.
        """
        table, rows, unit = self.found.table, self.found.rows, self.found.reading.unit
        table = table.blanked(column, table.is_in(column, NO_ID)) if may_lack else table
        if table.is_empty(column).all():
            raise table.error(0, column, "is empty, as is the whole column.")
        values = table.numbers(column, may_be_empty=may_lack)
        if not unit:
            return values[rows]
        return by_unit(table.codes(unit), values, statistic)[table.codes(unit)[rows]]

    def means(self, column: str, is_mean: bool) -> Floats:
        """Return, for each row of totals, the column's mean over the units of that row's round.

        The column holds a mean already if it `is_mean`, and otherwise a sum. From a running total,
        which includes all earlier rounds, the previous round's total is subtracted first.
        """
        found = self.found
        assert found.rounds
        sums = self.by_row(column) * (found.table.numbers(str(self.sizes)) if is_mean else 1)
        if found.reading.cumulative:
            previous = previous_rows(found.series, found.rounds.places)
            sums = sums - np.where(previous < 0, 0, sums[previous])
        return np.asarray(sums / np.maximum(found.amounts.size, 1))


@dataclass(frozen=True)
class MainMetric:
    """The main metric is a mean or a ratio, perhaps capped or adjusted by a covariate."""

    per: str | None = None  # The sum of the results is divided by the sum of this column.
    covariate: str | None = None
    # A unit's result counts for at most this. A cap such as 99.9% means that percentile of the
    # results other than 0.
    cap: Size | None = None

    def moments(self, units: Units) -> Moments:
        found, per, sizes = units.found, self.per, units.sizes
        amounts = found.amounts._replace(mean=self._capped(units))
        plain = units.pooled(amounts)
        if per:
            problem = "is negative, which no denominator can be."
            found.table.refuse(units.by_row(per) < 0, per, problem)
        if sizes and (found.reading.reward or per not in (None, sizes)):
            units.notes.append(
                "These totals have no spread, so the noise is taken from how the days differ. A "
                "row for each user would end the test sooner."
            )
            if not per:
                return JointMoments.of_sums(plain)
            denominators = amounts._replace(mean=units.means(per, is_mean=False))
            return JointMoments.of_sums(plain, units.pooled(denominators)[..., MEAN])
        if sizes or not (per or self.covariate):
            return Moments(plain)
        columns = {RESULT: amounts.mean}
        if per:
            columns[DENOMINATOR] = units.by_unit(per, "sum", may_lack=False)
        if name := self.covariate:
            values = units.by_unit(name, "mean", may_lack=True)
            if (lacks := np.isnan(values)).any():
                units.notes.append(f"{lacks.sum():,} unit(s) have no {name}, and get its mean.")
            columns[COVARIATE] = np.where(lacks, np.nanmean(values), values)
        return JointMoments.of_units(plain, units.cells, columns)

    def _capped(self, units: Units) -> Floats:
        """Return the units' amounts, capped at one value for all arms so that none is favoured."""
        values = units.found.amounts.mean
        if not self.cap:
            return values
        is_used = (units.cells < np.prod(units.shape)) & (values != 0)
        most = self.cap.value
        if self.cap.is_share and is_used.any():
            most = float(np.quantile(values[is_used], most, method="lower"))
        if count := np.count_nonzero(values[is_used] > most):
            units.notes.append(f"{count:,} amount(s) above {most:,.6g} count as that cap.")
        return np.where(is_used, np.minimum(values, most), values)


@dataclass(frozen=True)
class OtherMetric:
    """A guardrail or a further metric is the mean of another column over the units."""

    column: str
    statistic: Statistic
    spread: str | None = None  # In totals, this column has the metric's standard deviation.

    def moments(self, units: Units) -> Moments:
        if not units.sizes:
            values = self._by_unit(units)
            amounts = Amounts(1.0 * ~np.isnan(values), np.nan_to_num(values), np.zeros(len(values)))
            return Moments(units.pooled(amounts))
        sizes, means = units.found.amounts.size, units.means(self.column, self.statistic == "mean")
        if self.spread and not units.found.reading.cumulative:
            squares = np.maximum(sizes - 1, 0) * units.by_row(self.spread) ** 2
        elif self.statistic == "count" and np.all((means >= 0) & (means <= 1)):
            squares = sizes * means * (1 - means)  # A rate's variance follows from the rate.
        else:
            return JointMoments.of_sums(units.pooled(Amounts(sizes, means, 0 * sizes)))
        return Moments(units.pooled(Amounts(sizes, means, squares)))

    def _by_unit(self, units: Units) -> Floats:
        """Return each unit's value, or NaN for a unit that is left out of this metric.

        A unit without any value has a sum of 0, as for revenue. It also has 0 in a column of yes
        and no, as for whether it ever crashed. It has no mean, though, as for a latency.
        """
        values = units.by_unit(self.column, self.statistic, may_lack=True)
        if not (lacks := np.isnan(values)).any():
            return values
        is_flag = self.statistic == "max" and np.isin(values[~lacks], (0, 1)).all()
        is_zero = self.statistic in ("sum", "count") or is_flag
        fate = "count as 0" if is_zero else "are left out of its mean"
        units.notes.append(f"{lacks.sum():,} unit(s) have no {self.column}, and {fate}.")
        return np.nan_to_num(values) if is_zero else values


def refuse_unfit_columns(metric: Moments, setup: Setup, plan: Plan) -> None:
    """Refuse a denominator that adds up to 0, and a covariate that differs between the arms."""
    if not isinstance(metric, JointMoments):
        return
    options, names, sizes = plan.options, setup.arms, metric.plain[..., COUNT].sum(axis=0)
    if (is_zero := (sizes > 0) & ~metric.column(DENOMINATOR).sums().any(axis=0)).any():
        raise InputError(
            f"{options.per} adds up to 0 for {names[is_zero.argmax()]}, so its ratio has no "
            "denominator. Check that column, or try again once it has some."
        )
    cells = metric.column(COVARIATE).plain.swapaxes(0, 1)
    reference = setup.places.get(setup.control or "", int(sizes.argmax()))
    # The arms are compared within each day, so that a change of the split is not mistaken for a
    # difference in the covariate.
    every_day = np.ones(cells.shape[1], bool)
    for arm in range(len(names) if options.covariate else 0):
        pair = PairComparison.of_days(cells[[arm, reference]], every_day, are_rates=False).last()
        if abs(pair.difference) > _COVARIATE_IMBALANCE * pair.error:
            raise InputError(
                f"The covariate {options.covariate} differs between {names[arm]} and "
                f"{names[reference]} far beyond chance, so it would bias the lift. Use one that "
                f"was measured before each user entered the test, or none.{plan.start_over}"
            )
