"""A study's tables, as cells that the terminal and the report both lay out."""

import json
import math

from tuner.views.account import Account, Row
from tuner.views.points import is_winner, telling
from tuner.views.terminal import Grid, accuracy, amount, percent, settings, spelt
from tuner.views.verdict import Axis, Case, Comparison, Verdict
from tuner.views.wording import Wording, interval

_ROLES = {"false positives": "Nothing differs", "power": "Power", "guard": "Hard case"}
_NOT_TEXT = {"true", "false", "null"}


def scenarios(verdict: Verdict) -> Grid:
    words, named = verdict.study.words, []
    for case in verdict.cases:
        named.append((f"{_ROLES[case.role]}: {case.name}" if case.role else case.name, case))
    if (worst := verdict.worst_case) and not verdict.is_guarded:
        named.append((f"The closest race found, not certified: {worst.name}", worst))
    rows = []
    for name, case in named:
        row = {"Scenario": name, "Runs": f"{case.runs:,}", "Accuracy": _accuracy(case)}
        row["At least"] = "" if case.did_not_finish else accuracy(case.low)
        row[f"Mean {words.units}"] = amount(case.cost) if words.has_arms else words.cost(case.cost)
        if words.round:
            row[f"Mean {words.round}s"] = amount(case.length)
        if case.regret is None:
            row["95th pct"] = (
                f"{math.ceil(case.p95_length):,}" if words.has_arms else words.cost(case.p95_length)
            )
        else:
            row["Mean simple regret"] = f"{case.regret:.4f}"
        if any(other.capped for _, other in named):
            row["Capped"] = f"{case.capped:,}"
        rows.append(row)
    return Grid(rows, words=("Scenario",))


def comparisons(verdict: Verdict) -> Grid:
    """The winner, its tuned rivals, and the untuned defaults."""
    words = verdict.study.words

    def row(kind: str, other: Comparison) -> dict[str, str]:
        point, remark, cost = other.point, other.standing, words.cost(other.point["cost"])
        if other.standing == "dearer" and other.saving is not None:
            remark = f"saving {percent(other.saving, 0)} ({interval(other)})"
        is_cut = other.standing == "did not finish"
        return {
            "Rule": f"{kind} {point['label'].removesuffix(', tuned')}".strip(),
            "Runs": f"{point['runs']:,}",
            "Accuracy": "" if is_cut else accuracy(point["accuracy"]),
            words.units.capitalize(): f">{cost}" if is_cut else cost,
            "": remark,
        }

    rows = (
        [row("", Comparison(verdict.rule, "certified"))]
        if verdict.is_shown and verdict.rule
        else []
    )
    rows += [row("tuned", rival) for rival in verdict.rivals]
    rows += [row("untuned", default) for default in verdict.defaults]
    return Grid(rows, words=("Rule", ""))


def front(study: Account, points: list[Row]) -> Grid:
    rows = []
    for point in points:
        row = {study.words.units.capitalize(): study.words.cost(point["cost"])}
        row |= {
            "Accuracy": accuracy(point["accuracy"]),
            "At least": accuracy(point["accuracy_low"]),
        }
        row["Runs"] = f"{point['runs']:,}"
        if "mean_regret" in point:
            row["Regret"] = f"{point['mean_regret']:.4f}"
        name = point["point"] if study.is_finished else f"trial {point['trial']}"
        if is_winner(study, point):
            name += " (certified)"
        row["Configuration"] = f"{point['label']} {name}  {settings(telling(point, points))}"
        rows.append(row)
    return Grid(rows, words=("Configuration",))


def stress(wording: Wording, axis: Axis) -> Grid:
    units, rows = wording.verdict.study.words.units.capitalize(), []
    for step in axis.steps:
        case, other = step.winner, step.untuned
        row = {"With": wording.change(step), "Runs": f"{case.runs:,}"}
        row |= {"Accuracy": _accuracy(case), units: amount(case.cost), "": step.verdict}
        if other:
            row |= {"Untuned": _accuracy(other), "Its runs": f"{other.runs:,}"}
            row["Its cost"] = amount(other.cost)
        rows.append(row)
    return Grid(rows, words=("With", ""))


def lines_to_add(axes: list[Axis]) -> list[str]:
    """Entries for `problems` that would cover where the winner falls short."""
    return list(dict.fromkeys(f"- {_as_yaml(step.problem)}" for x in axes for step in x.falls))


def _accuracy(case: Case) -> str:
    return "unfinished" if case.did_not_finish else accuracy(case.accuracy)


def _as_yaml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_yaml(k)}: {_as_yaml(x)}" for k, x in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_yaml, value)) + "]"
    if isinstance(value, str) and (not value.isidentifier() or value.casefold() in _NOT_TEXT):
        return json.dumps(value, ensure_ascii=not value.isprintable())
    return spelt(value)
