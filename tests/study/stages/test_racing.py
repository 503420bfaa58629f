from tests.study.stand_ins import StandIn, candidate
from tests.support import make_space
from tuner.study.stages.racing import Race

SPACE = make_space(
    "{family: random, arms: 2, name: small}, {family: random, arms: 900, name: large}"
)


def race(truth, **options):
    simulator = StandIn(truth)
    return Race(SPACE, simulator, "search", 0.05).run(candidate(SPACE), **options), simulator


def test_a_candidate_near_the_constraint_gets_the_most_runs_where_it_is_near():
    result, _ = race(lambda _, scenario: (0.953 if scenario.name == "large" else 1, 5000))
    assert result.stopped is None
    assert result.tallies[1].runs >= 800 > result.tallies[0].runs


def test_an_inaccurate_candidate_stops_early():
    result, simulator = race(lambda *_: (0.6, 5000))
    assert result.stopped == "inaccurate"
    assert simulator.runs() < 300


def test_a_costly_candidate_stops_early():
    result, simulator = race(lambda *_: (0.953, 5000), cost_bar=4000)
    assert result.stopped == "costly"
    assert simulator.runs() < 300


def test_a_candidate_that_never_stops_burns_two_caps():
    result, simulator = race(lambda _, scenario: (1, scenario.max_samples))
    assert result.stopped == "inaccurate"
    assert (simulator.runs("small"), simulator.runs("large")) == (2, 0)


def test_a_costly_scenario_is_spared_when_a_cheap_one_fails():
    result, simulator = race(lambda _, s: (0.8, 1000 if s.name == "small" else 900_000))
    assert result.stopped == "inaccurate"
    assert simulator.runs("large") == 0
