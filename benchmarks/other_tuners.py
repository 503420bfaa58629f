"""python -m benchmarks.other_tuners: Optuna and SMAC3 on the simulators. It needs torch and smac.

The answers are kept in `ANSWERS`, for the benchmark `tuners`. Running it again resumes.
"""

import itertools
import json
import math
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from benchmarks.simulators import DELTA, PROBLEMS, Parameters, Problem

CALLS = 60_000
ANSWERS = Path(tempfile.gettempdir(), "other-tuners.jsonl")
SEEDS = range(10)
TRIALS = {"TPE": (30, 60, 150, 300), "GP": (30, 60, 120), "SMAC3": (40, 80)}

Measure = Callable[[Parameters], tuple[float, float]]  # a cost, and a constraint that is met at ≤ 0


def answer(tuner: str, problem: Problem, trials: int, margin: bool, seed: int) -> Parameters | None:
    """The cheapest trial that met the constraint. All meet the same random numbers, as ours do."""
    runs, passed = CALLS // trials, []
    # The margin: a one-sided 95% Clopper–Pearson bound must reach the target.
    allowed = stats.binom.ppf(0.05, runs, DELTA) - 1 if margin else DELTA * runs

    def measure(parameters: Parameters) -> tuple[float, float]:
        successes, costs = problem.play(parameters, {}, np.random.default_rng(seed), runs)
        cost, failures = float(np.mean(costs)), runs - int(np.sum(successes))
        if failures <= allowed:
            passed.append((cost, parameters))
        # Logarithms, which suit their models far better than raw figures do.
        return math.log1p(cost), math.log((failures + 1) / (allowed + 1))

    (_smac if tuner == "SMAC3" else _optuna)(tuner, problem, measure, trials, seed)
    return min(passed, key=lambda pair: pair[0])[1] if passed else None


def _optuna(tuner: str, problem: Problem, measure: Measure, trials: int, seed: int) -> None:
    import optuna

    def suggest(trial: optuna.Trial, name: str, r: dict[str, Any]) -> float:
        bounds, log = (r["low"], r["high"]), r.get("log", False)
        if not r.get("whole"):
            return trial.suggest_float(name, *bounds, log=log)
        if tuner == "GP":  # its own search of whole numbers is ten times slower
            return round(trial.suggest_float(name, *bounds, log=log))
        return trial.suggest_int(name, *bounds, log=log)

    def objective(trial: optuna.Trial) -> float:
        cost, shortfall = measure({k: suggest(trial, k, r) for k, r in problem.search.items()})
        trial.set_constraint("accuracy", shortfall)  # Optuna 5's form of `constraints_func`
        return cost

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    kind = optuna.samplers.TPESampler if tuner == "TPE" else optuna.samplers.GPSampler
    optuna.create_study(sampler=kind(seed=seed)).optimize(objective, trials)


def _smac(tuner: str, problem: Problem, measure: Measure, trials: int, seed: int) -> None:
    """It has no constraints, so a miss is penalised."""
    import ConfigSpace
    import smac

    def target(config: Any, seed: int = 0) -> float:
        cost, shortfall = measure({name: np.asarray(x).item() for name, x in config.items()})
        return cost + 3 * max(shortfall, 0)

    space = ConfigSpace.ConfigurationSpace(seed=seed)
    for name, r in problem.search.items():
        kind = ConfigSpace.Integer if r.get("whole") else ConfigSpace.Float
        space.add(kind(name, (r["low"], r["high"]), log=r.get("log", False)))
    with tempfile.TemporaryDirectory() as folder:
        terms = smac.Scenario(
            space, output_directory=Path(folder), deterministic=True, n_trials=trials, seed=seed
        )
        smac.HyperparameterOptimizationFacade(terms, target, logging_level=False).optimize()


def stored() -> list[dict[str, Any]]:
    return list(map(json.loads, ANSWERS.read_text().splitlines())) if ANSWERS.exists() else []


def store(row: dict[str, Any]) -> None:
    with ANSWERS.open("a") as file:
        print(json.dumps(row), file=file)


def main() -> None:
    warnings.simplefilter("ignore")
    done = [row["job"] for row in stored()]
    for tuner, counts in TRIALS.items():
        for trials, margin, seed, name in itertools.product(counts, (True, False), SEEDS, PROBLEMS):
            if (job := [name, tuner, trials, margin, seed]) not in done:
                store({"job": job, "answer": answer(tuner, PROBLEMS[name], trials, margin, seed)})


if __name__ == "__main__":
    main()
