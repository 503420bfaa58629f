"""Certifies another point of a study's front: at another accuracy, or of another algorithm."""

import dataclasses
import math
from typing import Any

from tuner.errors import InputError, NotCertifiedError, suggest
from tuner.hashing import digest
from tuner.problems.problem import MOST_RUNS
from tuner.progress import Progress
from tuner.simulation.runner import Simulator
from tuner.simulation.scenario import Scenario
from tuner.space import Space
from tuner.study.result import Result, measured
from tuner.study.running import make_attempt, one_blas_thread
from tuner.study.stages.certification import plan_attempt
from tuner.study.stages.guarding import choose
from tuner.study.store.folder import Folder
from tuner.study.store.record import Record


def certify_other_point(
    space: Space,
    simulator: Simulator,
    folder: Folder,
    accuracy: float | None,
    name: str | None,
    progress: Progress,
) -> dict[str, Any]:
    """The cheapest configuration that passes. The attempt is stored, and best.json left alone."""
    if accuracy is not None:
        delta = round(1 - accuracy, 15)
        scenarios = [_resized(scenario, space, delta) for scenario in space.scenarios]
        space = dataclasses.replace(space, delta=delta, scenarios=scenarios)

    with folder.locked(), one_blas_thread():
        record = folder.read_record()
        pool = results_so_far(space, folder, record, name)
        choice = choose(space, simulator, pool, progress)
        if choice.candidates:
            plan = plan_attempt(
                choice.space, digest(record.definition, "export"), choice.candidates
            )
            attempts = record.export_attempts
            number = make_attempt(
                choice.space, simulator, plan, attempts, lambda: folder.save(record), progress
            )
            if cheapest := attempts[number - 1].cheapest:
                return record.certified(
                    cheapest, attempts[number - 1], len(record.attempts) + number
                )
    closest = max(choice.finalists, key=lambda result: result.likely_low)
    raise NotCertifiedError(
        f"Nothing {f'of {name} ' if name else ''}was certified at accuracy {space.target:.10g}. "
        f"The closest was right in {closest.accuracy:.2%} of {closest.runs:,} runs. Ask for less, "
        "or tune with wider ranges."
    )


def results_so_far(space: Space, folder: Folder, record: Record, name: str | None) -> list[Result]:
    """All that the study has measured; or only of the entry or the algorithm of that `name`."""
    results = measured(folder.read_trials())
    results += [*record.ending.finalists, *record.ending.front] if record.ending else []
    if fronts := folder.read_fronts(record):
        results += [*fronts.points, *(rival.result for rival in fronts.rivals)]
    names = dict.fromkeys([*space.entries, *space.algorithms])
    if name is not None:
        name = name if name in names else name.casefold()
        if name not in names:
            raise InputError(f"The study did not search {name}. {suggest(name, names)}")
        results = [r for r in results if name in (r.candidate.label, r.candidate.algorithm)]
    if not results:
        raise InputError(f"The study has no trial {f'of {name} ' if name else ''}yet.")
    return results


def _resized(scenario: Scenario, space: Space, delta: float) -> Scenario:
    """With runs enough for a smaller `delta`."""
    fewest = space.setting.scoring.fewest_runs(delta, space.confidence)
    if fewest > MOST_RUNS:
        raise InputError(f"That accuracy needs {fewest:,} runs, past the limit of {MOST_RUNS:,}.")
    in_proportion = math.ceil(scenario.runs * space.delta / delta)
    runs = min(in_proportion, space.setting.scoring.default_runs(delta))
    return dataclasses.replace(scenario, runs=max(runs, scenario.runs, fewest))
