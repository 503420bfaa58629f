"""The statistical test on which a certificate rests. One such test is an *attempt*.

The *candidate*, which is the configuration to test, and its largest number of runs are fixed
beforehand. It passes if the lower confidence bound on its accuracy reaches the target in every
scenario. A false certificate needs it to pass in a scenario where it is bad, so its chance is at
most 1 − confidence, however many scenarios there are.

The bound comes from a test by betting (simulation/betting.py). An imaginary bettor stakes money,
run by run, on the accuracy being above the target. The bet is won once the money has grown by a
factor that luck alone would rarely give. This test is valid whenever it is stopped. So each
scenario gets its runs in batches, with a *look* at the bet after each, and ends once it is decided.

A scenario that has passed still gets a tenth of its planned runs (a hundredth for a simulator), and
up to ten times that if the candidate's cost has a standard error above 1.5%. A scenario usually
stops soon after its bet is won, so its lower bound tends to lie just above the target.

A *tally* sums up the runs on one scenario. The *space* is the loaded space file.
"""

import contextlib
import dataclasses
import math
from collections.abc import Callable

from tuner.core.arrays import Floats
from tuner.core.streams import STREAMS_VERSION
from tuner.errors import SimulationError
from tuner.hashing import digest
from tuner.progress import Advance, Progress
from tuner.simulation.betting import BettingTest, fewest_runs
from tuner.simulation.evidence import Evidence
from tuner.simulation.ledger import Ledger
from tuner.simulation.normal_test import NormalTest
from tuner.simulation.runner import Simulator
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.space.promises import blind_accuracy, vacuity
from tuner.study.result import Candidate, Result
from tuner.study.stages.worst_case import worst_case
from tuner.study.store.record import Attempt, Reach, ScenarioLabel

# A scenario that has passed goes on until the cost has this relative standard error.
_COST_ERROR = 0.015
_LOOKS = 20  # The batches grow until each has the scenario's planned runs divided by this number.


def plan_attempt(space: Space, fingerprint: str, candidate: Candidate, series: str) -> Attempt:
    """Return the plan of an attempt to certify `candidate`, before any run.

    `fingerprint` is a hash of all settings on which the study's results depend. Attempts of the
    same `series` share one allowed chance of a false certificate. The seeds are made from a hash of
    the whole plan, so the same test cannot be repeated for better luck.
    """
    runs = [scenario.runs for scenario in space.scenarios]
    # Only the searched values are hashed, since the fingerprint covers the fixed parameters. If
    # defaults were hashed too, a later version with one more parameter would give the same test new
    # seeds, and so a second chance.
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
    """Carry out `attempt`, add it to `attempts`, and return it with its outcome.

    If `attempts` already has the outcome of the same plan, that is returned. `save` must store
    `attempts`.
    """
    plans = [earlier.plan for earlier in attempts]
    if attempt.plan not in plans:
        attempts.append(attempt)
        save()  # Saving before any run makes the attempt count even if it is interrupted.
    index = [*plans, attempt.plan].index(attempt.plan)
    if attempts[index].passed is None:
        done = certify(space, simulator, attempts[index], progress)
        reach = _reach(space, simulator, done.cheapest, progress) if done.cheapest else None
        attempts[index] = dataclasses.replace(done, reach=reach)
        save()
    return attempts[index]


def certify(space: Space, simulator: Simulator, attempt: Attempt, progress: Progress) -> Attempt:
    """Run the test that `attempt` plans, and return a copy of it with the outcome."""
    (candidate,), advance = attempt.candidates, progress("Certifying", 1)
    configuration, stage = candidate.configuration(space), f"certify {attempt.plan}"
    evidence = Evidence(simulator, configuration, space.scenarios, stage)
    is_own_target = attempt.target == space.target
    try:
        if is_own_target:
            tallies = _until_decided(space, evidence, attempt, advance)
        else:
            # `tune export` wants the highest bound that can be shown, so no scenario stops early.
            for share in evidence.steps_to(attempt.runs):
                advance(share, candidate.label)
            tallies = evidence.tallies
    except SimulationError as error:
        return dataclasses.replace(attempt, passed=[], cause=str(error))
    targets = [1 - d for d in space.deltas] if is_own_target else [attempt.target] * len(tallies)
    if all(tally.accuracy_low(attempt.confidence) >= targets[s] for s, tally in tallies.items()):
        return dataclasses.replace(attempt, passed=[Result.of(candidate, tallies, space.costing)])
    failed = Result.of(candidate, tallies, space.costing, "inaccurate")
    return dataclasses.replace(attempt, passed=[], failed=failed)


