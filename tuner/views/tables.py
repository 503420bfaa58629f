"""A study's tables, as cells that the terminal and the report both lay out."""

import io
import math
import sys

from ruamel.yaml import YAML

from tuner.study.result import Result
from tuner.views.cases import Case
from tuner.views.comparisons import Comparison
from tuner.views.limits import Axis
from tuner.views.points import telling
from tuner.views.terminal import Grid, accuracy, amount, percent, settings
from tuner.views.verdict import Verdict
from tuner.views.wording import Wording, interval

_ROLES = {"false positives": "Nothing differs", "power": "Power", "guard": "Hard case"}


def scenarios(verdict: Verdict) -> Grid:
    words, named = verdict.words, []
    for case in verdict.cases:
        named.append((f"{_ROLES[case.role]}: {case.name}" if case.role else case.name, case))
    if (worst := verdict.worst_case) and not verdict.is_guarded:
        named.append((f"The closest race found, not certified: {worst.name}", worst))
    rows = []
    for name, case in named:
        row = {"Scenario": name, "Runs": f"{case.runs:,}", "Accuracy": _accuracy(case)}
        row["At least"] = "" if case.did_not_finish else accuracy(case.low)
        row[f"Mean {words.units}"] = words.figure(case.cost)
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

    def row(kind: str, comparison: Comparison) -> dict[str, str]:
        other, remark = comparison.point, comparison.standing
        if remark == "dearer" and comparison.saving is not None:
            remark = f"saving {percent(comparison.saving, 0)} ({interval(comparison)})"
        cost, is_cut = verdict.words.cost(other.cost), remark == "did not finish"
        return {
            "Rule": f"{kind} {comparison.label.removesuffix(', tuned')}".strip(),
            "Runs": f"{other.runs:,}",
            "Accuracy": "" if is_cut else accuracy(other.accuracy),
            verdict.words.units.capitalize(): f">{cost}" if is_cut else cost,
            "": remark,
        }

    rows = [row("tuned", rival) for rival in verdict.rivals]
    rows += [row("untuned", default) for default in verdict.defaults]
    if verdict.is_certified and verdict.rule:
        rows.insert(0, row("", Comparison(verdict.rule, "certified")))
    return Grid(rows, words=("Rule", ""))


def front(verdict: Verdict, points: list[Result]) -> Grid:
    rows = []
    for point in points:
        row = {
            verdict.words.units.capitalize(): verdict.words.cost(point.cost),
            "Accuracy": accuracy(point.accuracy),
            "At least": accuracy(point.accuracy_low(verdict.record.confidence)),
            "Runs": f"{point.runs:,}",
        }
        if point.worst.mean_regret is not None:
            row["Regret"] = f"{point.worst.mean_regret:.4f}"
        rule = point.candidate
        name = rule.name if verdict.is_finished else f"trial {rule.trial}"
        if verdict.is_winner(point):
            name += " (certified)"
        row["Configuration"] = f"{rule.label} {name}  {settings(telling(verdict, point, points))}"
        rows.append(row)
    return Grid(rows, words=("Configuration",))


def stress(wording: Wording, axis: Axis) -> Grid:
    units, rows = wording.verdict.words.units.capitalize(), []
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
    """On one line."""
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = True, sys.maxsize
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(value, stream)
    return stream.getvalue().strip()
