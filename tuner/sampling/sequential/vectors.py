"""Reward tapes, with the pulls and the answer that they must give."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError
from tuner.problems.direction import oriented
from tuner.sampling.sequential.replay import replay
from tuner.sampling.tuned import Tuned

# (arms, the gap between neighbours in units of the noise, max_samples)
_CASES = [
    (2, 2.0, 10**5),
    (2, 0.3, 20_000),
    (3, 0.5, 20_000),
    (5, 0.2, 20_000),
    (10, 0.3, 20_000),
    (4, 0.0, 300),
]


def cases(tuned: Tuned, noise: float) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(0)
    configuration, noise = tuned.configuration, noise or 0.5
    if configuration.algorithm.draws_at_random:
        raise InputError(f"{configuration.algorithm.name} pulls at random, so it has no vectors.")
    only_rates = configuration.algorithm.needs_unit_rewards(configuration.parameters)
    for place, (arms, gap, cap) in enumerate(_CASES):
        gaps = gap * rng.permutation(arms)[:, None]
        tapes: Floats
        if only_rates or (place % 2 and noise <= 0.5):  # zeros and ones tie often, as ports must
            rate = 0.5 - np.sqrt(max(0.25 - noise**2, 0))
            tapes = 1.0 * (rng.random((arms, cap)) < rate * (1 + gaps / (1 + gaps.max())))
        else:
            digits = 3 - int(np.floor(np.log10(noise)))
            tapes = np.round(noise * (rng.standard_normal((arms, cap)) + gaps), digits) + 0.0
        # They are exported in the user's sign, and must come back from it to the last bit.
        tapes = oriented(oriented(tapes, tuned.direction), tuned.direction)
        run = replay(configuration, list(tapes), tuned.tolerance, cap, keep_pulls=True)
        yield {
            "arms": arms,
            "tolerance": tuned.tolerance,
            "max_samples": cap,
            "answer": run.leader if run.status == "done" else None,
            "pulls": run.pulls.tolist(),
            "rewards": [tape[:n].tolist() for tape, n in zip(tapes, run.counts, strict=True)],
        }
