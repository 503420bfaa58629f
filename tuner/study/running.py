"""Runs a study's stages in order, and stores each one's outcome before the next begins."""

import contextlib
import dataclasses
import importlib.metadata
import math
import platform
from collections.abc import Callable, Sequence

import threadpoolctl
from optuna.samplers import BaseSampler

from tuner.errors import SimulationError
from tuner.files import write_json
from tuner.hashing import digest
from tuner.progress import Progress
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.space.promises import blind_accuracy, hollowness
from tuner.study.diagnostics.advice import advice_on_miss, edge_warnings, failure_warnings
from tuner.study.diagnostics.baselines import measure_baselines
from tuner.study.diagnostics.rivals import tune_rivals
from tuner.study.diagnostics.stress import QUICK, stress_test
from tuner.study.result import Candidate, Result, measured
from tuner.study.stages.certification import certify, plan_attempt
from tuner.study.stages.front import trace_front
from tuner.study.stages.guarding import choose
from tuner.study.stages.searching import search
from tuner.study.stages.timing import Stopwatch
from tuner.study.stages.worst_case import worst_case
from tuner.study.store.folder import Folder
from tuner.study.store.record import Attempt, Ending, Reach, Record, ScenarioLabel

_LIBRARIES = ("best-arm-tuner", "numba", "numpy", "optuna", "scipy")


def one_blas_thread() -> threadpoolctl.threadpool_limits:
    """The surrogate's matrices are small: more threads are slower, and round differently."""
    return threadpoolctl.threadpool_limits(1, "blas")


def run_study(
    space: Space,
    simulator: Simulator,
    folder: Folder,
    progress: Progress,
    warm_start: Sequence[Candidate] = (),
    timeout: float = math.inf,
    sampler: BaseSampler | None = None,
) -> tuple[Record, list[Result]]:
    """Bring the study in `folder` to its end, from wherever it was left."""
    stopwatch = Stopwatch(simulator, timeout)
    with folder.working_on(space, warm_start) as (record, store), one_blas_thread():
        earlier = folder.read_trials()
        trials, is_late = search(
            space, stopwatch, earlier, store, record.warm_start, sampler, progress
        )
        if record.ending and record.ending.trials == len(trials):
            _publish(record, folder, record.ending.attempt)
            return record, trials

        choice = choose(space, simulator, measured(trials), progress)
        attempt = None
        if choice.candidates:
            plan = plan_attempt(choice.space, digest(record.definition), choice.candidates)
            attempt = make_attempt(
                choice.space,
                simulator,
                plan,
                record.attempts,
                lambda: folder.save(record),
                progress,
            )
        _publish(record, folder, attempt)

        record.baselines = record.baselines or measure_baselines(space, simulator, progress)
        winner = record.winner
        failed = record.attempts[attempt - 1].failed if attempt else None
        start = winner or failed or _closest(choice.finalists)
        advice = (
            edge_warnings(space, winner.candidate)
            if winner
            else advice_on_miss(choice.space, start)
        )
        # What follows keeps to the scenarios that all trials met.
        anchor, *finalists = (
            r.on_the_first(len(space.scenarios)) for r in [start, *choice.finalists]
        )
        results = [*measured(trials), *finalists]
        rivals = tune_rivals(space, simulator, results, anchor, progress) if winner else []
        record.ending = Ending(
            trials=len(trials),
            reason="timeout" if is_late else "exhausted" if len(trials) < space.trials else "done",
            finalists=finalists,
            attempt=attempt,
            closest_miss=None if winner else start,
            advice=[*failure_warnings(trials), *advice],
            front=trace_front(space, simulator, results, anchor, bool(winner), progress),
            stress=stress_test(space, simulator, anchor, QUICK, progress) if winner else [],
            versions={"Python": platform.python_version()}
            | {name: importlib.metadata.version(name) for name in _LIBRARIES},
            rivals=rivals,
            scenarios=[] if winner else [ScenarioLabel.of(s) for s in choice.space.scenarios],
        )
        folder.save(record)
        return record, trials


def make_attempt(
    space: Space,
    simulator: Simulator,
    attempt: Attempt,
    attempts: list[Attempt],
    save: Callable[[], None],
    progress: Progress,
) -> int:
    """Carry out `attempt`, unless that very plan has its verdict, and return its number."""
    plans = [earlier.plan for earlier in attempts]
    if attempt.plan not in plans:
        attempts.append(attempt)
        save()  # first, so that an attempt counts even if it is interrupted
    index = [*plans, attempt.plan].index(attempt.plan)
    if attempts[index].passed is None:
        done = certify(space, simulator, attempt, progress)
        reach = _reach(space, simulator, done.cheapest, progress) if done.cheapest else None
        attempts[index] = dataclasses.replace(done, reach=reach)
        save()
    return index + 1


def _reach(space: Space, simulator: Simulator, winner: Result, progress: Progress) -> Reach:
    worst = None
    if space.guard:  # it is among the certified scenarios
        s = min(
            (s for s in winner.tallies if space.scenarios[s].role),
            key=lambda s: winner.tallies[s].accuracy,
        )
        worst = space.scenarios[s], winner.tallies[s]
    elif space.context.tolerance and space.setting.has_fixed_means:
        progress("Searching for the worst means", 1)
        with contextlib.suppress(SimulationError):  # the certificate stands, for its scenarios
            worst = worst_case(space, simulator, winner)
    return Reach(
        blind_accuracy(space.setting, space.scenarios),
        hollowness(space.setting, space.scenarios, space.target),
        (ScenarioLabel.of(worst[0]), worst[1]) if worst else None,
    )


def _publish(record: Record, folder: Folder, attempt: int | None) -> None:
    """Write best.json if `attempt` won, or if the file is gone."""
    best = record.best()
    if best and (attempt == record.winning_attempt or not folder.best_file.exists()):
        write_json(folder.best_file, best)


def _closest(finalists: Sequence[Result]) -> Result:
    return max(finalists, key=lambda r: (len(r.tallies), r.likely_low))
