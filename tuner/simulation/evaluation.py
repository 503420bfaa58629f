"""Measures given configurations on a fixed number of runs, for `tune evaluate` and `tune sweep`.

Nothing is tuned or certified here. A *configuration* is a rule with a value for each parameter, and
a *scenario* is one kind of problem.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

from tuner.algorithms import Configuration
from tuner.errors import InputError
from tuner.progress import Progress
from tuner.simulation.evidence import Evidence
from tuner.simulation.measurement import measurement
from tuner.simulation.runner import Simulator
from tuner.simulation.scenario import Scenario

# This name is hashed into the seeds, so these runs differ from those of any study.
STAGE = "evaluate"

_DEFAULT_RUNS = 2000
# With `--batch`, a rule requests several pulls before it sees their rewards, which is slow to
# simulate. Such a job is refused if it would take as long as more than this many pulls of a fast
# rule.
_MOST_REPLAY_WORK = 1e11


def evaluate_configurations(
    simulator: Simulator,
    configurations: Sequence[tuple[str, Configuration]],
    scenarios: Sequence[Scenario],
    runs: int | None,
    confidence: float,
    progress: Progress,
) -> list[dict[str, Any]]:
    """Return a row of figures for each labelled configuration in each scenario.

    All configurations meet the same rewards. Runs are simply counted as right or wrong. A study,
    where it can, instead averages each answer's probability of being right given the rewards that
    its run saw, which is more precise but relies on a model of the rewards. So these figures check
    a study independently.
    """
    scenarios = [dataclasses.replace(scenario, is_scored=False) for scenario in scenarios]
    totals = [runs or min(s.runs, _DEFAULT_RUNS // s.engine.scoring.efficiency) for s in scenarios]
    advance = progress("Simulating", len(configurations))
    rows = []
    for label, configuration in configurations:
        evidence = Evidence(simulator, configuration, scenarios, STAGE)
        if scenarios[0].batch > 1:
            _check_replays(simulator, configuration, scenarios, totals)
        for share in evidence.steps_to(totals):
            advance(share, label)
        for s, scenario in enumerate(scenarios):
            name, parameters = configuration.algorithm.name, configuration.parameters
            row = measurement(
                name,
                parameters,
                scenario.name,
                scenario.problem,
                evidence.tallies[s],
                confidence,
                scenario.constraint,
            )
            rows.append({"label": label, **row})
    return rows


def _check_replays(
    simulator: Simulator,
    configuration: Configuration,
    scenarios: Sequence[Scenario],
    totals: Sequence[int],
) -> None:
    """Refuse a job whose pulls come in batches so small that it would take too long.

    To choose each batch, the rule is replayed from the start of its run. So the time grows with the
    square of a run's length, which is estimated here from a few runs without batches.
    """
    singly = [dataclasses.replace(scenario, batch=1) for scenario in scenarios]
    probe = Evidence(simulator, configuration, singly, STAGE)
    probe.extend({s: min(n, 50) for s, n in enumerate(totals)})
    batched = Evidence(simulator, configuration, scenarios, STAGE)
    work = sum(n * batched.work_of(s, probe.tallies[s].mean_samples) for s, n in enumerate(totals))
    if work > _MOST_REPLAY_WORK:
        raise InputError(
            f"Batches of {scenarios[0].batch} would replay about {work:.0e} pulls, past the limit "
            f"of {_MOST_REPLAY_WORK:.0e}. Use a larger --batch, or fewer --runs."
        )
