import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tuner
from tests.support import TWO_ARMS, make_space, whole_config, write_space
from tuner.algorithms.contextual.policies import CONTEXTUAL
from tuner.hashing import digest, seed_from
from tuner.sampling.contextual.exploration import explore
from tuner.space import load_space
from tuner.space.config_file import load_tuned

SINE = "{family: sine, arms: 3}"
ROWS = "{family: data, path: rows.csv, features: [age, spend], label: plan}"
SEARCH = "contextual_gap: {budget: {low: 10, high: 120}, gamma: {low: 0.05, high: 3, log: true}}"


def write_rows(folder):
    """The plan follows from the age. The features are on very different scales."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"age": rng.integers(20, 60, 300), "spend": rng.normal(9e3, 2e3, 300)})
    rows = rows.assign(plan=np.where(rows.age < 40, "basic", "plus"))
    rows.to_csv(Path(folder, "rows.csv"), index=False)
    return rows


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contextual")
    write_rows(folder)
    settings = {"name": folder / "space.yaml", "trials": 12, "delta": 0.1, "certify": "{runs: 300}"}
    return tuner.tune(write_space(ROWS, SEARCH, **settings), out=folder / "study")


def test_the_cost_is_the_budget_and_the_standardisation_is_stored(study):
    rows, best = write_rows("."), study.best
    assert best["cost"] == best["parameters"]["budget"]
    assert best["contexts"]["mean"] == pytest.approx([rows.age.mean(), rows.spend.mean()])
    assert best["contexts"]["arms"] == ["basic", "plus"]
    (measurement,) = best["certificate"]["scenarios"]
    assert (measurement["correct"], measurement["wrong"]) == (None, None)
    assert measurement["mean_regret"] == pytest.approx(1 - measurement["accuracy"])


def test_the_same_commands_serve(study, tune):
    space = study.path.parent / "space.yaml"
    sweep = ["--parameter", "contextual_gap.budget", "--values", "10,40", "--output", "a.svg"]
    config = ["--space", space, "--config", study.path / "best.json", "--runs", 10]
    for command in (["front", study.path], ["evaluate", *config], ["sweep", *config, *sweep]):
        assert "regret" in tune(*command).out.casefold()
    assert "Mean simple regret" in tuner.report(study).read_text()
    assert "mean_regret" in tuner.export(study, "csv")
    assert json.loads(tuner.export(study, "vectors"))["cases"][0]["answers"]


def test_a_live_experiment_learns_from_raw_features(study):
    experiment = tuner.Experiment(study.path / "best.json", "log.csv")
    rows = write_rows(".").iterrows()
    while experiment.status == "continue":
        _, row = next(rows)
        (arm,) = experiment.ask(context=row)
        experiment.tell(arm, float(arm == row.plan))
    reopened = tuner.Experiment(study.path / "best.json", "log.csv")
    assert [reopened.recommend([age, 9000]) for age in (27, 52)] == ["basic", "plus"]


def test_only_one_pull_may_be_pending(study):
    experiment = tuner.Experiment(study.path / "best.json")
    with pytest.raises(tuner.InputError, match="no batches"):
        experiment.ask(2, context=[30, 9000])
    experiment.ask(context=[30, 9000])
    with pytest.raises(tuner.InputError, match="only one may be pending"):
        experiment.ask(context=[31, 9000])
    with pytest.raises(tuner.InputError, match="not spent its budget"):
        experiment.recommend([31, 9000])


@pytest.mark.parametrize("name", [algorithm.name for algorithm in CONTEXTUAL])
def test_live_pulls_and_answers_are_the_simulated_ones(name):
    config = whole_config(f"{name}: {{budget: 30}}", problem=SINE)
    episode = make_space(SINE, f"{name}: {{}}").scenarios[0].distribution.episode(np.uint64(1), 30)
    contexts, rewards, queries = episode.contexts[300:], episode.rewards[300:], episode.contexts[:9]
    key, configuration = np.uint64(seed_from(0, "live")), load_tuned(config, False).configuration
    pulls, answers = explore(configuration, contexts, rewards, queries, key, np.ones(1, int))

    names = sorted("abc", key=lambda name: digest(0, name))
    experiment = tuner.Experiment(config, arms=names)
    for x, own, pull in zip(contexts, rewards, pulls, strict=True):
        assert experiment.ask(context=x) == [names[pull]]
        experiment.tell(names[pull], own[pull])
    assert [experiment.recommend(x) for x in queries] == [names[arm] for arm in answers]


def test_test_rows_are_never_explored():
    Path("rows.csv").write_text("x,a,b\n" + "".join(f"{k},{k},0\n" for k in range(50)))
    problem = "{family: data, path: rows.csv, features: [x], rewards: [a, b]}"
    source = load_space(write_space(problem, "kernel_ucb: {budget: 40}")).scenarios[0].distribution
    assert len(np.unique(source.episode(np.uint64(0), 40).contexts)) == 50
    with pytest.raises(tuner.InputError, match="more than the 40 rows that are left"):
        load_space(write_space(problem, "kernel_ucb: {budget: 41}"))


@pytest.mark.parametrize(
    ("problems", "search"),
    [(f"{SINE}, {TWO_ARMS}", "kernel_ucb: {}"), (SINE, "lucb: {}"), (TWO_ARMS, "kernel_ucb: {}")],
)
def test_contextual_and_plain_do_not_mix(problems, search):
    with pytest.raises(tuner.InputError, match="context"):
        make_space(problems, search)
