import pytest

from tests.study.stand_ins import StandIn, candidate
from tests.support import make_space
from tuner.progress import silent
from tuner.simulation.costing import Costing
from tuner.simulation.tally import Tally
from tuner.study.result import Result
from tuner.study.stages.certification import certify, plan_attempt
from tuner.study.stages.selection import sequence

SPACE = make_space(
    "{family: random, arms: 2, name: a}, {family: random, arms: 3, name: b, runs: 5000}"
)


def attempt(*gap_scales, fingerprint="f"):
    return plan_attempt(SPACE, fingerprint, [candidate(SPACE, scale) for scale in gap_scales])


def test_testing_stops_at_the_first_failure():
    simulator = StandIn(lambda p, _: ({1: 0.99, 2: 0.9, 3: 1.0}[p["gap_scale"]], 10))
    verdict = certify(SPACE, simulator, attempt(1, 2, 3), silent)
    assert [result.candidate.values for result in verdict.passed] == [{"gap_scale": 1}]
    assert verdict.failed.candidate.values == {"gap_scale": 2}
    assert {batch.configuration.parameters["gap_scale"] for batch in simulator.batches} == {1, 2}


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

    plans = [attempt(1, 2), attempt(2, 1), attempt(1), attempt(1, 2, fingerprint="g")]
    assert len({stages(plan) for plan in plans}) == 4
    assert stages(attempt(1, 2)) == stages(plans[0])


def finalist(gap_scale, accuracy, cost):
    tallies = [Tally(10_000, round(a * 10_000), 0, cost, 0, cost, cost) for a in (accuracy, 1)]
    return Result.of(candidate(SPACE, gap_scale), dict(enumerate(tallies)), Costing("mean", [1, 1]))


@pytest.mark.parametrize(("accuracy", "bold"), [(0.952, 5), (0.955, 1)])
def test_the_safest_is_followed_by_the_best_expected_saving(accuracy, bold):
    finalists = [
        finalist(1, accuracy, 100),
        finalist(2, 0.99, 300),  # no safer, for all purposes, than the next
        finalist(3, 0.965, 120),
        finalist(4, 0.94, 50),
        finalist(5, 0.958, 110),
    ]
    assert [c.values["gap_scale"] for c in sequence(SPACE, finalists)] == [3, bold]


def test_hopeless_finalists_do_not_use_up_an_attempt():
    assert sequence(SPACE, [finalist(1, 0.94, 100)]) == []
