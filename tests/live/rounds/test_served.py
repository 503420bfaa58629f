"""A rule in rounds through ask and tell."""

import json
from pathlib import Path

import numpy as np
import pytest

import tuner
from tests.live.rounds.rules import certified

RATES = {"a": 0.1, "b": 0.13, "c": 0.1}
RULE = certified(
    {"gap_exponent": 1.0, "gap_scale": 6.0, "slack": 0.5},
    {"rounds": {"total": 300, "swings": True}, "tolerance": 0.02},
    {"arms": [3, 3], "noise": 0.4, "rewards": [0, 1], "traffic": 100},
    30,
)


def serve(seed, batch, log=None, order=0, week=(1,)):
    """Each arm's k-th reward is the same for any batches. `order` sorts each, up or down."""
    experiment, day = tuner.Experiment(RULE, log, RATES), 0
    draws = {arm: iter(np.random.default_rng([seed, ord(arm)]).random(50_000)) for arm in RATES}
    while pulls := experiment.ask(batch):
        own = {arm: [next(draws[arm]) for _ in range(pulls.count(arm))] for arm in RATES}
        own = {arm: iter(sorted(x)[::order] if order else x) for arm, x in own.items()}
        factor, day = week[day % len(week)], day + 1
        experiment.tell(pulls, [next(own[arm]) < factor * RATES[arm] for arm in pulls])
    return experiment.peek()


def test_batches_and_the_file_do_not_change_the_answer():
    state = serve(0, 1000, "log.csv")
    assert (state["status"], state["best"], state["warnings"]) == ("done", "b", [])
    assert state == serve(0, 70) == tuner.Experiment(RULE, "log.csv", RATES).peek()


@pytest.mark.parametrize("fault", [{"order": 1}, {"order": -1}, {"week": [1] * 5 + [0.5] * 2}])
def test_sorted_batches_and_shared_drift_are_borne(fault):
    """At 98% right, over 3 misses in 20 have a chance below 0.1%."""
    states = [serve(seed, 2400, **fault) for seed in range(20)]
    assert sum(state["best"] != "b" for state in states) <= 3
    assert all(bool(state["notes"]) == ("order" in fault) for state in states)


def test_a_round_waits_for_a_late_result():
    experiment = tuner.Experiment(RULE, arms=RATES)
    first, *rest = experiment.ask(300)
    experiment.tell(rest, np.random.default_rng(0).random(299) < 0.1)
    assert (experiment.peek()["rounds_used"], experiment.pending) == (0, [first])
    experiment.tell(first, 1)
    assert experiment.peek()["rounds_used"] == 1
    with pytest.raises(tuner.InputError, match="go on with ask and tell"):
        experiment.tell_round({arm: [0] for arm in RATES})


def test_run_calls_a_function_and_a_reward_out_of_range_withholds():
    rng, experiment = np.random.default_rng(0), tuner.Experiment(RULE, arms=RATES)
    state = experiment.run(lambda arm: rng.random() < 0.1 + 0.5 * (arm == "c"), progress=False)
    assert state["best"] == "c"
    experiment.tell("a", 40)
    with pytest.warns(tuner.InputWarning, match="the reward 40 lies outside"):
        assert (experiment.status, experiment.best) == ("withheld", None)


def test_from_a_shell(tune):
    Path("rule.json").write_text(json.dumps(RULE))
    command = ("next", "rule.json", "log.csv", "--arms", "a,b,c", "--batch", 30)
    assert "Pull: 10 × a 10 × b 10 × c" in tune(*command).words
    Path("log.csv").write_text("arm,reward\n" + "a,1\n" * 6)
    assert tune(*command, "--json").json["pull"] == {"a": 6, "b": 12, "c": 12}
