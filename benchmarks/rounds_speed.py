"""The rules for rounds beside numpy versions that play 2,000 runs at once."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.common import Rows, seconds
from tuner.core.arrays import Floats
from tuner.space import load_space

_RUNS, _PRIOR, _SIGMA = 2000, 5, 0.5
_BY_DAY = {
    "tolerance": 0.002,
    "rounds": {"total": 6000, "swings": False},
    "problems": [
        {"family": "random", "arms": 4, "low": 0.04, "high": 0.05, "rewards": "bernoulli"}
    ],
}
_BY_ITEM = {
    "tolerance": 0.01,
    "rounds": {"per_arm": 10},
    "problems": [{"family": "items", "arms": 30, "items": 500}],
}
_RULES: dict[str, dict[str, Any]] = {"racing": {}, "kn": {}, "even_split": {"rounds": 30}}


def against_numpy() -> Rows:
    """CPU time of numpy over ours, on one core. Their mean samples should agree."""
    for problem, content in {"by the day": _BY_DAY, "shared items": _BY_ITEM}.items():
        for rule, parameters in _RULES.items():
            space = load_space(content | {"search": {rule: parameters}})
            (scenario,), configuration = space.scenarios, space.entries[rule].configuration({})
            cap, samples = np.array([scenario.max_samples]), {}

            def ours(
                s: Any = scenario, c: Any = configuration, cap: Any = cap, found: Any = samples
            ) -> None:
                found["ours"] = s.engine.simulate(c, s, 0, range(_RUNS), cap).samples.mean()

            def theirs(rule: str = rule, content: Any = content, found: Any = samples) -> None:
                found["numpy"] = _in_numpy(rule, content).mean()

            ratio = seconds(theirs, time.process_time) / seconds(ours, time.process_time)
            yield {"problem": problem, "rule": rule, "times faster": ratio, **samples}


def _in_numpy(rule: str, content: dict[str, Any]) -> Floats:
    """The samples of each run. Finished runs leave the arrays."""
    rng, tau, n = np.random.default_rng(0), content["tolerance"], content["problems"][0]["arms"]
    play, items = (_days(rng, n), np.inf) if content is _BY_DAY else (_items(rng, n), 500)
    prior = _PRIOR * _SIGMA**2 * (2 if items == np.inf else 1)
    runs, alive, spent = np.arange(_RUNS), np.ones((_RUNS, n), bool), np.zeros(_RUNS)
    count, sums, products = np.zeros(_RUNS), np.zeros((_RUNS, n)), np.zeros((_RUNS, n, n))
    fixed, rounds = None, 0
    while len(runs):
        size, total, product = play(runs, alive, rounds)
        count, sums, products, rounds = count + size, sums + total, products + product, rounds + 1
        spent[runs] += size * alive.sum(axis=1)
        means, own = sums / count[:, None], np.einsum("rii->ri", products)
        each, is_over = np.arange(len(runs)), count >= items
        if rule == "racing":
            leader = np.where(alive, means, -np.inf).argmax(axis=1)
            d = means[each, leader, None] - means
            squares = (
                own[each, leader, None] + own - 2 * products[each, leader] - count[:, None] * d**2
            )
            scale = (1 - count / items) / count / (count - 1 + _PRIOR)
            alive &= d + tau <= 3 * np.sqrt((squares + prior) * scale[:, None])
            alive[each, leader] = True
        elif rule == "kn" and count[0] >= 20:
            d, r = means[:, :, None] - means[:, None, :], count[:, None, None]
            if fixed is None:
                squares = own[:, :, None] + own[:, None, :] - 2 * products - r * d**2
                fixed = (
                    (r - 1)
                    * ((0.1 / (n - 1)) ** (-2 / (r - 1)) - 1)
                    * (squares + prior)
                    / (r - 1 + _PRIOR)
                )
            margins = np.maximum(fixed / (2 * tau * r) - tau / 2, 0)
            alive &= ~((d > margins) & alive[:, :, None]).any(axis=1)
            pairs = alive[:, :, None] & alive[:, None, :] & ~np.eye(n, dtype=bool)
            is_over |= ~((margins > 0) & pairs).any(axis=(1, 2))
        on = ~is_over & (alive.sum(axis=1) > 1) & (rule != "even_split" or rounds < 30)
        runs, alive, count, sums, products = runs[on], alive[on], count[on], sums[on], products[on]
        fixed = None if fixed is None else fixed[on]
    return spent


# (runs, alive, round) → each survivor's samples, their sums, and the sums of their products
Play = Callable[[Any, Any, int], tuple[Any, Any, Any]]


def _days(rng: np.random.Generator, n: int) -> Play:
    rates = rng.uniform(0.04, 0.05, (_RUNS, n))

    def play(runs: Any, alive: Any, _: int) -> tuple[Any, Any, Any]:
        size = 6000 // alive.sum(axis=1)
        wins = rng.binomial(size[:, None] * alive, rates[runs])
        products = wins[:, :, None] * wins[:, None, :] / size[:, None, None]
        products[:, range(n), range(n)] = wins
        return size, wins, products

    return play


def _items(rng: np.random.Generator, n: int) -> Play:
    rates, shape = rng.normal(0.7, 0.03, (_RUNS, n, 1)), (_RUNS, n, 500)
    is_shared = rng.random(shape, np.float32) < 0.5**0.5
    table = (
        np.where(is_shared, rng.random((_RUNS, 1, 500), np.float32), rng.random(shape, np.float32))
        < rates
    )

    def play(runs: Any, alive: Any, rounds: int) -> tuple[Any, Any, Any]:
        scores = table[runs, :, 10 * rounds : 10 * rounds + 10].astype(np.float32)
        return 10, scores.sum(axis=2), scores @ scores.transpose(0, 2, 1)

    return play
