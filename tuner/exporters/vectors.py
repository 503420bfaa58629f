"""Test vectors: the formulas, and reward tapes with what they must give, to check a port with."""

import json
from typing import Any

import numpy as np

from tuner.errors import InputError
from tuner.problems.direction import oriented
from tuner.sampling import SETTINGS
from tuner.sampling.tuned import Tuned

_MINIMIZING = "Smaller rewards are better: replace each reward x by 1 − x before any other step."


def as_vectors(config: dict[str, Any], tuned: Tuned, noise: float) -> str:
    algorithm = tuned.configuration.algorithm
    if algorithm.draws_at_random:
        raise InputError(f"{algorithm.name} pulls at random, so it has no vectors.")
    setting = SETTINGS[algorithm.setting]
    kept = (
        "format",
        "algorithm",
        "parameters",
        "contexts",
        "direction",
        "rounds",
        "control",
        "top",
        "tolerance",
        "max_samples",
        "certified",
    )
    first_steps = [_MINIMIZING] if tuned.direction == "minimize" else []
    head = {key: config[key] for key in kept if key in config} | {
        "notation": setting.notation,
        "formulas": first_steps + tuned.configuration.steps(),
        "use": setting.use_of_vectors,
    }
    cases = setting.vectors(tuned, noise or 0.5)
    for case in (case for case in cases if "rewards" in case):
        case["rewards"] = [
            np.asarray(oriented(np.array(seen), tuned.direction)).tolist()
            for seen in case["rewards"]
        ]
    lines = ",\n".join(f"    {json.dumps(case)}" for case in cases)  # a line each, not a number
    opening = json.dumps(head, indent=2, ensure_ascii=False).removesuffix("\n}")
    return f'{opening},\n  "cases": [\n{lines}\n  ]\n}}\n'
