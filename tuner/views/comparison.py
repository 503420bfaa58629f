"""The winner beside its tuned rivals and the defaults. No saving comes without both accuracies."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tuner.shell import command
from tuner.views.account import Account, Compared, Measured
from tuner.views.measurements import did_not_finish
from tuner.views.points import is_winner
from tuner.views.terminal import amount, percent

EVEN_SPLIT = "the best even split with the same guarantee"

_DEVIATIONS = 1.96  # of a 95% interval
_FEW_RUNS = 100
_MUCH_SAFER = 2.2  # as a ratio of error rates


@dataclass(frozen=True)
class Unit:
    """What users count costs in."""

    name: str
    samples: float = 1

    def amount(self, samples: float) -> str:
        return amount(samples / self.samples)


@dataclass(frozen=True)
class Saving:
    """Against one tuned rival."""

    rival: Measured
    unit: Unit
    costs: tuple[float, float]  # the winner's, and the rival's
    accuracies: tuple[float, float]
    share: float  # of the rival's cost
    low: float
    high: float
    standing: Literal["as accurate", "more accurate", "less accurate", "did not finish"]

    @property
    def counts(self) -> bool:
        """A rival that is less accurate may be as cheap as it likes."""
        return self.standing in ("as accurate", "more accurate")

    @property
    def is_even_split(self) -> bool:
        return _is_even_split(self.rival)

    @property
    def interval(self) -> str:
        return f"{math.floor(100 * self.low)} to {math.ceil(100 * self.high)}%"

    @property
    def headline(self) -> str:
        if not self.counts:
            return "No saving to measure"
        if self.low > 0:
            return f"{percent(self.share, 0)} fewer {self.unit.name}"
        return "No saving" if self.high < 0 else "Level"

    def against(self, name: str) -> str:
        """The rest of a sentence that `headline` begins, with `name` for the rival."""
        right = _both(*self.accuracies)
        if self.standing == "did not finish":
            return f"against {name}, which did not finish."
        if not self.counts:
            return f"against {name}, which never became accurate enough: {right}."
        costs = " against ".join(map(self.unit.amount, self.costs))
        if self.low <= 0:
            figures = f"{costs} {self.unit.name}, {right}"
            if self.high < 0:
                return f"against {name}, which is cheaper: {figures}."
            return f"with {name} (95% interval of the saving {self.interval}): {figures}."
        words = f"than {name} (95% interval {self.interval}): {costs} on average, {right}."
        if (runs := self.rival.point["runs"]) < _FEW_RUNS:
            return f"{words} That rival had only {runs} runs, so its accuracy is rough."
        if self.standing != "as accurate":
            return f"{words} Part of that is accuracy given up."
        return words


@dataclass(frozen=True)
class Line:
    """A row of the table of comparisons."""

    label: str
    runs: int
    accuracy: str
    cost: str
    remark: str
    is_poor: bool = False


def unit_of(study: Account) -> Unit:
    """Rounds, where each has the same number of samples whatever the rule and the scenario."""
    if not (study.round_name and study.subject):
        return Unit("samples")
    if any(cover.get("items") for cover in study.covered):
        return Unit("calls")
    everyone = [study.subject, *study.baselines, *(rival.measured for rival in study.rivals)]
    sizes = [m["mean_samples"] / max(m["mean_rounds"], 1) for x in everyone for m in x.own]
    is_steady = max(sizes) < 1.01 * min(sizes)
    return Unit(f"{study.round_name}s", sizes[0]) if is_steady else Unit("samples")


def savings(study: Account) -> list[Saving]:
    """Against each tuned rival, the best one first."""
    found = [_saving(study, rival) for rival in study.rivals]
    return sorted(found, key=lambda s: (0, s.costs[1]) if s.counts else (1, -s.accuracies[1]))


def leading_savings(study: Account) -> list[Saving]:
    """Against the best rival, and against the best even split if that is another."""
    found = savings(study)
    even = next((saving for saving in found if saving.is_even_split), None)
    return [saving for saving in found if saving is found[0] or saving is even]


def against_rivals(study: Account) -> Iterator[str]:
    if not (study.best and study.subject):
        return
    for saving in (leading := leading_savings(study)):
        label = saving.rival.point["label"]
        name = EVEN_SPLIT if saving.is_even_split else f"{label}, the best tuned rival"
        lead = "Saving: " * (saving.counts and saving.low > 0)
        yield f"{lead}{saving.headline} {saving.against(name)}"
    if study.round_name and _is_even_split(study.subject):
        yield "The winner is itself an even split."
    elif not leading:
        yield "No rival was tuned. For a fair saving, give another entry ranges to tune."


def cheapest_default(study: Account) -> Measured | None:
    passing = [b for b in study.baselines if b.point["accuracy"] >= study.target]
    return min(passing, key=lambda baseline: baseline.point["cost"], default=None)


def saving_on_default(study: Account, default: Measured, name: str) -> tuple[str, str]:
    """A headline, and the rest of its sentence."""
    assert study.subject
    ratio, unit = study.subject.point["cost"] / default.point["cost"], unit_of(study).name
    right = _both(_accuracy_beside(study.subject, default), default.point["accuracy"])
    size = f"{percent(1 - ratio, 0)} fewer" if ratio < 1 else f"{ratio - 1:.0%} more"
    return f"{size} {unit}", f"than {name}: {right}."


def against_defaults(study: Account) -> str | None:
    if not (study.best and study.subject and study.baselines):
        return None
    if (default := cheapest_default(study)) is None:
        return "Untuned: no default passes."
    name = default.point["label"]
    if is_winner(study, default.point):
        return f"Untuned: no saving, since the winner is the default {name}."
    words = saving_on_default(study, default, f"{name}, the cheapest default that passes")
    return f"Untuned: {' '.join(words)}"


def warnings(study: Account) -> Iterator[str]:
    """Of a cheaper rival, and where a saving over all scenarios hides a loss in some."""
    found = savings(study)
    for label in (s.rival.point["label"] for s in found[:1] if s.counts and s.high < 0):
        trust = bool(study.code) or None
        export = command("export", Path(study.path), algorithm=label, allow_code=trust)
        yield f"{label} looks cheaper, but is not certified. To try it, run `{export}`."
    if not (study.best and study.subject and len(study.subject.own) > 1):
        return
    best = [s.rival for s in found[:1] if s.counts and s.low > 0]
    for other, adjective in [*((x, "tuned ") for x in best), (cheapest_default(study), "")]:
        dearer = [
            f"{m['scenario']} ({amount(m['mean_samples'])} against {amount(o['mean_samples'])})"
            for m, o in zip(study.subject.own, other.own if other else [], strict=False)
            if m["mean_samples"] > o["mean_samples"] + 2 * o["mean_samples_se"]
        ]
        if other and dearer:
            more = f"; and {len(dearer) - 3} more" if len(dearer) > 3 else ""
            name = adjective + other.point["label"]
            yield f"It costs more than {name} on {'; '.join(dearer[:3])}{more}."


def tuned_lines(study: Account) -> list[Line]:
    """The winner, and then its rivals."""
    if not (study.subject and (found := savings(study))):
        return []
    point, unit = study.subject.point, found[0].unit
    accuracy, cost = percent(found[0].accuracies[0]), unit.amount(point["cost"])
    lines = [Line(point["label"], point["runs"], accuracy, cost, "the winner")]
    for s in found:
        saved = f"saving {percent(s.share, 0)} ({s.interval})"
        if s.low <= 0:
            saved = "cheaper than the winner" if s.high < 0 else "level with the winner"
        remark = saved if s.counts else s.standing
        lines.append(_line(s.rival, unit, s.costs[1], remark, not s.counts))
    return lines


def untuned_lines(study: Account) -> list[Line]:
    unit = unit_of(study)
    return [
        _line(b, unit, b.point["cost"], _mark(b, study.target), b.point["accuracy"] < study.target)
        for b in study.baselines
    ]


def _line(measured: Measured, unit: Unit, cost: float, remark: str, is_poor: bool) -> Line:
    point = measured.point
    figures = percent(point["accuracy"]), unit.amount(cost)
    if any(map(did_not_finish, measured.measurements)):
        figures = "", f">{figures[1]}"
    return Line(point["label"], point["runs"], *figures, remark, is_poor)


def _mark(baseline: Measured, target: float) -> str:
    if baseline.point["accuracy"] >= target:
        return "passes" if baseline.point["accuracy_low"] >= target else "probably passes"
    worst = min(baseline.measurements, key=lambda m: m["accuracy"])
    if did_not_finish(worst):
        return "did not finish"
    if (capped := worst["capped"] / worst["runs"]) > (1 - worst["accuracy"]) / 2:
        return f"did not finish {capped:.0%} of runs"
    highest = min(m["accuracy_high"] for m in baseline.measurements)
    return "fails" if highest < target else "probably fails"


def _saving(study: Account, compared: Compared) -> Saving:
    assert study.subject
    rival, cost = compared.measured, study.subject.point["cost"]
    own, other = _accuracy_beside(study.subject, rival), rival.point["accuracy"]
    ratio, doubt = cost / compared.cost, math.exp(_DEVIATIONS * compared.relative_error)
    return Saving(
        rival,
        unit_of(study),
        (cost, compared.cost),
        (own, other),
        share=1 - ratio,
        low=1 - ratio * doubt,
        high=1 - ratio / doubt,
        standing="did not finish"
        if any(map(did_not_finish, rival.measurements))
        else "less accurate"
        if not compared.is_accurate
        else "more accurate"
        if 1 - own > _MUCH_SAFER * (1 - other)
        else "as accurate",
    )


def _accuracy_beside(winner: Measured, other: Measured) -> float:
    """On the scenarios that both met. Hard cases found against the winner alone come after them."""
    return float(min(m["accuracy"] for m in winner.measurements[: len(other.measurements)]))


def _both(own: float, other: float) -> str:
    return f"right {percent(own, 1)} against {percent(other, 1)} of the time"


def _is_even_split(measured: Measured) -> bool:
    return bool(measured.point["algorithm"] == "even_split")
