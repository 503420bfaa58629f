"""The fair comparison: the other entries under `search`, tuned to the winner's accuracy."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Sequence

from tuner.errors import SimulationError
from tuner.progress import Progress, silent
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.space.entries import read_entry
from tuner.space.naming import refuse_code
from tuner.study.budgeted import measure_within, work_of
from tuner.study.proposals.refining import Refiner
from tuner.study.proposals.surrogate import merit
from tuner.study.proposals.thrift import USUAL_SLOPE
from tuner.study.result import Candidate, Result, measured
from tuner.study.stages.front import trace_front
from tuner.study.stages.searching import new_trials
from tuner.study.store.record import Ending, Rival

_MOST_RIVALS = 4
_QUICK_TRIALS, _FAIR_TRIALS = 8, 15  # for each searched parameter, and once more
_LEAST_STEPS, _MOST_STEPS, _RUNS_PER_FAILURE = 3, 7, 60
_NEAR = 0.2  # to the winner's accuracy, in log-odds
_LEAST_WORK, _SHARE_OF_CERTIFICATION = 20_000_000, 0.03  # for a guess
_FINAL_EFFORT = 3  # times that of a guess
# A rival lands a little off the winner's accuracy, and its cost is corrected for that by a slope:
# the rise in log cost as the log-odds of an error fall by 1.
_LEAST_SLOPE, _MOST_SLOPE = 0.02, 1.0
_DOUBT_OF_SLOPE = 0.4  # as a share of it
_ODDS_FOR_A_SLOPE = 0.6  # two points must be this far apart to show it
_MOST_TO_CORRECT = 0.8  # in log-odds; a rival further off is shown as it is


def tune_rivals(
    space: Space, simulator: Simulator, trials: Sequence[Result], winner: Result, progress: Progress
) -> list[Rival]:
    """From the trials that they had. The setting's customary design joins if the file lacks it."""
    best = {t.candidate.label: t for t in sorted(trials, key=lambda t: -merit(space, t))}
    labels = [
        label for label in best if label != winner.candidate.label and space.entries[label].searched
    ]
    labels = sorted(labels, key=lambda label: merit(space, best[label]))[:_MOST_RIVALS]
    for name, ranges in space.setting.customary_designs(space.scenarios).items():
        if name == winner.candidate.algorithm:
            continue
        label = next((x for x in labels if space.entries[x].algorithm.name == name), None)
        if label is None:
            label = f"{name}, tuned" if name in space.entries else name
            entry = read_entry(label, {"algorithm": name, **ranges}, space.context, refuse_code)
            space = dataclasses.replace(space, entries=space.entries | {label: entry})
            labels.append(label)
        # The saving against it is always told, and a search soon gives up on so costly an entry.
        own = [trial for trial in _of(label, trials) if trial.candidate.trial is not None]
        more = _QUICK_TRIALS * (1 + len(space.entries[label].searched)) - len(own)
        trials = [*trials, *_further_trials(space, simulator, label, own, more)]
    advance, rivals = progress("Tuning the rivals", len(labels)), []
    for label in labels:
        rivals.append(_tuned(space, simulator, label, trials, winner, effort=1))
        advance(1, label)
    return [rival for rival in rivals if rival]


def fair_fronts(
    space: Space,
    simulator: Simulator,
    trials: Sequence[Result],
    ending: Ending,
    anchor: Result,
    progress: Progress,
) -> tuple[list[Result], list[Rival]]:
    """The fronts and rivals of all entries but the `anchor`'s, each after a search of its own.

    The anchor's entry is traced again only if others took its place on part of the study's front.
    """
    points: list[Result] = []
    rivals = []
    trace = functools.partial(trace_front, space, simulator, progress=progress, is_thorough=True)
    known = [*ending.finalists, *(rival.result for rival in ending.rivals)]
    for label, entry in space.entries.items():
        if label == anchor.candidate.label:
            if any(point.candidate.label != label for point in ending.front):
                own, is_certified = _of(label, [*trials, *known]), ending.closest_miss is None
                points += trace(own, anchor, is_certified)
            continue
        own, more = _of(label, trials), _FAIR_TRIALS * (1 + len(entry.searched))
        own += _further_trials(space, simulator, label, own, more, progress) + _of(label, known)
        if own and (rival := _tuned(space, simulator, label, own, anchor, effort=4)):
            points += trace(own, rival.result, False)
            rivals += [rival] * bool(entry.searched)
    return points, rivals


def _of(label: str, results: Iterable[Result]) -> list[Result]:
    return [result for result in results if result.candidate.label == label]


