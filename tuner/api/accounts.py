"""Turns what a study stores into the plain records that views show."""

from collections.abc import Sequence
from typing import Any

from tuner.algorithms import ALGORITHMS, configure
from tuner.algorithms.parameters import Context
from tuner.settings import SETTINGS
from tuner.simulation.tally import PERCENTILES
from tuner.study.diagnostics.importance import importance
from tuner.study.result import Result
from tuner.study.stages.front import non_dominated
from tuner.study.store.folder import Folder
from tuner.study.store.record import Record, Rival, ScenarioLabel
from tuner.views.account import Account, Compared, Measured, Row

_ENDING = ("trials", "reason", "attempt", "advice", "versions")


def account_of(folder: Folder, record: Record, trials: list[Result]) -> Account:
    ending, winner, given = record.ending, record.winner, record.definition
    subject, others = record.subject, folder.read_fronts(record)
    rivals = {
        r.result.candidate.label: r
        for r in [*(ending.rivals if ending else []), *(others.rivals if others and winner else [])]
    }
    own = subject.candidate.label if subject else None
    attempt = record.attempts[number - 1] if (number := record.winning_attempt) else None
    labels = attempt.scenarios if attempt else ending.scenarios if ending else []
    if ending and ending.trials == len(trials):
        front, stage = ending.front, "remeasured"
    else:
        front, stage = non_dominated(trials, len(record.scenarios)), "search"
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
        plans=[attempt.plan for attempt in record.attempts],
        error_bound=record.error_bound(len(record.attempts)),
        best=record.best(),
        hollowness=attempt.reach.hollowness if attempt and attempt.reach else None,
        subject=_measured(record, subject, labels) if subject else None,
        notation=SETTINGS[record.setting].notation,
        steps=_steps(record, subject) if subject else [],
        baselines=[_measured(record, baseline) for baseline in record.baselines],
        front=[_point(record, result) | {"stage": stage} for result in front],
        fronts=[
            _point(record, result) | {"stage": stage}
            for result in (
                [*(r for r in front if r.candidate.label == own), *others.points] if others else []
            )
        ],
        rivals=[_rival(record, rival) for rival in rivals.values()],
        stress=folder.read_finding("stress", winner) or (ending.stress if ending else []),
        ablation=folder.read_finding("ablation", winner) or [],
        importance=lambda: importance(record, trials),
        ending={key: getattr(ending, key) for key in _ENDING} if ending else None,
    )


def _point(record: Record, result: Result) -> Row:
    """It has figures only if every scenario had a run."""
    candidate = result.candidate
    point: dict[str, Any] = {
        "trial": candidate.trial,
        "label": candidate.label,
        "algorithm": candidate.algorithm,
        "parameters": dict(candidate.parameters),
        "runs": result.runs if result.tallies else 0,
    }
    if len(result.tallies) >= len(record.scenarios):
        low, worst = result.accuracy_low(record.confidence), result.tallies[result.worst_scenario]
        own = [
            t for t, s in zip(result.tallies.values(), record.scenarios, strict=False) if not s.role
        ]
        point |= {"cost": result.cost, "accuracy": result.accuracy, "accuracy_low": low}
        point |= SETTINGS[record.setting].extra_figures(own, worst)
    return point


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
        _measured(record, rival.result), rival.cost, rival.relative_error, rival.is_level
    )


def _steps(record: Record, result: Result) -> list[str]:
    """A user's rule has none, and showing it must not run its code."""
    candidate, given = result.candidate, record.definition
    if candidate.algorithm not in ALGORITHMS:
        return []
    context = Context(given["delta"], given["sigma"], given["tolerance"])
    return configure(ALGORITHMS[candidate.algorithm], candidate.parameters, context).steps()
