"""This module makes the test case with which to check another implementation of a contextual rule.

The case has contexts and rewards, and the pulls and the answers that they must lead to.
"""

from typing import Any

import numpy as np

from tuner.sampling.contextual.exploration import explore
from tuner.sampling.tuned import Tuned


def cases(tuned: Tuned, noise: float) -> list[dict[str, Any]]:
    """Return one case, with 4 arms and 20 queries. Its noise is always 0.1, whatever `noise` is."""
    configuration, rng = tuned.configuration, np.random.default_rng(0)
    features, arms = len(tuned.encoding.features) if tuned.encoding else 1, 4
    budget, gamma = configuration.budget or 0, configuration.parameters["gamma"]
    assert isinstance(gamma, float)
    contexts = np.round(rng.standard_normal((budget + 20, features)), 4)
    # Every seventh context is moved so far from all others that the rule's regression of rewards on
    # contexts knows nothing there. All arms then have an estimated mean of 0 and an uncertainty of
    # 1, which tests how ties are broken.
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
    return [
        {
            "arms": arms,
            "pulls": pulls.tolist(),
            "answers": answers.tolist(),
            "rewards": rewards[np.arange(budget), pulls].tolist(),
            "contexts": contexts[:budget].tolist(),
            "queries": contexts[budget:].tolist(),
        }
    ]
