"""How good the winners are, against those of plain Optuna studies with as many simulated pulls."""

import contextlib
import dataclasses
import math
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import optuna

from benchmarks.common import Rows
from tuner.algorithms import Configuration
from tuner.progress import silent
from tuner.simulation.evidence import Evidence
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.runner import Batch, Simulator, parallel_simulator
from tuner.simulation.tally import Tally
from tuner.space import Space, load_space
from tuner.study.proposals.driving import suggest
from tuner.study.running import run_study
from tuner.study.store.folder import Folder

_SEEDS, _FRESH_RUNS = range(10), 100_000
# (sampler, runs for each trial, cap). Uncapped, a few costly trials use up most of the pulls.
_PLAIN_STUDIES = {
    "random, 200 runs": (optuna.samplers.RandomSampler, 200, None),
    "TPE, 200 runs": (optuna.samplers.TPESampler, 200, None),
    "TPE, 2,000 runs": (optuna.samplers.TPESampler, 2000, None),
    "TPE, 200 runs, capped": (optuna.samplers.TPESampler, 200, 20_000),
}
_AFTER_THE_CHOICE = ("baseline", "rival", "front", "stress")


class _Spent(Exception):
    """The budget of pulls is."""


@dataclasses.dataclass
class _Meter:
    """A simulator that counts the pulls that go into choosing a winner."""

    simulator: Simulator
    budget: float = math.inf
    pulls: int = 0

    def __call__(self, batches: Sequence[Batch]) -> list[Outcomes]:
        if self.pulls >= self.budget:
            raise _Spent
        results = self.simulator(batches)
        for batch, result in zip(batches, results, strict=True):
            if not batch.stage.startswith(_AFTER_THE_CHOICE):
                self.pulls += int(result.samples.sum())
        return results


def on_one_scenario() -> Rows:
    """heuristic.yaml's ranges on difficulty 30 with 10 arms, over 10 study seeds."""
    problem = {"family": "difficulty", "arms": 10, "difficulty": 30}
    content = {**load_space("heuristic.yaml").content, "problems": [problem]}
    return _compare(load_space(content, to_certify=True), goal=1300)


def on_the_bundled_space() -> Rows:
    """heuristic.yaml, over 10 study seeds."""
    return _compare(load_space("heuristic.yaml", to_certify=True), goal=950)


def _compare(unseeded: Space, goal: float) -> Rows:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    outcomes: dict[str, list[tuple[float, float] | None]] = {}
    for seed in _SEEDS:
        space = dataclasses.replace(unseeded, seed=seed)
        with parallel_simulator(seed, None) as simulator:
            meter = _Meter(simulator)
            winners = {"ours": _our_winner(space, meter)}
            for name, (sampler, runs, cap) in _PLAIN_STUDIES.items():
                limited = _Meter(simulator, budget=meter.pulls)
                searched = load_space({**space.content, "max_samples": cap}) if cap else space
                winners[name] = _plain_winner(searched, limited, sampler(seed=seed), runs)
            for method, winner in winners.items():
                twin = next(other for other in winners if winners[other] == winner)
                if twin == method:
                    outcome = winner and _on_fresh_runs(space, simulator, winner)
                else:  # it would meet the same rewards again
                    outcome = outcomes[twin][-1]
                outcomes.setdefault(method, []).append(outcome)
                print(f"seed {seed}, {meter.pulls:.2g} pulls, {method}: {outcome}", file=sys.stderr)
    for method, own in outcomes.items():
        found = [outcome for outcome in own if outcome]
        passing = [cost for cost, accuracy in found if accuracy >= unseeded.target]
        yield {
            "method": method,
            "winners": len(found),
            "meet 1-δ": len(passing),
            f"and cost ≤ {goal}": sum(cost <= goal for cost in passing),
            "median cost": statistics.median(cost for cost, _ in found) if found else None,
            "highest cost": max((cost for cost, _ in found), default=None),
            "lowest accuracy": min((accuracy for _, accuracy in found), default=None),
        }


def _our_winner(space: Space, simulator: Simulator) -> Configuration | None:
    with tempfile.TemporaryDirectory() as folder:
        record, _ = run_study(space, simulator, Folder(Path(folder)), silent)
    return record.winner.candidate.configuration(space) if record.winner else None


def _plain_winner(
    space: Space, simulator: Simulator, sampler: optuna.samplers.BaseSampler, runs: int
) -> Configuration | None:
    """The cheapest trial that met the constraint on its own `runs`, when the pulls are spent."""
    feasible: dict[float, Configuration] = {}

    def objective(trial: optuna.Trial) -> float:
        entry = space.entries[trial.suggest_categorical("algorithm", list(space.entries))]
        values = {k: suggest(trial, f"{entry.label}.{k}", d) for k, d in entry.searched.items()}
        configuration = entry.configuration(values)
        tallies = _measure(space, simulator, configuration, "search", runs)
        cost, shortfall = (
            space.costing.cost(dict(enumerate(tallies))),
            space.target - _worst(tallies),
        )
        trial.set_constraint("accuracy", shortfall)
        if shortfall <= 0:
            feasible[cost] = configuration
        return cost

    with contextlib.suppress(_Spent):
        optuna.create_study(sampler=sampler).optimize(objective)
    return feasible[min(feasible)] if feasible else None


def _on_fresh_runs(
    space: Space, simulator: Simulator, configuration: Configuration
) -> tuple[float, float]:
    """Its cost and its accuracy."""
    tallies = _measure(space, simulator, configuration, "benchmark", _FRESH_RUNS)
    return space.costing.cost(dict(enumerate(tallies))), _worst(tallies)


def _measure(
    space: Space, simulator: Simulator, configuration: Configuration, stage: str, runs: int
) -> list[Tally]:
    evidence = Evidence(simulator, configuration, space.scenarios, stage)
    list(evidence.steps_to([runs] * len(space.scenarios)))
    return list(evidence.tallies.values())


def _worst(tallies: Sequence[Tally]) -> float:
    return min(tally.accuracy for tally in tallies)
