"""Collects the runs of one configuration, so that a study can keep asking for more of them.

A *configuration* is a rule with a value for each parameter, and a *scenario* is one kind of
problem. Each *stage* of a study, such as the search or the certification, has its own random
numbers. Budgets are given as *work*, whose unit is the time that a fast rule takes for one
simulated pull. Work is estimated from counts and is not timed, so that no result depends on the
speed of the machine.

A run is either *counted* as right or wrong, or *scored* by the probability that its answer is
right, given the rewards that it saw. Both average to the accuracy, but scores vary less, so fewer
runs give the same precision.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tuner.algorithms import Configuration
from tuner.errors import SimulationError
from tuner.simulation.ledger import Ledger
from tuner.simulation.runner import Batch, Simulator
from tuner.simulation.scenario import Scenario
from tuner.simulation.tally import MOST_SAVING, Tally

# This many runs give a first estimate of the work that a run takes.
_PILOT_RUNS = 2
# With fewer runs than this, one cannot tell how much less the scores vary than counts would.
_FEWEST_RUNS = 30
# A cost is known well enough once its relative standard error is this small.
_COST_ERROR = 0.02
# Larger requests are simulated in portions of this many runs, to limit the memory in use.
_MOST_RUNS_AT_ONCE = 500_000
# This much work takes under a second, after which a progress bar can move.
_WORK_PER_STEP = 50_000_000


class Evidence:
    """The runs numbered 0, 1, 2, … of one configuration, in each scenario, in one stage.

    A scenario is addressed by its position `s`. `ledgers[s]` holds its runs, and `tallies[s]` is
    their summary once it has any.
    """

    def __init__(
        self,
        simulator: Simulator,
        configuration: Configuration,
        scenarios: Sequence[Scenario],
        stage: str,
    ) -> None:
        self._simulator = simulator
        self._configuration = configuration
        self._scenarios = scenarios
        self._stage = stage
        self.ledgers = [
            Ledger(s.engine.scoring.is_graded, s.constraint, s.column) for s in scenarios
        ]
        # The scenario of a user's simulator is listed once for each of its constraints. Only the
        # first of those is simulated, and the others share its runs. This gives the position of
        # that first one.
        self._first = [s - scenario.column for s, scenario in enumerate(scenarios)]
        self.tallies: dict[int, Tally] = {}

    def runs(self, s: int) -> int:
        return self.ledgers[s].runs

    def work_of(self, s: int, samples: float) -> float:
        """Return the work of a run that takes so many samples in scenario `s`."""
        scenario = self._scenarios[s]
        # If the rule must request its pulls in batches, it is replayed from the start of the run to
        # choose each batch.
        replays = 1 if scenario.batch == 1 else 1 + samples / (2 * scenario.batch)
        return scenario.work_of_a_run(self._configuration, samples * replays)

    def work_per_run(self, s: int) -> float:
        """Return the mean work of a run in scenario `s`, or the most possible before any run."""
        tally = self.tallies.get(s)
        most = self._configuration.budget or self._scenarios[s].max_samples
        return self.work_of(s, tally.mean_samples if tally else most)

    def work(self) -> float:
        """Return the work of all the runs so far."""
        return sum(self.runs(s) * self.work_per_run(s) for s in self.tallies)

    def extend(
        self, totals: Mapping[int, int], work: Sequence[float] = (), in_a_race: bool = False
    ) -> None:
        """Simulate more runs, until each scenario `s` in `totals` has at least `totals[s]`.

        `work` is a guess at the work of a run in each scenario. `in_a_race` says that this is one
        of many small requests, which are not worth sending to a cluster. Both affect only the
        speed.
        """
        # Scenarios that share their runs get the largest of their totals. The sorting makes the
        # largest overwrite the others in the dict.
        shared = {self._first[s]: n for s, n in sorted(totals.items(), key=lambda item: item[1])}
        shared = dict(sorted(shared.items()))
        while missing := {s: range(self.runs(s), n) for s, n in shared.items() if n > self.runs(s)}:
            most = math.ceil(_MOST_RUNS_AT_ONCE / len(missing))
            self._simulate({s: runs[:most] for s, runs in missing.items()}, work, in_a_race)

    def _simulate(self, wanted: dict[int, range], work: Sequence[float], in_a_race: bool) -> None:
        batches = [
            Batch(
                self._configuration,
                self._scenarios[s],
                self._stage,
                runs,
                work[s] if work else self.work_per_run(s),
                in_a_race,
            )
            for s, runs in wanted.items()
        ]
        for s, outcomes in zip(wanted, self._simulator(batches), strict=True):
            if not (np.isfinite(outcomes.scores).all() and np.isfinite(outcomes.regrets).all()):
                name = self._configuration.algorithm.name
                raise SimulationError(f"{name} gave NaN on {self._scenarios[s].name}.")
            for own in (own for own, first in enumerate(self._first) if first == s):
                self.ledgers[own].add(outcomes)
                self.tallies[own] = self.ledgers[own].tally()

    def steps_to(self, totals: Sequence[int]) -> Iterator[float]:
        """Simulate in steps until scenario `s` has `totals[s]` runs, and yield after each step.

        Each yielded value is that step's share of the whole job.
        """
        # Two small sets of runs show how much work the job is, and so how many steps it needs.
        self.extend({s: min(n, _PILOT_RUNS) for s, n in enumerate(totals)}, in_a_race=True)
        self.extend({s: n // 100 for s, n in enumerate(totals)}, in_a_race=True)
        work = sum(n * self.work_per_run(s) for s, n in enumerate(totals))
        steps = 1 + min(int(work / _WORK_PER_STEP), max(totals) // 8, 100)
        for step in range(1, steps + 1):
            self.extend({s: n * step // steps for s, n in enumerate(totals)})
            yield 1 / steps

    def extend_within(self, work: float, most: Sequence[int]) -> None:
        """Measure the configuration as precisely as counted runs could within this much `work`.

        Scored runs reach that precision sooner, and then stop. Scenario `s` gets at most `most[s]`
        runs.
        """
        counted = self._runs_within(work, most)
        fewest = [max(math.ceil(n / MOST_SAVING), min(n, _FEWEST_RUNS)) for n in counted]
        self.extend(dict(enumerate(fewest)), in_a_race=True)
        weakest = min(tally.likely_accuracy(0.99)[1] for tally in self.tallies.values())
        totals = {}
        for s, tally in self.tallies.items():
            # Only the lowest accuracy is reported. So a scored scenario that clearly has a higher
            # one needs more runs only to measure its cost.
            may_be_weakest = tally.chances is None or tally.likely_accuracy(0.99)[0] <= weakest
            for_accuracy = counted[s] / tally.saving if may_be_weakest else 0
            for_cost = tally.runs_for_cost(_COST_ERROR, len(most))
            totals[s] = min(math.ceil(max(for_accuracy, for_cost)), counted[s])
        self.extend(totals)

    def _runs_within(self, work: float, most: Sequence[int]) -> list[int]:
        """Return how many runs of each scenario fit into `work`, judging by a few first runs."""
        share = work / len(most)
        self.extend(dict.fromkeys(range(len(most)), _PILOT_RUNS), in_a_race=True)
        self.extend(
            {s: min(int(share / self.work_per_run(s)), n) // 16 for s, n in enumerate(most)},
            in_a_race=True,
        )
        runs = [0] * len(most)
        # The cheapest scenario goes first, so that the others can use any work that it leaves of
        # its equal share.
        order = sorted(range(len(most)), key=lambda s: most[s] * self.work_per_run(s))
        for done, s in enumerate(order):
            fitting = int(work / (len(most) - done) / self.work_per_run(s))
            runs[s] = min(max(fitting, _PILOT_RUNS), most[s])
            work -= runs[s] * self.work_per_run(s)
        return runs
