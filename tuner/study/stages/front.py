"""Stage 4 of a study: traces the Pareto front, the cheapest configuration for each accuracy.

The search spends its runs near the target accuracy, so this stage explores both sides of it. A
*bolder* rule is cheaper and errs more often, and a *safer* one the opposite. Error rates are
handled as log-odds, ln(p / (1 − p)), on which 1% and 0.1% lie well apart. The *rungs* are evenly
spaced log-odds at which points are wanted.

A *point* or *candidate* is a configuration, and the *start* is the point from which the front is
explored, usually the winner. The *model* is the surrogate, which guesses the parameters that give
an error rate most cheaply. A *log cost* is the natural logarithm of a cost, so a difference of 0.01
is about 1%.

Points that are picked for looking good have often been lucky. So candidates are first *screened*
with a few runs, and the chosen ones are then measured on fresh seeds. That second measurement is
reported whether it is good or bad, so luck in the screening does not bias it.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.special import expit, logit

from tuner.core.arrays import Floats
from tuner.progress import Progress
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.study.budgeted import measure_within, work_of
from tuner.study.proposals.refining import Refiner
from tuner.study.result import Candidate, Result

Wanted = tuple[Candidate, float]  # a point to measure, with its expected log-odds of an error
Measure = Callable[[Candidate, float], Result | None]  # measures such a point; None after an error

_BOLDEST, _SAFEST = 0.33, 0.0008  # the error rates at the two ends of the front
_STEP = 0.38  # the distance between two rungs, in log-odds
# Neighbouring points of the front should lie at least and at most this far apart, in log-odds.
_LEAST_SPACING, _WIDEST_SPACING = 0.2, 0.8
_USUAL_SLOPE = 4.0  # by how much the log-odds are assumed to fall when the log cost rises by 1
# A point's budget is this many simulated pulls, or this share of a certification's pulls if that is
# more.
_LEAST_WORK, _SHARE_OF_CERTIFICATION = 36_000_000, 0.04
_FEWEST_RUNS = 60  # That budget is raised if it would not pay for this many runs.
_LEAST_RUNS = (
    4000  # Even a bold rule wants this many runs, since a few very long ones set its cost.
)
# A point's final measurement gets `_SHARE` of its budget, and its screening `_SCREEN_SHARE`.
_SHARE, _SCREEN_SHARE = 0.5, 0.15
_REACH_OF_THE_MODEL = (
    2.3  # The surrogate is trusted up to this distance in log-odds from the start.
)
_MOST_ASKED = float(
    logit(0.01)
)  # Users ask most about 99% accuracy, so `_safer_steps` guesses twice for rungs near it.


def non_dominated(results: Sequence[Result], scenarios: int) -> list[Result]:
    """Return the results that no cheaper one beats in accuracy, cheapest first.

    `scenarios` is the number of scenarios. A result that was not measured on all of them is left
    out. A result is kept if its accuracy is at least that of the last one kept, and its lower
    confidence bound is strictly higher. The second condition is there so that a result with a
    handful of runs cannot shut out those that are well measured.
    """
    whole = [result for result in results if len(result.tallies) >= scenarios]
    front: list[Result] = []
    for result in sorted(whole, key=lambda result: (result.cost, -result.accuracy)):
        if not front or (
            result.accuracy >= front[-1].accuracy and result.likely_low > front[-1].likely_low
        ):
            front.append(result)
    return front


def trace_front(
    space: Space,
    simulator: Simulator,
    trials: Sequence[Result],
    start: Result,
    is_certified: bool,
    progress: Progress,
    is_thorough: bool = False,
) -> list[Result]:
    """Return a well-spread front around `start`, cheapest first, measured on fresh seeds.

    If `start` is certified, it keeps the figures of its certificate. `is_thorough` tries more
    configurations at the accurate end, where runs are costly.
    """
    work = max(_LEAST_WORK, _SHARE_OF_CERTIFICATION * work_of(space, start))
    work *= space.setting.scoring.front_effort
    work = max(work, work_of(space, start, [min(_FEWEST_RUNS, s.runs) for s in space.scenarios]))
    affordable = work / work_of(space, start, [1] * len(space.scenarios))
    # The safe end of the front is the error rate at which the affordable runs would hold only this
    # many failures. It is no lower than `_SAFEST`, but always reaches down to δ / 3.
    failures = 2 if space.simulator else 0.5
    safest = min(max(_SAFEST, failures / affordable), space.delta / 3)
    rungs = np.arange(logit(_BOLDEST), logit(safest) - _STEP / 2, -_STEP)
    advance = progress("Tracing the front", len(rungs) * (0.5 if space.simulator else 2.3))

    def measure(candidate: Candidate, odds: float, stage: str, share: float) -> Result | None:
        advance(1, "")
        error = expit(odds)
        # The rarer the errors, the more runs it takes to measure their rate.
        runs = share * max(6 / error, 200 / math.sqrt(error), _LEAST_RUNS)
        return measure_within(space, simulator, candidate, stage, share * work, runs)

    refiner = Refiner(space, start.candidate.label, trials)
    anchors = [start] if is_certified else []  # These points are shown without measuring again.
    if space.simulator:
        wanted = _predicted(refiner, start, is_certified, rungs[::2])
    else:
        anchors += _safer_steps(refiner, start, rungs, measure)
        screen = functools.partial(measure, stage="front screen", share=_SCREEN_SHARE)
        wanted = _screened(refiner, trials, start, anchors, rungs, screen, is_thorough)
    final = [
        measure(candidate, max(odds, rungs[-1]), "front", _SHARE) for candidate, odds in wanted
    ]
    return sorted([*filter(None, final), *anchors], key=lambda result: result.cost)


def _safer_steps(
    refiner: Refiner, start: Result, rungs: Floats, measure: Callable[..., Result | None]
) -> list[Result]:
    """Measure the model's guesses for the nearby rungs that are safer than `start`.

    The trials tell little about safer rules, so the model learns from each step before the next. A
    step is measured once, on fresh seeds. A step is left out if another point is cheaper and
    clearly more accurate.
    """
    distances = _odds(start) - rungs
    near = rungs[(distances > _STEP / 2) & (distances < _REACH_OF_THE_MODEL) & refiner.can_move]
    steps: list[Result] = []
    for odds in [*near, *near[abs(near - _MOST_ASKED) < _STEP]]:
        guess = refiner.at_error([start, *steps], float(expit(odds)))
        if not any(guess.same_as(known.candidate) for known in [start, *steps]):
            steps += filter(None, [measure(guess, odds, f"front step {len(steps)}", 1)])
    return [step for step in steps if not any(_beats(other, step) for other in [start, *steps])]


def _beats(one: Result, other: Result) -> bool:
    """Say whether `one` is cheaper than `other`, and more accurate by over a standard error."""
    (odds, variance), (others_odds, others_variance) = one.log_odds, other.log_odds
    return one.cost < other.cost and others_odds - odds > math.sqrt(variance + others_variance)


def _predicted(refiner: Refiner, start: Result, is_certified: bool, rungs: Floats) -> list[Wanted]:
    """Return the model's guesses for the rungs, and `start` itself unless it is certified.

    Rungs next to `start` are skipped. This serves a user's simulator, whose runs are too slow to
    spend on screening.
    """
    wanted = {}
    for odds in rungs[abs(rungs - _odds(start)) > _STEP]:
        guess = refiner.at_error([], float(expit(odds)))
        wanted[guess.name] = guess, odds
    if is_certified:  # The start keeps the figures of its certificate.
        wanted.pop(start.candidate.name, None)
    else:
        wanted[start.candidate.name] = start.candidate, _odds(start)
    return list(wanted.values())


def _screened(
    refiner: Refiner,
    trials: Sequence[Result],
    start: Result,
    anchors: Sequence[Result],
    rungs: Floats,
    measure: Measure,
    is_thorough: bool,
) -> list[Wanted]:
    """Screen many candidates with a few runs each, and return the best, spaced along the front."""
    screened, scenarios = (
        [start, *(a for a in anchors if a is not start)],
        len(refiner.space.scenarios),
    )

    def screen(candidate: Candidate, odds: float) -> Result | None:
        if any(candidate.same_as(result.candidate) for result in screened):
            return None
        result = measure(candidate, odds)
        screened.extend([result] if result else [])
        return result

    if refiner.can_move:
        safest = min([start, *anchors], key=_odds)
        safer = [odds for odds in rungs if odds < _odds(safest) - _STEP / 2]
        _walk(refiner, safest, safer, screen)
        bolder = [odds for odds in rungs[::-1] if odds > _odds(start) + _STEP / 2]
        _walk(refiner, start, bolder, screen)
        # Each walk follows a straight line through the parameters' ranges. Far from the start the
        # best parameters may lie elsewhere, so the model's own guesses are screened too.
        for odds in bolder[1::2] + (safer[1:] if is_thorough else []):
            screen(refiner.at_error(screened, float(expit(odds))), odds)
    for trial in _promising(trials, screened, scenarios):
        screen(trial.candidate, _odds(trial))

    points = _spread(non_dominated(screened, scenarios) or [start], anchors)
    wanted = [(point.candidate, _odds(point)) for point in points]
    if refiner.can_move:
        own = [r for r in [*points, *anchors] if r.candidate.label == start.candidate.label]
        wanted += _in_the_holes(refiner, sorted(own, key=lambda result: result.cost))
    return wanted


def _walk(
    refiner: Refiner,
    start: Result,
    rungs: Sequence[float],
    screen: Measure,
) -> None:
    """Screen a point for each of the `rungs` in order, along a straight line from `start`.

    The line is the direction in which the model's cost changes fastest. The length of each step
    comes from the slope seen so far: the fall in log-odds for each unit of log cost.
    """
    distance, reached = 0.0, _odds(start)
    for rung in rungs:
        outward = math.copysign(1, _odds(start) - rung)
        slope = (_odds(start) - reached) / distance if distance else _USUAL_SLOPE
        slope = min(max(slope, _USUAL_SLOPE / 6), _USUAL_SLOPE * 4)
        # The step is bounded, so that one noisy measurement cannot stall the walk or make it leap.
        step = min(max(outward * (reached - rung), 0.7 * _STEP), 2 * _STEP)
        distance += outward * step / slope
        if result := screen(refiner.along_the_cost(start.candidate, distance), rung):
            reached = _odds(result)
            if outward * (reached - rungs[-1]) < -_STEP:
                return


def _in_the_holes(refiner: Refiner, front: Sequence[Result]) -> Iterator[Wanted]:
    """Yield points between neighbours of `front` that lie too far apart.

    Such a hole appears, for example, where a screening's few runs happened to show no error.
    """
    for bold, safe in itertools.pairwise(front):
        steps = math.ceil((_odds(bold) - _odds(safe)) / _WIDEST_SPACING)
        for share in np.arange(1, steps) / steps:
            odds = _odds(bold) + share * (_odds(safe) - _odds(bold))
            yield refiner.between(bold.candidate, safe.candidate, share), odds


def _odds(result: Result) -> float:
    """Return the log-odds of an error in the result's worst scenario."""
    return result.log_odds[0]


