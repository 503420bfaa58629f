"""What a test by the day does by default. `python -m benchmarks` measures each more finely."""

import numpy as np
import pandas as pd
import pytest

import tuner
from benchmarks import days, defaults
from tests.live.rounds.rules import RATES, certified
from tests.support import make_space
from tuner.live.rounds.stopping import after_stopping
from tuner.space import load_space

SAFEGUARDS = {"min_rounds": 7, "swings": True, "keep_control": True}


def rule(traffic=6000, direction="maximize", **rounds):
    """As tuned for four arms at 4.5%."""
    parameters = {"gap_exponent": 1.078, "gap_scale": 5.229, "slack": 0.277, "head_start": 0.535}
    rounds = {"total": traffic, "name": "day"} | SAFEGUARDS | rounds
    terms = {"rounds": rounds, "tolerance": 0.005, "control": True, "direction": direction}
    covered = RATES | {"noise": 0.5, "traffic": traffic / 3}
    return certified(parameters, terms, covered, 16, false_positive_rate=0.048)


def test_a_space_gets_the_safeguards_unless_it_says_otherwise():
    def meaning(rounds):
        problem = "{family: random, arms: 3}"
        space = make_space(problem, "racing: {}", rounds=rounds, control=True, tolerance=0.01)
        return space.terms.rounds.meaning

    assert meaning("{total: 60, name: Day}") == {"total": 60, **SAFEGUARDS}
    plain = "{total: 60, name: day, min_rounds: 1, swings: false, keep_control: false}"
    assert meaning(plain) == {"total": 60}
    assert meaning("{per_arm: 10}") == {"per_arm": 10, "keep_control": True}


@pytest.mark.parametrize(("direction", "rate"), [("maximize", 0.04), ("minimize", 0.96)])
def test_the_guard_reaches_to_other_traffic_and_rates(direction, rate):
    space = {"tolerance": 0.001, "guard": True, "rounds": {"total": 6000}, "direction": direction}
    space["problems"] = [{"family": "means", "means": [rate, rate], "rewards": "bernoulli"}]
    loaded = load_space(space | {"search": {"racing": {}}}, to_certify=True)
    corners = {
        (round(3 * s.problem["traffic"]), round(min(m := s.problem["means"][0], 1 - m), 2))
        for s in loaded.scenarios[1:]
    }
    assert corners == {(1, 0.08), (9, 0.02)}


def test_nothing_is_decided_in_the_first_week_unless_asked():
    rng, rates = np.random.default_rng(0), [0.03, 0.09]
    assert days.play(rule(), rates, rng)["rounds_used"] == 7
    assert days.play(rule(min_rounds=1), rates, rng)["rounds_used"] == 1
    waiting = days.play(rule(), rates, rng, most_days=6)
    assert (waiting["best"], waiting["estimates"][0]["low"]) == (None, 0)
    fixed = rule() | {"algorithm": "even_split", "parameters": {"rounds": 3}, "certified": False}
    assert days.play(fixed, rates, rng)["rounds_used"] == 3


def test_days_that_disagree_count_as_noise():
    """If 6% switch, 10 of 60 have a chance of 0.3%."""

    def switches(config):
        rng = np.random.default_rng(0)
        states = (days.play(config, [0.12] * 2, rng, 13_000, 0.02, most_days=25) for _ in range(60))
        return sum(state["best"] == "B" for state in states)

    assert switches(rule(13_000)) < 10 < switches(rule(13_000, swings=False))


def test_a_note_says_that_the_days_disagree():
    for swing in (0, 0.03):
        state = days.play(rule(), [0.12] * 2, np.random.default_rng(0), swing=swing, most_days=6)
        assert ("disagree beyond chance" in "".join(state["notes"])) == bool(swing)


def test_the_control_runs_until_the_decision():
    rates = [0.03, 0.05, 0.05, 0.03]
    for is_kept in (True, False):
        state = days.play(rule(keep_control=is_kept), rates, np.random.default_rng(0))
        (control,) = (row for row in state["estimates"] if row["arm"] == "A")
        assert state["rounds_used"] > 7
        assert control["dropped_in"] == (state["rounds_used"] if is_kept else 7)


@pytest.mark.parametrize(("direction", "lift"), [("maximize", 0.0025), ("minimize", -0.0025)])
def test_intervals_agree_with_the_decision(direction, lift):
    rng, sign = np.random.default_rng(0), np.sign(lift)
    states = [days.play(rule(direction=direction), [0.045, 0.045 + lift], rng) for _ in range(30)]
    assert {state["best"] for state in states} == {"A", "B"}
    for state in states:
        (row,) = (row for row in state["estimates"] if row["arm"] == "B")
        assert (min(sign * row["low"], sign * row["high"]) > 0) == (state["best"] == "B")
        assert row["low"] <= row["difference"] <= row["high"]


def test_no_loser_shows_a_larger_lift_than_the_winner():
    rng = np.random.default_rng(0)
    for _ in range(15):
        winner, *others = days.play(rule(), [0.04, 0.049, 0.049, 0.05], rng)["estimates"]
        assert all(row[key] <= winner[key] for row in others for key in ("difference", "low"))


def test_a_winners_lift_is_corrected_for_the_stop():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(
        [days.last_estimate(rule(2000), [0.045, 0.05], rng, 2000) for _ in range(20)]
    )
    assert 0.03 < 1 - runs.difference.median() / runs.measured_difference.median() < 0.2


def test_after_stopping_each_end_errs_at_its_level():
    """Of 600 walks, 60 ± 7.3 pass each end, and 300 ± 12 the middle."""
    rng, looks = np.random.default_rng(0), np.arange(1, 9)
    errors, found = 1 / np.sqrt(looks), []
    for means in rng.normal(0.9, 1, (600, 8)).cumsum(axis=1) / looks:
        last = np.argmax((means > 1.7 * errors) | (looks == 8))
        found.append(
            after_stopping(means[last], errors[: last + 1], -9 * errors, 1.7 * errors, 0.1)
        )
    middle, low, high = (np.array(found) > 0.9).sum(axis=0)
    assert abs(middle - 300) < 40
    assert abs(low - 60) < 24
    assert abs(600 - high - 60) < 24


def test_a_user_with_several_rows_counts_once():
    frame = defaults.sessions(np.random.default_rng(0), 3)
    state = tuner.Experiment(rule(60), frame, control="A", unit="user_id", combine="max").peek()
    assert state["samples_used"] == frame.user_id.nunique() < len(frame)
