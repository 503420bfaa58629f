"""Live experiments: how long a step takes, and how often the checks warn."""

import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tuner
from benchmarks.common import Rows
from tuner.core.arrays import Floats

_EXPERIMENTS = 200  # on sound logs, and a quarter as many for each fault
_MOST_DAYS = 28  # of a batch each
_DIP = 0.7
_STEPS = 50

Draw = Callable[[np.random.Generator, Floats], Floats]


class _Case(NamedTuple):
    means: list[float]
    draw: Draw
    noise: float
    tolerance: float
    batch: int


def _rates(rng: np.random.Generator, means: Floats) -> Floats:
    return 1.0 * (rng.random(len(means)) < means)


_CASES = {
    "rates near 1%": _Case([0.012, 0.01, 0.009, 0.008], _rates, 0.11, 0.002, 3000),
    "rates near 10%": _Case([0.13, 0.11, 0.1, 0.09], _rates, 0.34, 0.01, 600),
    "rates near 50%": _Case([0.55, 0.5, 0.48, 0.45], _rates, 0.5, 0.02, 250),
    "50 rates": _Case([*np.linspace(0.2, 0.5, 49), 0.6], _rates, 0.5, 0.03, 400),
    "ratings, 1 to 5": _Case(
        [3.6, 3.5, 3.4, 3.3], lambda rng, m: 1.0 + rng.binomial(4, (m - 1) / 4), 1, 0.05, 150
    ),
    "Gaussian": _Case([1, 0.95, 0.9, 0.85], lambda rng, m: rng.normal(m, 0.5), 0.5, 0.02, 150),
    "log-normal": _Case(
        [1, 0.9, 0.85, 0.8], lambda rng, m: m * rng.lognormal(-0.5, 1, len(m)), 1.3, 0.05, 300
    ),
}


def step_with_a_long_log() -> Rows:
    """Milliseconds for `ask` and `tell` of one pull, with every check."""
    rng = np.random.default_rng(0)
    case = _Case([0.5, 0.5], _rates, 5, 0, 1)  # told so much noise, no rule stops
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.csv")
        for rule, rows in [("uniform", 1000), ("uniform", 10**6), ("top_two", 10**6)]:
            config = _config(rule, {"pulls": 10**6} if rule == "uniform" else {}, case)
            lines = [f"{'ab'[k % 2]},{x}\n" for k, x in enumerate(rng.integers(2, size=rows))]
            log.write_text("arm,reward\n" + "".join(lines))
            experiment = tuner.Experiment(config, log, ["a", "b"])
            experiment.tell(experiment.ask(), rng.integers(2, size=1))  # which compiles
            start = time.process_time()
            for _ in range(_STEPS):
                experiment.tell(experiment.ask(), rng.integers(2, size=1))
            milliseconds = 1000 * (time.process_time() - start) / _STEPS
            yield {"rule": rule, "rows": rows, "CPU ms": milliseconds}


def warnings_by_fault() -> Rows:
    """The share of whole experiments that end under a warning, which withholds their answer."""
    for name, case in _CASES.items():
        row: dict[str, object] = {"rewards": name}
        for fault, word in (("sound", ""), ("sorted", "look sorted"), ("dip", "drift")):
            runs = _EXPERIMENTS if fault == "sound" else _EXPERIMENTS // 4
            totals = Counter[str]()
            for seed in range(runs):
                said, samples = _experiment(case, fault, seed)
                totals.update(warned=any(word in warning for warning in said), samples=samples)
            row.setdefault("samples", totals["samples"] // runs)
            row[fault] = totals["warned"] / runs
        yield row


def _experiment(case: _Case, fault: str, seed: int) -> tuple[list[str], int]:
    """Its last warnings, and its samples."""
    rng, means = np.random.default_rng(seed), np.array(case.means)
    config = _config("top_two", {}, case) | {"max_samples": _MOST_DAYS * case.batch}
    experiment = tuner.Experiment(config, arms=[str(arm) for arm in range(len(means))], seed=seed)
    day, samples = int(rng.integers(7)), 0
    with warnings.catch_warnings(action="ignore", category=tuner.InputWarning):
        while pulls := experiment.ask(case.batch // 4 if fault == "sound" else case.batch):
            arms = np.array(pulls, int)
            rewards = case.draw(rng, means[arms] * (_DIP if fault == "dip" and day % 7 > 4 else 1))
            for arm in np.unique(arms) if fault == "sorted" else ():
                rewards[arms == arm] = np.sort(rewards[arms == arm])[::-1]
            experiment.tell(pulls, rewards.tolist())
            day, samples = day + 1, samples + len(pulls)
        return experiment.peek()["warnings"], samples


def _config(algorithm: str, parameters: dict[str, Any], case: _Case) -> dict[str, Any]:
    """With a certificate that fits the case, so that every check runs."""
    terms = {"tolerance": case.tolerance, "max_samples": 2}
    covers: dict[str, Any] = terms | {"arms": [len(case.means)] * 2, "noise": case.noise}
    covers["scenarios"] = [{"arms": covers["arms"], "noise": case.noise}]
    rule = {"algorithm": algorithm, "parameters": parameters | {"sigma": case.noise}, "delta": 0.05}
    certificate = {"certified": True, "certificate": {"covers": covers}}
    return {**rule, **terms, "max_samples": 10**7, **certificate}
