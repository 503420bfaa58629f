"""Runs a study's stages in order, and stores what they find.

The *search* tries many configurations, and the *selection* refines the best of each rule on fresh
seeds. The cheapest then gets an *attempt*, a statistical test for a certificate. Last come the
comparisons with other rules, and the Pareto front. All that follows the search is the study's
*ending*. Every stage is seeded, so without a timeout an interrupted study repeats the unfinished
part with the same result.

The *space* is the loaded space file. A *candidate* is a configuration that the study considers, and
the *record* is all that a study stores besides its trials.
"""

import dataclasses
import functools
import importlib.metadata
import math
import platform
from collections.abc import Sequence

import threadpoolctl
from optuna.samplers import BaseSampler

from tuner.files import write_json
from tuner.hashing import digest
from tuner.progress import Progress
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.study.diagnostics.advice import (
    advice_on_miss,
    edge_warnings,
    failure_warnings,
    later_failures,
)
from tuner.study.diagnostics.baselines import measure_baselines
from tuner.study.diagnostics.planning import without_a_difference
from tuner.study.diagnostics.rivals import tune_rivals
from tuner.study.diagnostics.stress import QUICK, stress_test
from tuner.study.independence import refuse_if_changed, refuse_if_not_random
from tuner.study.margins import meets
from tuner.study.proposals.warm_start import starting_points
from tuner.study.result import Candidate, Result, measured
from tuner.study.stages.attempts import certify_cheapest, closest_miss, measured_anew
from tuner.study.stages.certification import make_attempt, plan_attempt
from tuner.study.stages.front import trace_front
from tuner.study.stages.limits import trace_limits
from tuner.study.stages.searching import search, search_further
from tuner.study.stages.selection import select
from tuner.study.stages.timing import Stopwatch
from tuner.study.store.folder import Folder
from tuner.study.store.record import (
    Attempt,
    Ending,
    ScenarioLabel,
    Stricter,
    StudyRecord,
    cheapest_of,
)

# A study records the versions of these, since they can change its results.
_LIBRARIES = ("best-arm-tuner", "numba", "numpy", "optuna", "scipy")


def one_blas_thread() -> threadpoolctl.threadpool_limits:
    """Limit linear algebra to one thread, inside a `with` block.

    The surrogate's matrices are small, so more threads are slower. They also round differently,
    which would make the trials depend on the number of cores.
    """
    return threadpoolctl.threadpool_limits(1, "blas")


