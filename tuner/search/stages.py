"""Runs a study's stages in order, and stores each one's outcome before the next begins."""

from collections.abc import Sequence

import threadpoolctl

from tuner.files import write_json
from tuner.hashing import digest
from tuner.progress import Progress
from tuner.search.advice import advice_on_miss, edge_warnings
from tuner.search.baselines import measure_baselines
from tuner.search.certification import certify, plan_attempt
from tuner.search.folder import Folder
from tuner.search.front import trace_front
from tuner.search.record import Ending, Record
from tuner.search.result import Candidate, Result
from tuner.search.searching import search
from tuner.search.selection import select, sequence
from tuner.simulation.runner import Simulator
from tuner.space import Space


def run_study(
    space: Space, simulator: Simulator, folder: Folder, progress: Progress
) -> tuple[Record, list[Result]]:
    """Bring the study in `folder` to its end, from wherever it was left."""
    # The surrogate's matrices are small: more threads are slower, and round differently.
    with folder.working_on(space) as (record, study), threadpoolctl.threadpool_limits(1, "blas"):
        trials = search(space, simulator, study, progress)
        if record.ending and record.ending.trials == len(trials):
            _publish(record, folder, record.ending.attempt)
            return record, trials

        finalists = select(space, simulator, trials, progress)
        candidates = sequence(space, finalists)
        attempt = (
            _attempt(space, simulator, folder, record, candidates, progress) if candidates else None
        )
        _publish(record, folder, attempt)

        record.baselines = record.baselines or measure_baselines(space, simulator, progress)
        winner, miss = record.winner, None
        if winner:
            advice = edge_warnings(space, winner.candidate)
        else:
            failed = record.attempts[attempt - 1].failed if attempt else None
            miss = failed or _closest(space, finalists)
            advice = advice_on_miss(space, miss)
        front = trace_front(space, simulator, [*trials, *finalists], winner, progress)
        exhausted = len(trials) < space.trials
        record.ending = Ending(len(trials), exhausted, finalists, attempt, miss, advice, front)
        folder.save(record)
        return record, trials


def _attempt(
    space: Space,
    simulator: Simulator,
    folder: Folder,
    record: Record,
    candidates: Sequence[Candidate],
    progress: Progress,
) -> int:
    """Test `candidates`, unless that very plan has its verdict, and return the attempt's number."""
    attempt = plan_attempt(space, digest(record.definition), candidates)
    plans = [earlier.plan for earlier in record.attempts]
    if attempt.plan not in plans:
        record.attempts.append(attempt)
        folder.save(record)  # first, so that an attempt counts even if it is interrupted
    index = [*plans, attempt.plan].index(attempt.plan)
    if record.attempts[index].passed is None:
        record.attempts[index] = certify(space, simulator, attempt, progress)
        folder.save(record)
    return index + 1


def _publish(record: Record, folder: Folder, attempt: int | None) -> None:
    """Write best.json if `attempt` won, or if the file is gone."""
    best = record.best()
    if best and (attempt == record.winning_attempt or not folder.best_file.exists()):
        write_json(folder.best_file, best)


def _closest(space: Space, finalists: Sequence[Result]) -> Result:
    return max(
        finalists, key=lambda r: (len(r.tallies) == len(space.scenarios), r.accuracy_low(0.9))
    )
