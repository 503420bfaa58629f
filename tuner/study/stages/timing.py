"""How long a study will take. Only --timeout lets this clock change a result."""

import math
import time
from collections.abc import Sequence

from tuner.simulation.outcomes import Outcomes
from tuner.simulation.runner import Batch, Simulator
from tuner.space import Space
from tuner.study.budgeted import work_of
from tuner.study.proposals.points import merit
from tuner.study.result import Result, measured

# After the search: selection, certification and the front; then all that has a
# budget of its own.
_CERTIFICATIONS_WORTH, _MOST_BUDGETED_WORK = 3.5, 5e8

SECONDS_TO_PROPOSE = 0.06  # and to store, for a trial


class OutOfTime(Exception):
    pass


class Stopwatch:
    """Wraps a simulator, to time it and to end the search when the rest would no longer fit."""

    def __init__(self, simulator: Simulator, timeout: float = math.inf) -> None:
        self._simulator, self._timeout = simulator, timeout
        self._start, self._deadline = time.monotonic(), math.inf
        self.runs, self.pulls, self.work, self.seconds = 0, 0, 0.0, 0.0
        self.seconds_per_work = 2e-8  # at its best, which the large batches of the ending reach

    def simulate(self, batches: Sequence[Batch]) -> list[Outcomes]:
        if time.monotonic() > self._deadline:
            raise OutOfTime
        return self.simulate_to_the_end(batches)

    def simulate_to_the_end(self, batches: Sequence[Batch]) -> list[Outcomes]:
        for batch in batches:
            batch.prepare()
        before, work = time.monotonic(), 0.0
        results = self._simulator(batches)
        seconds = time.monotonic() - before
        for batch, outcomes in zip(batches, results, strict=True):
            pulls = int(outcomes.samples.sum())
            work_per_run = batch.scenario.work_of_a_run(batch.configuration, pulls / len(outcomes))
            self.runs, self.pulls = self.runs + len(outcomes), self.pulls + pulls
            work += len(outcomes) * work_per_run
        if work > 1e6:
            self.work, self.seconds = self.work + work, self.seconds + seconds
            self.seconds_per_work = self.seconds / self.work
        return results

    def plan(self, space: Space, trials: Sequence[Result]) -> None:
        """Set the search's deadline. It gets at least one trial, and half the time."""
        if self._timeout < math.inf and measured(trials):
            ending = ending_work(space, leader(space, trials)) * self.seconds_per_work
            self._deadline = self._start + max(self._timeout - ending, self._timeout / 2)


def leader(space: Space, trials: Sequence[Result]) -> Result:
    return min(measured(trials), key=lambda trial: merit(space, trial))


def ending_work(space: Space, leader: Result) -> float:
    certification = work_of(space, leader)
    return _CERTIFICATIONS_WORTH * certification + min(4 * certification, _MOST_BUDGETED_WORK)
