"""The growing record of one configuration's runs in one stage."""

from collections.abc import Callable, Mapping, Sequence

from tuner.algorithms import Configuration
from tuner.problems.scenario import Scenario
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.runner import Batch, Simulator
from tuner.simulation.tally import Tally

_PILOT_RUNS = 8
_WORK_PER_STEP = 50_000_000  # in pulls: under a second, so that progress shows


class Evidence:
    """Runs 0, 1, 2, … of each scenario. Scenarios are addressed by their position."""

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
        self._outcomes = [Outcomes.blank(0) for _ in scenarios]
        self.tallies: dict[int, Tally] = {}

    def runs(self, s: int) -> int:
        return len(self._outcomes[s])

    def work_per_run(self, s: int) -> float:
        """The mean work of a run on scenario `s`; before its first run, the most it can be."""
        scenario = self._scenarios[s]
        samples = self.tallies[s].mean_samples if s in self.tallies else scenario.max_samples
        return samples * self._configuration.algorithm.work_per_pull(scenario.distribution.arms)

    def work(self) -> float:
        """The work done so far."""
        return sum(self.runs(s) * self.work_per_run(s) for s in self.tallies)

    def extend(self, totals: Mapping[int, int]) -> None:
        """Simulate until each named scenario has its total of runs."""
        wanted = {s: range(self.runs(s), n) for s, n in totals.items() if n > self.runs(s)}
        batches = [
            Batch(self._configuration, self._scenarios[s], self._stage, runs, self.work_per_run(s))
            for s, runs in wanted.items()
        ]
        for s, outcomes in zip(wanted, self._simulator(batches), strict=True):
            self._outcomes[s] = Outcomes.joined([self._outcomes[s], outcomes])
            self.tallies[s] = Tally.of(self._outcomes[s])

    def complete(
        self, totals: Sequence[int], advance: Callable[[float], None] = lambda _: None
    ) -> list[Tally]:
        """Extend all scenarios to `totals`, telling `advance` each share of the job that is done."""
        self.extend({s: min(n, _PILOT_RUNS) for s, n in enumerate(totals)})
        work = sum(n * self.work_per_run(s) for s, n in enumerate(totals))
        steps = 1 + min(int(work / _WORK_PER_STEP), max(totals) // _PILOT_RUNS, 100)
        for step in range(1, steps + 1):
            self.extend({s: n * step // steps for s, n in enumerate(totals)})
            advance(1 / steps)
        return [self.tallies[s] for s in range(len(totals))]
