"""How often a configuration just short of its target gets a certificate.

The real selection and certification meet 20 independent candidates of accuracy 0.949, against a
target of 0.95, at 90% confidence. At most 10% of studies may certify; 12% allows for three standard
errors of 2,000 studies. Two broken methods show that the test can fail.
"""

import pytest

from tests.study.stand_ins import StandIn, candidate
from tests.support import make_space
from tuner.progress import silent
from tuner.simulation.tally import Tally
from tuner.study.proposals import cube
from tuner.study.running import one_blas_thread
from tuner.study.stages import certification, selection
from tuner.study.stages.racing import Race

SPACE = make_space(
    search=f"heuristic: {{gap_scale: {list(range(1, 21))}}}", certify="{confidence: 0.9, runs: 500}"
)
CANDIDATES = [candidate(SPACE, gap_scale) for gap_scale in range(1, 21)]


class SharingSeeds(StandIn):
    def seeds_of(self, stage):
        return "all"


@pytest.fixture(autouse=True)
def _as_in_a_study(monkeypatch):
    # Every candidate is a trial already, so the model's look around them could find no other.
    monkeypatch.setattr(cube, "_STEP_SIZES", ())
    with one_blas_thread():
        yield


def share_certified(simulator_class, studies):
    certified = 0
    for seed in range(studies):
        simulator = simulator_class(lambda *_: (0.949, 100), seed)
        # Every candidate is a finalist, with as many runs as a certification: the worst case.
        finalists = [Race(SPACE, simulator, "select", 1, 1).run(c) for c in CANDIDATES]
        finalists += selection.select(SPACE, simulator, finalists, silent)
        order = selection.sequence(SPACE, finalists, margin=False)
        plan = certification.plan_attempt(SPACE, "study", order)
        certified += bool(certification.certify(SPACE, simulator, plan, silent).passed)
    return certified / studies


def test_false_certificates_are_as_rare_as_promised():
    assert 0.03 < share_certified(StandIn, 2000) <= 0.12


def test_sharing_seeds_between_stages_would_fail():
    assert share_certified(SharingSeeds, 60) > 0.5


def test_the_point_estimate_in_place_of_the_bound_would_fail(monkeypatch):
    monkeypatch.setattr(certification, "allowed_failures", lambda _: [25])
    monkeypatch.setattr(Tally, "accuracy_low", lambda self, _: self.accuracy)
    assert share_certified(StandIn, 60) > 0.3
