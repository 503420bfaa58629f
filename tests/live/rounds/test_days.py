"""An A/B/n test through tell_round."""

import math
from pathlib import Path

import numpy as np
import pytest

import tuner
from tests.live.rounds.rules import DAYS, RATES, ab_test, certified
from tuner.live.rounds.intervals import confidence_radius

STEADY = {"A": 0.045, "B": 0.03, "C": 0.044, "D": 0.052}


def play(config, rates=STEADY, log=None, traffic=6000, **options):
    """Without noise."""
    experiment = tuner.Experiment(config, log, rates, **options)
    while (state := experiment.peek())["status"] == "continue":
        each = traffic // len(state["share"])
        experiment.tell_round(
            {a: {"successes": round(each * rates[a]), "trials": each} for a in state["share"]},
            round=state["round"],
        )
    return state


def by_arm(state):
    return {row["arm"]: row for row in state["estimates"]}


def test_the_boundary_is_crossed_at_nearly_its_level():
    """Steps are discrete and end, so 10% falls to about 6.5%. The standard error is 0.4%."""
    walks = np.random.default_rng(0).standard_normal((4000, 1000)).cumsum(axis=1)
    crossed = (abs(walks) > confidence_radius(np.arange(1.0, 1001), 50, 0.1)).any(axis=1)
    assert 0.05 < crossed.mean() < 0.1


def test_the_state_gives_the_split_the_drops_and_the_differences():
    first = tuner.Experiment(ab_test(), arms=STEADY, control="A").peek()
    assert (first["share"], first["round"]) == (dict.fromkeys("ABCD", 0.25), 1)
    assert by_arm(first)["B"]["difference"] is None
    state = play(ab_test(), control="A")
    rows = by_arm(state)
    assert (state["chosen"], state["share"], state["warnings"]) == (["D"], {}, [])
    assert [*rows] == ["D", "A", "C", "B"]
    assert rows["B"]["dropped_in"] < rows["A"]["dropped_in"] == state["round"] - 1
    assert rows["D"]["dropped_in"] is None
    for arm, row in rows.items():
        assert row["difference"] == pytest.approx(STEADY[arm] - 0.045, abs=4e-4)


@pytest.mark.parametrize(("control", "comparisons"), [("A", 3), (None, 6)])
def test_delta_is_shared_among_the_comparisons(control, comparisons):
    experiment = tuner.Experiment(ab_test(control=bool(control)), arms=STEADY, control=control)
    won = {"A": 70, "B": 68, "C": 66, "D": 64}
    experiment.tell_round({arm: {"successes": x, "trials": 1500} for arm, x in won.items()})
    row = by_arm(experiment.peek())["D"]
    level = 2 * math.log(comparisons / 0.05)
    spread = 13 * 1500 / (level + math.log(1 + level))
    sd = math.sqrt(70 * 1430 + 64 * 1436) / 1500
    margin = sd * math.sqrt((1500 + spread) * (math.log(1 + 1500 / spread) + level)) / 1500
    assert (row["low"], row["high"]) == pytest.approx((-0.004 - margin, -0.004 + margin), rel=2e-3)


def test_a_changing_split_does_not_bias_the_difference():
    """Pooled, A would lead by 0.016."""
    config = certified({"rounds": 2}, DAYS, RATES, 2, "even_split")
    experiment = tuner.Experiment(config, "log.csv", ["A", "B"])
    for a, b in [((300, 5000), (64, 1000)), ((30, 1000), (170, 5000))]:
        totals = zip("AB", (a, b), strict=True)
        experiment.tell_round({arm: {"successes": x, "trials": n} for arm, (x, n) in totals})
    with pytest.warns(tuner.InputWarning, match=". has .,000 samples where .* gives 3,000"):
        state = experiment.peek()
    assert (state["status"], state["best"], state["chosen"]) == ("withheld", None, [])
    assert "uneven_split=True" in state["reason"]
    state = tuner.Experiment(config, "log.csv", uneven_split=True).peek()
    assert (state["best"], by_arm(state)["A"]["difference"]) == ("B", pytest.approx(-0.004))


def test_a_small_steady_loss_of_samples_is_noticed():
    experiment = tuner.Experiment(ab_test(), arms=["A", "B"], control="A")
    for day in range(8):
        experiment.tell_round(
            {"A": {"successes": 135, "trials": 3060}, "B": {"successes": 137, "trials": 2940}},
            round=day + 1,
        )
    with pytest.warns(tuner.InputWarning, match="up to here"):
        experiment.peek()


def test_outside_its_certificate_a_rule_is_simulated_anew():
    with pytest.warns(tuner.InputWarning, match="had 4 arms, 600 samples a day .* too few"):
        assert play(ab_test(), traffic=600, control="A")["status"] == "withheld"
    state = play(ab_test(), {"A": 0.045, "B": 0.055}, traffic=3000, control="A")
    assert (state["best"], state["warnings"]) == ("B", [])
    assert "Simulated anew, the rule is right in 9" in state["notes"][0]
    assert play(ab_test(), traffic=60_000, control="A")["notes"] == []