def _promising(
    trials: Sequence[Result], screened: Sequence[Result], scenarios: int
) -> Iterator[Result]:
    """Yield the trials that are worth screening.

    Those are the ones that no screened point beats, and the cheapest one beyond the front's safe
    end that showed no error.
    """
    front = non_dominated([*trials, *screened], scenarios)
    yield from _spread([result for result in front if result not in screened], [], 2 * _STEP)
    highest_cost = max((result.cost for result in front), default=-math.inf)
    safe = [trial for trial in trials if trial.worst.failures < 0.5 and trial.cost > highest_cost]
    yield from sorted(safe, key=lambda trial: trial.cost)[:1]


def _spread(
    front: Sequence[Result], taken: Sequence[Result], spacing: float = _LEAST_SPACING
) -> list[Result]:
    """Thin out `front`, so that its points lie at least `spacing` apart in log-odds.

    They keep the same distance from the points that are already `taken`. Points with an accuracy
    below 60% are of no use, and are dropped unless there are no others.
    """
    useful = [result for result in front if result.accuracy >= 0.6] or front[-1:]
    kept = list(taken)
    for result in reversed(useful):
        if all(abs(_odds(result) - _odds(other)) >= spacing for other in kept):
            kept.append(result)
    return kept[len(taken) :]