class _Test:
    """Tests whether the candidate reaches its target in a single scenario.

    For many problems the simulation gives each run's *chance*: its probability of being right. The
    chances have the accuracy as their mean, and vary less than a count of right and wrong runs. The
    bet is then on the chances. If the number of right runs is too far from what the chances
    predict, a second bet on the plain outcomes must be won as well.

    A simulator's constraint on a mean with no known range cannot be bet on. It gets Student's
    t-test instead (`NormalTest`), which is approximate.
    """

    def __init__(self, ledger: Ledger, target: float, most_runs: int, confidence: float) -> None:
        self._ledger, self._most_runs, terms = ledger, most_runs, (target, most_runs, confidence)
        is_normal = ledger.constraint and ledger.constraint.is_normal
        self._on_scores = NormalTest(most_runs, confidence) if is_normal else BettingTest(*terms)
        self._on_chances = BettingTest(*terms)
        self._bets: list[BettingTest | NormalTest] = []

    def update(self, tally: Tally) -> None:
        """Bet on the runs that are new since the last look. `tally` sums up all runs so far."""
        wanted: dict[BettingTest | NormalTest, Floats] = {}
        if len(self._ledger.chances):
            wanted[self._on_chances] = self._ledger.chances
        if tally.chances is None:  # There are no chances, or the counts contradict them.
            wanted[self._on_scores] = self._ledger.scores
        for bet, scores in wanted.items():
            bet.add(scores[bet.runs :])
        self._bets = list(wanted)

    @property
    def is_passed(self) -> bool:
        return all(bet.is_won for bet in self._bets)

    @property
    def is_hopeless(self) -> bool:
        return any(bet.is_hopeless for bet in self._bets)

    def next_look(self, least_runs: int) -> int:
        """Return the total of runs at the next look. If it is the present total, the test is done.

        A test that has passed goes on until it has `least_runs`, which are needed to measure the
        cost.
        """
        runs = self._ledger.runs
        wanted = min(least_runs, self._most_runs) if self.is_passed else self._most_runs
        return min(runs + max(min(runs // 2, self._most_runs // _LOOKS), 8), max(wanted, runs))

    def with_bound(self, tally: Tally) -> Tally:
        """Return `tally` with the lower confidence bound that the bets give."""
        low = min(tally.accuracy, *(bet.lower_bound() for bet in self._bets))
        return dataclasses.replace(tally, sequential_low=low)


def _until_decided(
    space: Space, evidence: Evidence, attempt: Attempt, advance: Advance
) -> dict[int, Tally]:
    """Simulate until every scenario has passed, or until one cannot."""
    tests = [
        _Test(ledger, 1 - delta, runs, attempt.confidence)
        for ledger, delta, runs in zip(evidence.ledgers, space.deltas, attempt.runs, strict=True)
    ]

    def for_the_cost(s: int) -> int:
        """Return the runs that scenario `s` needs for a precise cost, within fixed limits."""
        least = space.setting.scoring.least_share * attempt.runs[s]
        needed = evidence.tallies[s].runs_for_cost(_COST_ERROR, len(tests))
        return math.ceil(min(max(needed * bool(space.scenarios[s].weight), least), 10 * least))

    # The first batch is too small to pass, but it shows what a run costs, and may already show that
    # the candidate is hopeless.
    totals = {s: fewest_runs(d, attempt.confidence) // 4 + 1 for s, d in enumerate(space.deltas)}
    while totals:
        evidence.extend(totals, in_a_race=True)
        for s, test in enumerate(tests):
            test.update(evidence.tallies[s])
        if any(test.is_hopeless for test in tests):
            break
        looks = {s: test.next_look(for_the_cost(s)) for s, test in enumerate(tests)}
        totals = {s: runs for s, runs in looks.items() if runs > evidence.runs(s)}
        advance(1 / (_LOOKS + 10), attempt.candidates[0].label)
    return {s: tests[s].with_bound(tally) for s, tally in evidence.tallies.items()}


def _reach(space: Space, simulator: Simulator, winner: Result, progress: Progress) -> Reach:
    """Measure how much the certificate says, given how easy its scenarios are.

    The result has the accuracy of picking an arm at random. With a guard, or with a tolerance and
    no contexts, it also has the winner's runs on the least favourable means found: the worst case.
    """
    worst = None
    if space.guard:  # The worst case is then one of the certified scenarios.
        s = min(
            (s for s in winner.tallies if space.scenarios[s].role),
            key=lambda s: winner.tallies[s].accuracy,
        )
        worst = space.scenarios[s], winner.tallies[s]
    elif space.context.tolerance and space.setting.has_fixed_means:
        progress("Searching for the worst means", 1)
        with contextlib.suppress(SimulationError):  # The certificate holds without a worst case.
            worst = worst_case(space, simulator, winner)
    return Reach(
        blind_accuracy(space.setting, space.scenarios),
        vacuity(space.setting, space.scenarios, space.target),
        (ScenarioLabel.of(worst[0]), worst[1]) if worst else None,
    )
