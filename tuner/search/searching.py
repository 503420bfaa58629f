"""Stage 1: trials, one after another, all on the search seeds."""

import math
from collections.abc import Sequence

import optuna

from tuner.progress import Progress
from tuner.search.margins import seems_to_pass
from tuner.search.racing import Race
from tuner.search.result import Result
from tuner.search.sampling import Sampler
from tuner.search.trials import as_trial, results_of
from tuner.simulation.runner import Simulator
from tuner.space import Space

_EFFORT = 0.05
# A trial is dropped once it clearly costs this many times the best of its own entry, or of any.
_OWN_BAR, _ANY_BAR = 1.1, 1.5


def search(
    space: Space, simulator: Simulator, study: optuna.Study, progress: Progress
) -> list[Result]:
    """Add trials until the study has its total or the space has no more, and return them all."""
    results = results_of(study)
    if len(results) >= space.trials:
        return results
    advance = progress("Searching", space.trials - len(results))
    sampler, race = Sampler(space), Race(space, simulator, "search", _EFFORT)
    passing = [result for result in results if seems_to_pass(space, result)]
    while len(results) < space.trials and (candidate := sampler.propose(results)):
        own = _cheapest([r for r in passing if r.candidate.label == candidate.label])
        best = _cheapest(passing)
        bar = min(
            own.cost * _OWN_BAR if own else math.inf, best.cost * _ANY_BAR if best else math.inf
        )
        result = race.run(candidate, own or best, bar)
        study.add_trial(as_trial(space, result))
        results.append(result)
        if seems_to_pass(space, result):
            passing.append(result)
        best = _cheapest(passing)
        state = f"best cost {best.cost:,.0f}" if best else "none passes yet"
        advance(1, f"trial {len(results)}, {state}")
    return results


def _cheapest(results: Sequence[Result]) -> Result | None:
    return min(results, key=lambda result: result.cost, default=None)
