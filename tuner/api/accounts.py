"""Turns what a study stores into the plain records that views show."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

from tuner.algorithms import ALGORITHMS
from tuner.algorithms.rounds.base import HEAD_START
from tuner.algorithms.rounds.challenge import CHALLENGE
from tuner.sampling import SETTINGS
from tuner.simulation.tally import PERCENTILES
from tuner.study.diagnostics.importance import importance
from tuner.study.result import Candidate, Result
from tuner.study.stages.front import non_dominated
from tuner.study.store.folder import Folder
from tuner.study.store.record import Fronts, Record, Rival, ScenarioLabel
from tuner.views.account import Account, Compared, Definition, Measured, Row, Vocabulary

_ENDING = ("trials", "reason", "attempt", "advice", "versions")


def account_of(folder: Folder, record: Record, trials: list[Result]) -> Account:
    ending, winner, given = record.ending, record.winner, record.definition
    subject, is_finished = record.subject, bool(ending and ending.trials == len(trials))
    others = folder.read_fronts(record) if is_finished else None
    attempt = record.attempts[number - 1] if (number := record.winning_attempt) else None
    labels = attempt.scenarios if attempt else ending.scenarios if ending else []
    if ending and is_finished:
        front, stage = ending.front, "remeasured"
    else:
        front, stage = non_dominated(trials, len(record.scenarios)), "search"
    fronts = _fronts(record, others) if is_finished else []
    return Account(
        path=str(folder.path),
        name=folder.path.resolve().name,
        space_file=record.space.name,
        words=_vocabulary(record, trials),
        entries=list(given["search"]),
        target=record.target,
        confidence=record.confidence,
        tolerance=given["tolerance"],
        objective=given["objective"],
        seed=given["seed"],
        streams=given["streams"],
        code=given.get("code", {}),
        warm_start=len(record.warm_start),
        trials=[_trial(record, trial) for trial in trials],
        runs=_runs(record, trials),
        plans=[attempt.plan for attempt in record.attempts],
        error_bound=record.error_bound(record.attempts),
        best=record.best(),
        proven_for=_proven_for(record),
        vacuity=attempt.reach.vacuity if attempt and attempt.reach else None,
        subject=_measured(record, subject, labels) if subject else None,
        definition=_definition(record, subject.candidate) if subject else None,
        no_difference=_no_difference(record) if is_finished else [],
        baselines=[_measured(record, _as_known(record, result)) for result in record.baselines],
        front=_front(record, front, stage),
        fronts=_front(record, fronts, stage, by_entry=True),
        rivals=[_rival(record, rival) for rival in (ending.rivals if winner and ending else [])],
        stress=folder.read_finding("stress", winner) or (ending.stress if ending else []),
        ablation=folder.read_finding("ablation", winner) or [],
        importance=lambda: importance(record, trials),
        ending={key: getattr(ending, key) for key in _ENDING} if ending else None,
    )


def _vocabulary(record: Record, trials: list[Result]) -> Vocabulary:
    """Costs are counted in rounds where each has the same samples, whatever the rule."""
    if not SETTINGS[record.setting].has_arms:
        return Vocabulary(unit="cost", right="successful", has_arms=False)
    if not (name := record.round_name):
        return Vocabulary()
    if any("items" in scenario.coverage for scenario in record.scenarios):
        return Vocabulary(unit="call", arm="candidate")
    name = "day" if name.casefold() == "days" else name
    rivals = [rival.result for rival in record.ending.rivals] if record.ending else []
    sizes = [
        tally.mean_samples / max(tally.mean_rounds or 0, 1)
        for result in ([record.subject, *record.baselines, *rivals] if record.subject else trials)
        for s, tally in result.tallies.items()
        if s < len(record.scenarios) and not record.scenarios[s].role
    ]
    if sizes and max(sizes) < 1.01 * min(sizes):
        return Vocabulary(unit=name, samples_in_a_unit=sizes[0], round=name)
    return Vocabulary(round=name)


def _proven_for(record: Record) -> tuple[float, float] | None:
    """Only one rule keeps its proof when it is tuned."""
    if not (record.winner and record.winner.candidate.algorithm == CHALLENGE.name):
        return None
    given: Row = record.winner.candidate.parameters
    return (given["low"], given["high"]) if given["delta"] <= record.definition["delta"] else None


def _no_difference(record: Record) -> list[tuple[Row, Row]]:
    if not (record.winner and record.ending):
        return []
    cases = record.ending.no_difference
    return [(record.measurement(record.winner, label, t), label.coverage) for label, t in cases]


def _as_known(record: Record, result: Result) -> Result:
    """A rule that several stages measured is shown with the figures of one."""
    rivals = [rival.result for rival in record.ending.rivals] if record.ending else []
    for known in filter(None, [record.winner, *rivals, *record.baselines]):
        if known.candidate.same_as(result.candidate):
            shared = known.on_the_first(len(record.scenarios))
            return dataclasses.replace(shared, candidate=result.candidate)
    return result


def _front(record: Record, results: list[Result], stage: str, by_entry: bool = False) -> list[Row]:
    if stage != "search":
        results = [_as_known(record, result) for result in results]
    points = [_point(record, result) | {"stage": stage} for result in results]
    labels = [point["label"] for point in points]
    return sorted(points, key=lambda p: (labels.index(p["label"]) if by_entry else 0, p["cost"]))


def _runs(record: Record, trials: list[Result]) -> int | None:
    searched = sum(tally.runs for trial in trials for tally in trial.tallies.values())
    return None if record.runs_after_search is None else searched + record.runs_after_search


def _fronts(record: Record, others: Fronts | None) -> list[Result]:
    """The subject's entry first. A study of one entry has its only front from the start."""
    if not (record.ending and record.subject):
        return []
    if others is None:
        return record.ending.front if len(record.definition["search"]) == 1 else []
    label = record.subject.candidate.label
    traced_again = [point for point in others.points if point.candidate.label == label]
    own = traced_again or [p for p in record.ending.front if p.candidate.label == label]
    return [*own, *(point for point in others.points if point.candidate.label != label)]


