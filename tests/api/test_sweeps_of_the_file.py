import json
import re
from pathlib import Path

import pytest

import tuner
from tests.support import TWO_ARMS, write_space
from tuner.views.sweep import tuning_notes

SEARCH = "top_two: {}, fixed: {algorithm: top_two, delta: 0.2}, uniform: {sample_scale: 0.01}"
SPARSE = "{family: sparse, arms: %s, gap: [0.3, 0.5]}"
FIGURES = ["label", "parameters", "scenario", "correct", "mean_samples", "target", "lower_bound"]


def assert_same(swept, space, **options):
    expected = tuner.evaluate(space, runs=50, seed=3, **options)
    assert swept[FIGURES].to_dict("records") == expected[FIGURES].to_dict("records")


@pytest.mark.parametrize(("key", "values"), [("delta", [0.1, 0.001]), ("tolerance", [0, 0.15])])
def test_each_point_is_the_evaluation_of_the_edited_file(key, values):
    frame = tuner.sweep(write_space(search=SEARCH), key, values, runs=50, seed=3)
    for value in values:
        assert_same(frame[frame[key] == value], write_space(search=SEARCH, **{key: value}))
    first, second = frame[frame.label == "uniform"].parameters
    assert first != second


def test_a_key_of_the_problems_replaces_their_list():
    space = write_space(SPARSE % "[2, 3]", SEARCH)
    frame = tuner.sweep(space, "problem.arms", [4.0, 8.0], runs=50, seed=3)
    assert frame["problem.arms"].tolist() == [4, 4, 8, 8] * 3
    assert frame["problem.arms"].dtype == int
    assert frame.series.tolist() == ["sparse, gap 0.3", "sparse, gap 0.5"] * 6
    assert_same(frame[frame["problem.arms"] == 8], write_space(SPARSE % 8, SEARCH))


def test_the_assumed_noise_follows_the_problems():
    frame = tuner.sweep(write_space(), "problem.sigma", [0.1, 2], runs=5)
    assert [parameters["sigma"] for parameters in frame.parameters] == [0.1, 2]


def test_only_the_gaps_of_a_configuration_follow(tune):
    for given, expected in [({}, [0.1, 0.01]), ({"delta": 0.3}, [0.3, 0.3])]:
        Path("c.json").write_text(json.dumps({"algorithm": "top_two", "parameters": given}))
        command = f"sweep --space {write_space()} --config c.json --parameter delta --runs 5"
        words = [*command.split(), "--values", "0.1,0.01"]
        assert [row["parameters"]["delta"] for row in tune(*words, "--json").json] == expected
        assert ("No parameter of top_two follows delta" in tune(*words).words) == bool(given)


def test_problems_without_the_key_are_left_out():
    space = write_space(f"{TWO_ARMS}, {SPARSE % 3}")
    with pytest.warns(tuner.InputWarning, match="of means lack that key"):
        frame = tuner.sweep(space, "problem.gap", [0.2, 0.4], runs=5)
    assert frame.series.tolist() == ["sparse, 3 arms"] * 2


def test_a_grid_of_a_parameter_and_a_key_of_the_file():
    names, values = ["top_two.warmup", "delta"], [[1, 9], [0.1, 0.01]]
    frame = tuner.sweep(write_space(), names, values, runs=5)
    assert list(frame)[:2] == names
    used = [[p["warmup"], p["delta"]] for p in frame.parameters]
    assert used == frame[names].to_numpy().tolist() == [[1, 0.1], [9, 0.1], [1, 0.01], [9, 0.01]]


def test_an_entry_called_problem_keeps_its_parameters():
    space = write_space(search="problem: {algorithm: heuristic}")
    frame = tuner.sweep(space, "problem.sigma", [0.1], runs=5)
    assert (frame.parameters[0]["sigma"], frame.problem[0]["sigma"]) == (0.1, 0.5)


