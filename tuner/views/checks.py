"""The words for the constraints of a user's simulator, which every screen and chart shares.

A simulator returns named measures, such as a waiting time, and a constraint limits the mean or a
quantile of one measure. A `Check` says how some parameters did on one constraint in one scenario.
"""

from tuner.verdict import Check, Verdict
from tuner.views.terminal import level

# A study's summary, and the table and chart of its Pareto front, show at most this many checks.
_MOST_SHOWN = 3


def measure(check: Check, value: float) -> str:
    """Format a value of the check's measure, in percent if the measure is a rate."""
    return f"{100 * value:.4g}%" if check.is_rate else f"{value:.4g}"


def demand(check: Check) -> str:
    """Return what the constraint demands, such as "power at least 90%"."""
    limit = level(check.limit) if check.is_rate else f"{check.limit:.10g}"
    return f"{check.subject} at {'most' if check.is_upper else 'least'} {limit}"


def bound(check: Check) -> str:
    """Format the confidence bound on a mean, such as "≥ 90.1%". For a quantile, return ""."""
    sign = "≤" if check.is_upper else "≥"
    return "" if check.bound is None else f"{sign} {measure(check, check.bound)}"


def located(verdict: Verdict, check: Check, words: str, separator: str = " ") -> str:
    """Add the check's scenario to the words, as in "wait in busy", if the study has several."""
    return f"{words}{separator}in {check.scenario}" if len(verdict.origin.scenarios) > 1 else words


def tightest(verdict: Verdict) -> list[tuple[int, Check]]:
    """Return the few checks that come nearest to failing, each with its index among all checks."""
    # A check's `shortfall` is above 0 if it misses its limit, and is comparable between checks.
    ranked = sorted(enumerate(verdict.checks), key=lambda found: -found[1].shortfall)
    # A measure may have both a lower and an upper limit. Only the one nearer to failing is kept.
    nearest = {(c.scenario, c.subject): (place, c) for place, c in reversed(ranked)}.values()
    shown = [found for found in ranked if found in nearest][:_MOST_SHOWN]
    return sorted(shown, key=lambda found: found[0])
