"""Measures the winner's rivals: the other rules, each tuned in the same way as the winner.

A saving over an untuned rule would flatter the winner, so the summary compares it with these. An
*entry* is one rule under `search` in the space file, and a *contender* is a tuned entry with its
surrogate model, from which it can *guess* its cheapest configuration that is accurate enough. A
*customary design* is what people would do without this tool, such as an even split of a fixed
number of visitors.

The 95% interval of a saving takes the logarithm of the ratio of the two costs to be normal. It
covers the noise in both costs, the uncertainty about where the rival becomes just accurate enough,
and 4% for the variation between searches. With a guard, a rival is measured on the unfavourable
means that were among the scenarios from the start, but not on those that were later sought out for
the winner.
"""

import dataclasses
import math
from collections.abc import Sequence

from tuner.progress import Progress
from tuner.simulation.costing import log_cost
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.space.entries import read_entry
from tuner.space.naming import refuse_code
from tuner.study.budgeted import measure_within, work_of
from tuner.study.margins import HOPELESS, chance_to_pass, first_attempt
from tuner.study.proposals.points import leader
from tuner.study.result import Result, of_entry
from tuner.study.stages.attempts import closest_miss
from tuner.study.stages.front import trace_front
from tuner.study.stages.searching import search_further
from tuner.study.stages.selection import Contender, select
from tuner.study.store.record import Ending, Rival

# A rival may simulate this many pulls, or this share of a certification's pulls if that is more.
_LEAST_WORK, _SHARE_OF_CERTIFICATION = 60_000_000, 0.2
_RUNS_PER_FAILURE = 400  # A rival gets at most (this number / δ) runs in each scenario.
_MOST_GUESSES = 3  # At most this many configurations of each rival are measured.
_WORTHWHILE = 0.03  # Another guess must promise to save this much in log cost, about 3%.
_TRIALS_OF_A_DESIGN = 16  # the number of trials for tuning a customary design
# Searches with other seeds end at other costs. This is the standard deviation that they add to the
# logarithm of the ratio of two rules' costs.
_VARIATION_OF_SEARCHES = 0.04


def tune_rivals(
    space: Space,
    simulator: Simulator,
    contenders: Sequence[Contender],
    winner: Result,
    progress: Progress,
) -> list[Rival]:
    """Measure each tuned entry other than the winner's, and the customary designs."""
    tuned = {c.label: c for c in contenders if space.entries[c.label].searched}
    tuned |= _customary_designs(space, simulator, winner, progress)
    others = [contender for label, contender in tuned.items() if label != winner.candidate.label]
    advance, rivals = progress("Measuring the rivals", len(others)), []
    work = max(_LEAST_WORK, _SHARE_OF_CERTIFICATION * work_of(space, winner))
    winners_error = space.costing.relative_error(winner.tallies)
    for contender in others:
        if rival := measure_best(contender, simulator, work):
            error = math.hypot(rival.relative_error, winners_error, _VARIATION_OF_SEARCHES)
            result = rival.result.on_the_first(len(space.scenarios))
            rivals.append(dataclasses.replace(rival, result=result, relative_error=error))
        advance(1, contender.label)
    return rivals


def _customary_designs(
    space: Space, simulator: Simulator, winner: Result, progress: Progress
) -> dict[str, Contender]:
    """Tune the customary designs, and return a contender for each, keyed by its label.

    Such a design is sized for one number of visitors in a round, and one conversion rate. So it is
    tuned only for those that the user expects, even if the guard tests the winner at others.
    """
    planned = [scenario.as_planned or scenario for scenario in space.scenarios]
    found = {}
    for name, ranges in space.setting.customary_designs(space.scenarios).items():
        own = [e for e in space.entries.values() if e.algorithm.name == name and e.searched]
        if name == winner.candidate.algorithm or (own and planned == space.scenarios):
            continue
        label = own[0].label if own else f"{name}, tuned" if name in space.entries else name
        entries = {
            label: read_entry(label, {"algorithm": name, **ranges}, space.context, refuse_code)
        }
        alone = dataclasses.replace(
            space, entries=entries, scenarios=planned, trials=_TRIALS_OF_A_DESIGN
        )
        (found[label],) = select(
            alone, simulator, search_further(alone, simulator, [], progress), progress
        )
    return found


def measure_best(contender: Contender, simulator: Simulator, work: float) -> Rival | None:
    """Measure on fresh seeds the configuration that `contender` would offer for a certificate.

    If that turns out too inaccurate, or a clearly cheaper one appears, the next guess is measured
    too. The `relative_error` of the answer covers only the rival's own cost. The answer is None if
    a run raises an error before any guess has proved accurate enough.
    """
    space, terms = contender.space, first_attempt(contender.space)
    runs = _RUNS_PER_FAILURE / space.delta
    found: list[Result] = []
    rival = None
    while len(found) < _MOST_GUESSES and (guess := contender.guess(terms)):
        if rival and guess.log_cost > log_cost(rival.cost) - _WORTHWHILE:
            break
        stage = f"rival {len(found)}"
        if not (result := measure_within(space, simulator, guess.candidate, stage, work, runs)):
            return rival
        found.append(result)
        contender.learn(result)
        if chance_to_pass(terms, result) < HOPELESS:
            contender.miss(guess.candidate)
        elif not rival or result.cost < rival.cost:
            error = math.hypot(space.costing.relative_error(result.tallies), guess.log_cost_error)
            rival = Rival(result, result.cost, error, is_accurate=True)
    closest = closest_miss([], found or contender.results)
    return rival or Rival(closest, closest.cost, 0, is_accurate=False)


def other_fronts(
    space: Space,
    simulator: Simulator,
    trials: Sequence[Result],
    ending: Ending,
    anchor: Result,
    progress: Progress,
) -> list[Result]:
    """Trace a Pareto front for each entry, and return all their points.

    `anchor` is the winner, or else the result that came nearest to a certificate. The study's main
    front already serves as the front of the anchor's entry. That entry is therefore traced again
    only if the main front also has points of other entries.
    """
    points: list[Result] = []
    rivals = [rival.result for rival in ending.rivals]
    for label in space.entries:
        own = of_entry(label, [*trials, *ending.finalists])
        if label != anchor.candidate.label and own:
            start = leader(space, of_entry(label, rivals) or own)
            points += trace_front(space, simulator, own, start, False, progress, is_thorough=True)
        elif own and any(point.candidate.label != label for point in ending.front):
            is_certified = ending.closest_miss is None
            points += trace_front(space, simulator, own, anchor, is_certified, progress, True)
    return points