@pytest.mark.parametrize("log", [None, "log.csv"])
def test_a_retry_is_refused_unless_its_round_is_named(log):
    experiment = tuner.Experiment(ab_test(), log, ["A", "B"], control="A")
    day = {"A": {"successes": 135, "trials": 3000}, "B": {"successes": 137, "trials": 3000}}
    experiment.tell_round(day)
    if log:
        experiment = tuner.Experiment(ab_test(), log, control="A")
    with pytest.raises(tuner.InputError, match=r"very totals of day 1.*round="):
        experiment.tell_round(day)
    assert experiment.peek()["rounds_used"] == 1
    experiment.tell_round(day, round=2)
    for _ in range(2):  # so few may repeat by chance
        experiment.tell_round(
            {"A": {"successes": 1, "trials": 2}, "B": {"successes": 0, "trials": 2}}
        )
    assert experiment.peek()["rounds_used"] == 4


def test_smaller_is_better_in_the_users_own_sign():
    state = play(ab_test(direction="minimize"), control="A")
    assert state["best"] == "B"
    assert by_arm(state)["B"]["difference"] == pytest.approx(-0.015, abs=4e-4)


def test_top_and_the_cap():
    assert play(ab_test(control=False, top=2))["chosen"] == ["D", "A"]
    state = play(ab_test(max_samples=18_000), control="A")
    assert (state["status"], sorted(state["shortlist"])) == ("inconclusive", ["A", "C", "D"])


def test_a_file_holds_the_whole_state():
    state = play(ab_test(), log="log.csv", control="A")
    assert Path("log.csv").read_text().startswith("round,arm,successes,trials\n1,A,68,1500\n")
    reopened = tuner.Experiment(ab_test(), "log.csv", control="A").peek()
    assert reopened == state
    for row, expected in zip(
        state["estimates"], play(ab_test(), control="A")["estimates"], strict=True
    ):
        assert row == pytest.approx(expected)


@pytest.mark.parametrize("log", [None, "log.csv"])
def test_every_form_of_results_says_the_same(log):
    rewards = [1] * 135 + [0] * 2865
    forms = [
        {"count": 3000, "mean": 0.045, "sd": np.std(rewards, ddof=1)},
        {"count": 3000, "mean": 0.045, "variance": np.var(rewards, ddof=1)},
        rewards,
        {"successes": 135, "trials": 3000},
    ]
    experiment = tuner.Experiment(ab_test(), log, ["A", "B"], control="A")
    plain = tuner.Experiment(ab_test(), None, ["A", "B"], control="A")
    for day, form in enumerate(forms, 1):
        experiment.tell_round({"A": form, "B": {"successes": 143, "trials": 3000}}, round=day)
        plain.tell_round({"A": forms[-1], "B": {"successes": 143, "trials": 3000}}, round=day)
    assert by_arm(experiment.peek())["B"] == pytest.approx(by_arm(plain.peek())["B"])


@pytest.mark.parametrize(
    ("results", "words"),
    [
        ({"A": [1]}, "lacks B"),
        ({"A": [1], "B": [1], "b": [0]}, "no arm 'b'"),
        ({"A": [1], "B": 0.5}, "must look like"),
        ({"A": [1], "B": [math.nan]}, "finite"),
        ({"A": [1], "B": {"successes": 9, "trials": 3}}, "swapped"),
        ({"A": [1], "B": {"successes": 0.04, "trials": 3}}, "whole number"),
        ({"A": [1], "B": {"count": 3, "mean": 0, "sd": -1}}, "negative"),
        ([1, 2], "needs a dict"),
    ],
)
def test_bad_results_are_refused_and_nothing_is_logged(results, words):
    with pytest.raises(tuner.InputError, match=words):
        tuner.Experiment(ab_test(), "log.csv", ["A", "B"], control="A").tell_round(results)
    assert not Path("log.csv").exists()


def test_other_calls_say_what_to_call():
    experiment = tuner.Experiment(ab_test(), arms=["Control", "B"])
    experiment.tell_round({"Control": [0, 1], "B": [1, 1]})
    for call in (experiment.ask, lambda: experiment.tell("B", 1), lambda: experiment.run(len)):
        with pytest.raises(tuner.InputError, match="call tell_round"):
            call()


@pytest.mark.parametrize(
    ("config", "options", "words"),
    [
        (ab_test(), {}, "control="),
        (ab_test(), {"control": "E"}, "no arm 'E'"),
        (ab_test(), {"control": "A", "withdrawn": ["A"]}, "cannot be withdrawn"),
        (ab_test(), {"control": "A", "items": [1, 2]}, "not for shared items"),
        (ab_test(control=False), {"control": "A"}, "tuned without a control"),
        (ab_test(control=False, top=4), {}, "needs 5 to"),
        (ab_test() | {"rounds": None}, {"control": "A"}, "rounds is"),
    ],
)
def test_a_setup_that_does_not_fit_the_rule_is_refused(config, options, words):
    with pytest.raises(tuner.InputError, match=words):
        tuner.Experiment(config, arms=STEADY, **options)


@pytest.mark.parametrize(
    "edit",
    [
        {"rounds": {"total": 5000}},
        {"rounds": {"per_arm": 6000}},
        {"rounds": {"total": 6000, "multiple_of": 7}},
        {"control": True},
        {"top": 2},
    ],
)
def test_an_edit_withdraws_the_certificate_unless_it_renames_the_rounds(edit):
    config, arms = ab_test(control=False), ["control", "B", "C"]
    with pytest.warns(tuner.InputWarning, match="has been edited"):
        tuner.Experiment(config | edit, arms=arms).peek()
    renamed = config | {"rounds": {"total": 6000, "name": "shift"}}
    assert tuner.Experiment(renamed, arms=arms).peek()["warnings"] == []
