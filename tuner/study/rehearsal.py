"""Plays a few runs before a study, to measure their speed and estimate the study's time.

`tune --dry-run` uses this, and so does every study of a user's simulator. Nothing is stored. The
*ending* is all that follows the search: refining the best configurations, certifying one, and
comparing it with other rules. A *point* is one set of values for a simulator's parameters. The
*space* is the loaded space file.
"""

import math
import os
import time
import warnings
from typing import Any

import numpy as np

from tuner.algorithms import Configuration
from tuner.errors import InputError, InputWarning, SimulationError
from tuner.hashing import seed_from
from tuner.simulation.calls import HOW_TO_SEED
from tuner.simulation.runner import Simulator
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.study.budgeted import play
from tuner.study.independence import refuse_own_generator
from tuner.study.proposals.cube import Cube
from tuner.study.proposals.points import leader
from tuner.study.result import Result, measured
from tuner.study.stages.searching import MOST_FAILURES_IN_A_ROW, new_trials
from tuner.study.stages.timing import OutOfTime, Stopwatch, ending_work, runs_of_a_trial

# A simulator is timed at this many random points, with at least this many runs at each.
_POINTS, _FEWEST_RUNS = 3, 4
# If a batch of runs takes under `_BRIEF` seconds, its time is mostly that of sending it to the
# workers. It is then timed again, with its number of runs multiplied by `_MORE_IF_BRIEF`.
_BRIEF, _MORE_IF_BRIEF = 0.05, 8
# After this many seconds, the timing ends if `_POINTS` points have raised an error.
_PATIENCE = 120
# To estimate a study of rules, its first trials are played for about this many seconds.
_SECONDS_OF_TRIALS = 3.0


def estimate(space: Space, simulator: Simulator, jobs: int | None) -> dict[str, Any]:
    """Estimate the seconds, and the pulls or runs, that a study of `space` would take.

    For rules, the first trials are played. One trial of a simulator may take hours, so only a few
    of its runs are played.
    """
    for entry in space.entries.values():
        space.setting.prepare(entry.configuration({}))
    stopwatch = Stopwatch(simulator, 2 * _SECONDS_OF_TRIALS)
    known: list[Result] = []
    if space.simulator:
        rehearse(space, stopwatch, jobs)
        total, amount = space.trials, {"runs": round(runs_ahead(space, space.trials))}
    else:
        known, total = _first_trials(space, stopwatch)
        best = leader(space, known).candidate.configuration(space)
        ending = ending_work(space, known) / max(s.work_of_a_run(best, 1) for s in space.scenarios)
        amount = {"pulls": round(stopwatch.pulls * total / len(known) + ending)}
    return {
        "scenarios": len({scenario.name for scenario in space.scenarios}),
        "trials": total,
        "probed_trials": len(known) or _POINTS,
        **amount,
        "seconds": round(stopwatch.seconds_for(space, total, known), 1),
    }


def runs_ahead(space: Space, trials: int) -> float:
    """Estimate the runs that a simulator's study needs for `trials` more trials and its ending."""
    return trials * runs_of_a_trial(space) + ending_work(space)


def rehearse(space: Space, stopwatch: Stopwatch, jobs: int | None) -> None:
    """Time a simulator at a few random points, and check that a seed repeats its results.

    This raises `InputError` if every point raises an error, or if the results do not repeat and the
    simulator has a random generator of its own. It warns if the results do not repeat for another
    reason.
    """
    (entry,), rng = space.entries.values(), np.random.default_rng(seed_from(space.seed, "rehearse"))
    distinct = len({scenario.distribution.key for scenario in space.scenarios})
    runs = math.ceil(max(jobs or os.cpu_count() or 1, _FEWEST_RUNS) / distinct)

    def tallies(configuration: Configuration, runs: int) -> dict[int, Tally]:
        totals = dict.fromkeys(range(len(space.scenarios)), runs)
        return play(
            space, stopwatch.simulate_to_the_end, configuration, "rehearsal", totals
        ).tallies

    timings, repeats, failures = list[tuple[float, float]](), True, list[SimulationError]()
    start = time.monotonic()
    while len(timings) < _POINTS and len(failures) < MOST_FAILURES_IN_A_ROW:
        if len(failures) >= _POINTS and time.monotonic() - start > _PATIENCE:
            break
        configuration = entry.configuration(next(Cube(entry).random_values(rng)))
        try:
            # The first call may have to start the workers, so only the last call's time is kept.
            first = tallies(configuration, runs)
            repeats &= first == tallies(configuration, runs)
            if stopwatch.timings[-1][0] < _BRIEF:
                tallies(configuration, runs * _MORE_IF_BRIEF)
            timings.append(stopwatch.timings[-1])
        except SimulationError as error:
            failures.append(error)
    if not timings:
        raise InputError(f"The first {len(failures)} trials all failed. {failures[0]}")
    stopwatch.timings.clear()
    stopwatch.timings.extend(timings)
    if not repeats:
        refuse_own_generator(space)
        warnings.warn(
            f"{entry.label} gives another result when it is called with the same seed, so its "
            f"study cannot be repeated. If its cost is a measured time, that is why. Otherwise: "
            f"{HOW_TO_SEED}.",
            InputWarning,
            stacklevel=2,
        )


def _first_trials(space: Space, stopwatch: Stopwatch) -> tuple[list[Result], int]:
    """Play trials until the stopwatch ends the search.

    Return them, and the number of trials that the whole study would have.
    """
    trials: list[Result] = []
    try:
        for result, _ in new_trials(space, stopwatch.simulate):
            trials.append(result)
            stopwatch.plan(space, trials)
        total = len(trials)
    except OutOfTime:
        total = space.trials
    if not measured(trials):
        raise InputError(f"Every trial failed. {trials[-1].cause}")
    return trials, total
