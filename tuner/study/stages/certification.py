"""Stage 3: the test that a certificate stands on.

Candidates are tested in an order fixed beforehand, on a number of runs fixed beforehand, and
testing stops at the first failure. A false certificate needs the first bad candidate of the order
to pass in a scenario where it is bad, so its chance is at most 1 − confidence, however many
candidates and scenarios there are (fixed-sequence testing; Angelopoulos et al. 2021).
"""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial

from tuner.core.streams import STREAMS_VERSION
from tuner.errors import SimulationError
from tuner.hashing import digest
from tuner.progress import Progress
from tuner.simulation.evidence import Evidence
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.study.margins import allowed_failures
from tuner.study.result import Candidate, Result
from tuner.study.store.record import Attempt, ScenarioLabel


def plan_attempt(space: Space, fingerprint: str, candidates: Sequence[Candidate]) -> Attempt:
    runs = [scenario.runs for scenario in space.scenarios]
    # The fingerprint covers fixed parameters. Defaults stay out of the hash, so that a parameter
    # added by a later version does not turn the same plan into a new one.
    order = [(candidate.label, candidate.values) for candidate in candidates]
    added = [scenario.distribution.key for scenario in space.scenarios if scenario.role]
    plan = digest(fingerprint, order, space.target, space.confidence, runs, *added)
    labels = [ScenarioLabel.of(scenario) for scenario in space.scenarios]
    return Attempt(
        plan,
        list(candidates),
        space.target,
        space.confidence,
        runs,
        STREAMS_VERSION,
        scenarios=labels,
    )


def certify(space: Space, simulator: Simulator, attempt: Attempt, progress: Progress) -> Attempt:
    """`attempt` with its verdict."""
    advance = progress("Certifying", len(attempt.candidates))
    passed: list[Result] = []
    for place, candidate in enumerate(attempt.candidates, 1):
        note = f"candidate {place} of {len(attempt.candidates)}"
        try:
            result = _test(space, simulator, attempt, candidate, partial(advance, note=note))
        except SimulationError:
            return dataclasses.replace(attempt, passed=passed)
        if result.stopped:
            return dataclasses.replace(attempt, passed=passed, failed=result)
        passed.append(result)
    return dataclasses.replace(attempt, passed=passed)


def _test(
    space: Space,
    simulator: Simulator,
    attempt: Attempt,
    candidate: Candidate,
    advance: Callable[[float], None],
) -> Result:
    stage = f"certify {attempt.plan}"
    evidence = Evidence(simulator, candidate.configuration(space), space.scenarios, stage)
    allowed = allowed_failures(dataclasses.replace(space, delta=1 - attempt.target))
    for share in evidence.steps_to(attempt.runs):
        advance(share)
        if any(tally.failures > allowed[s] for s, tally in evidence.tallies.items()):
            break  # the remaining runs could not save it
    passes = all(
        evidence.runs(s) == runs
        and evidence.tallies[s].accuracy_low(attempt.confidence) >= attempt.target
        for s, runs in enumerate(attempt.runs)
    )
    return Result.of(candidate, evidence.tallies, space.costing, None if passes else "inaccurate")
