"""This module has the `Setting` in which all surviving arms are sampled together, in rounds.

A round gives either totals for each arm, such as a day's conversions, or scores on items that all
arms share, such as test cases for prompts. A surviving arm is one that the rule has not dropped.
The base class `Setting`, the interface to one way in which samples arrive, documents the methods.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tuner.algorithms import Configuration
from tuner.algorithms.rounds.challenge import CHALLENGE
from tuner.core.arrays import Floats, Integers
from tuner.problems.direction import oriented
from tuner.problems.terms import MOST_ARMS_IN_ROUNDS
from tuner.problems.totals import Totals
from tuner.sampling.base import Axis, Setting, Trace
from tuner.sampling.neighbours import axes
from tuner.sampling.rounds import challenging, driver, inspection, vectors
from tuner.sampling.rounds.driver import rounds_of
from tuner.sampling.rounds.neighbours import axes_of_items, axes_of_totals
from tuner.sampling.tuned import Tuned
from tuner.simulation.outcomes import ROUNDING, Outcomes
from tuner.simulation.scenario import Scenario
from tuner.simulation.tally import Tally

# These are rough times for the parts of a simulation, where 1 is the time that a fast rule takes
# for a single pull. A round of totals draws each arm's total, from a histogram's bins if the
# rewards are recorded data, and compares each pair of arms.
_WORK_OF_BINS, _WORK_OF_A_PAIR = 10, 0.3
# On shared items, each score is read, and is compared with those of other arms.
_WORK_OF_A_SCORE, _WORK_OF_TWO_SCORES = 0.4, 0.03
# The rule `challenge` draws each arm's next item at random, by checking a random timer (a clock)
# for every item. In each round it also forecasts the arm's score on every item.
_WORK_OF_A_CLOCK, _WORK_OF_A_FORECAST = 0.1, 1.0


class InRounds(Setting):
    name = "rounds"
    samples = "rounds"
    how_to_pose = "`rounds` at the top of the file"
    rival = "kn"
    extra_columns = ("mean_rounds", "p95_rounds")
    notation = (
        "There are n arms, numbered from 0, of which k are to be chosen (`top`). τ is the "
        "tolerance. Each round samples all survivors, and gives each pair of them paired "
        "differences. On shared items, there is one for each item. From totals, with counts a and "
        "b, means that differ by x and variances v and w, there are h = 2ab/(a + b) of them, with "
        "sum hx and sum of squares hx² + h(h − 1)(v/a + w/b). A pair has N of them so far, d is "
        "their mean, their sum of squares is about d, and se² = s²/N. On shared items, se² is "
        "multiplied by 1 − N/(all items). Survivors are ranked "
        "by d against the last leader, with ties to the lowest number, and the leader is the "
        "k-th. Arms are dropped only after a multiple of `multiple_of` rounds, from "
        "`min_rounds` on. With `swings`, after r > 1 rounds of totals, let F = Σh(x − d)²/(r − 1), "
        "divided by (sum of squares)/(N − 1); if F > 1 + 1.5·√(2/(r − 1)), the pair's variance is "
        "multiplied by F·(1 + 4/(r − 1)). With `keep_control`, the control is not dropped while "
        "over two arms are left, and the step is taken again once two are. The rule answers "
        "when k are left. On shared items, it also does when they run out. A variance whose "
        "divisor is not above 0 is ∞. With `per_arm`, a round is cut short where the budget, the "
        "items, a phase or n₀ ends."
    )
    use_of_vectors = (
        "In each case, round r gives arm i the [count, mean, variance] in totals[r][i]; or the "
        "arms meet the items of scores[i] in order. A port must drop arm i after round "
        "dropped_in[i], where that is not 0, and give `answer`. In real use, shuffle the arms and "
        "items first."
    )

    true_means = staticmethod(inspection.true_means)

    def prepare(self, configuration: Configuration) -> None:
        (challenging.prepare if _is_challenge(configuration) else driver.prepare)(configuration)

    def simulate(
        self, configuration: Configuration, scenario: Scenario, key: int, runs: range, cap: Integers
    ) -> Outcomes:
        simulate = challenging.simulate if _is_challenge(configuration) else driver.simulate
        return simulate(configuration, scenario, key, runs, cap)

    def trace(self, configuration: Configuration, scenario: Scenario, key: int, run: int) -> Trace:
        trace = challenging.trace if _is_challenge(configuration) else inspection.trace
        return trace(configuration, scenario, key, run)

    def work_of_a_run(self, configuration: Configuration, scenario: Scenario, cost: float) -> float:
        source, rounds = driver.source_of(scenario), rounds_of(scenario.terms)
        if _is_challenge(configuration):
            per_item = _WORK_OF_A_CLOCK + _WORK_OF_A_FORECAST / (rounds.per_arm or 1)
            return cost * (source.items * per_item)
        if not isinstance(source, Totals):
            return cost * (_WORK_OF_A_SCORE + _WORK_OF_TWO_SCORES * source.arms / 2)
        draw = driver.WORK_OF_TOTALS if source.plain_rewards else _WORK_OF_BINS
        each = source.traffic * (rounds.per_arm or (rounds.total or 0) / source.arms)
        return cost * ((draw + _WORK_OF_A_PAIR * source.arms / 2) / each)

    def extra_figures(self, tallies: Sequence[Tally], weakest: Tally) -> dict[str, float | None]:
        """Return the numbers of rounds in the scenario that takes longest."""
        return super().extra_figures(
            tallies, max(tallies, key=lambda tally: tally.mean_rounds or 0)
        )

    def customary_designs(self, scenarios: Sequence[Scenario]) -> dict[str, dict[str, Any]]:
        """Return parameter ranges for `even_split`, the ordinary test of a fixed length.

        Its number of rounds ranges up to the most that any scenario allows, or to twice
        `min_rounds` if that is more.
        """
        rounds, longest = rounds_of(scenarios[0].terms), 2.0
        for scenario in scenarios:
            source, each = driver.source_of(scenario), rounds.per_arm or 0
            size = source.traffic * (rounds.total or each * source.arms)
            longest = max(longest, min(scenario.max_samples // size, source.items / (each or 1)))
        low, high = rounds.min_rounds, math.ceil(max(longest, 2 * rounds.min_rounds))
        ranges: dict[str, Any] = {"rounds": {"low": low, "high": high, "log": True}}
        if scenarios[0].terms.control:
            ranges["head_start"] = {"low": 0.2, "high": 0.9}
        return {"even_split": ranges}

    def flaw(self, scenario: Scenario) -> str | None:
        source, terms = driver.source_of(scenario), scenario.terms
        if source.arms > MOST_ARMS_IN_ROUNDS:
            return f"has {source.arms:,} arms, past the limit of {MOST_ARMS_IN_ROUNDS:,} in rounds."
        if source.fewest_arms <= terms.top:
            return f"has {source.fewest_arms} arms, too few to choose the top {terms.top} from."
        if (total := (rounds_of(terms).total or math.inf) * source.traffic) < source.arms:
            return f"has {source.arms:,} arms, more than the {total:g} samples of a round."
        return None

    def misfit(self, configuration: Configuration, scenario: Scenario) -> str | None:
        if _is_challenge(configuration):
            return challenging.misfit(configuration, scenario)
        if driver.algorithm_of(configuration).needs_tolerance and not scenario.tolerance:
            return "it needs a `tolerance`."
        if (budget := configuration.budget or math.inf) < scenario.distribution.arms:
            return f"a budget of {budget} cannot sample each arm once. Raise it."
        return None

    def gaps(self, scenario: Scenario) -> list[Floats]:
        """Return how far each arm's mean is below the k-th best, where k arms are to be chosen."""
        return [np.sort(means)[-scenario.terms.top] - means for means in self.instances(scenario)]

    def blind_accuracy(self, scenario: Scenario) -> float:
        terms, chances = scenario.terms, []
        for gaps in self.gaps(scenario):
            is_correct = gaps <= terms.tolerance + ROUNDING
            if terms.control:
                # The control comes first, and any other arm is correct only if it is better.
                is_correct[1:] &= gaps[1:] < gaps[0] - ROUNDING
            chances.append(math.comb(is_correct.sum(), terms.top) / math.comb(len(gaps), terms.top))
        return float(np.mean(chances))

    def coverage(self, scenario: Scenario) -> dict[str, Any]:
        source, rounds = driver.source_of(scenario), rounds_of(scenario.terms)
        if not isinstance(source, Totals):
            return {"items": source.items}
        means = oriented(np.concatenate(self.instances(scenario)), scenario.direction)
        return {
            "means": [float(f"{x:.6g}") for x in np.quantile(means, [0.005, 0.995])],
            "traffic": math.ceil(source.traffic * (rounds.total or rounds.per_arm or 0)),
        }

    def neighbours(self, weakest_first: Sequence[Scenario]) -> dict[str, Axis]:
        weakest_first = [scenario.as_planned or scenario for scenario in weakest_first]
        weakest, common = weakest_first[0], axes(self, weakest_first)
        if isinstance(source := driver.source_of(weakest), Totals):
            return common | axes_of_totals(self, weakest)
        return common | axes_of_items(weakest, source.items)

    def vectors(self, tuned: Tuned, noise: float) -> list[dict[str, Any]]:
        if _is_challenge(tuned.configuration):
            return list(challenging.cases(tuned))
        return vectors.cases(tuned, noise)


def _is_challenge(configuration: Configuration) -> bool:
    """Return whether the rule is `challenge`, which runs in a loop of its own."""
    return configuration.algorithm is CHALLENGE
