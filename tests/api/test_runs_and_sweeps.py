from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tuner
from tests.support import write_space
from tuner.algorithms import ALGORITHMS

PROBLEM = "{family: difficulty, arms: [3, 5], difficulty: 4}"
EXPONENT = ["--parameter", "heuristic.gap_exponent", "--values", "0.4,0.9"]


def test_instances_have_the_difficulty_that_was_asked_for():
    frame = tuner.instances(write_space(PROBLEM), runs=4).query("arm > 0")
    difficulty = frame.gap**-2 * np.log10(1 + np.log10(1 / frame.gap))
    totals = difficulty.groupby([frame.scenario, frame.run]).sum()
    assert totals.tolist() == pytest.approx([12] * 4 + [20] * 4, rel=1e-6)


def test_traces_are_the_runs_that_evaluate_counts():
    space = write_space(PROBLEM)
    traces = [tuner.trace(space, scenario=1, run=run) for run in range(30)]
    row = tuner.evaluate(space, runs=30).iloc[1]
    assert np.mean([len(trace) for trace in traces]) == row.mean_samples
    assert sum(trace.attrs["answer"] == 0 for trace in traces) == row.correct < 30


def test_a_trace_names_the_leaders_after_each_pull():
    trace = tuner.trace(write_space(PROBLEM, "lil_ucb: {}"))
    for pull in range(3, len(trace), 7):
        means = trace[:pull].groupby("arm").reward.mean().nlargest(2)
        assert trace.loc[pull - 1, ["first", "second"]].tolist() == means.index.tolist()


def test_each_point_of_a_sweep_is_that_evaluation(tune):
    space = write_space(PROBLEM, "heuristic: {tail_scale: 3}")
    rows = tune("sweep", "--space", space, *EXPONENT, "--runs", 100, "--json").json
    assert [row["heuristic.gap_exponent"] for row in rows] == [0.4, 0.4, 0.9, 0.9]
    config = {"algorithm": "heuristic", "parameters": {"tail_scale": 3, "gap_exponent": 0.9}}
    expected = tuner.evaluate(space, config=config, runs=100)
    assert [row["mean_samples"] for row in rows[2:]] == expected.mean_samples.tolist()


def test_a_grid_as_a_table_and_as_files(tune):
    grid = [*EXPONENT, "--parameter", "heuristic.tail_stop", "--values", "true,false"]
    files = [
        word for ending in ("csv", "png", "svg", "pdf") for word in ("--output", f"a.{ending}")
    ]
    run = tune("sweep", "--space", write_space(PROBLEM), *grid, "--runs", 20, *files)
    assert "gap_exponent tail_stop Accuracy Interval" in run.words
    assert len(pd.read_csv("a.csv")) == 8
    starts = [Path(f"a.{ending}").read_bytes()[:4] for ending in ("png", "svg", "pdf")]
    assert starts == [b"\x89PNG", b"<svg", b"%PDF"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--parameter heuristic.gap_exponnt --values 1", "Did you mean gap_exponent?"),
        ("--parameter heuristic.warmup --values 1,2.5", "whole number"),
        ("--parameter heuristic.warmup --values 1 --output a.gif", "End its name in"),
        ("--parameter heuristic.warmup --parameter heuristic.sigma --values 1", "each"),
    ],
)
def test_a_bad_sweep_is_refused(tune, arguments, message):
    run = tune("sweep", "--space", write_space(), *arguments.split())
    assert (run.status, message in run.err) == (2, True), run.err


def test_algorithms_are_listed_with_what_is_proven(tune):
    listed = {row["algorithm"]: row for row in tune("algorithms", "--json").json}
    assert list(listed) == list(ALGORITHMS)
    assert (listed["lucb"]["proven"], listed["lil_ucb"]["proven"]) == (True, False)
    assert "gap_exponent 0.5" in tune("algorithms").words


def test_each_algorithm_is_given_whole_by_name(tune):
    for name in ALGORITHMS:
        (row,) = tune("algorithms", name, "--json").json
        assert row["steps"]
        assert not any("{" in step for step in row["steps"] + row["variants"])
    words = tune("algorithms", "heuristic").words
    assert "every tie for a largest or a least goes to the lowest number" in words
    assert "If D = 0, need is ∞." in words
    assert "With `dynamic_tail: false`: Step 6 is left out." in words
    assert "Did you mean lil_ucb?" in tune("algorithms", "lilucb").err