def _further_trials(
    space: Space,
    simulator: Simulator,
    label: str,
    earlier: Sequence[Result],
    more: int,
    progress: Progress = silent,
) -> list[Result]:
    """Of one entry, which do not have to compete with other entries."""
    entries, total = {label: space.entries[label]}, len(earlier) + more
    alone = dataclasses.replace(space, entries=entries, trials=total, sampler="surrogate")
    advance, found = progress("Searching a rival further", more), []
    for result, _ in new_trials(alone, simulator, earlier=earlier):
        unnumbered = dataclasses.replace(result.candidate, trial=None)
        found.append(dataclasses.replace(result, candidate=unnumbered))
        advance(1, label)
    return measured(found)


def _tuned(
    space: Space,
    simulator: Simulator,
    label: str,
    trials: Sequence[Result],
    winner: Result,
    effort: float,
) -> Rival | None:
    work = effort * max(_LEAST_WORK, _SHARE_OF_CERTIFICATION * work_of(space, winner))
    runs, refiner = effort * _RUNS_PER_FAILURE / space.delta, Refiner(space, label, trials)
    error = min(max(1 - winner.accuracy, space.delta / 10), 0.5)
    tried: list[Result] = []
    miss = functools.partial(_miss, winner)

    def screen(candidate: Candidate) -> Result:
        if not (known := [result for result in tried if candidate.same_as(result.candidate)]):
            known = [measure_within(space, simulator, candidate, "rival screen", work, runs)]
            tried.extend(known)
        return known[0]

    def best(results: Iterable[Result]) -> Result:
        return min(results, key=lambda r: _preference(_compared(space, r, tried, winner), winner))

    try:
        own = [
            t
            for t in trials
            if t.candidate.label == label and len(t.tallies) >= len(space.scenarios)
        ]
        starts = [refiner.at_error([], error), *([best(own).candidate] if own else [])]
        line = {0.0: best([screen(start) for start in starts])}  # by the distance along the cost
        for step in range(_MOST_STEPS * refiner.can_move):
            if step >= _LEAST_STEPS and min(map(miss, line.values())) < _NEAR:
                break
            distance, candidate = _next_guess(refiner, line, winner.log_odds[0])
            line[distance] = screen(candidate)
        # Not the cheapest after its correction: that would favour the corrections that fall short.
        nearest = min(line.values(), key=miss)
        chosen = nearest if miss(nearest) < _MOST_TO_CORRECT else best(tried)
        effort_of_final = (_FINAL_EFFORT * work, _FINAL_EFFORT * runs)
        final = measure_within(space, simulator, chosen.candidate, "rival", *effort_of_final)
    except SimulationError:
        return None
    return _compared(space, final, tried, winner)


def _next_guess(
    refiner: Refiner, guesses: dict[float, Result], goal: float
) -> tuple[float, Candidate]:
    """Between the nearest guesses on either side of the `goal`; or else a good step past it."""
    offs = {
        distance: min(max(guess.log_odds[0] - goal, -2), 2) for distance, guess in guesses.items()
    }
    bold, safe = ([d for d in offs if (offs[d] > 0) == side] for side in (True, False))
    if bold and safe:
        low, high = max(bold), min(safe)
        share = offs[low] / (offs[low] - offs[high])
        ends = guesses[low].candidate, guesses[high].candidate
        return low + (high - low) * share, refiner.between(*ends, share)
    last = max(bold) if bold else min(safe)
    distance = last + USUAL_SLOPE * math.copysign(abs(offs[last]) + _ODDS_FOR_A_SLOPE, offs[last])
    return distance, refiner.along_the_cost(guesses[0].candidate, distance)


def _compared(space: Space, rival: Result, others: Sequence[Result], winner: Result) -> Rival:
    (odds, variance), (goal, goal_variance) = rival.log_odds, winner.log_odds
    errors = [space.costing.relative_error(result.tallies) for result in (rival, winner)]
    if abs(off := odds - goal) > _MOST_TO_CORRECT:
        return Rival(rival, rival.cost, math.hypot(*errors), is_level=False)
    slope = USUAL_SLOPE
    if apart := [other for other in others if abs(other.log_odds[0] - odds) > _ODDS_FOR_A_SLOPE]:
        other = min(apart, key=lambda other: abs(other.log_odds[0] - goal))
        slope = math.log(other.cost / rival.cost) / (odds - other.log_odds[0])
        slope = min(max(slope, _LEAST_SLOPE), _MOST_SLOPE)
    errors += [slope * math.sqrt(variance + goal_variance), _DOUBT_OF_SLOPE * slope * off]
    return Rival(rival, rival.cost * math.exp(slope * off), math.hypot(*errors), is_level=True)


def _preference(rival: Rival, winner: Result) -> tuple[bool, float]:
    """Those that can be compared come first, the cheaper and surer the better; then the nearest."""
    if rival.is_level:
        return False, math.log(rival.cost) + rival.relative_error
    is_short = rival.result.accuracy < winner.accuracy
    return True, _miss(winner, rival.result) + is_short


def _miss(winner: Result, result: Result) -> float:
    """How far apart their accuracies are, in log-odds."""
    return abs(result.log_odds[0] - winner.log_odds[0])