@pytest.mark.parametrize(
    ("parameter", "values", "message"),
    [
        ("delta", [0.1, 0.7], "with delta = 0.7: delta is 0.7"),
        ("tolerance", [-1], "tolerance must be"),
        ("problem.arm", [3], "Did you mean problem.arms?"),
        ("problem.arms", [2.5], "whole number"),
        ("problem.arms", [[2, 3]], "one number or word"),
        ("problem.arms", range(2, 300), "at most 200"),
        ("delta", [], "needs a list"),
        ("arms", [3], "problem.KEY"),
    ],
)
def test_a_bad_sweep_is_refused(parameter, values, message):
    with pytest.raises(tuner.InputError, match=re.escape(message)):
        tuner.sweep(write_space(SPARSE % 3), parameter, values)


def test_a_figure_fits_a_column_and_needs_no_colour():
    space = write_space(SPARSE % 3, SEARCH)
    tuner.sweep(space, "delta", [0.1, 0.01], runs=20, output="a.svg")
    svg = Path("a.svg").read_text("utf-8")
    assert int(re.search(r'width="(\d+)"', svg)[1]) <= 330  # type of 11 is then 8 points
    lines = re.findall(r'<path[^>]*line: (\w+)[^>]*"line mark"[^>]*dasharray="([^"]*)"', svg)
    points = re.findall(r'<path[^>]*line: (\w+)[^>]*"point"[^>]* d="([^"]*)"', svg)
    for marks in (lines, points):
        assert len(set(marks)) == len(dict(marks)) == len({look for _, look in marks}) == 3
    assert all(words in svg for words in ("ln(1/δ)", ">lower bound<", "bound: ", "target: "))


def test_every_configuration_is_measured_and_called_tuned_or_not(study, tune):
    edited = study.best | {"parameters": study.best["parameters"] | {"sigma": 0.4}}
    Path("edited.json").write_text(json.dumps(edited))
    Path("lucb.json").write_text(json.dumps({"algorithm": "lucb", "parameters": {}}))
    configs = "--config study/best.json --config edited.json --config lucb.json"
    given = f"--space {write_space()} {configs} --runs 5".split()
    name = study.best["algorithm"]
    labels = [f"{name} (study/best.json)", f"{name} (edited.json)", "lucb"]
    assert [row["label"] for row in tune("evaluate", *given, "--json").json] == labels

    run = tune("sweep", *given, "--parameter", "delta", "--values", "0.1,0.01", "--output", "a.svg")
    drawn = " ".join(re.findall(r">([^<>]+)</tspan>", Path("a.svg").read_text("utf-8")))
    for figure in (run.words, drawn):
        assert f"Tuned for δ = 0.05: {labels[0]}." in figure
        assert f"Not tuned, with given values and defaults: {labels[1]}, lucb." in figure


def test_a_parameter_is_swept_in_each_configuration():
    configs = [{"algorithm": "top_two", "parameters": {"warmup": n}} for n in (2, 3)]
    frame = tuner.sweep(write_space(), "top_two.delta", [0.1, 0.2], config=configs, runs=5)
    assert frame.label.tolist() == ["top_two (1)"] * 2 + ["top_two (2)"] * 2
    assert [p["warmup"] for p in frame.parameters] == [2, 2, 3, 3]


def test_samples_against_delta_stay_linear_however_far_apart():
    space = write_space(search="top_two: {}, uniform: {pulls: 5000}")
    frame = tuner.sweep(space, ["tolerance", "delta"], [[0], [0.1, 0.01]], runs=5)
    samples = tuner.sweep_chart(frame).to_dict()["vconcat"][0]["vconcat"][0]["layer"][-1]
    assert samples["encoding"]["x"]["title"] == "ln(1/δ)"
    assert "scale" not in samples["encoding"]["y"]

    rows = frame.assign(tuning="tuned", tuned_for_delta=frame.delta).to_dict("records")
    assert tuning_notes(rows) == ["Tuned anew for each δ: top_two, uniform."]
    assert tuning_notes(frame.to_dict("records"))[0] == "Not tuned, at their defaults: top_two."
