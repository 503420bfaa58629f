"""Test vectors: the formulas, and reward tapes with what they must give, to check a port with."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tuner.arrays import Floats
from tuner.errors import InputError
from tuner.live.replay import replay
from tuner.search.record import ScenarioLabel
from tuner.simulation.exploration import explore
from tuner.space.config_file import Tuned

NOTATION = (
    "There are n arms, numbered from 0. An arm has been pulled T times, m is its reward sum "
    "divided by T, and t is the pulls of all arms. first and second are the arms with the two "
    "largest m. τ is the tolerance. Ties go to the lowest number."
)
_PLAIN_USE = (
    "In each case, the k-th pull of arm i gives rewards[i][k]. A port must pull the arms in "
    "`pulls`, in that order, and give `answer`. A run that needs more than max_samples ends "
    "without one. In real use, shuffle the arms first."
)
_CONTEXTUAL_USE = (
    "Step t shows contexts[t], which is already standardised. A port must pull pulls[t], which "
    "gives rewards[t], and must then answer each of the `queries` as in `answers`."
)
# (arms, the gap between neighbours in units of the noise, max_samples)
_CASES = [
    (2, 2.0, 10**5),
    (2, 0.3, 20_000),
    (3, 0.5, 20_000),
    (5, 0.2, 20_000),
    (10, 0.3, 20_000),
    (4, 0.0, 300),
]


def as_vectors(config: dict[str, Any], tuned: Tuned, scenarios: Sequence[ScenarioLabel]) -> str:
    is_contextual = bool(tuned.configuration.budget)
    kept = (
        "format",
        "algorithm",
        "parameters",
        "contexts",
        "tolerance",
        "max_samples",
        "certified",
    )
    head = {key: config[key] for key in kept if key in config} | {
        "notation": NOTATION,
        "formulas": tuned.configuration.steps(),
        "use": _CONTEXTUAL_USE if is_contextual else _PLAIN_USE,
    }
    cases = [_contextual_case(tuned)] if is_contextual else _plain_cases(tuned, scenarios)
    lines = ",\n".join(f"    {json.dumps(case)}" for case in cases)  # a line each, not a number
    opening = json.dumps(head, indent=2, ensure_ascii=False).removesuffix("\n}")
    return f'{opening},\n  "cases": [\n{lines}\n  ]\n}}\n'


def _plain_cases(tuned: Tuned, scenarios: Sequence[ScenarioLabel]) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(0)
    configuration, noise = tuned.configuration, max(s.noise for s in scenarios) or 0.5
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
        run = replay(configuration, list(tapes), tuned.tolerance, cap, keep_pulls=True)
        yield {
            "arms": arms,
            "tolerance": tuned.tolerance,
            "max_samples": cap,
            "answer": run.leader if run.status == "done" else None,
            "pulls": run.pulls.tolist(),
            "rewards": [tape[:n].tolist() for tape, n in zip(tapes, run.counts, strict=True)],
        }


def _contextual_case(tuned: Tuned) -> dict[str, Any]:
    configuration, rng = tuned.configuration, np.random.default_rng(0)
    if configuration.algorithm.name in ("kernel_thompson", "epsilon_greedy"):
        raise InputError(f"{configuration.algorithm.name} pulls at random, so it has no vectors.")
    features, arms = len(tuned.encoding.features) if tuned.encoding else 1, 4
    budget = configuration.budget or 0
    contexts = np.round(rng.standard_normal((budget + 20, features)), 4)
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
