"""Four cheap simulators, with the true error rate and cost of any parameters.

Each plays one run, or with a `size` that many, so that other tuners' runs take no time.
"""

import bisect
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special, stats

DELTA = 0.05

Parameters = dict[str, Any]


class Problem(NamedTuple):
    play: Callable[..., tuple[Any, Any]]
    search: dict[str, dict[str, Any]]
    truth: Callable[[Parameters], tuple[float, float]]  # the error rate and the mean cost
    optimum: Callable[[], float] | None


# Two groups: how many to sample of each, to tell which mean is larger. B is noisier and dearer.
_GAP, _NOISE_OF_B, _PRICE_OF_B = 0.2, 2.0, 3


def two_groups(p: Parameters, _: object, rng: np.random.Generator, size: Any = None) -> Any:
    a = rng.normal(_GAP, 1 / math.sqrt(p["a"]), size)
    return a > rng.normal(0, _NOISE_OF_B / math.sqrt(p["b"]), size), p["a"] + _PRICE_OF_B * p["b"]


def _of_two_groups(p: Parameters) -> tuple[Any, Any]:
    noise = np.sqrt(1 / p["a"] + _NOISE_OF_B**2 / p["b"])
    return special.ndtr(-_GAP / noise), p["a"] + _PRICE_OF_B * p["b"]


def _best_two_groups() -> float:
    errors, costs = _of_two_groups({"a": np.arange(1, 1500)[:, None], "b": np.arange(1, 1500)})
    return float(costs[errors <= DELTA].min())


# Stock: below s, order up to s + q. No demand of a quarter may go unmet.
_WEEKS, _DEMAND, _PRICE_OF_AN_ORDER = 13, 20, 60


def stock(p: Parameters, _: object, rng: np.random.Generator, size: Any = None) -> Any:
    demands = (
        rng.poisson(_DEMAND, (_WEEKS, size)) if size else rng.poisson(_DEMAND, _WEEKS).tolist()
    )
    level, success, cost = p["s"] + p["q"], True, 0
    for demand in demands:
        orders = level < p["s"]
        level = level + orders * (p["s"] + p["q"] - level) - demand
        success, level = success & (level >= 0), level * (level > 0)
        cost = cost + level + _PRICE_OF_AN_ORDER * orders
    return success, cost


def _of_stock(p: Parameters) -> tuple[float, float]:
    """By the Markov chain of the level."""
    levels = np.arange(p["s"] + p["q"] + 1)
    filled = np.where(levels < p["s"], levels[-1], levels)
    met = stats.poisson.pmf(levels, _DEMAND)[filled[:, None] - levels] * (levels <= filled[:, None])
    moves = met + np.outer(1 - met.sum(axis=1), levels == 0)
    chances = unfailed = 1.0 * (levels == levels[-1])
    cost = 0.0
    for _ in range(_WEEKS):
        cost += _PRICE_OF_AN_ORDER * chances[: p["s"]].sum()
        chances, unfailed = chances @ moves, unfailed @ met
        cost += chances @ levels
    return 1 - unfailed.sum(), cost


def _best_stock() -> float:
    """With any q, a higher s is safer and dearer."""

    def cheapest(q: int) -> float:
        s = bisect.bisect(range(81), -DELTA, key=lambda s: -_of_stock({"s": s, "q": q})[0])
        return _of_stock({"s": s, "q": q})[1]

    return min(map(cheapest, range(121)))


# Four beams, each of which must bear a log-normal load.
_SPREADS, _PRICES = np.array([0.2, 0.3, 0.5, 0.8]), np.array([8.0, 1.0, 3.0, 0.5])
_BEAMS = "abcd"


def beams(p: Parameters, _: object, rng: np.random.Generator, size: Any = None) -> Any:
    strengths = np.array([p[beam] for beam in _BEAMS])
    loads = np.exp(_SPREADS * rng.standard_normal((size, 4) if size else 4))
    return (loads < strengths).all(axis=-1), _PRICES @ strengths


def _of_beams(p: Parameters) -> tuple[float, float]:
    strengths = np.array([p[beam] for beam in _BEAMS])
    return 1 - special.ndtr(np.log(strengths) / _SPREADS).prod(), _PRICES @ strengths


def _best_beams() -> float:
    """The problem is convex in the logarithms."""

    def room(logs: Any) -> float:
        return float(special.log_ndtr(logs / _SPREADS).sum() - math.log1p(-DELTA))

    constraint = {"type": "ineq", "fun": room}
    return optimize.minimize(
        lambda x: _PRICES @ np.exp(x), 2.5 * _SPREADS, constraints=constraint
    ).fun


# Best of three arms, in rounds: stop at a lead that shrinks with time. A round has a price too.
_MEANS, _ROUNDS, _PRICE_OF_A_ROUND = np.array([[0.3], [0.1], [0.0]]), np.arange(1, 25), 20


def three_arms(p: Parameters, _: object, rng: np.random.Generator, size: Any = None) -> Any:
    shape = (3, len(_ROUNDS))
    return _race(p, rng.standard_normal((size, *shape) if size else shape).cumsum(axis=-1))


def _race(p: Parameters, walks: Any) -> Any:
    a, b, c = np.moveaxis(p["batch"] * _MEANS * _ROUNDS + math.sqrt(p["batch"]) * walks, -2, 0)
    rival = np.maximum(b, c)
    lead = np.abs(np.maximum(a, np.minimum(b, c)) - rival)
    stops = lead > p["lead"] - p["shrink"] * p["batch"] * _ROUNDS
    stops[..., -1] = True
    last = stops.argmax(axis=-1)
    won = (a > rival)[np.arange(len(last)), last] if last.ndim else a[last] > rival[last]
    return won, (last + 1) * (3 * p["batch"] + _PRICE_OF_A_ROUND)


@functools.cache
def _walks() -> Any:
    return np.random.default_rng(2**40).standard_normal((200_000, 3, len(_ROUNDS))).cumsum(axis=-1)


def _of_three_arms(p: Parameters) -> tuple[float, float]:
    """From 200,000 runs, so the error rate is within 0.001."""
    parts = [_race(p, walks) for walks in np.split(_walks(), 100)]
    won, costs = np.concatenate(parts, axis=1)
    return 1 - won.mean(), costs.mean()


_GROUP = {"low": 10, "high": 5000, "log": True, "whole": True}
PROBLEMS = {
    "two groups": Problem(two_groups, {"a": _GROUP, "b": _GROUP}, _of_two_groups, _best_two_groups),
    "stock": Problem(
        stock,
        {"s": {"low": 0, "high": 80, "whole": True}, "q": {"low": 0, "high": 120, "whole": True}},
        _of_stock,
        _best_stock,
    ),
    "four beams": Problem(
        beams,
        {beam: {"low": 1, "high": 20, "log": True} for beam in _BEAMS},
        _of_beams,
        _best_beams,
    ),
    "three arms": Problem(
        three_arms,
        {
            "batch": {"low": 1, "high": 200, "log": True, "whole": True},
            "lead": {"low": 1, "high": 60, "log": True},
            "shrink": {"low": 0, "high": 0.3},
        },
        _of_three_arms,
        None,
    ),
}
