"""This module has the loop that plays a rule in rounds, in simulations and in live experiments.

In each round, `race` samples all surviving arms from a feed, which either draws the samples or
reads a real experiment's. It updates the standings, which hold the state of the run: which arms
survive (have not been dropped), and how they compare. It then calls the rule's step, a function
that may drop arms. `_drive` repeats that for many simulated runs. The step is passed in as a
compiled function, so these loops are compiled only once for all rules.
"""

import math

import numba
import numpy as np

from tuner.algorithms import Configuration
from tuner.algorithms.rounds.base import STEP_SIGNATURE, RoundsAlgorithm, Step
from tuner.core.arrays import Flags, Floats, Integers
from tuner.core.compiling import (
    FLAGS,
    FLOATS,
    INTEGERS,
    called,
    entry_point,
    function_and_arguments,
    inlined,
    uncompiled,
)
from tuner.core.standings import (
    ANSWERED,
    CAPPED,
    NOBODY,
    Standings,
    answer,
    new_standings,
    rank,
    restart,
    survivors,
    top,
)
from tuner.core.streams import Key, word
from tuner.problems.shared_items import SharedItems
from tuner.problems.terms import Rounds, Terms
from tuner.problems.totals import Totals
from tuner.sampling.chance import (
    LIKELIHOOD_TYPE,
    NO_LIKELIHOOD,
    Likelihood,
    chance_of_being_right,
    has_likelihood,
)
from tuner.sampling.rounds.feed import FEED_TYPE, Feed, play_round
from tuner.sampling.rounds.instances import DRAW_SIGNATURE, Draw, Recipe, compiled_draw, prepared
from tuner.simulation.outcomes import ROUNDING, Outcomes
from tuner.simulation.scenario import Scenario

# An arm's totals are the count, the mean and the variance of its rewards in one round. Drawing them
# takes as long as this many simulated pulls of a fast rule.
WORK_OF_TOTALS = 4.0

_RACE_SIGNATURE = numba.int64(*function_and_arguments(STEP_SIGNATURE), FEED_TYPE)
_DRIVE_SIGNATURE = numba.void(
    *function_and_arguments(STEP_SIGNATURE),
    *function_and_arguments(DRAW_SIGNATURE),
    *(LIKELIHOOD_TYPE, numba.int64, FLOATS, INTEGERS, FLAGS, INTEGERS, FLOATS),
)


def source_of(scenario: Scenario) -> Totals | SharedItems:
    assert isinstance(scenario.distribution, Totals | SharedItems)
    return scenario.distribution


def rounds_of(terms: Terms) -> Rounds:
    """Return the sizes and options of the rounds, which `terms` must have here."""
    assert terms.rounds
    return terms.rounds


def algorithm_of(configuration: Configuration) -> RoundsAlgorithm:
    assert isinstance(configuration.algorithm, RoundsAlgorithm)
    return configuration.algorithm


def prepare(configuration: Configuration) -> None:
    """Compile the rule's step and the loop over runs."""
    entry_point(algorithm_of(configuration).step, STEP_SIGNATURE)
    entry_point(_drive, _DRIVE_SIGNATURE)


def simulate(
    configuration: Configuration, scenario: Scenario, key: int, runs: range, cap: Integers
) -> Outcomes:
    """Simulate the numbered `runs`, as `Setting.simulate` describes."""
    source = source_of(scenario)
    likelihood = _likelihood(scenario)
    outcomes = Outcomes.blank(len(runs), has_rounds=True, has_chances=likelihood is not None)
    recipe, feed = prepared(source)
    s = standings_for(configuration, source.terms, source.arms, source.items, source.traffic, cap)
    entry_point(_drive, _DRIVE_SIGNATURE)(
        *_step_and_arguments(configuration, s),
        *(compiled_draw(feed), recipe, feed, np.uint64(key)),
        likelihood or NO_LIKELIHOOD,
        runs.start,
        outcomes.scores,
        outcomes.samples,
        outcomes.capped,
        outcomes.rounds,
        outcomes.chances,
    )
    return outcomes


def play_once(configuration: Configuration, s: Standings, feed: Feed) -> int:
    """Call `race` from Python, and return its result."""
    compiled = entry_point(uncompiled(race), _RACE_SIGNATURE)
    return compiled(*_step_and_arguments(configuration, s), feed)


def _likelihood(scenario: Scenario) -> Likelihood | None:
    """Return the model that gives each run's chance of being right, or None if there is none.

    Averaging those chances measures accuracy more precisely than counting right answers (see
    `chance.py`). The model needs Gaussian or Bernoulli rewards, no shared items, an answer of one
    arm, and no drift. With drift, an arm's number of rewards and their sum no longer determine the
    likelihood of its mean.
    """
    source = source_of(scenario)
    if not (scenario.is_scored and isinstance(source, Totals) and has_likelihood(source.single)):
        return None
    return Likelihood.of(source.single) if len(source.drift) == source.terms.top == 1 else None


