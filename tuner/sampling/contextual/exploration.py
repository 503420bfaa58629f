"""This module has the loop that runs a contextual rule, in simulations and in live experiments.

A context is a vector of features that is seen before a pull. The rule first spends its budget of
pulls on learning, one context at a time. It is then asked for the best arm in new contexts, the
queries. A simulated run is scored by the share of queries that it answers correctly.
"""

import math
from typing import Any

import numba
import numpy as np

from tuner.algorithms import Configuration
from tuner.algorithms.contextual.base import ANSWER, ContextualAlgorithm, Policy
from tuner.algorithms.contextual.regression import Regression, new_regression, observe, predict
from tuner.core.arrays import Floats, Integers
from tuner.core.compiling import FLOATS, INTEGERS, TABLE, entry_point
from tuner.core.streams import Key, child, word
from tuner.problems.contexts import Contexts, Episode
from tuner.simulation.outcomes import ROUNDING, Outcomes
from tuner.simulation.scenario import Scenario

NOT_CHOSEN = -1

_POLICY_SIGNATURE = numba.int64(FLOATS, FLOATS, FLOATS, numba.int64, numba.uint64)
_EXPLORE_SIGNATURE = numba.void(
    *(numba.types.FunctionType(_POLICY_SIGNATURE), FLOATS, numba.int64),
    numba.typeof(new_regression(2, 2, 2, 1.0, 1.0)),
    *(TABLE, TABLE, numba.uint64, INTEGERS, TABLE, INTEGERS),
)


def explore(
    configuration: Configuration,
    contexts: Floats,
    rewards: Floats,
    queries: Floats,
    key: Key,
    cap: Integers,
) -> tuple[Integers, Integers]:
    """Return the arm pulled in each of the `contexts`, and the answer to each of the `queries`.

    `rewards` has a row for each context and a column for each arm. The loop halts at the first pull
    whose reward is NaN, and all later choices are `NOT_CHOSEN`. Setting `cap[0]` to 0 cancels it.
    """
    p: dict[str, Any] = configuration.parameters
    steps, arms = rewards.shape
    model = new_regression(arms, steps, contexts.shape[1], p["gamma"], p["regularization"])
    choices = np.full(steps + len(queries), NOT_CHOSEN, np.int64)
    policy, loop = compiled(configuration)
    everything = np.vstack([contexts, queries])
    room = np.empty((2, arms))
    loop(
        policy,
        configuration.packed,
        p["burn_in"],
        model,
        everything,
        rewards,
        key,
        cap,
        room,
        choices,
    )
    return choices[:steps], choices[steps:]


def source_of(scenario: Scenario) -> Contexts:
    assert isinstance(scenario.distribution, Contexts)
    return scenario.distribution


def play_episode(
    configuration: Configuration, source: Contexts, key: int, run: int, cap: Integers
) -> tuple[Episode, Integers, Integers]:
    """Simulate one run, and return its contexts and rewards, its pulls and its answers.

    An `Episode` holds the contexts and rewards of one run. Its first `source.tests` contexts are
    the queries, and the rule learns from the others.
    """
    budget, tests = configuration.budget, source.tests
    assert budget
    episode = source.episode(child(child(key, run), 0), budget)
    contexts, rewards, own = episode.contexts, episode.rewards, child(child(key, run), 1)
    return episode, *explore(
        configuration, contexts[tests:], rewards[tests:], contexts[:tests], own, cap
    )


def simulate(
    configuration: Configuration, scenario: Scenario, key: int, runs: range, cap: Integers
) -> Outcomes:
    """Simulate the numbered `runs`, as `Setting.simulate` describes."""
    source = source_of(scenario)
    outcomes = Outcomes.blank(len(runs))
    for r, run in enumerate(runs):
        if cap[0] == 0:
            break
        episode, pulls, answers = play_episode(configuration, source, key, run, cap)
        truths = episode.rewards[: source.tests]
        regrets = truths.max(axis=1) - truths[np.arange(source.tests), answers]
        outcomes.scores[r] = np.mean(regrets <= scenario.tolerance + ROUNDING)
        outcomes.regrets[r], outcomes.samples[r] = regrets.mean(), len(pulls)
    return outcomes


def compiled(configuration: Configuration) -> tuple[Policy, Any]:
    """Return the rule's function that chooses an arm, and the loop, both compiled on first use."""
    assert isinstance(configuration.algorithm, ContextualAlgorithm)
    policy = entry_point(configuration.algorithm.policy, _POLICY_SIGNATURE)
    return policy, entry_point(_explore, _EXPLORE_SIGNATURE)


def _explore(
    policy: Policy,
    parameters: Floats,
    burn_in: int,
    model: Regression,
    contexts: Floats,
    rewards: Floats,
    key: Key,
    cap: Integers,
    room: Floats,
    choices: Integers,
) -> None:
    """Fill in `choices` for all `contexts`. Those beyond the rows of `rewards` are the queries.

    `room` is working memory, with two rows that have a place for each arm.
    """
    steps, arms = rewards.shape
    estimates, widths = room[0], room[1]
    for step in range(len(contexts)):
        x = contexts[step]
        if cap[0] == 0:
            return
        if step < min(burn_in * arms, steps):
            arm = step % arms
        else:
            for a in range(arms):
                estimates[a], widths[a] = predict(model, a, x)
            when = step if step < steps else ANSWER
            arm = policy(estimates, widths, parameters, when, word(key, step))
        choices[step] = arm
        if step < steps:
            if math.isnan(rewards[step, arm]):
                return
            observe(model, step, arm, x, rewards[step, arm])
