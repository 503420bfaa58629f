"""Stage 3 of a study: chooses which configurations get an attempt at a certificate.

Each *contender* is one tuned rule, which offers its cheapest configuration that should pass: its
*candidate*. The cheapest offer is tested, until one has passed and no clearly cheaper one is left.
Each attempt has fresh seeds, and a share, fixed beforehand, of the allowed chance of a false
certificate. So the chance of any false certificate is at most 1 − confidence, although each
candidate is chosen after seeing the attempts before it.

A study with a *guard* also demands accuracy on the least favourable means. A scenario with such
means is a *hard case*. Tuning would adapt to any fixed one, so a new one is sought for each
candidate and added to the scenarios. If the candidate clearly fails on it, the contenders are tuned
on that case too, and offer again.

A *probe* is a small measurement of a candidate on fresh seeds, made before any attempt on it. The
*space* is the loaded space file. A *log cost* is the natural logarithm of a cost, so a difference
of 0.01 is about 1%.
"""

import math
from collections.abc import Callable, Sequence

from tuner.errors import SimulationError
from tuner.progress import Progress
from tuner.simulation.costing import log_cost
from tuner.simulation.runner import Simulator
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.study.budgeted import measure_within, work_of
from tuner.study.margins import HOPELESS, SHARES, aims, chance_to_pass, with_share
from tuner.study.result import Candidate, Result
from tuner.study.stages.selection import Contender
from tuner.study.stages.worst_case import worst_case
from tuner.study.store.record import Attempt, cheapest_of

# Such a function makes and stores one attempt, with the target, the confidence and the runs of the
# given space.
Certify = Callable[[Space, Candidate], Attempt]

_WORTHWHILE = 0.015  # the least saving, in log cost, that is worth another attempt
# `measured_anew` gives each scenario at most (this number / δ) runs.
_RUNS_PER_FAILURE = 25
# A contender is tuned again for at most this many hard cases. After that it is tested as it is.
_MOST_BREAKS = 3


def certify_cheapest(
    space: Space,
    simulator: Simulator,
    contenders: Sequence[Contender],
    certify: Certify,
    progress: Progress,
) -> tuple[Space, list[Attempt]]:
    """Make the attempts. Return the space with any hard cases that were added, and the attempts."""
    attempts: list[Attempt] = []
    # `to_meet` has the scenarios that a contender must be tuned on before it gets an attempt, and
    # `to_beat` is the log cost of the cheapest certificate so far.
    breaks, to_meet, to_beat = dict.fromkeys(contenders, 0), space, math.inf
    while len(attempts) < len(SHARES):
        share = SHARES[len(attempts)]
        terms = {c: with_share(c.space, share) for c in contenders}
        guesses = {c: own for c in contenders if (own := c.guess(terms[c]))}
        contender = min(guesses, key=lambda c: guesses[c].log_cost, default=None)
        if contender is None or guesses[contender].log_cost > to_beat - _WORTHWHILE:
            break
        if len(contender.space.scenarios) < len(to_meet.scenarios):
            contender.meet(to_meet)
            continue
        guess = guesses[contender]
        if attempts and not cheapest_of(attempts):  # All attempts have failed, so aim safer.
            guess = contender.guess(terms[contender], len(attempts)) or guess
        candidate = guess.candidate
        probe = contender.probe(candidate)
        if chance_to_pass(terms[contender], probe) < HOPELESS:
            contender.miss(candidate)
            continue
        if space.guard:
            progress("Searching for the worst means", 1)
            try:
                case, tally = worst_case(contender.space, simulator, probe)
            except SimulationError as error:  # A rule that raises on some means fails the guard.
                contender.fail(candidate, str(error))
                continue
            space = space.with_scenarios([case])
            is_new = len(space.scenarios) > len(contender.space.scenarios)
            if is_new and _breaks(space, probe, tally) and breaks[contender] < _MOST_BREAKS:
                breaks[contender] += 1
                to_meet = space
                continue

        attempts.append(attempt := certify(with_share(space, share), candidate))
        if result := attempt.cheapest or attempt.failed:
            contender.learn(result)
            if result.worst_scenario >= len(contender.space.scenarios) and not attempt.passed:
                to_meet = space
        if attempt.cheapest:
            to_beat = min(to_beat, log_cost(attempt.cheapest.cost), guesses[contender].log_cost)
            for each in contenders:
                each.has_fallback = True
        else:
            contender.miss(candidate)
            contender.refine_after_a_miss()
    return space, attempts


def closest_miss(attempts: Sequence[Attempt], probes: Sequence[Result]) -> Result:
    """Return the result that came nearest to passing.

    It is taken from the failed attempts or, if there are none, from the `probes`.
    """
    failed = [attempt.failed for attempt in attempts if attempt.failed]
    return max(failed or probes, key=lambda result: (len(result.tallies), result.likely_low))


def measured_anew(space: Space, simulator: Simulator, probe: Result) -> Result:
    """Measure the best `probe` again on fresh seeds, or return it if a run raises an error.

    The best of many small measurements was probably lucky, so its own figures would mislead.
    """
    work, runs = work_of(space, probe), _RUNS_PER_FAILURE / space.delta
    return measure_within(space, simulator, probe.candidate, "closest", work, runs) or probe


def _breaks(space: Space, result: Result, case: Tally) -> bool:
    """Say whether the candidate of `result` clearly errs too often on the hard `case`.

    The case's error rate must exceed two rates by more than a standard error. One is the
    candidate's worst rate so far. The other lies two standard errors below the rate that would just
    pass an attempt.
    """
    efficiencies = dict.fromkeys(range(len(space.scenarios)), case.efficiency)
    bearable = max(1 - result.accuracy, min(aims(space, 2, efficiencies)))
    return 1 - case.accuracy > bearable + math.sqrt(bearable / (case.runs * case.efficiency))
