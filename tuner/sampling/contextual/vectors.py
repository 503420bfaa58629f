"""Contexts and rewards, with the pulls and the answers that they must give."""

from typing import Any

import numpy as np

from tuner.sampling.contextual.exploration import explore
from tuner.sampling.tuned import Tuned


def case(tuned: Tuned) -> dict[str, Any]:
    configuration, rng = tuned.configuration, np.random.default_rng(0)
    features, arms = len(tuned.encoding.features) if tuned.encoding else 1, 4
    budget, gamma = configuration.budget or 0, configuration.parameters["gamma"]
    assert isinstance(gamma, float)
    contexts = np.round(rng.standard_normal((budget + 20, features)), 4)
    # So far from all others that every arm has f̂ = 0 and s = 1, and ties must be broken.
    far = contexts[6::7, 0]
    far += np.ceil(20 + 30 / np.sqrt(gamma)) * np.arange(1, len(far) + 1)
    means = np.sin(contexts @ rng.standard_normal((features, arms)))[:budget]
    rewards = np.round(means + 0.1 * rng.standard_normal(means.shape), 4)
    pulls, answers = explore(
        configuration,
        contexts[:budget],
        rewards,
        contexts[budget:],
        np.uint64(0),
        np.ones(1, np.int64),
    )
    return {
        "arms": arms,
        "pulls": pulls.tolist(),
        "answers": answers.tolist(),
        "rewards": rewards[np.arange(budget), pulls].tolist(),
        "contexts": contexts[:budget].tolist(),
        "queries": contexts[budget:].tolist(),
    }
