from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tuner
from tests.support import space_text, write_space

pytestmark = pytest.mark.filterwarnings("ignore::tuner.InputWarning")

DAILY = {"rounds": "{total: 6000, name: day}", "tolerance": 0.005}
BY_ITEM = {"rounds": "{per_arm: 10}", "tolerance": 0.01}
RATES = "family: random, arms: 4, low: 0.04, high: 0.05, rewards: bernoulli"
TABLE = "family: scores, path: table.csv, arm: arm, item: item, reward: score"


def measured(problem, search, runs, **settings):
    return tuner.evaluate(write_space(f"{{{problem}}}", search, **settings), runs=runs).iloc[0]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    scores = 1.0 * (rng.random(120) + rng.normal(0, 0.2, (9, 120)) < rng.uniform(0.5, 0.7, (9, 1)))
    scores[8] = scores[7]
    rows = [(f"p{i}", k, x) for i, own in enumerate(scores) for k, x in enumerate(own)]
    pd.DataFrame(rows, columns=["arm", "item", "score"]).to_csv("table.csv", index=False)
    return scores


def test_successive_rejects_errs_as_published():
    """Wang, Tzeng and Proutiere 2023 give 2.09%. The tolerance is three standard errors."""
    means = [round(0.75 - 0.05 * i, 2) for i in range(10)]
    problem, search = (
        f"family: means, means: {means}, rewards: bernoulli",
        "successive_rejects: {budget: 3200}",
    )
    result = measured(problem, search, 60_000, rounds="{per_arm: 100}")
    assert 1 - result.accuracy == pytest.approx(0.0209, abs=0.0025)
    assert 3190 <= result.mean_samples <= 3200


@pytest.mark.parametrize("drift", ["[1]", "[1, 1, 1, 1, 1, 0.3, 0.3]"])
def test_an_even_split_matches_its_closed_form_whatever_the_drift(drift):
    problem = f"family: means, means: [0.51, 0.5], sigma: 1, drift: {drift}"
    result = measured(problem, "even_split: {rounds: 7}", 20_000, rounds="{total: 6000}")
    assert result.accuracy == pytest.approx(stats.norm.cdf(0.01 * (21_000 / 2) ** 0.5), abs=0.008)
    assert (result.mean_samples, result.mean_rounds, result.p95_rounds) == (42_000, 7, 7)


def test_with_a_control_and_equal_arms_only_the_control_is_correct():
    problem, search = (
        "family: means, means: [0.5, 0.5], sigma: 1",
        "even_split: {rounds: 10, head_start: 0.5}",
    )
    result = measured(problem, search, 20_000, rounds="{total: 4000}", control=True, tolerance=0.02)
    assert result.accuracy == pytest.approx(stats.norm.cdf(1), abs=0.008)


def test_the_control_is_the_first_of_the_means():
    settings = {"control": True, **DAILY}
    space = write_space("{family: means, means: [0.2, 0.3, 0.1]}", "racing: {}", **settings)
    assert {tuner.trace(space, run=run).attrs["control"] for run in range(8)} == {1}


def test_an_arm_is_dropped_only_after_a_whole_week():
    weekly = {**DAILY, "rounds": "{total: 6000, multiple_of: 7}"}
    space = write_space(f"{{{RATES}}}", "racing: {}", **weekly)
    for run in range(5):
        trace = tuner.trace(space, run=run)
        assert (trace.groupby("arm")["round"].max() % 7 == 0).all()
        assert set(trace.groupby("round").samples.sum()) == {6000}


@pytest.mark.parametrize("direction", ["maximize", "minimize"])
def test_totals_of_skewed_revenue_have_its_mean_noise_and_drift(direction):
    rng = np.random.default_rng(0)
    revenue = np.round(rng.lognormal(3, 1, 20_000) * (rng.random(20_000) < 0.05), 2)
    pd.DataFrame({"arm": ["a", "b"] * 10_000, "x": revenue}).to_csv("pilot.csv", index=False)
    problem = "{family: data, path: pilot.csv, arm: arm, reward: x, uncertainty: false, drift: %s}"
    settings = {"rounds": "{per_arm: 500}", "max_samples": 10**8, "direction": direction}
    steady = tuner.trace(write_space(problem % [1], "even_split: {rounds: 8000}", **settings))
    assert steady.reward.mean() == pytest.approx(revenue.mean(), rel=0.01)
    assert steady.variance.mean() == pytest.approx(revenue.var(), rel=0.03)
    assert steady.groupby("arm").reward.var().mean() == pytest.approx(revenue.var() / 500, rel=0.06)
    assert stats.skew(steady.reward) == pytest.approx(stats.skew(revenue) / 500**0.5, rel=0.25)
    dipping = tuner.trace(write_space(problem % [3, 1], "even_split: {rounds: 8000}", **settings))
    by_day = sorted(dipping.groupby(dipping["round"] % 2).reward.mean())
    assert by_day == pytest.approx([0.5 * revenue.mean(), 1.5 * revenue.mean()], rel=0.02)


