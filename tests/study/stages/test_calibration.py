"""How often a configuration just short of its target gets a certificate.

The real series of attempts meets 20 independent candidates of accuracy 0.949, the luckiest first,
against a target of 0.95, at 90% confidence. At most 10% of studies may certify; 12% allows for
three standard errors of 2,000 studies. Three broken methods show that the test can fail.
"""

from tests.study.stand_ins import StandIn, candidate
from tests.support import make_space
from tuner.progress import silent
from tuner.simulation.evidence import Evidence
from tuner.simulation.tally import Tally
from tuner.study.result import Result
from tuner.study.stages import attempts, certification
from tuner.study.stages.selection import Guess

SPACE = make_space(search="heuristic: {gap_scale: [1, 20]}", certify="{confidence: 0.9, runs: 500}")
CANDIDATES = [candidate(SPACE, gap_scale) for gap_scale in range(1, 21)]


class SharingSeeds(StandIn):
    def seeds_of(self, stage):
        return "all"


class Luckiest:
    """A contender that has seen as many runs of each candidate as a certification takes."""

    space = SPACE

    def __init__(self, simulator):
        self.left = []
        for each in CANDIDATES:
            evidence = Evidence(simulator, each.configuration(SPACE), SPACE.scenarios, "select")
            evidence.extend({0: 500})
            self.left.append(Result(each, evidence.tallies, 100))
        self.left.sort(key=lambda result: result.accuracy)

    def guess(self, *_):
        return Guess(self.left[-1].candidate, 0, 0) if self.left else None

    def probe(self, _):
        return self.left[-1]

    def miss(self, _):
        self.left.pop()

    def learn(self, _):
        pass


def is_certified(simulator):
    def certify(terms, chosen):
        plan = certification.plan_attempt(terms, "study", chosen, "series")
        return certification.certify(terms, simulator, plan, silent)

    contenders = [Luckiest(simulator)]
    _, made = attempts.certify_cheapest(SPACE, simulator, contenders, certify, silent)
    return any(attempt.passed for attempt in made)


def share_certified(simulator_class, studies):
    simulators = (simulator_class(lambda *_: (0.949, 100), seed) for seed in range(studies))
    return sum(is_certified(simulator) for simulator in simulators) / studies


def test_false_certificates_are_as_rare_as_promised():
    assert 0.03 < share_certified(StandIn, 2000) <= 0.12


def test_sharing_seeds_between_stages_would_fail():
    assert share_certified(SharingSeeds, 60) > 0.4


def test_giving_each_attempt_all_of_the_confidence_would_fail(monkeypatch):
    monkeypatch.setattr(attempts, "SHARES", (1, 1, 1, 1))
    assert share_certified(StandIn, 200) > 0.16


def test_the_point_estimate_in_place_of_the_bound_would_fail(monkeypatch):
    monkeypatch.setattr(certification, "allowed_failures", lambda _: [25])
    monkeypatch.setattr(Tally, "accuracy_low", lambda self, _: self.accuracy)
    assert share_certified(StandIn, 60) > 0.3
