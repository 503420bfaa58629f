from pathlib import Path

import numpy as np
import pytest

import tuner
from tests.support import write_space

pytestmark = pytest.mark.filterwarnings("ignore::tuner.InputWarning")

RATES = "family: data, path: rates.csv, arm: arm, successes: wins, trials: n"
RATINGS = "family: data, path: ratings.csv, arm: arm, counts: {bad: 1, ok: 2, good: 3}"
LISTED = "family: means, means: [0.5, 0.3, 0.2, 0.1]"
KINDS = [LISTED, f"{LISTED}, rewards: bernoulli", RATES, RATINGS, f"{RATINGS}, uncertainty: false"]


@pytest.fixture(autouse=True)
def _pilots():
    Path("rates.csv").write_text("arm,wins,n\na,30000,100000\nb,20000,100000\nc,10000,100000\n")
    Path("ratings.csv").write_text(
        "arm,bad,ok,good\na,9000,9000,30000\nb,30000,20000,9000\nc,20000,20000,20000\n"
    )


def seen(problem, vary="{}", **settings):
    """By arm from the best, the mean and the deviation of 20,000 rewards."""
    space = write_space(f"{{{problem}, vary: {vary}}}", "uniform: {pulls: 20000}", **settings)
    rewards = tuner.trace(space).groupby("arm").reward
    return rewards.mean().to_numpy(), rewards.std().to_numpy()


@pytest.mark.parametrize("problem", KINDS)
def test_each_change_moves_the_one_thing_that_it_names(problem):
    means, noise = seen(problem)
    close = {"abs": 0.04}  # four standard errors of the noisiest difference
    noisier = seen(problem, "{noise: 1.5}")
    assert noisier[0] == pytest.approx(means, **close)
    assert noisier[1] == pytest.approx(1.5 * noise, rel=0.06)
    assert seen(problem, "{gaps: 0.5}")[0] == pytest.approx((means + means[0]) / 2, **close)
    assert seen(problem, "{shift: 0.1}")[0] == pytest.approx(means + 0.1, **close)
    rival = seen(problem, "{rival: 0.01}")[0]
    assert rival == pytest.approx([means[0], means[0] - 0.01, *means[2:]], **close)
    listed = seen(problem, f"{{means: [{means[0]}, {means[1]}], repeats: [1, 4]}}")[0]
    assert listed == pytest.approx(means[[0, 1, 1, 1, 1]], **close)


@pytest.mark.parametrize("arms", [2, 9])
def test_the_best_arm_stays_when_their_number_changes(arms):
    drawn = tuner.instances(write_space(f"{{{LISTED}, vary: {{arms: {arms}}}}}"), runs=50)
    assert len(drawn) == 50 * arms
    assert set(drawn.query("arm == 0")["mean"]) == {0.5}
    assert set(drawn.query("arm > 0")["mean"].round(9)) == {0.3, 0.2, 0.1}


@pytest.mark.parametrize("problem", KINDS)
def test_with_minimize_the_smallest_mean_is_best_and_keeps_its_sign(problem):
    smallest_first = seen(problem, direction="minimize")[0]
    assert smallest_first == pytest.approx(seen(problem)[0][::-1], abs=0.04)


@pytest.mark.parametrize(
    ("problem", "means"),
    [
        ("family: sparse, arms: 3, gap: 0.1, best: 0.2", [0.2, 0.3, 0.3]),
        ("family: close_rival, arms: 3, gap: 0.1, rest: 0.3, best: 0.2", [0.2, 0.3, 0.5]),
    ],
)
def test_with_minimize_gaps_lie_above_the_best(problem, means):
    drawn = tuner.instances(write_space(f"{{{problem}, rewards: bernoulli}}", direction="minimize"))
    assert np.allclose(drawn["mean"], means)


def test_stress_keeps_to_the_pilot_and_shows_where_it_starts():
    study = tuner.tune(
        write_space(f"{{{RATES}}}", "uniform: {pulls: 150}", tolerance=0.01, certify="{runs: 1000}")
    )
    rows = tuner.stress(study)
    assert {problem["path"] for problem in rows.problem} == {"rates.csv"}
    assert set(rows.groupby(["axis", "role"]).change.first()) == {"unchanged"}
    told = rows.query("role == 'untuned' and axis == 'more noise'").parameters.map(
        lambda p: p["sigma"]
    )
    assert told.tolist()[:3] == pytest.approx([0.4, 0.44, 0.5], rel=0.01)
