"""How good a study's winners are, and how much they depend on its seed."""

import dataclasses
import statistics
import sys
from typing import Any

import joblib

from benchmarks.common import Rows
from tuner.hashing import digest
from tuner.progress import silent
from tuner.simulation.evidence import Evidence
from tuner.simulation.runner import parallel_simulator
from tuner.space import load_space
from tuner.study.result import Result, measured
from tuner.study.running import one_blas_thread
from tuner.study.stages.certification import certify, plan_attempt
from tuner.study.stages.guarding import choose
from tuner.study.stages.searching import new_trials
from tuner.study.store.definition import definition_of

# The search was developed on the first of these, so the second are the fairer test.
_SEEDS = (range(10), range(100, 110))
_FRESH_RUNS = 50_000


def on_one_scenario() -> Rows:
    """heuristic.yaml, with top_two left untuned, on difficulty 30 with 10 arms alone."""
    return _winners({"problems": [{"family": "difficulty", "arms": 10, "difficulty": 30}]})


def on_the_bundled_space() -> Rows:
    """heuristic.yaml, with top_two left untuned."""
    return _winners({})


def _winners(changes: dict[str, Any]) -> Rows:
    content = load_space("heuristic.yaml").content | changes
    content["search"]["top_two"] = {}
    for seeds in _SEEDS:
        outcomes = joblib.Parallel(-1)(joblib.delayed(_winner)(content, seed) for seed in seeds)
        costs, accuracies = zip(*filter(None, outcomes), strict=True)
        yield {
            "seeds": f"{seeds[0]} to {seeds[-1]}",
            "certified": len(costs),
            "reach 95%": sum(accuracy >= 0.95 for accuracy in accuracies),
            "lowest accuracy": min(accuracies),
            "median cost": statistics.median(costs),
            "highest cost": max(costs),
            "highest over median": max(costs) / statistics.median(costs),
        }


def _winner(content: dict[str, Any], seed: int) -> tuple[float, float] | None:
    """Its cost and its accuracy on new runs. The study ends with its certificate."""
    space = dataclasses.replace(load_space(content, to_certify=True), seed=seed)
    with parallel_simulator(seed, 1) as simulator, one_blas_thread():
        trials = measured(result for result, _ in new_trials(space, simulator))
        candidates = choose(space, simulator, trials, silent).candidates
        plan = plan_attempt(space, digest(definition_of(space)), candidates)
        if not (winner := certify(space, simulator, plan, silent).cheapest):
            return None
        configuration = winner.candidate.configuration(space)
        evidence = Evidence(simulator, configuration, space.scenarios, "benchmark")
        evidence.extend(dict.fromkeys(range(len(space.scenarios)), _FRESH_RUNS))
    fresh = Result.of(winner.candidate, evidence.tallies, space.costing)
    print(f"seed {seed}: {fresh.cost:.0f}, {fresh.accuracy:.2%}", file=sys.stderr)
    return fresh.cost, fresh.accuracy
