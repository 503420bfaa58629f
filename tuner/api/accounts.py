"""Turns what a study stores into the plain records that views show."""

from collections.abc import Sequence
from typing import Any

from tuner.algorithms import ALGORITHMS, configure
from tuner.algorithms.parameters import Context
from tuner.algorithms.rounds.base import HEAD_START
from tuner.sampling import SETTINGS
from tuner.simulation.tally import PERCENTILES
from tuner.study.diagnostics.importance import importance
from tuner.study.result import Candidate, Result
from tuner.study.stages.front import non_dominated
from tuner.study.store.folder import Folder
from tuner.study.store.record import Fronts, Record, Rival, ScenarioLabel
from tuner.views.account import Account, Compared, Measured, Row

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
        target=record.target,
        confidence=record.confidence,
        tolerance=given["tolerance"],
        objective=given["objective"],
        top=given.get("top", 1),
        has_control=given.get("control", False),
        round_name=record.round_name,
        seed=given["seed"],
        streams=given["streams"],
        code=given.get("code", {}),
        warm_start=len(record.warm_start),
        trials=[_trial(record, trial) for trial in trials],
        runs=_runs(record, trials),
        plans=[attempt.plan for attempt in record.attempts],
        error_bound=record.error_bound(record.attempts),
        best=record.best(),
        vacuity=attempt.reach.vacuity if attempt and attempt.reach else None,
        subject=_measured(record, subject, labels) if subject else None,
        notation=SETTINGS[record.setting].notation,
        steps=_steps(record, subject) if subject else [],
        baselines=[_measured(record, baseline) for baseline in record.baselines],
        front=[_point(record, result) | {"stage": stage} for result in front],
        fronts=[_point(record, result) | {"stage": stage} for result in fronts],
        rivals=[_rival(record, rival) for rival in (ending.rivals if winner and ending else [])],
        stress=folder.read_finding("stress", winner) or (ending.stress if ending else []),
        ablation=folder.read_finding("ablation", winner) or [],
        importance=lambda: importance(record, trials),
        ending={key: getattr(ending, key) for key in _ENDING} if ending else None,
    )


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
        "searched": trial.candidate.values,
        "projected_cost": trial.cost,
    }


def _measured(record: Record, result: Result, labels: Sequence[ScenarioLabel] = ()) -> Measured:
    tallies = result.tallies.values() if SETTINGS[record.setting].has_stopping_times else ()
    return Measured(
        _point(record, result) | {"cost": result.cost, "accuracy": result.accuracy},
        record.measurements(result, labels),
        [dict(zip(PERCENTILES, tally.percentiles, strict=True)) for tally in tallies],
    )


def _rival(record: Record, rival: Rival) -> Compared:
    return Compared(
        _measured(record, rival.result), rival.cost, rival.relative_error, rival.is_accurate
    )


def _steps(record: Record, result: Result) -> list[str]:
    """A user's rule has none, and showing it must not run its code."""
    candidate, given = result.candidate, record.definition
    if candidate.algorithm not in ALGORITHMS:
        return []
    context = Context(given["delta"], given["sigma"], given["tolerance"])
    return configure(ALGORITHMS[candidate.algorithm], candidate.parameters, context).steps()
