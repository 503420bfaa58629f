"""Writes test vectors, with which someone can check their own implementation of a tuned rule.

The file has the rule's steps in words, and many test cases. Each case lists recorded rewards, with
the pulls and the answer that the rule must give on them.
"""

import json
from typing import Any

import numpy as np

from tuner.errors import InputError
from tuner.problems.direction import oriented
from tuner.sampling import SETTINGS
from tuner.sampling.tuned import Tuned

_MINIMIZING = "Smaller rewards are better: replace each reward x by 1 − x before any other step."
# Another implementation of the rule needs these keys of the configuration.
_KEPT = (
    *("format", "algorithm", "parameters", "contexts", "direction", "rounds", "control", "top"),
    *("tolerance", "max_samples", "certified"),
)


def as_vectors(config: dict[str, Any], tuned: Tuned, noise: float) -> str:
    """Return the vectors as JSON. The rewards of the cases have the standard deviation `noise`."""
    algorithm = tuned.configuration.algorithm
    if algorithm.draws_at_random:
        raise InputError(f"{algorithm.name} pulls at random, so it has no vectors.")
    setting = SETTINGS[algorithm.setting]
    first_steps = [_MINIMIZING] if tuned.direction == "minimize" else []
    head = {key: config[key] for key in _KEPT if key in config} | {
        "notation": setting.notation,
        "formulas": first_steps + tuned.configuration.steps(),
        "use": setting.use_of_vectors,
    }
    cases = setting.vectors(tuned, noise or 0.5)
    # The rules always maximise. If smaller is better, turn the rewards back into the user's own.
    for case in (case for case in cases if "rewards" in case):
        case["rewards"] = [
            np.asarray(oriented(np.array(seen), tuned.direction)).tolist()
            for seen in case["rewards"]
        ]
    # Write each case on one line. Indented JSON would give every single reward a line of its own.
    lines = ",\n".join(f"    {json.dumps(case)}" for case in cases)
    opening = json.dumps(head, indent=2, ensure_ascii=False).removesuffix("\n}")
    return f'{opening},\n  "cases": [\n{lines}\n  ]\n}}\n'
