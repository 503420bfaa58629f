"""Each way in which a live experiment can leave its certificate."""

import csv
import json
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest

import tuner
from benchmarks import live as benchmark
from tests.support import whole_config

ENDLESS = "uniform: {pulls: 10000}"


def covering(scenarios=(), problems=(), search=ENDLESS):
    """A certificate lists its `scenarios` under `covers`. A released one has only `problems`."""
    config = whole_config(search)
    rule = {"algorithm": "uniform", "parameters": config["parameters"]}
    config["certificate"]["scenarios"] = [rule | {"problem": problem} for problem in problems]
    if scenarios:
        keys = ("arms", "noise", "rewards")
        listed = [dict(zip(keys, scenario, strict=True)) for scenario in scenarios]
        config["certificate"]["covers"]["scenarios"] = listed
    return config


def said(config, rewards, arms="ab"):
    """The warnings after `rewards`, which go to the arms in turn."""
    experiment = tuner.Experiment(config, arms=list(arms))
    experiment.tell([arms[k % len(arms)] for k in range(len(rewards))], rewards)
    with warnings.catch_warnings(
        record=True, action="always", category=tuner.InputWarning
    ) as caught:
        state = experiment.peek()
    assert state["warnings"] == [str(warning.message) for warning in caught]
    return " ".join(state["warnings"])


@pytest.mark.parametrize("sign", [1, -1])
def test_sorted_batches(sign):
    batches = 1.0 * (np.random.default_rng(0).random((3, 200)) < 0.1)
    assert said(covering(), batches.ravel()) == ""
    assert "look sorted" in said(covering(), np.sort(batches)[:, ::sign].ravel())


def test_a_weekend_dip():
    means = np.repeat([1, 1, 1, 0.7, 0.7, 1, 1], 200)
    words = said(covering(), np.random.default_rng(0).normal(means, 0.5))
    assert "The rewards drift" in words
    assert "sorted" not in words


def test_sound_experiments_are_quiet():
    """At a true rate of 2%, more than 3 of 40 has a chance below 1%."""
    case = benchmark._CASES["Gaussian"]
    assert sum(bool(benchmark._experiment(case, "sound", seed)[0]) for seed in range(40)) <= 3


@pytest.mark.parametrize(
    "config",
    [
        covering([([2, 2], 0.5, [0, 1])]),
        covering(problems=[{"rewards": "bernoulli", "arms": 2}]),
        covering(problems=[{"successes": "won", "trials": "played"}]),
        covering(problems=[{"counts": {"no": 0, "yes": 1}}]),
    ],
)
def test_a_reward_out_of_range(config):
    assert said(config, [0, 1, 0.5]) == ""
    for reward in (-1, 100):
        assert (
            f"Row 2 of the log: the reward {reward} lies outside the certified range, 0 to 1"
            in (said(config, [0, reward, 1]))
        )


def test_a_pilots_largest_amount_may_be_passed_a_little():
    config = covering([([2, 2], 50, [0, 212.5])])
    assert said(config, [0, 260]) == ""
    assert all("outside" in said(config, [3, reward]) for reward in (-1, 21250))
    assert said(covering([([2, 2], 0.5, [0, 1]), ([2, 2], 0.5, None)]), [0, 100]) == ""


@pytest.mark.parametrize(
    "config",
    [
        covering([([2, 2], 1, None), ([5, 5], 0.2, None)]),
        covering(problems=[{"means": [0, 1], "sigma": 1}, {"arms": 5, "sigma": 0.2}]),
    ],
)
def test_arms_and_noise_must_be_covered_together(config):
    noise = np.random.default_rng(0).normal(0, 1, 400)
    assert said(config, noise) == said(config, noise / 5, "abcde") == ""
    assert "no scenario covers both that and 5 arms" in said(config, noise, "abcde")


@pytest.mark.parametrize("certificate", [None, {}])
def test_a_missing_certificate(certificate):
    assert "its certificate is missing" in said(covering() | {"certificate": certificate}, [])


def test_an_edited_direction():
    config = covering()
    assert "edited" in said(config | {"direction": "minimize"}, [])
    config["certificate"]["covers"]["direction"] = "minimize"
    assert said(config | {"direction": "minimize"}, []) == ""
    assert "edited" in said(config, [])


@pytest.mark.parametrize(("delta", "is_edited"), [(0.1, False), (0.05, False), (0.001, True)])
def test_a_delta_below_what_was_certified_is_an_edit(delta, is_edited):
    config = covering(problems=[{"means": [0, 1]}])
    config["certificate"]["scenarios"][0]["accuracy_low"] = 0.951
    assert ("edited" in said(config | {"delta": delta}, [])) == is_edited


