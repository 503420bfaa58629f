"""Estimates how long a study will take, and fits it to a timeout.

Time is estimated as *work* divided by speed, and the speed is measured again as the study goes. A
rule's work is counted in pulls of a fast compiled loop, and a simulator's in runs. The *ending* is
all that follows the search: the *selection*, which refines the best configurations, the
certification, the Pareto front, and the comparisons with other rules. Without a timeout, the clock
never changes a result.

A *simulator* in these comments is a user's own simulation, which is tuned in place of rules. The
*space* is the loaded space file.
"""

import bisect
import dataclasses
import math
import time
from collections import deque
from collections.abc import Callable, Sequence

from tuner.algorithms.own.simulator import SimulatorAlgorithm
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.runner import Batch, Simulator
from tuner.simulation.scenario import Scenario
from tuner.space import Space
from tuner.study.budgeted import work_of
from tuner.study.margins import first_attempt
from tuner.study.proposals.points import leader
from tuner.study.result import Result, measured
from tuner.study.stages import selection
from tuner.study.stages.racing import most_runs

SEARCH_EFFORT = 0.04  # a trial's most runs, as a share of a certification's

# For rules, the selection, the certification and the front together take this many times the work
# of a certification with all its planned runs.
_CERTIFICATIONS_WORTH = 3.5
# The rest of the ending, such as the baselines and the stress test, is assumed to take at most this
# much work.
_MOST_BUDGETED_WORK = 5e8
# A simulator's certification and front take this share of the most runs of a certification.
_CERTIFICATION_AND_FRONT = 0.6
_SHARE_RACED = 0.8  # A simulator's trial takes about this share of the most runs that it may have.

_SECONDS_TO_PROPOSE = 0.06  # the time to propose and to store one trial
_LEAST_TIMED_WORK = 1e6  # A rule's batch with less work is not timed, since it is mostly overhead.
_USUAL_SECONDS_PER_WORK = 2e-8  # assumed for a rule until a large batch has been timed
_REMEMBERED = 50  # Only this many timings are kept, so that a busy spell is forgotten.
# To fit a timeout, a certification's runs are lowered in steps of their number divided by this.
_SIZES = 10_000


class OutOfTime(Exception):
    """The search must end now, to leave time for the rest of the study."""


class Stopwatch:
    """Times the function that simulates batches, and keeps a study to a `timeout` in seconds."""

    def __init__(self, simulator: Simulator, timeout: float = math.inf) -> None:
        self._simulator, self.timeout = simulator, timeout
        self._start, self._deadline = time.monotonic(), math.inf
        self.runs, self.pulls = 0, 0
        self.timings = deque[tuple[float, float]](maxlen=_REMEMBERED)  # (seconds, work) pairs

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def seconds_per_work(self) -> float:
        seconds, work = (sum(timing[k] for timing in self.timings) for k in (0, 1))
        return seconds / work if work else _USUAL_SECONDS_PER_WORK

    def simulate(self, batches: Sequence[Batch]) -> list[Outcomes]:
        """Simulate for the search, or raise `OutOfTime` if the search's deadline has passed."""
        if self.elapsed > self._deadline:
            raise OutOfTime
        return self.simulate_to_the_end(batches)

    def simulate_to_the_end(self, batches: Sequence[Batch]) -> list[Outcomes]:
        """Simulate and time the `batches`, whatever the deadline."""
        for batch in batches:
            batch.prepare()  # This compiles the rule, which must not count as simulation time.
        before, work = time.monotonic(), 0.0
        results = self._simulator(batches)
        seconds = time.monotonic() - before
        for batch, outcomes in zip(batches, results, strict=True):
            pulls = int(outcomes.samples.sum())
            work_per_run = batch.scenario.work_of_a_run(batch.configuration, pulls / len(outcomes))
            self.runs, self.pulls = self.runs + len(outcomes), self.pulls + pulls
            work += len(outcomes) * work_per_run
        if any(isinstance(b.configuration.algorithm, SimulatorAlgorithm) for b in batches):
            distinct = {(batch.scenario.distribution.key, batch.runs) for batch in batches}
            self.timings.append((seconds, sum(len(runs) for _, runs in distinct)))
        elif work > _LEAST_TIMED_WORK:
            self.timings.append((seconds, work))
        return results

    def seconds_for(self, space: Space, trials: int, known: Sequence[Result] = ()) -> float:
        """Estimate the seconds for `trials` more trials and the ending.

        For rules, `known` must be the trials that this stopwatch has timed.
        """
        if known:
            per_trial = self.elapsed / len(known)
        else:
            per_trial = runs_of_a_trial(space) * self.seconds_per_work
        ending = ending_work(space, known) * self.seconds_per_work
        return trials * (per_trial + _SECONDS_TO_PROPOSE) + ending

    def plan(self, space: Space, trials: Sequence[Result]) -> None:
        """Set the search's deadline. The search gets at least one trial and half the time."""
        if self.timeout < math.inf and measured(trials):
            ending = ending_work(self.fitted(space), trials) * self.seconds_per_work
            self._deadline = max(self.timeout - ending, self.timeout / 2)

    def fitted(self, space: Space, is_searched: bool = False) -> Space:
        """Return the space with a simulator's runs lowered until the ending fits the timeout.

        The ending may take half of the timeout or, once the search is over (`is_searched`), all
        that is left. If the user stated the number of runs, it is kept. Otherwise it is not lowered
        below twice the fewest runs with which a simulator that never fails could be certified.
        """
        if self.timeout == math.inf or not space.simulator or space.states_its_runs:
            return space
        seconds = self.timeout - self.elapsed if is_searched else self.timeout / 2
        fewest = first_attempt(space.with_runs(1)).scenarios

        def sized(size: int) -> Space:
            scenarios = [
                dataclasses.replace(s, runs=min(max(s.runs * size // _SIZES, 2 * f.runs), s.runs))
                for s, f in zip(space.scenarios, fewest, strict=True)
            ]
            return dataclasses.replace(space, scenarios=scenarios)

        work, sizes = seconds / self.seconds_per_work, range(1, _SIZES + 1)
        return sized(bisect.bisect(sizes, work, key=lambda size: ending_work(sized(size))))


def runs_of_a_trial(space: Space) -> float:
    """Estimate the runs that one trial of a simulator takes, over all scenarios."""
    return _SHARE_RACED * _over_scenarios(space, lambda s: most_runs(space, s, SEARCH_EFFORT))


def ending_work(space: Space, trials: Sequence[Result] = ()) -> float:
    """Estimate the work of the ending. For rules, it depends on the samples of the best trial."""
    if not space.simulator:
        certification = work_of(space, leader(space, trials))
        return _CERTIFICATIONS_WORTH * certification + min(4 * certification, _MOST_BUDGETED_WORK)
    probes = sum(selection.probes_for(space, next(iter(space.entries)))) + 1
    return _over_scenarios(
        space,
        lambda s: (
            probes * most_runs(space, s, selection.EFFORT) + _CERTIFICATION_AND_FRONT * s.runs
        ),
    )


def _over_scenarios(space: Space, runs_of: Callable[[Scenario], float]) -> float:
    """Add up `runs_of` over the scenarios.

    A simulator may have several constraints on its outputs, and `space.scenarios` lists a scenario
    once for each. These copies share their runs, so only the largest number counts.
    """
    ordered = sorted(space.scenarios, key=runs_of)
    return sum({scenario.distribution.key: runs_of(scenario) for scenario in ordered}.values())
