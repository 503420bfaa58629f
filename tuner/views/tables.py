"""The tables of a study, as formatted cells that both the terminal and the report lay out.

A scenario is one kind of problem, and a `Case` is one rule's result on it. A `Point` is one rule's
result over all scenarios. A study of a user's simulator has no accuracy. Its tables show the
`checks` instead, each of which is one constraint in one scenario.
"""

import math

from tuner.verdict import Case, Comparison, Point, StressAxis, Verdict
from tuner.views.checks import bound, demand, located, measure, tightest
from tuner.views.terminal import Grid, accuracy, amount, figure, percent, settings
from tuner.views.wording import Wording, interval, listed

# A scenario that the study added to the user's own has a role: it tests for false positives or for
# power, or is a close race of the guard. The role's words go before the scenario's name.
_ROLES = {"false positives": "Nothing differs", "power": "Power", "guard": "Hard case"}


def scenarios(verdict: Verdict) -> Grid:
    """Return the results of the winner, or of the rule that came closest, in each scenario."""
    if verdict.checks:
        return _checks(verdict)
    words = verdict.words
    named = [(f"{_ROLES[c.role]}: {c.name}" if c.role else c.name, c) for c in verdict.cases]
    if (worst := verdict.worst_case) and not verdict.goal.is_guarded:
        named.append((f"The closest race found, not certified: {worst.name}", worst))
    rows = []
    for name, case in named:
        row = {
            "Scenario": name,
            "Runs": f"{case.runs:,}",
            "Accuracy": _accuracy(case),
            "At least": "" if case.did_not_finish else accuracy(case.low),
            f"Mean {words.units}": figure(case.cost, words),
        }
        if words.round:
            row[f"Mean {words.round}s"] = amount(case.length)
        if case.regret is None:
            row["95th pct"] = f"{math.ceil(case.p95_length):,}"
        else:
            row["Mean simple regret"] = f"{case.regret:.4f}"
        if any(other.capped for _, other in named):
            row["Capped"] = f"{case.capped:,}"
        rows.append(row)
    return Grid(rows, words=("Scenario",))


def _checks(verdict: Verdict) -> Grid:
    """Return a row for each constraint of a simulator, in each scenario."""
    costs = {case.name: figure(case.cost, verdict.words) for case in verdict.cases}
    rows = [
        {
            "Scenario": check.scenario,
            "Constraint": demand(check),
            "Measured": measure(check, check.value),
            "Bound": bound(check),
            "Runs": f"{check.runs:,}",
            f"Mean {verdict.words.unit}": costs[check.scenario],
        }
        for check in verdict.checks
    ]
    return Grid(rows, words=("Scenario", "Constraint"))


def comparisons(verdict: Verdict) -> Grid:
    """Return a row for the winner, for each other tuned rule, and for each untuned one."""
    if verdict.checks:  # A simulator is compared only with the parameters that it started from.
        named = [("start", x.point) for x in verdict.defaults]
        named += [("tuned", verdict.rule)] if named and verdict.rule else []
        return Grid(
            [{"Point": n} | _measures(verdict, x) for n, x in named], words=("Point", "Misses")
        )

    def row(kind: str, comparison: Comparison) -> dict[str, str]:
        other, remark = comparison.point, comparison.standing
        if remark == "dearer" and comparison.saving is not None:
            remark = f"saving {percent(comparison.saving, 0)} ({interval(comparison)})"
        cost, is_capped = figure(other.cost, verdict.words), remark == "did not finish"
        return {
            "Rule": f"{kind} {other.label.removesuffix(', tuned')}".strip(),
            "Runs": f"{other.runs:,}",
            "Accuracy": "" if is_capped else accuracy(other.accuracy),
            verdict.words.units.capitalize(): f">{cost}" if is_capped else cost,
            "": remark,
        }

    rows = [
        *(row("tuned", rival) for rival in verdict.rivals),
        *(row("untuned", default) for default in verdict.defaults),
    ]
    if verdict.is_certified and verdict.rule:
        rows.insert(0, row("", Comparison(verdict.rule, "certified")))
    return Grid(rows, words=("Rule", ""))


def front(verdict: Verdict, points: list[Point]) -> Grid:
    """Return a row for each point of a front, which has the cheapest rule for each accuracy."""
    figures = _measures if verdict.checks else _accuracies
    rows = [
        figures(verdict, point) | {"Configuration": _configuration(verdict, point, points)}
        for point in points
    ]
    return Grid(rows, words=("Configuration", "Misses"))


def _configuration(verdict: Verdict, point: Point, points: list[Point]) -> str:
    """Name a point, and give the parameters in which it differs from its rule's other points.

    If it is its rule's only point, all its parameters are given.
    """
    name = point.name if verdict.ending else f"trial {point.trial}"
    same_rule = [other.parameters for other in points if other.label == point.label]
    distinctive = {
        key: value
        for key, value in point.parameters.items()
        if len(same_rule) == 1 or any(other.get(key) != value for other in same_rule)
    }
    return f"{point.label} {name}{' (certified)' * point.is_winner}  {settings(distinctive)}"


def _accuracies(verdict: Verdict, point: Point) -> dict[str, str]:
    """Return the cells for a rule's cost and accuracy."""
    return {
        verdict.words.units.capitalize(): figure(point.cost, verdict.words),
        "Accuracy": accuracy(point.accuracy),
        "At least": accuracy(point.accuracy_low),
        "Runs": f"{point.runs:,}",
        **({} if point.regret is None else {"Regret": f"{point.regret:.4f}"}),
    }


def _measures(verdict: Verdict, point: Point) -> dict[str, str]:
    """Return the cells for a simulator's cost, and for the constraints nearest to failing."""
    row = {f"Mean\n{verdict.words.unit}": figure(point.cost, verdict.words)} | {
        located(verdict, check, check.subject, "\n"): (
            "" if (value := point.values[place]) is None else measure(check, value)
        )
        for place, check in tightest(verdict)
    }
    if len(tightest(verdict)) < len(verdict.checks):  # A constraint that is not shown may fail too.
        missed = dict.fromkeys(
            check.subject
            for check, x in zip(verdict.checks, point.values, strict=True)
            if x is not None and (x > check.limit if check.is_upper else x < check.limit)
        )
        row["Misses"] = listed([*missed])
    return row | {"Runs": f"{point.runs:,}"}


def stress(wording: Wording, axis: StressAxis) -> Grid:
    """Return a row for each problem along one axis of the stress test.

    An axis changes one thing about a scenario in ever larger steps, such as its noise.
    """
    rows = [
        {
            "With": wording.change(step),
            "Runs": f"{step.winner.runs:,}",
            "Accuracy": _accuracy(step.winner),
            wording.verdict.words.units.capitalize(): amount(step.winner.cost),
            "": step.verdict,
            **(_untuned(step.untuned) if step.untuned else {}),
        }
        for step in axis.steps
    ]
    return Grid(rows, words=("With", ""))


def _untuned(case: Case) -> dict[str, str]:
    """Return the cells for the untuned rule that `tune stress` runs beside the winner."""
    return {"Untuned": _accuracy(case), "Its runs": f"{case.runs:,}", "Its cost": amount(case.cost)}


def _accuracy(case: Case) -> str:
    return "unfinished" if case.did_not_finish else accuracy(case.accuracy)
