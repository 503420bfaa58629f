"""A few runs of a user's simulator before its study: their time, and whether they repeat."""

import bisect
import math
import os
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tuner.errors import InputError, InputWarning, SimulationError
from tuner.hashing import seed_from
from tuner.simulation.calls import HOW_TO_SEED
from tuner.simulation.evidence import Evidence
from tuner.simulation.runner import Simulator
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.study.margins import first_attempt
from tuner.study.proposals.cube import Cube
from tuner.study.result import Candidate, Result, measured
from tuner.study.stages import searching, selection
from tuner.study.stages.racing import most_runs
from tuner.study.stages.timing import SECONDS_TO_PROPOSE

POINTS, _FEWEST_RUNS = 3, 4
_BRIEF, _MORE_IF_BRIEF = 0.05, 8  # in seconds: the time of so brief a batch is mostly its sending
_PATIENCE = 120  # seconds, with runs that hang
_SHARE_RACED = 0.8  # of the most runs that the trials may have
_CERTIFICATION_AND_FRONT = 0.6  # as a share of the most runs of a certification
_FEWEST_TO_DOUBT = 10  # trials


@dataclass(frozen=True)
class Rehearsal:
    seconds_per_run: float  # with all workers busy

    def runs(self, space: Space, trials: int) -> int:
        """About how many a study of so many more `trials` takes."""
        return round(_search_runs(space, trials) + _ending_runs(space))

    def seconds(self, space: Space, trials: int) -> float:
        proposals = trials + _probes(space)
        return self.runs(space, trials) * self.seconds_per_run + SECONDS_TO_PROPOSE * proposals

    def within(self, space: Space, seconds: float) -> Space:
        """With a certification so small that all after the search takes at most half the time."""
        fewest = first_attempt(space.with_runs(1)).scenarios[0].runs
        sizes = range(min(2 * fewest, most := space.scenarios[0].runs), most + 1)
        affordable = seconds / 2 / self.seconds_per_run
        fitting = bisect.bisect(sizes, affordable, key=lambda n: _ending_runs(space.with_runs(n)))
        return space.with_runs(sizes[max(fitting - 1, 0)])

    def least_seconds(self, space: Space) -> float:
        return 2 * _ending_runs(space) * self.seconds_per_run


def rehearse(space: Space, simulator: Simulator, jobs: int | None) -> Rehearsal:
    """Raises `InputError` if no point works, or if workers would repeat each other."""
    (entry,), rng = space.entries.values(), np.random.default_rng(seed_from(space.seed, "rehearse"))
    runs = math.ceil(max(jobs or os.cpu_count() or 1, _FEWEST_RUNS) / len(space.scenarios))
    times, repeats, failures = list[float](), True, list[SimulationError]()
    start = time.monotonic()
    while len(times) < POINTS and len(failures) < searching.MOST_FAILURES_IN_A_ROW:
        if len(failures) >= POINTS and time.monotonic() - start > _PATIENCE:
            break
        candidate = Candidate.of(entry, Cube(entry).values(rng.random(len(entry.searched))))
        try:
            first, _ = _timed(space, simulator, candidate, runs)  # which also starts the workers
            second, seconds = _timed(space, simulator, candidate, runs)
            repeats, timed = repeats and first == second, runs
            if seconds < _BRIEF:
                _, seconds = _timed(space, simulator, candidate, timed := runs * _MORE_IF_BRIEF)
            times.append(seconds / timed / len(space.scenarios))
        except SimulationError as error:
            failures.append(error)
    if not times:
        raise InputError(f"The first {len(failures)} trials all failed. {failures[0]}")
    if not repeats:
        _refuse_own_generator(space)
        warnings.warn(
            f"{entry.label} gives another result when it is called with the same seed, so its "
            f"study cannot be repeated. If its cost is a measured time, that is why. Otherwise: "
            f"{HOW_TO_SEED}.",
            InputWarning,
            stacklevel=2,
        )
    return Rehearsal(float(np.mean(times)))


def refuse_if_changed(space: Space, simulator: Simulator, trials: Sequence[Result]) -> None:
    """No fingerprint shows the files that it reads, or the libraries that it calls."""
    stored, replay = _replay(space, simulator, trials)
    # One that never repeats cannot be judged, and its user was warned.
    if (again := replay()) != stored and replay() == again == replay():
        raise InputError(
            "The simulator no longer gives the results that this study stored, so its data or a "
            "library has changed. Undo the change to resume, or start a new study with --out."
        )


def refuse_if_not_random(space: Space, simulator: Simulator, trials: Sequence[Result]) -> None:
    """A certificate needs independent runs. Drawing from `rng` does not yet make them so."""
    tallies = [tally for trial in trials for tally in trial.tallies.values()]
    has_both = {tally.accuracy for tally in tallies} == {0, 1}
    is_constant = all(tally.mean_samples_se <= 1e-12 * abs(tally.mean_samples) for tally in tallies)
    if has_both and is_constant and len(measured(trials)) >= _FEWEST_TO_DOUBT:
        raise InputError(
            "In every trial, all runs had the same result: the simulator seems to repeat one run, "
            f"which certifies nothing. {HOW_TO_SEED}."
        )
    stored, replay = _replay(space, simulator, trials)
    if _holds_generator(space) and replay() != stored:
        _refuse_own_generator(space)


def _holds_generator(space: Space) -> bool:
    return bool(space.simulator and space.simulator.fingerprint.holds_generator)


def _refuse_own_generator(space: Space) -> None:
    if _holds_generator(space):
        raise InputError(
            "The simulator gives another result with the same seed, and holds a random generator "
            "of its own. Each process has a copy of that, so they would repeat each other's runs. "
            f"{HOW_TO_SEED}, or with SciPy's `random_state=rng`."
        )


def _replay(
    space: Space, simulator: Simulator, trials: Sequence[Result]
) -> tuple[list[Tally], Callable[[], list[Tally]]]:
    """Stored tallies, and how to get them again. Few runs, mixed in success, show a change best."""
    stored = [(trial.candidate, s, tally) for trial in trials for s, tally in trial.tallies.items()]
    stored.sort(key=lambda x: (-min(x[2].correct, x[2].failures, 5), x[2].runs))

    def again(candidate: Candidate, s: int, tally: Tally) -> Tally:
        configuration = candidate.configuration(space)
        evidence = Evidence(simulator, configuration, space.scenarios, searching.STAGE)
        evidence.extend({s: tally.runs})
        return evidence.tallies[s]

    return [x[2] for x in stored[:2]], lambda: [again(*x) for x in stored[:2]]


def _timed(
    space: Space, simulator: Simulator, candidate: Candidate, runs: int
) -> tuple[dict[int, Tally], float]:
    evidence = Evidence(simulator, candidate.configuration(space), space.scenarios, "rehearsal")
    start = time.perf_counter()
    evidence.extend(dict.fromkeys(range(len(space.scenarios)), runs))
    return evidence.tallies, time.perf_counter() - start


def _probes(space: Space) -> int:
    (label,) = space.entries
    return sum(selection.probes_for(space, label)) + 1


def _search_runs(space: Space, trials: int) -> float:
    most = sum(most_runs(space, scenario, searching.EFFORT) for scenario in space.scenarios)
    return trials * _SHARE_RACED * most


def _ending_runs(space: Space) -> float:
    return sum(
        _probes(space) * most_runs(space, scenario, selection.EFFORT)
        + _CERTIFICATION_AND_FRONT * scenario.runs
        for scenario in space.scenarios
    )
