"""The fair comparison: the other entries, each tuned as the winner was."""

import dataclasses
import math
from collections.abc import Sequence

from tuner.errors import SimulationError
from tuner.progress import Progress
from tuner.simulation.costing import log_cost
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.space.entries import read_entry
from tuner.space.naming import refuse_code
from tuner.study.budgeted import measure_within, work_of
from tuner.study.margins import HOPELESS, chance_to_pass, first_attempt
from tuner.study.proposals.points import merit
from tuner.study.result import Result, of_entry
from tuner.study.stages.attempts import closest_miss
from tuner.study.stages.front import trace_front
from tuner.study.stages.searching import search_further
from tuner.study.stages.selection import Contender, select
from tuner.study.store.record import Ending, Rival

_LEAST_WORK, _SHARE_OF_CERTIFICATION, _RUNS_PER_FAILURE = 60_000_000, 0.2, 400
_MOST_GUESSES = 3
_WORTHWHILE = 0.03  # the least saving, in log cost, that is worth another guess
_TRIALS_OF_A_DESIGN = 16
# As a standard deviation of the log of a ratio of costs: how much it differs between searches.
_DOUBT_OF_SEARCHES = 0.04


def tune_rivals(
    space: Space,
    simulator: Simulator,
    contenders: Sequence[Contender],
    winner: Result,
    progress: Progress,
) -> list[Rival]:
    """The setting's customary design is always among them."""
    tuned = {c.label: c for c in contenders if space.entries[c.label].searched}
    tuned |= _customary_designs(space, simulator, winner, progress)
    others = [contender for label, contender in tuned.items() if label != winner.candidate.label]
    advance, rivals = progress("Measuring the rivals", len(others)), []
    work = max(_LEAST_WORK, _SHARE_OF_CERTIFICATION * work_of(space, winner))
    winners_error = space.costing.relative_error(winner.tallies)
    for contender in others:
        if rival := measure_best(contender, simulator, work):
            error = math.hypot(rival.relative_error, winners_error, _DOUBT_OF_SEARCHES)
            result = rival.result.on_the_first(len(space.scenarios))
            rivals.append(dataclasses.replace(rival, result=result, relative_error=error))
        advance(1, contender.label)
    return rivals


def _customary_designs(
    space: Space, simulator: Simulator, winner: Result, progress: Progress
) -> dict[str, Contender]:
    """A fixed design is sized for its traffic and rate, so it meets only the planned ones."""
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
    """What it would send to certification, on new seeds. The error is that of its own cost."""
    space, terms = contender.space, first_attempt(contender.space)
    runs = _RUNS_PER_FAILURE / space.delta
    found: list[Result] = []
    rival = None
    while len(found) < _MOST_GUESSES and (guess := contender.guess(terms)):
        if rival and guess.log_cost > log_cost(rival.cost) - _WORTHWHILE:
            break
        stage = f"rival {len(found)}"
        try:
            result = measure_within(space, simulator, guess.candidate, stage, work, runs)
        except SimulationError:
            return rival
        found.append(result)
        contender.learn(result)
        if chance_to_pass(terms, result) < HOPELESS:
            contender.miss(guess.candidate)
        elif not rival or result.cost < rival.cost:
            error = math.hypot(space.costing.relative_error(result.tallies), guess.doubt)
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
    """The fronts of all entries but the `anchor`'s.

    That is traced again only if others took its place on part of the study's front.
    """
    points: list[Result] = []
    rivals = [rival.result for rival in ending.rivals]
    for label in space.entries:
        own = of_entry(label, [*trials, *ending.finalists])
        if label != anchor.candidate.label and own:
            start = min(of_entry(label, rivals) or own, key=lambda result: merit(space, result))
            points += trace_front(space, simulator, own, start, False, progress, is_thorough=True)
        elif own and any(point.candidate.label != label for point in ending.front):
            is_certified = ending.closest_miss is None
            points += trace_front(space, simulator, own, anchor, is_certified, progress, True)
    return points