def _point(record: Record, result: Result) -> Row:
    """It has figures only if every scenario had a run."""
    candidate = result.candidate
    point: dict[str, Any] = {
        "trial": candidate.trial,
        "point": candidate.name,
        "label": candidate.label,
        "algorithm": candidate.algorithm,
        "parameters": dict(candidate.parameters),
        "in_effect": _in_effect(record, candidate),
        "searched": candidate.values,
        "runs": result.runs if result.tallies else 0,
    }
    if len(result.tallies) >= len(record.scenarios):
        low, worst = result.accuracy_low(record.confidence), result.tallies[result.worst_scenario]
        own = [
            t for t, s in zip(result.tallies.values(), record.scenarios, strict=False) if not s.role
        ]
        point |= {"cost": result.cost, "accuracy": result.accuracy, "accuracy_low": low}
        point["likely_low"] = worst.likely_accuracy(record.confidence)[0]  # narrower, if scored
        point |= SETTINGS[record.setting].extra_figures(own, worst)
    return point


def _in_effect(record: Record, candidate: Candidate) -> Row:
    """Its parameters, but for those that do nothing here."""
    given, algorithm = candidate.parameters, ALGORITHMS.get(candidate.algorithm)
    idle = set() if record.definition.get("control") else {HEAD_START.name}
    if algorithm is None:  # a user's rule
        return dict(given)
    idle |= {p.name for p in algorithm.parameters if not p.matters(given)}
    return {name: value for name, value in given.items() if name not in idle}


def _trial(record: Record, trial: Result) -> Row:
    return _point(record, trial) | {
        "stopped": trial.stopped,
        "cause": trial.cause,
        "projected_cost": trial.cost,
    }


def _measured(record: Record, result: Result, labels: Sequence[ScenarioLabel] = ()) -> Measured:
    tallies = result.tallies.values() if SETTINGS[record.setting].has_stopping_times else ()
    shared = result.on_the_first(len(record.scenarios))  # others never met its own hard cases
    return Measured(
        _point(record, shared) | {"cost": shared.cost, "accuracy": shared.accuracy},
        record.measurements(result, labels),
        [dict(zip(PERCENTILES, tally.percentiles, strict=True)) for tally in tallies],
    )


def _rival(record: Record, rival: Rival) -> Compared:
    return Compared(
        _measured(record, rival.result), rival.cost, rival.relative_error, rival.is_accurate
    )


def _definition(record: Record, candidate: Candidate) -> Definition | None:
    """A user's rule has none, and showing it must not run its code."""
    if not (algorithm := ALGORITHMS.get(candidate.algorithm)):
        return None
    given, values = record.definition, _in_effect(record, candidate)
    rounds, has_items = given.get("rounds", {}), "items" in record.scenarios[0].coverage
    # A sentence that holds in one case only begins by naming it.
    cases = {
        "With a control,": given.get("control"),
        "Without a tolerance,": not given["tolerance"],
        "On shared items,": has_items,
        "From totals,": not has_items,
        "With `per_arm`,": rounds.get("per_arm"),
        "With `swings`,": rounds.get("swings") and not has_items,
        "With `keep_control`,": rounds.get("keep_control"),
    }
    absent = tuple(opening for opening, applies in cases.items() if not applies)

    def for_this_study(words: str) -> str:
        return " ".join(s for s in re.split(r"(?<=\.) ", words) if not s.startswith(absent))

    names = {name: f"`{name}`" for name in candidate.parameters} | {"u": "(2 · `sigma`)"}
    steps = [for_this_study(x.format_map(names)) for x in algorithm.steps(candidate.parameters)]
    parameters = [
        (p.name, values[p.name], p.meaning)
        for p in algorithm.parameters
        if values.get(p.name) is not None
    ]
    terms = {"τ": given["tolerance"]}
    if rounds:
        terms |= {"k": given.get("top", 1)}
        terms |= {f"`{key}`": rounds.get(key, 1) for key in ("multiple_of", "min_rounds")}
    here = ", ".join(f"{name} = {value:g}" for name, value in terms.items())
    notation = f"{for_this_study(SETTINGS[record.setting].notation)} Here {here}."
    return Definition(parameters, notation, list(filter(None, steps)))