def test_edited_contexts():
    contexts = {"features": ["x", "y"], "mean": [0, 0], "scale": [1, 1], "arms": ["a", "b"]}
    config = covering(problems=[{"features": ["x", "y"]}]) | {"contexts": contexts}
    assert said(config, []) == ""
    for edited in (contexts | {"features": ["y", "x"]}, None):
        assert not tuner.Experiment(config | {"contexts": edited}, arms=[*"ab"]).peek()["certified"]
    config["certificate"]["covers"]["contexts"] = contexts
    assert "edited" in said(config | {"contexts": contexts | {"scale": [1, 2]}}, [])


def finished(tune, rows, *options, tolerance=0):
    Path("best.json").write_text(json.dumps(whole_config("uniform: {pulls: 2}", tolerance)))
    Path("log.csv").write_text("arm,reward\n" + rows.replace(" ", "\n"))
    return tune("next", "best.json", "log.csv", "--arms", "a,b", *options)


def test_tied_arms_have_no_best(tune):
    run = finished(tune, "a,0 b,0 a,0 b,0 a,1")  # the last is spare
    assert run.words.startswith("Withheld: 4 samples used. No winner is named")
    assert "No reward differed" in run.err
    state = finished(tune, "a,0 b,1 a,1 b,0", "--json").json
    assert (state["tied"], state["warnings"]) == (["a", "b"], [])


def test_a_tolerance_is_no_proof(tune):
    assert "The best arm is b" in finished(tune, "a,0 b,1 a,1 b,1").words
    words = finished(tune, "a,0 b,1 a,1 b,1", tolerance=0.1).words
    assert "within 0.1 of the best. That is no proof" in words
    assert words.endswith("b 2 1 a 2 0.5")


def test_going_on_without_a_withdrawn_arm(tune):
    rows = "a,1 c,9 b,0 c, a,1 b,1"
    assert "--withdrawn c." in finished(tune, rows).err
    state = finished(tune, rows, "--withdrawn", "c", "--json").json
    assert (state["best"], state["samples_used"], state["pending"]) == ("a", 4, 0)
    found = [(row["arm"], row["samples"], row["mean"]) for row in state["estimates"]]
    assert found == [("a", 2, 1), ("b", 2, 0.5)]
    assert "Fewer than 2 arms" in finished(tune, rows, "--withdrawn", "b,c").err
    assert "Cannot withdraw 'bb'" in finished(tune, rows, "--withdrawn", "c,bb").err


def test_the_hint_to_withdraw_survives_a_shell(tune):
    names = ["Bob's $5 off", "Buy now, pay later", '-10% "off" `now`', "two\nlines"]
    finished(tune, "")
    with Path("log.csv").open("a", newline="") as log:
        csv.writer(log).writerows([name, 1] for name in names)
    command, words = ["next", "best.json", "log.csv", "--arms", "a,b", "--json"], []
    for _ in names:  # each hint adds one
        message = tune(*command, *words).json["error"]["message"]
        hint = message.partition("by adding ")[2].removesuffix(".")
        printed = subprocess.check_output(["sh", "-c", f"printf '%s\\0' {hint}"], text=True)
        words = printed.split("\0")[:-1]
    assert tune(*command, *words).json["status"] == "continue"


def test_a_void_guarantee_withholds_the_answer_and_gives_the_command(tune):
    config = covering([([2, 2], 0.5, [0, 1])], search="uniform: {pulls: 2}")
    Path("best.json").write_text(json.dumps(config))
    Path("my log.csv").write_text("arm,reward\na,0\nb,1\na,50\nb,1\n")
    state = tune("next", "best.json", "my log.csv", "--arms", "a,b", "--json").json
    assert (state["status"], state["best"], state["chosen"]) == ("withheld", None, [])
    assert "line 4: the reward 50" in state["reason"]
    assert "`tune init --from 'my log.csv' --output again.yaml`" in state["reason"]


def test_one_users_rows_are_not_separate_pulls():
    rows = [f"u{k // 2},{'ab'[k // 2 % 2]},{k % 3}" for k in range(40)]
    Path("log.csv").write_text("\n".join(["user_id,arm,reward", *rows]))
    with pytest.raises(tuner.InputError, match=r"line 3, column user_id: repeats.*unit="):
        tuner.Experiment(covering(), "log.csv", ["a", "b"])
    state = tuner.Experiment(covering(), "log.csv", ["a", "b"], unit="-").peek()
    assert sum(row["samples"] for row in state["estimates"]) == 40


@pytest.mark.parametrize(("noise", "least", "most"), [(1, 0, 4), (3, 175, 200)])
def test_a_dozen_rewards_show_three_times_the_noise(noise, least, most):
    """In theory 0.1% and 94% of logs are flagged. Each limit is over three standard errors away."""
    config, rng = covering([([4, 4], 1, None)]), np.random.default_rng(0)
    flagged = sum("noise" in said(config, rng.normal(0, noise, 12), "abcd") for _ in range(200))
    assert least <= flagged <= most
