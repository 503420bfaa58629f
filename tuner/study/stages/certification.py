"""The test that a certificate stands on.

The candidate and its runs are fixed beforehand. It passes if its lower bound reaches the target in
every scenario. A false certificate needs it to pass in a scenario where it is bad, so its chance is
at most 1 − confidence, however many scenarios there are.

Where runs are slow, a scenario may pass at any of a few looks, which share its chance to err.
"""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Callable

from tuner.core.streams import STREAMS_VERSION
from tuner.errors import SimulationError
from tuner.hashing import digest
from tuner.progress import Progress
from tuner.simulation.evidence import Evidence
from tuner.simulation.runner import Simulator
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.space.promises import blind_accuracy, vacuity
from tuner.study.margins import allowed_failures
from tuner.study.result import Candidate, Result
from tuner.study.stages.worst_case import worst_case
from tuner.study.store.record import Attempt, Reach, ScenarioLabel


def plan_attempt(space: Space, fingerprint: str, candidate: Candidate, series: str) -> Attempt:
    runs = [scenario.runs for scenario in space.scenarios]
    # The fingerprint covers fixed parameters. Defaults stay out of the hash, so that a parameter
    # added by a later version does not turn the same plan into a new one.
    order = [(candidate.label, candidate.values)]
    added = [scenario.distribution.key for scenario in space.scenarios if scenario.role]
    plan = digest(fingerprint, order, space.target, space.confidence, runs, *added)
    labels = [ScenarioLabel.of(scenario) for scenario in space.scenarios]
    terms = space.target, space.confidence, runs, STREAMS_VERSION
    return Attempt(plan, series, [candidate], *terms, scenarios=labels)


def make_attempt(
    space: Space,
    simulator: Simulator,
    attempt: Attempt,
    attempts: list[Attempt],
    save: Callable[[], None],
    progress: Progress,
) -> Attempt:
    """Carry out `attempt` and add it to `attempts`, unless that very plan has its verdict."""
    plans = [earlier.plan for earlier in attempts]
    if attempt.plan not in plans:
        attempts.append(attempt)
        save()  # first, so that an attempt counts even if it is interrupted
    index = [*plans, attempt.plan].index(attempt.plan)
    if attempts[index].passed is None:
        done = certify(space, simulator, attempts[index], progress)
        reach = _reach(space, simulator, done.cheapest, progress) if done.cheapest else None
        attempts[index] = dataclasses.replace(done, reach=reach)
        save()
    return attempts[index]


def certify(space: Space, simulator: Simulator, attempt: Attempt, progress: Progress) -> Attempt:
    """`attempt` with its verdict."""
    (candidate,), advance = attempt.candidates, progress("Certifying", 1)
    stage, scoring = f"certify {attempt.plan}", space.setting.scoring
    evidence = Evidence(simulator, candidate.configuration(space), space.scenarios, stage)
    allowed = allowed_failures(dataclasses.replace(space, delta=1 - attempt.target))
    # An attempt at a lower target is made for its bound, which needs all its runs.
    looks = scoring.looks if attempt.target == space.target else (1.0,)
    fewest = scoring.fewest_runs(1 - attempt.target, attempt.confidence)

    def tallies() -> dict[int, Tally]:
        return {s: dataclasses.replace(t, looks=len(looks)) for s, t in evidence.tallies.items()}

    def reaches(totals: dict[int, int], portion: float) -> bool:
        for share in evidence.steps_to([totals.get(s, 0) for s in range(len(allowed))]):
            advance(share * portion, candidate.label)
            if any(
                scoring.is_hopeless(evidence.tallies[s], attempt.runs[s], allowed[s])
                for s in totals
            ):
                return False
        return True

    unproven = list(range(len(allowed)))
    try:
        for before, look in itertools.pairwise([0, *looks]):
            most = {s: attempt.runs[s] for s in unproven}
            totals = {s: min(max(math.ceil(look * n), fewest), n) for s, n in most.items()}
            if not (unproven and reaches(totals, look - before)):
                break
            lows = {s: tally.accuracy_low(attempt.confidence) for s, tally in tallies().items()}
            unproven = [s for s in unproven if lows[s] < attempt.target]
    except SimulationError as error:
        return dataclasses.replace(attempt, passed=[], cause=str(error))
    result = Result.of(candidate, tallies(), space.costing, "inaccurate" if unproven else None)
    if not unproven:
        return dataclasses.replace(attempt, passed=[result])
    return dataclasses.replace(attempt, passed=[], failed=result)


def _reach(space: Space, simulator: Simulator, winner: Result, progress: Progress) -> Reach:
    worst = None
    if space.guard:  # it is among the certified scenarios
        s = min(
            (s for s in winner.tallies if space.scenarios[s].role),
            key=lambda s: winner.tallies[s].accuracy,
        )
        worst = space.scenarios[s], winner.tallies[s]
    elif space.context.tolerance and space.setting.has_fixed_means:
        progress("Searching for the worst means", 1)
        with contextlib.suppress(SimulationError):  # the certificate stands, for its scenarios
            worst = worst_case(space, simulator, winner)
    return Reach(
        blind_accuracy(space.setting, space.scenarios),
        vacuity(space.setting, space.scenarios, space.target),
        (ScenarioLabel.of(worst[0]), worst[1]) if worst else None,
    )
