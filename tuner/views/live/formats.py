"""Formats the numbers and names of an experiment's `Decision`, for the classes that word it.

A `Decision` records where a real experiment stands. Its differences are from the *reference* arm,
which is the control, or the leader if there is no control. A *further metric* is one other than the
main metric, such as a guardrail.

Rates are shown in percent, and differences between rates in percentage points. The number of
decimals follows from the tolerance and from the width of the confidence intervals.
"""

import math
from collections.abc import Callable, Sequence

from tuner.decision import Change, Decision, Estimate, Guardrail
from tuner.naming import short

MOST_NAMED = 5  # A list of over twice this many names is cut after this many.


class Formats:
    """Formats the means, differences and intervals of one decision, all with the same precision."""

    def __init__(self, decision: Decision) -> None:
        self.decision, self.unit = decision, decision.round_name  # The unit is a word like "day".
        self.in_rounds = decision.round is not None
        self.level = f"{(decision.confidence or 0) * 100:.4g}%"
        self.scale, self.points = (100, " points") if decision.are_rates else (1, "")
        # There are enough decimals to show two significant digits of the tolerance, or of the
        # narrowest interval's half-width if that is smaller.
        half_widths = [((row.high or 0) - (row.low or 0)) / 2 for row in decision.estimates]
        finest = min(filter(None, [decision.tolerance, *half_widths]), default=0.01) * self.scale
        self._decimals = min(max(1 - math.floor(math.log10(finest) + 1e-9), 0), 12)

    @property
    def tolerance(self) -> str:
        """Return the tolerance with its unit, such as "0.5 points" or "10%"."""
        return self.tolerance_times(1)

    def tolerance_times(self, factor: float) -> str:
        """Format a multiple of the tolerance with two digits. The tolerance itself keeps six."""
        share = self.decision.relative_tolerance
        value = factor * (100 * share if share else self.decision.tolerance * self.scale)
        size = _rounded(value, 6 if factor == 1 else 2)
        if share:
            return f"{size}%"
        return size + (self.points.removesuffix("s") if size == "1" else self.points)

    def mean(self, value: float | None) -> str:
        if value is None or not self.in_rounds:
            return "" if value is None else f"{value:,.6g}"
        return f"{value * self.scale:,.{self._decimals}f}{'%' if self.points else ''}"

    def gap(self, value: float) -> str:
        """Format a difference with its sign. Up to 3 more decimals keep it from showing as 0."""
        first_digit = -math.floor(math.log10(abs(value * self.scale))) if value else 0
        decimals = min(max(self._decimals, first_digit), self._decimals + 3)
        return f"{value * self.scale:+,.{decimals}f}".replace("-", "−")

    def interval(self, row: Estimate) -> str:
        if row.low is None or row.high is None:
            return ""
        return f"{self.gap(row.low)} to {self.gap(row.high)}"

    def round_called(self, label: str) -> str:
        """Return "day 3" for the label 3. A date stays as it is, even if it is spelt 20260302."""
        return f"{self.unit} {label}" if label.isdecimal() and len(label) < 8 else label


def listed(names: Sequence[str], spell: Callable[[str], str] = short) -> str:
    """Join names as in "A, B and C". A long list is cut short, and ends with "and 20 more"."""
    names = [*map(spell, names)]
    if len(names) > 2 * MOST_NAMED:
        names = [*names[:MOST_NAMED], f"{len(names) - MOST_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def percent_change(share: float) -> str:
    """Format a relative change with its sign, so that 0.148 gives "+14.8%"."""
    return f"{100 * share:+,.{2 if abs(share) < 0.01 else 1}f}%".replace("-", "−")


def change_and_interval(change: Change) -> tuple[str, str]:
    """Format a further metric's difference from the reference, and the interval of that.

    Both are in percent, unless the metric is a guardrail whose limit is in the metric's own unit.
    """
    shares = change.relative, change.relative_low, change.relative_high
    amounts = change.difference, change.low, change.high
    if None in amounts:
        return "", ""
    if None not in shares and (not isinstance(change, Guardrail) or change.limit.endswith("%")):
        middle, low, high = (percent_change(value or 0) for value in shares)
        return middle, f"{low} to {high}"
    scale, unit = (100, " points") if change.are_rates else (1, "")
    middle, low, high = (_rounded(scale * (value or 0), 3, "+") for value in amounts)
    return f"{middle}{unit}", f"{low} to {high}{unit}"


def limit_of(guardrail: Guardrail) -> str:
    """Format a guardrail's limit. An absolute limit on a rate is given in percentage points."""
    if guardrail.are_rates and not guardrail.limit.endswith("%"):
        return f"{_rounded(100 * float(guardrail.limit), 3, '+')} points"
    return guardrail.limit.replace("-", "−")


def both_means(change: Change) -> str:
    """Format an arm's mean in a further metric beside the reference's, as in "4.5 against 3.9"."""
    if change.reference_mean is None or change.difference is None:
        return "too few results"
    means = change.reference_mean + change.difference, change.reference_mean
    return " against ".join(f"{x:.2%}" if change.are_rates else _rounded(x, 3) for x in means)


def _rounded(value: float, digits: int, sign: str = "") -> str:
    """Round to `digits` significant digits, but write 12,300 in place of 1.23e+04."""
    return f"{float(f'{value:.{digits}g}'):{sign},.10g}".replace("-", "−")
