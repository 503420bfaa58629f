import itertools
import json
import math

import numpy as np
import pytest

import tuner
from benchmarks.challenge import hard_table, is_right, play, rule
from tests.algorithms.rounds import plain_challenge
from tests.support import make_space, measure
from tuner.algorithms.rounds.betting import draw_items, forecast, scouting_wealth, settle
from tuner.core.board import FAILED, clear, enter, new_board
from tuner.exporters import vectors
from tuner.sampling.rounds.challenging import Contest
from tuner.space.config_file import load_tuned

OTHER = {"first_items": 1, "growth": 1.3, "rivals": 1, "boldness": 4, "tilt": 1, "floor": 0.1}


@pytest.mark.parametrize("parameters", [{}, OTHER], ids=["defaults", "other"])
@pytest.mark.parametrize("kind", [{}, {"top": 2}, {"control": 3}], ids=str)
@pytest.mark.parametrize("failures", [0, 0.03])
def test_the_compiled_rule_asks_for_the_items_that_its_definition_does(parameters, kind, failures):
    tuned = rule(0.02, 3, kind.get("top", 1), "control" in kind, **parameters)
    for seed in range(4):
        rng = np.random.default_rng(seed)
        table = rng.normal(0.5, 0.06, (7, 1)) + rng.normal(0, 0.3, 70) + rng.normal(0, 0.2, (7, 70))
        table = np.where(rng.random(table.shape) < failures, FAILED, table.clip(0, 1))
        clocks = rng.standard_exponential(table.shape)
        contest = Contest(tuned, clocks, kind.get("control"), table.size)
        contest.advance()
        while asked := contest.asked():  # as in live use, it has only what it asked for
            for cell in asked:
                contest.table[cell] = table[cell]
            contest.advance()
        board = contest.board
        met = [board.sequence[i, :n].tolist() for i, n in enumerate(board.arm["met"])]
        assert (contest.survivors, board.arm["dropped_in"].tolist(), met) == (
            plain_challenge.challenge(
                tuned.configuration.parameters, table, clocks, 0.02, 3, **kind
            )
        )


def test_a_port_reproduces_the_vectors():
    config = {"algorithm": "challenge", "parameters": {"low": 1, "high": 5}, "delta": 0.05}
    config |= {"tolerance": 0.04, "max_samples": 10**6, "rounds": {"per_arm": 5}}
    tuned = load_tuned(config := config | {"direction": "minimize"}, False)
    cases = json.loads(vectors.as_vectors(config, tuned, 0.3))["cases"]
    assert len(cases) == 4
    for case in cases:
        table, clocks = (5 - np.array(case["scores"])) / 4, np.array(case["clocks"])
        assert plain_challenge.challenge(
            tuned.configuration.parameters, table, clocks, 0.01, 5
        ) == (
            case["answer"],
            case["dropped_in"],
            case["items_met"],
        )


def test_every_bet_is_fair_against_a_rival_that_just_reaches_its_goal():
    """The proof's one step, exactly: over all the items that may be drawn, the mean factor is 1."""
    for seed in range(12):
        rng = np.random.default_rng(seed)
        table = np.round(rng.beta(0.5, 0.3, (3, 9)), seed % 3)
        chances, factors = [], []
        for item in range(3, 9):
            board = new_board(3, 9, 1, np.ones(1, np.int64))
            clear(board)
            for i, met in enumerate([9, 3, 5]):
                for score in table[i, :met]:
                    enter(board, i, score)
            board.clocks[1] = np.arange(9) != item
            forecast(board, 1, 0)
            draw_items(board, 1, 0.5, 0.005)
            enter(board, 1, table[1, item])
            settle(board, 1, table[1].sum(), math.inf, 50.0, 1.0)
            chances.append(board.draws[1, 0]["chance"])
            factors.append(math.exp(board.arm[1]["wealth"]))
        assert min(factors) >= 0.15 - 1e-9
        assert (sum(chances), np.dot(chances, factors)) == pytest.approx((1, 1))


@pytest.mark.parametrize("scores", [(0, 1, 1, 0.5, 0.2), (1, 1, 1, 1, 0), (0, 0, 0, 0, 1)])
def test_the_scouting_is_fair_too(scores):
    board, wealths = new_board(2, 5, 1, np.ones(1, np.int64)), []
    board.arm["scouted"] = 3
    for board.scores[0] in itertools.permutations(scores):
        wealths.append(math.exp(scouting_wealth(board, 0, float(sum(scores)), 0.6)))
    assert np.mean(wealths) == pytest.approx(1)


@pytest.mark.parametrize("kind", [{}, {"top": 3}, {"control": 1}], ids=str)
def test_it_errs_at_most_delta_where_all_rivals_are_barely_too_poor(kind):
    """With δ = 0.3 errors are common enough to count. The margin is 2.5 standard errors."""
    rng, top = np.random.default_rng(0), kind.get("top", 1)
    tuned, errors = rule(0.02, 2, top, "control" in kind, delta=0.3, first_items=1), 0
    for _ in range(400):
        table = hard_table(rng, 12, 60, 0.5, tolerance=0.02, best=top)
        chosen, _ = play(tuned, table, rng, kind.get("control"))
        errors += not is_right(table, chosen, 0.02, kind.get("control"))
    assert 0.02 < errors / 400 < 0.3 + 0.057


def test_failed_scores_never_make_a_wrong_winner():
    """The best fails just where it shines."""
    rng = np.random.default_rng(0)
    table = hard_table(rng, 3, 100, 0.6, tolerance=0.05)
    table[0, np.flatnonzero(table[0])[:20]] = FAILED
    assert 0 in (left := play(rule(0.01, 2), table, rng)[0])
    assert len(left) > 1


def test_it_is_simulated_in_either_direction_on_any_scale():
    problem = "{family: items, arms: 6, items: 80, spread: 0.1}"
    settings = {"rounds": "{per_arm: 2}", "tolerance": 0.02, "direction": "minimize"}
    narrow, wide = (
        measure(make_space(problem, f"challenge: {{low: {low}}}", **settings), 300, jobs=1)
        for low in (0, -3)
    )
    assert min(narrow.accuracy, wide.accuracy) >= 0.95
    assert 80 < narrow.mean_samples < wide.mean_samples < 480
    with pytest.raises(tuner.InputError, match="Set `low` and `high`"):
        make_space(problem, "challenge: {high: 0.5}", **settings)
    with pytest.raises(tuner.InputError, match="needs shared items"):
        make_space("{family: random, arms: 3}", "challenge: {}", **settings)


@pytest.mark.parametrize("direction", ["maximize", "minimize"])
def test_a_trace_has_the_scores_on_their_own_scale(direction):
    problem = {"family": "items", "arms": 3, "items": 40, "accuracy": 0.8}
    space = {"problems": [problem], "search": {"challenge": {"low": -3}}, "direction": direction}
    rewards = tuner.trace(space | {"rounds": {"per_arm": 2}, "tolerance": 0.02}).reward
    assert set(rewards) == {0, 1}
    assert rewards.mean() > 0.6
