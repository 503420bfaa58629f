"""Measures one configuration, the *candidate*, in a *race*: runs in growing batches.

The search measures its trials in this way, and so does the stage that refines the best of them. A
race stops early once the candidate is clearly inaccurate or clearly too costly. *Work* stands for
computing time, and is counted in pulls of a fast compiled loop. A *scored* run gives its
probability of being right, which tells more than right or wrong alone, so fewer such runs are
needed. *Scoring* means using such runs. A scenario's *limit* is the most runs that it may get.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from tuner.errors import SimulationError
from tuner.simulation.costing import costlier
from tuner.simulation.evidence import Evidence
from tuner.simulation.runner import Simulator
from tuner.simulation.scenario import Scenario
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.study.margins import aims
from tuner.study.result import Candidate, Result, Stop

_FIRST_WORK = 300_000  # the work that each scenario is offered at first
_GROWTH = 4  # the factor by which that offer grows, once it no longer pays for a useful batch
_PRECISE_MEAN = 0.05  # A scenario's mean cost is known well enough at this relative standard error.
_FEWEST_FOR_A_MEAN = 30  # With fewer runs than this, a mean's standard error cannot be trusted.
# One batch may multiply a scenario's runs by `_FIRST_LEAP` while it has fewer than
# `_FEWEST_FOR_A_MEAN`, and by `_LATER_LEAP` after that.
_FIRST_LEAP, _LATER_LEAP = 16, 6
_USUAL_PULLS = 100.0  # the pulls of each arm that a run is assumed to take, until one is measured
_ERROR_OF_A_GUESS = 2  # the factor by which a cost may be off while some scenarios have no run

# These constants set the most runs that a scenario may get.
_MOST_BONUS = 4  # A scenario whose runs are quick gets up to this many times the usual limit.
# The limit is raised until a rule that errs at the rate δ would fail a few times, but not beyond
# this share of the limit that an effort of 1 would give (see `most_runs`).
_MOST_FOR_FEWEST = 0.25
# A race never gives a scenario more than this many times its runs in a certification.
_MOST_SHARE = 2
_FEWEST_IF_SCORED = 160  # Scoring does not lower the limit below this many runs.
# Scoring divides the limit by at least this. How many runs scoring really saves cannot be measured
# for a rule that hardly errs.
_LEAST_SAVING = 3
_NEARLY_ALL = 0.8  # A scenario that has this share of its limit is not worth another batch.

# A candidate that costs this many times as much as the best of any rule gets less work. It is still
# measured, because its own rule's search learns from it.
_FAR_BEHIND = 1.3
_LEAST_WORK = 1_000_000  # the work in each scenario that even such a candidate may have


def most_runs(space: Space, scenario: Scenario, effort: float) -> float:
    """Return the most runs that a race with this `effort` gives to `scenario`.

    `effort` is a share of the scenario's runs in a certification. A user's simulator is slow, so
    its share is lowered further by `scoring.effort`.
    """
    scoring = space.setting.scoring
    runs, fewest = scenario.runs * scoring.effort, scoring.fewest_failures / min(space.deltas)
    return max(runs * effort, min(fewest, runs * _MOST_FOR_FEWEST), scoring.first_runs)


def _next_size(runs: int) -> int:
    """Return the most runs that a scenario may have after its next batch."""
    return runs * (_FIRST_LEAP if runs < _FEWEST_FOR_A_MEAN else _LATER_LEAP)


@dataclass(frozen=True)
class Race:
    """The settings with which one stage of a study measures its candidates."""

    space: Space
    simulator: Simulator
    stage: str  # the name from which the seeds are made; equal names give the same random numbers
    effort: float  # The limit of the slowest scenario, as a share of its runs in a certification.
    clearly: float = 0.995  # the confidence that is needed to stop a scenario early
    # A candidate that costs over `_FAR_BEHIND` times as much as the best one gets this share of the
    # work that the best one would get.
    share_if_behind: float = 0.35

    def run(
        self,
        candidate: Candidate,
        typical: Result | None = None,
        cost_bar: float = math.inf,
        leader: Result | None = None,
    ) -> Result:
        """Measure `candidate` until it is known well enough, or is clearly bad.

        It is bad if it errs too often, or costs more than `cost_bar`. Each step offers every
        scenario the same work, so cheap scenarios go first and get more runs. `typical` is an
        earlier result, from which to guess which those are. `leader` is the best result of any
        rule. If a run raises an error, the result has the message as its `cause`, and no figures.
        """
        try:
            return self._run(candidate, typical, cost_bar, leader)
        except SimulationError as error:
            return Result(candidate, {}, 0.0, "failed", str(error))

    def _run(
        self, candidate: Candidate, typical: Result | None, cost_bar: float, leader: Result | None
    ) -> Result:
        space = self.space
        configuration = candidate.configuration(space)
        evidence = Evidence(self.simulator, configuration, space.scenarios, self.stage)
        # A study of a user's simulator has only one entry.
        leader = None if space.simulator else leader
        budget, first_runs = _FIRST_WORK, space.setting.scoring.first_runs
        while True:
            samples = self._mean_samples(evidence.tallies, typical)
            cost = space.costing.combine(dict(enumerate(samples)))
            work = [evidence.work_of(s, mean) for s, mean in enumerate(samples)]
            is_behind = leader and cost > _FAR_BEHIND * leader.cost
            allowance = self._allowance(leader) if leader and is_behind else math.inf
            limits = self._open_scenarios(evidence.tallies, work, allowance, typical)
            # Even a hopeless candidate gets a little work, since the search's model learns from it.
            may_stop = not limits or evidence.work() >= _FIRST_WORK / 2
            stop = self._reason_to_stop(evidence.tallies, cost, cost_bar) if may_stop else None
            if stop or not limits:
                return Result(candidate, dict(sorted(evidence.tallies.items())), cost, stop)

            affordable = {s: int(budget / work[s]) for s in limits}
            unseen = [s for s in limits if not evidence.runs(s) and affordable[s] >= first_runs]
            totals = {
                s: min(limits[s], affordable[s], _next_size(evidence.runs(s))) for s in limits
            }
            if unseen and not evidence.tallies:
                # Start with the cheapest scenario alone. A rule that never stops then wastes only a
                # few runs of `max_samples`, and not that many in every scenario.
                evidence.extend({min(unseen, key=lambda s: work[s]): first_runs}, in_a_race=True)
            elif unseen:
                evidence.extend(dict.fromkeys(unseen, first_runs), work, in_a_race=True)
            elif any(n > 2 * evidence.runs(s) or n == limits[s] for s, n in totals.items()):
                evidence.extend(totals, in_a_race=True)
            else:
                budget *= _GROWTH

    def _mean_samples(self, tallies: dict[int, Tally], typical: Result | None) -> list[float]:
        """Return each scenario's mean cost of a run, with a guess for those that have had no run.

        The guess is the `typical` result's mean, scaled by how the measured scenarios compare with
        it.
        """
        known = typical.tallies if typical else {}
        usual = [
            (s in known and known[s].mean_samples) or _USUAL_PULLS * scenario.distribution.arms
            for s, scenario in enumerate(self.space.scenarios)
        ]
        ratio = statistics.median([t.mean_samples / usual[s] for s, t in tallies.items()] or [1])
        return [
            tallies[s].mean_samples if s in tallies else min(usual[s] * ratio, scenario.max_samples)
            for s, scenario in enumerate(self.space.scenarios)
        ]

    def _allowance(self, leader: Result) -> float:
        """Return the most work that a candidate far behind the `leader` gets in one scenario."""
        configuration, scenarios = leader.candidate.configuration(self.space), self.space.scenarios
        most = max(
            scenarios[s].runs * scenarios[s].work_of_a_run(configuration, tally.mean_samples)
            for s, tally in leader.tallies.items()
        )
        return max(self.share_if_behind * self.effort * most, _LEAST_WORK)

    def _open_scenarios(
        self,
        tallies: dict[int, Tally],
        work: Sequence[float],
        allowance: float,
        typical: Result | None,
    ) -> dict[int, int]:
        """Return the scenarios that need more runs, each with the most runs that it may have.

        `work` is the work of one run in each scenario, and `allowance` limits each scenario's
        total.
        """
        space = self.space
        most_work = max(w * s.runs for w, s in zip(work, space.scenarios, strict=True))
        limits = {}
        for s, (scenario, aim) in enumerate(zip(space.scenarios, aims(space), strict=True)):
            cheapness = math.sqrt(most_work / (work[s] * scenario.runs))
            runs = most_runs(space, scenario, self.effort * min(cheapness, _MOST_BONUS))
            runs = min(runs, max(allowance / work[s], space.setting.scoring.first_runs))
            # Scoring saves runs for the accuracy only. The cost may depend on rare runs that are
            # very long, so enough runs must be left to meet one.
            fewest = min(_FEWEST_IF_SCORED, scenario.runs / 10)
            runs = max(runs / self._saving(s, tallies, typical), min(runs, fewest))
            limit = min(math.ceil(runs), scenario.runs * _MOST_SHARE)
            if s not in tallies or not (
                tallies[s].runs >= limit * _NEARLY_ALL or self._is_settled(tallies[s], aim)
            ):
                limits[s] = limit
        return limits

    def _reason_to_stop(self, tallies: dict[int, Tally], cost: float, bar: float) -> Stop | None:
        """Say if the candidate is clearly inaccurate, or clearly costs more than `bar`."""
        targets = [1 - delta for delta in self.space.deltas]
        if any(tally.likely_accuracy(self.clearly)[1] < targets[s] for s, tally in tallies.items()):
            return "inaccurate"
        if not tallies:
            return None
        uncertainty = math.exp(2 * self.space.costing.relative_error(tallies))
        if len(tallies) < len(self.space.scenarios):
            uncertainty *= _ERROR_OF_A_GUESS
        return "costly" if cost > costlier(bar, uncertainty) else None

    def _saving(self, s: int, tallies: dict[int, Tally], typical: Result | None) -> float:
        """Return the factor by which scenario `s` needs fewer runs, because they are scored."""
        if s in tallies and tallies[s].runs >= _FEWEST_FOR_A_MEAN and tallies[s].capped:
            return 1
        # A few runs cannot show how much scoring saves, so the earlier result is used too.
        known = [own[s] for own in (tallies, typical.tallies if typical else {}) if s in own]
        scored = [tally.saving for tally in known if tally.chances is not None]
        return max(*scored, _LEAST_SAVING) if scored else 1

    def _is_settled(self, tally: Tally, aim: float) -> bool:
        """Say whether a scenario's cost is precise, and its error rate is clearly below `aim`."""
        # The errors of several scenarios' means partly cancel in the cost.
        bearable = _PRECISE_MEAN * sum(s.weight > 0 for s in self.space.scenarios) ** (1 / 3)
        is_precise = tally.mean_samples_se <= bearable * abs(tally.mean_samples)
        is_safe = tally.likely_accuracy(self.clearly)[0] > 1 - aim
        return tally.runs >= _FEWEST_FOR_A_MEAN and is_precise and is_safe