@pytest.mark.parametrize(("buyers", "size"), [(0.05, 300), (0.05, 2000), (1, 8), (1, 60)])
def test_totals_of_amounts_are_those_of_single_draws(buyers, size):
    """Kolmogorov–Smirnov at the 0.1% level, which a normal stand-in fails in each case."""
    rng, rounds = np.random.default_rng(0), 4000
    amounts = np.round(rng.lognormal(3, 1, 8000) * (rng.random(8000) < buyers), 2)
    pilot = pd.DataFrame({"arm": np.repeat(["a", "b"], 8000), "x": np.tile(amounts, 2)})
    pilot.to_csv("pilot.csv", index=False)
    problem = "{family: data, path: pilot.csv, arm: arm, reward: x, uncertainty: false}"
    settings = {"rounds": f"{{per_arm: {size}}}", "max_samples": 10**8, "tolerance": 0.1}
    ours = tuner.trace(write_space(problem, f"even_split: {{rounds: {rounds}}}", **settings))
    singly = rng.choice(amounts, (rounds, size))
    means, variances = singly.mean(axis=1), singly.var(axis=1, ddof=1)
    assert stats.ks_2samp(ours.reward, means).pvalue > 0.001
    assert stats.kstest(ours.reward, stats.norm(means.mean(), means.std()).cdf).pvalue < 0.001
    assert ours.variance.mean() == pytest.approx(variances.mean(), rel=0.15)
    together = stats.spearmanr(ours.reward, ours.variance).statistic
    assert together == pytest.approx(stats.spearmanr(means, variances).statistic, abs=0.04)


@pytest.mark.parametrize(
    "search",
    [
        "racing: {gap_scale: 1e6}",
        "even_split: {rounds: 99}",
        "successive_rejects: {budget: 1e5}",
        "successive_halving: {budget: 1e5}",
    ],
)
def test_the_whole_table_gives_the_truth_and_no_rule_pays_for_more(table, search):
    result = measured(TABLE, search, 200, rounds="{per_arm: 50}")
    assert (result.accuracy, result.mean_samples) == (1, table.size)


def test_what_the_items_leave_unspent_goes_to_earlier_phases(table):
    assert (
        790
        <= measured(TABLE, "successive_rejects: {budget: 800}", 5, **BY_ITEM).mean_samples
        <= 800
    )


def test_each_run_draws_some_candidates_and_judges_the_top_k_by_the_kth(table):
    space = write_space(f"{{{TABLE}, arms: 4}}", "even_split: {rounds: 1}", top=2, **BY_ITEM)
    drawn = tuner.instances(space, runs=300)
    assert set(drawn["mean"].round(9)) == set(table.mean(axis=1).round(9))
    correct = []
    for run in range(300):
        means = drawn.query(f"run == {run}")["mean"].to_numpy()
        correct.append(means[tuner.trace(space, run=run).attrs["chosen"]].min() >= means[1] - 0.01)
    assert 0.2 < tuner.evaluate(space, runs=300).accuracy[0] == pytest.approx(np.mean(correct))


def test_made_up_items_have_the_accuracy_and_correlation_asked_for():
    problem = "{family: items, arms: 2, items: 20000, accuracy: 0.7, spread: 0, correlation: 0.4}"
    trace = tuner.trace(write_space(problem, "even_split: {rounds: 20000}", rounds="{per_arm: 1}"))
    scores = trace.pivot(index="round", columns="arm", values="reward")
    assert scores.mean().tolist() == pytest.approx([0.7, 0.7], abs=0.012)
    assert scores.corr()[0][1] == pytest.approx(0.4, abs=0.03)


def test_a_study_with_a_control_certifies_both_errors_in_days(tune):
    search = "racing: {gap_scale: {low: 1, high: 6}}"
    space = write_space(
        f"{{{RATES}}}", search, control=True, trials=12, certify="{runs: 3000}", **DAILY
    )
    run = tune("--space", space, "--verbose")
    best = tuner.load_study("studies/space").best
    daily = {"total": 6000, "name": "day", "min_rounds": 7, "swings": True, "keep_control": True}
    assert (best["rounds"], best["control"]) == (daily, True)
    certificate = best["certificate"]
    assert certificate["false_positive_rate"] <= 0.05
    assert certificate["power"] >= 0.95
    for words in ("names a false winner at most", "finds it at least", "days on average"):
        assert words in run.words
    assert {"drift", "less traffic", "higher rates"} <= set(
        tuner.load_study("studies/space").stress.axis
    )


def test_a_guarded_study_of_a_table_varies_what_differs_between_tables(table):
    settings = {**BY_ITEM, "tolerance": 0.03, "guard": True, "trials": 8, "certify": "{runs: 1500}"}
    study = tuner.tune(
        write_space(f"{{{TABLE}}}", "racing: {gap_scale: {low: 1, high: 5}}", **settings)
    )
    assert study.best["certificate"]["worst_case"]["accuracy_low"] >= 0.95
    assert {"more arms", "more items", "smaller gaps", "less correlation"} <= set(study.stress.axis)


@pytest.mark.parametrize(
    ("problem", "search", "settings", "message"),
    [
        (RATES, "racing: {}", {}, "it needs rounds"),
        (RATES, "heuristic: {}", DAILY, "that problem has rounds"),
        (RATES, "kn: {}", {"rounds": "{total: 60}"}, "needs a `tolerance`"),
        (RATES, "racing: {}", {"rounds": "{total: 60, per_arm: 5}"}, "line 3: rounds needs either"),
        (RATES, "racing: {}", {"rounds": "{total: 3}"}, "more than the 3 samples"),
        (RATES, "racing: {}", {**DAILY, "top": 4}, "too few to choose"),
        (RATES, "heuristic: {}", {"control": True}, "control needs `rounds`"),
        (f"{RATES}, drift: [1, 2]", "heuristic: {}", {}, "drift needs `rounds`"),
        ("family: items, arms: 3, items: 50", "racing: {}", DAILY, "per_arm: 10"),
        ("family: sine, arms: 3", "racing: {}", DAILY, "do not come in rounds"),
        ("family: random, arms: 5000", "racing: {}", BY_ITEM, "limit of 2,000"),
    ],
)
def test_refusals(problem, search, settings, message):
    Path("space.yaml").write_text(space_text(f"{{{problem}}}", search, **settings))
    with pytest.raises(tuner.InputError, match=message):
        tuner.tune("space.yaml")
