"""Whether an entry fares as well in a shared study as in one of its own, and on every seed."""

import dataclasses
import itertools
import math
import statistics
import sys
from typing import Any, NamedTuple

import joblib

from benchmarks.common import Rows
from tuner.progress import silent
from tuner.simulation.runner import parallel_simulator
from tuner.space import Space, load_space
from tuner.study.diagnostics.rivals import tune_rivals
from tuner.study.result import Candidate, Result, measured
from tuner.study.running import one_blas_thread
from tuner.study.stages.attempts import certify_cheapest, cheapest_of
from tuner.study.stages.certification import certify, plan_attempt
from tuner.study.stages.searching import new_trials, search_further
from tuner.study.stages.selection import select
from tuner.study.store.record import Attempt, Rival

_SEEDS = range(200, 210)  # the search was developed on others
_FIVE_MEANS = {"problems": [{"family": "means", "means": [1, 0.8, 0.7, 0.6, 0.5]}], "trials": 120}


class Found(NamedTuple):
    winner: Result
    rivals: list[Rival]

    @property
    def costs(self) -> dict[str, float]:
        return {r.candidate.label: r.cost for r in [self.winner, *(x.result for x in self.rivals)]}


def on_five_means() -> Rows:
    """The entries of heuristic.yaml, on means 1, 0.8, 0.7, 0.6 and 0.5."""
    return _compared(load_space("heuristic.yaml").content | _FIVE_MEANS)


def on_the_bundled_space() -> Rows:
    """heuristic.yaml."""
    return _compared(load_space("heuristic.yaml").content)


def _compared(content: dict[str, Any]) -> Rows:
    searches = {None: content["search"]} | {k: {k: v} for k, v in content["search"].items()}
    jobs = list(itertools.product(searches, _SEEDS))
    studies = joblib.Parallel(-1)(
        joblib.delayed(study)(content | {"search": searches[label]}, seed) for label, seed in jobs
    )
    found = dict(zip(jobs, studies, strict=True))
    winners = [found[None, seed].winner.cost for seed in _SEEDS]
    yield {"entry": "the winner", "median cost": statistics.median(winners)} | {
        "highest over lowest": max(winners) / min(winners),
        "highest over any study's lowest": max(winners) / min(s.winner.cost for s in studies),
    }
    for label in content["search"]:
        costs = [found[None, seed].costs[label] for seed in _SEEDS]
        ratios = [c / found[label, s].winner.cost for c, s in zip(costs, _SEEDS, strict=True)]
        held = [
            abs(math.log(rival.cost / shared.winner.cost / alone)) <= 1.96 * rival.relative_error
            for seed, shared in ((seed, found[None, seed]) for seed in _SEEDS)
            for rival in shared.rivals
            if rival.result.candidate.label == label
            for best in [found[shared.winner.candidate.label, seed]]
            for alone in [found[label, seed].winner.cost / best.winner.cost]
        ]
        yield {
            "entry": label,
            "median cost": statistics.median(costs),
            "over alone": f"{min(ratios):.2f} to {max(ratios):.2f}",
            "intervals that hold": f"{sum(held)} of {len(held)}",
        }


def study(content: dict[str, Any], seed: int) -> Found:
    """Without its front, its baselines and its stress test."""
    space = dataclasses.replace(load_space(content, to_certify=True), seed=seed)
    with parallel_simulator(seed, 1) as simulator, one_blas_thread():

        def attempt(terms: Space, candidate: Candidate) -> Attempt:
            return certify(terms, simulator, plan_attempt(terms, "", candidate, ""), silent)

        results = [result for result, _ in new_trials(space, simulator)]
        results = measured(results) + search_further(space, simulator, results, silent)
        contenders = select(space, simulator, results, silent)
        passed = cheapest_of(certify_cheapest(space, simulator, contenders, attempt, silent)[1])
        assert passed
        assert passed.cheapest
        rivals = tune_rivals(space, simulator, contenders, passed.cheapest, silent)
    found = Found(passed.cheapest, rivals)
    print(f"seed {seed}:", {k: round(x, 1) for k, x in found.costs.items()}, file=sys.stderr)
    return found