def run_study(
    space: Space,
    simulator: Simulator,
    folder: Folder,
    progress: Progress,
    warm_start: Sequence[Candidate] = (),
    stopwatch: Stopwatch | None = None,
    sampler: BaseSampler | None = None,
    diagnose: bool = True,
) -> tuple[StudyRecord, list[Result]]:
    """Create or resume the study in `folder`, finish it, and return its record and its trials.

    `simulator` plays batches of runs. A `stopwatch` that wraps it may impose a timeout. The
    `warm_start` candidates come from an earlier study, and are tried before any that the search
    proposes. If `diagnose` is false, the study stops at the certificate.
    """
    stopwatch = stopwatch or Stopwatch(simulator)
    with folder.working_on(space, warm_start) as (record, store, waiting), one_blas_thread():
        earlier = folder.read_trials()
        if waiting:  # Trials that the user enqueued are run even if the study has all its trials.
            total = max(space.trials, len(earlier) + len(waiting))
            space = dataclasses.replace(space, trials=total)
        if space.simulator:
            refuse_if_changed(space, simulator, earlier)
        starts = starting_points(space)
        first = [*starts, *(point for point in record.warm_start if point not in starts)]
        trials, is_late = search(
            space, stopwatch, earlier, store, [*waiting, *first], sampler, progress
        )
        # A finished study is left as it is, with one exception. If a timeout lowered the runs of
        # its certification and this call has no timeout, it is certified again with all the runs.
        most = max((attempt.runs[0] for attempt in record.attempts), default=math.inf)
        is_cut = most < space.scenarios[0].runs and stopwatch.timeout == math.inf
        if (ending := record.ending_of(trials)) and not is_cut:
            _publish(record, folder, ending.attempt)
            return record, trials

        if space.simulator:
            refuse_if_not_random(space, simulator, trials)
        searched, space = stopwatch.runs, stopwatch.fitted(space, is_searched=True)
        simulator, results = stopwatch.simulate_to_the_end, measured(trials)
        further = [] if is_late else search_further(space, simulator, trials, progress)
        # Points that are believed to be good get extra runs in the selection. They are the user's
        # `start` points and the first of a warm start, which is the earlier study's winner if it
        # had one.
        trusted = [*starts, *record.warm_start[:1]]
        contenders = select(space, simulator, [*results, *further], progress, trusted)
        fingerprint = digest(record.definition)

        def certify(terms: Space, candidate: Candidate) -> Attempt:
            plan = plan_attempt(terms, fingerprint, candidate, f"after {len(trials)} trials")
            save = functools.partial(folder.save, record)
            return make_attempt(terms, simulator, plan, record.attempts, save, progress)

        guarded, attempts = certify_cheapest(space, simulator, contenders, certify, progress)
        last = cheapest_of(attempts) or next(iter(attempts), None)
        number = record.number_of(last)
        _publish(record, folder, number)
        if not diagnose:
            return record, trials

        record.baselines = record.baselines or measure_baselines(space, simulator, progress)
        winner, probes = record.winner, [p for c in contenders for p in measured(c.probes)]
        start = winner or closest_miss(attempts, probes)
        if not (winner or attempts):
            start = measured_anew(space, simulator, start)
        advice = later_failures([p for c in contenders for p in c.probes], attempts)
        # Without a winner, the user is advised how to reach more accuracy. That is left out if the
        # closest candidate was accurate enough and a run raised an error, which is reported
        # instead.
        if winner:
            (own,) = (c for c in contenders if c.label == winner.candidate.label)
            advice = edge_warnings(space, winner.candidate, own) + advice
        elif not advice or not meets(guarded, start):
            advice = advice_on_miss(guarded, start) + advice
        # The comparisons use only the scenarios on which all trials were measured, so the least
        # favourable means that the guard added during certification are dropped.
        anchor, *finalists = (
            r.on_the_first(len(space.scenarios)) for r in [start, *further, *probes]
        )
        results += finalists
        is_rule = bool(winner) and space.setting.has_arms
        rivals = tune_rivals(space, simulator, contenders, anchor, progress) if is_rule else []
        front, stricter = [anchor], list[Stricter]()
        if not space.has_named_constraints:
            front = trace_front(space, simulator, results, anchor, bool(winner), progress)
        elif winner:
            front, stricter = trace_limits(space, simulator, results, anchor, progress)
        record.ending = Ending(
            trials=len(trials),
            reason="timeout" if is_late else "exhausted" if len(trials) < space.trials else "done",
            finalists=finalists,
            attempt=number,
            closest_miss=None if winner else start,
            advice=[*failure_warnings(trials), *advice],
            front=front,
            stricter=stricter,
            stress=stress_test(space, simulator, anchor, QUICK, progress) if is_rule else [],
            versions={"Python": platform.python_version()}
            | {name: importlib.metadata.version(name) for name in _LIBRARIES},
            rivals=rivals,
            no_difference=without_a_difference(space, simulator, anchor) if is_rule else [],
            scenarios=[] if winner else [ScenarioLabel.of(s) for s in guarded.scenarios],
        )
        if record.runs_after_search is not None:
            record.runs_after_search += stopwatch.runs - searched
        folder.save(record)
        return record, trials


def _publish(record: StudyRecord, folder: Folder, attempt: int | None) -> None:
    """Write the winner, if any, to best.json if `attempt` certified it or the file is gone.

    `attempt` is the number of an attempt, counted from 1.
    """
    best, winning = record.best(), record.number_of(record.winning_attempt)
    if best and (attempt == winning or not folder.best_file.exists()):
        write_json(folder.best_file, best)
