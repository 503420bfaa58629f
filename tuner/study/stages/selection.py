"""Stage 2: on seeds of its own, re-measure the finalists and refine them near the constraint."""

import itertools
import math
from collections.abc import Iterator, Sequence

from tuner.errors import InputError
from tuner.progress import Progress
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.study.margins import chance_to_pass, seems_to_pass
from tuner.study.proposals.refining import Refiner
from tuner.study.proposals.surrogate import merit
from tuner.study.result import Candidate, Result
from tuner.study.stages.racing import Race

_EFFORT = 0.5
_CLEARLY = 0.99999  # a finalist that passes for safe by luck would sink the whole sequence
_CONTENDING = 1.15  # entries that cost at most this many times the best get finalists
_MOST_FINALISTS = 3
_MOST_FALLBACKS = 4
_FIRST_MARGIN, _CAUTIOUS_MARGINS, _LAST_MARGINS = 2.0, (6.0, 12.0, 20.0), (2.5, 0.8)
_MOST_EXTRA_STEPS = 2
_SAFE = 0.995  # as a chance to pass
_WELL_PLACED = (0.7, 0.97)  # the chances of a bold candidate that needs no more refining
_HOPELESS = 0.01
_WORTHWHILE = 0.004  # the least share of the cost that a second test should be expected to save


def select(
    space: Space, simulator: Simulator, trials: Sequence[Result], progress: Progress
) -> list[Result]:
    """The finalists, as measured on the selection seeds."""
    advance = progress("Selecting", 3 + len(_LAST_MARGINS))
    race = Race(space, simulator, "select", _EFFORT, _CLEARLY)
    measured: list[Result] = []
    typical = min(trials, key=lambda trial: merit(space, trial))
    failed: list[Result] = []
    for candidate in _finalists(space, trials, measured):
        if not any(candidate.same_as(result.candidate) for result in [*measured, *failed]):
            bar = min((r.cost for r in measured if _is_safe(space, r)), default=math.inf)
            result = race.run(candidate, typical, bar)
            (failed if result.cause else measured).append(result)
        advance(1, f"{len(measured)} finalists")
    if not measured:
        raise InputError(f"Every finalist failed. {failed[-1].cause}")
    return measured


def sequence(space: Space, finalists: Sequence[Result], margin: bool = True) -> list[Candidate]:
    """The order in which to test, from the safest to the cheapest.

    Testing stops at the first failure, so the first should be all but sure to pass. Without
    `margin`, the safest is tested however poor its chances.
    """
    if margin and max(chance_to_pass(space, result) for result in finalists) < _HOPELESS:
        return []
    return [result.candidate for result in _safe_then_bold(space, finalists)]


def _safe_then_bold(space: Space, finalists: Sequence[Result]) -> list[Result]:
    """The cheapest safe finalist, and the one with the best expected saving on it, if any."""
    chances = [(chance_to_pass(space, result), result) for result in finalists]
    needed = min(_SAFE, max(chance for chance, _ in chances))
    safe = min((result for chance, result in chances if chance >= needed), key=lambda r: r.cost)
    savings = [(chance * (1 - result.cost / safe.cost), result) for chance, result in chances]
    saving, bold = max(savings, key=lambda pair: pair[0])
    return [safe, bold] if saving > _WORTHWHILE else [safe]


def _is_safe(space: Space, result: Result) -> bool:
    return chance_to_pass(space, result) >= _SAFE


def _is_well_placed(space: Space, measured: Sequence[Result]) -> bool:
    least, most = _WELL_PLACED
    return least <= chance_to_pass(space, _safe_then_bold(space, measured)[-1]) <= most


def _finalists(
    space: Space, trials: Sequence[Result], measured: list[Result]
) -> Iterator[Candidate]:
    """Candidates to measure. Each choice looks at those `measured` before it."""
    ranked = sorted(trials, key=lambda t: (not seems_to_pass(space, t), merit(space, t)))
    leaders = {trial.candidate.label: trial for trial in reversed(ranked)}
    bar = merit(space, ranked[0]) + math.log(_CONTENDING)
    contenders = [t for t in ranked if t is leaders[t.candidate.label] and merit(space, t) <= bar]
    yield from (trial.candidate for trial in contenders[:_MOST_FINALISTS])

    leader = min(measured or contenders, key=lambda result: merit(space, result))
    refiner = Refiner(space, leader.candidate.label, trials)
    yield refiner.by_model(measured, _FIRST_MARGIN)

    # Until the sequence has a safe start: aim further inside, then go back to the trials.
    accurate = [trial for trial in trials if trial.accuracy >= space.target]
    likely = sorted(accurate, key=lambda t: math.log(t.cost) - 2 * chance_to_pass(space, t))
    surest = sorted(accurate, key=lambda t: (-t.accuracy, -t.cost))
    fallbacks = itertools.chain(
        (refiner.by_model(measured, margin) for margin in _CAUTIOUS_MARGINS),
        (trial.candidate for trial in [*likely[:_MOST_FALLBACKS], *surest[:_MOST_FALLBACKS]]),
    )
    while not any(_is_safe(space, r) for r in measured) and (more := next(fallbacks, None)):
        yield more

    for margin in _LAST_MARGINS:
        yield refiner.by_interpolation(measured, margin) or refiner.by_model(measured, margin)
    for _ in range(_MOST_EXTRA_STEPS):
        if not measured or _is_well_placed(space, measured):
            return
        if closer := refiner.by_interpolation(measured, _LAST_MARGINS[-1]):
            yield closer
