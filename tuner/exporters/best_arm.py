"""Converts a tuned `lil_ucb` into arguments for `LilUCB` of the package best-arm 0.1.1.

The rule lil'UCB pulls the arm whose average reward plus a confidence radius is largest. Its
parameters ε, β and δ set that radius, and σ is the noise that it assumes. The package best-arm
differs from the lil'UCB paper, which we follow, in three ways. It derives δ from an argument
`confidence`. It takes σ from its environment, the object that supplies the rewards. And its radius
after T pulls has ln((1 + ε)T), or ln(1 + T) if ε is 0, where the paper has ln((1 + ε)T + 2). The
first two can be made up for, but the third cannot, so our certificate does not carry over.
"""

import math
from typing import Any

from tuner.errors import InputError

_NOTES = [
    "The certificate does not carry over: best-arm runs another formula. Measure it there.",
    "Its radius lacks the paper's +2 inside the logarithm, so it is narrower in the first pulls.",
    "It answers the largest mean, not the most-pulled arm, and has no max_samples.",
]
_MINIMIZING = (
    "Smaller rewards are better here, but best-arm seeks the largest. Its environment must return "
    "1 − x for each reward x, or it finds the worst arm."
)


def arguments(config: dict[str, Any], n: int, noise: float) -> dict[str, Any]:
    """Return the arguments for `n` arms, in an environment whose `sigma` is `noise`."""
    p = config["parameters"]
    if config["algorithm"] != "lil_ucb":
        raise InputError(
            f"best-arm cannot express {config['algorithm']}, only lil_ucb. If the study searched "
            "that, add --algorithm lil_ucb."
        )
    if extras := [name for name in ("ls_stop", "tail_stop", "gap_function") if p.get(name)]:
        raise InputError(f"best-arm cannot express {' or '.join(extras)}. Tune without it.")
    epsilon, delta = p["epsilon"], p["delta"]
    # The radius takes ln(ln(…)/δ), which is negative at the first pull if δ is above this limit.
    if delta >= (limit := math.log(1 + epsilon) if epsilon else math.log(2)):
        raise InputError(
            f"best-arm cannot express delta {delta:g} with epsilon {epsilon:g}: its radius is then "
            f"undefined at the first pull. Tune with epsilon 0 and delta below 0.69, or keep delta "
            f"below {limit:.3g}."
        )

    warnings = [_MINIMIZING] if config.get("direction") == "minimize" else []
    return {
        "class": "best_arm.algorithms.lil_ucb.LilUCB",
        "arguments": {
            "confidence": _confidence(epsilon, delta),
            "epsilon": epsilon,
            # Its radius grows with (1 + β)·σ, and it takes σ from the environment. So our own σ
            # is folded into β.
            "beta": round((1 + p["beta"]) * p["sigma"] / noise - 1, 12),
            "lambda_param": p["lambda"] + p["lambda_arms"] / n,
        },
        "arms": n,
        "sigma": noise,
        "certified": False,
        "notes": [
            *warnings,
            *_NOTES,
            f"These are for {n} arms (see --arms), and an environment whose sigma is {noise:g}; "
            "best-arm takes 0.5 for one that has none. `confidence` is whatever gives the tuned "
            "delta there, and no guarantee.",
        ],
    }


def _confidence(epsilon: float, delta: float) -> float:
    """Return the `confidence` from which best-arm derives this δ, by inverting its formula."""
    if not epsilon:
        return 5 * delta
    c = ((2 + epsilon) / epsilon / math.log(1 + epsilon)) ** (1 + epsilon)
    return float((1 + math.sqrt(4 * c * delta)) ** 2 - 1)