def standings_for(
    configuration: Configuration,
    terms: Terms,
    arms: int,
    items: float,
    traffic: float,
    cap: Integers,
    control: int | None = None,
) -> Standings:
    """Allocate the standings of a run, and fill in what stays fixed during it.

    `items` is ∞ unless the arms share items, and `traffic` multiplies the size of a round.
    """
    rounds = rounds_of(terms)
    standings = new_standings(arms, 0 if items == math.inf else int(items), cap)
    run = standings.run[0]
    run["arms"], run["top"], run["items"] = arms, terms.top, items
    run["control"] = NOBODY if control is None else control
    run["total"], run["per_arm"] = (
        math.ceil(traffic * (n or 0)) for n in (rounds.total, rounds.per_arm)
    )
    run["multiple_of"], run["tolerance"] = rounds.multiple_of, terms.tolerance
    run["min_rounds"] = first_decision(configuration, rounds)
    run["swings"] = rounds.swings and items == math.inf
    run["keep_control"] = rounds.keep_control
    run["head_start"], run["budget"] = (
        configuration.parameters["head_start"],
        configuration.budget or math.inf,
    )
    return standings


def first_decision(configuration: Configuration, rounds: Rounds) -> int:
    """Return the first round after which the rule may drop an arm.

    That is `min_rounds`, unless the rule's own parameter `rounds` tells it to end sooner.
    """
    return min(rounds.min_rounds, int(configuration.parameters.get("rounds") or rounds.min_rounds))


def _step_and_arguments(
    configuration: Configuration, s: Standings
) -> tuple[Step, Standings, Floats, Floats]:
    """Return the rule's compiled step, followed by the three arguments that it takes."""
    algorithm = algorithm_of(configuration)
    scratch = np.zeros(algorithm.scratch(len(s.arm)))
    return entry_point(algorithm.step, STEP_SIGNATURE), s, configuration.packed, scratch


@called
def race(step: Step, s: Standings, parameters: Floats, scratch: Floats, feed: Feed) -> int:
    """Play a run from its first round to its end, and return 0.

    A real experiment's `feed` may lack the next round. The run then stays unfinished, and the
    result is the number of samples that each survivor needs in that round.
    """
    run = s.run[0]
    restart(s)
    step(s, parameters, scratch)
    while survivors(s) > top(s):
        each, spare = _next_round(s)
        if each == 0:
            answer(s)
            break
        if run["spent"] + each * survivors(s) + spare > s.cap[0]:
            run["status"] = CAPPED
            return 0
        spent = play_round(s, feed, each, spare)
        if spent < 0:
            return each
        run["rounds"] += 1
        run["spent"] += spent
        run["each"] += spent / survivors(s)
        rank(s)
        if run["rounds"] >= run["min_rounds"] and run["rounds"] % run["multiple_of"] == 0:
            before = survivors(s)
            step(s, parameters, scratch)
            if run["keep_control"] and run["control"] != NOBODY and before > survivors(s) == 2:
                # `keep_control` kept the control from being dropped while more than two arms were
                # left. The rule gets another turn, in which it may drop the control.
                step(s, parameters, scratch)
    run["status"] = ANSWERED
    return 0


@inlined
def _next_round(s: Standings) -> tuple[int, int]:
    """Return the samples for each survivor in the next round, and how many of them get one more.

    The first number is 0 if the budget or the items are used up.
    """
    run, left = s.run[0], s.run[0]["budget"] - s.run[0]["spent"]
    if run["total"]:
        # A round of `total` samples is played in full or not at all. The exception is the first
        # round, which is cut short if the rule's whole budget is smaller than that.
        total = int(min(run["total"], left)) if run["rounds"] == 0 else run["total"]
        return divmod(total, survivors(s)) if total <= left else (0, 0)
    each = min(float(run["per_arm"]), run["items"] - run["each"], left / survivors(s))
    if run["goal"] > run["each"]:
        each = min(each, max(run["goal"] - run["each"], 1.0))
    return max(int(each), 0), 0


def _drive(
    step: Step,
    s: Standings,
    parameters: Floats,
    scratch: Floats,
    draw: Draw,
    recipe: Recipe,
    feed: Feed,
    key: Key,
    likelihood: Likelihood,
    first_run: int,
    scores: Floats,
    samples: Integers,
    capped: Flags,
    rounds: Integers,
    chances: Floats,
) -> None:
    """Play the runs from number `first_run` on, and write their results to the outcome arrays."""
    run = s.run[0]
    for r in range(len(samples)):
        if s.cap[0] == 0:
            return
        run["arms"], run["control"] = draw(recipe, feed, word(key, first_run + r))
        race(step, s, parameters, scratch, feed)
        capped[r], rounds[r] = run["status"] == CAPPED, run["rounds"]
        scores[r] = not capped[r] and is_correct(
            feed, run["arms"], s.order[: top(s)], run["control"], run["tolerance"]
        )
        samples[r] = s.cap[0] if capped[r] else run["spent"]
        if len(chances) and not capped[r]:
            arm, work = feed.arm[: run["arms"]], WORK_OF_TOTALS * run["rounds"] * run["arms"]
            chances[r] = chance_of_being_right(
                likelihood, arm, s.order[0], run["control"], run["tolerance"], work
            )


@called
def is_correct(feed: Feed, arms: int, chosen: Integers, control: int, tolerance: float) -> bool:
    """Return whether the k `chosen` arms are a correct answer.

    Each must be within the tolerance of the k-th best true mean. If there is a control, the chosen
    arm must also be the control itself, or truly better than it.
    """
    arm = feed.arm
    for i in chosen:
        clearly_better = 0
        for j in range(arms):
            clearly_better += arm[j]["true_mean"] - arm[i]["true_mean"] > tolerance + ROUNDING
        if clearly_better >= len(chosen):
            return False
        if control != NOBODY and control != i:
            return bool(arm[i]["true_mean"] > arm[control]["true_mean"] + ROUNDING)
    return True
