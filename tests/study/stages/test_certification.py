import pytest

from tests.study.stand_ins import StandIn, candidate
from tests.support import make_space
from tuner.progress import silent
from tuner.study.stages.certification import certify, plan_attempt

SPACE = make_space(
    "{family: random, arms: 2, name: a}, {family: random, arms: 3, name: b, runs: 5000}"
)


def attempt(gap_scale, fingerprint="f"):
    return plan_attempt(SPACE, fingerprint, candidate(SPACE, gap_scale), "series")


def test_passing_takes_every_planned_run_and_every_bound():
    (result,) = certify(SPACE, StandIn(lambda *_: (0.97, 10**5)), attempt(1), silent).passed
    assert [tally.runs for tally in result.tallies.values()] == [20_000, 5000]
    assert result.accuracy_low(0.99) >= 0.95


@pytest.mark.parametrize("weak", ["a", "b"])
def test_one_weak_scenario_fails_the_candidate(weak):
    simulator = StandIn(lambda _, scenario: (0.945 if scenario.name == weak else 1, 10))
    assert certify(SPACE, simulator, attempt(1), silent).passed == []


def test_capped_runs_count_against_a_certificate():
    simulator = StandIn(lambda _, scenario: (1, scenario.max_samples))
    assert certify(SPACE, simulator, attempt(1), silent).passed == []


def test_the_plan_alone_fixes_the_seeds():
    def stages(planned):
        simulator = StandIn(lambda *_: (1, 10))
        certify(SPACE, simulator, planned, silent)
        (stage,) = {batch.stage for batch in simulator.batches}
        return stage

    plans = [attempt(1), attempt(2), attempt(1, fingerprint="g")]
    assert len({stages(plan) for plan in plans}) == 3
    assert stages(attempt(1)) == stages(plans[0])
