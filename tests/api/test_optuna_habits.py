"""What a user of Optuna, or of a notebook, expects to work."""

import linecache
from pathlib import Path

import pytest
from optuna.trial import TrialState

import tuner
from tuner.algorithms.own.source import source_of

SEARCH = {"x": {"low": 0, "high": 4}, "y": {"low": 1, "high": 3, "whole": True}}
SMALL = {"delta": 0.2, "runs": 500, "trials": 6, "jobs": 1, "progress": False}
CELL = """
import math
import numpy as np
from tuner import rule
from tuner.rule import SIGMA, pull

EXTRA, WEIGHTS, i = 1, np.ones(2), object()

@rule.helper
def rounds(p):
    return math.ceil(p.pulls * WEIGHTS[0]) + EXTRA

class Even(rule.Rule):
    parameters = [rule.number("pulls", 5), SIGMA]
    compiled = False

    @staticmethod
    def run(arms, p, scratch):
        for i in range(rounds(p) * rule.arm_count(arms)):
            pull(arms, i % rule.arm_count(arms))
        return rule.best_mean(arms)
"""


def simulate(parameters, scenario, rng):
    return rng.normal() < parameters["x"], parameters["x"] + parameters["y"]


def test_a_study_answers_as_optunas_does_and_runs_what_is_enqueued():
    study = tuner.tune_simulator(simulate, SEARCH, **SMALL)
    assert study.best_params == study.best["parameters"]
    assert list(study.trials.params_x) == [t.params["simulate.x"] for t in study.optuna.trials]
    assert list(study.front.params_y) == [p["y"] for p in study.front.parameters]
    (row,) = tuner.evaluate(study, runs=50, jobs=1).itertuples()
    assert (row.parameters, row.runs) == (study.best_params, 50)

    study.optuna.enqueue_trial({"simulate.x": 1.25, "simulate.y": 2}, {"why": "a hunch"})
    study.optuna.enqueue_trial({"x": 2})
    study.optuna.enqueue_trial({"x": 99})
    assert tuner.load_study(study.path).best == study.best
    with pytest.warns(tuner.InputWarning, match="99 is not among the searched values of x"):
        resumed = tuner.tune_simulator(simulate, SEARCH, **SMALL)
    assert list(resumed.trials.params_x[6:]) == [1.25, 2]
    first, second, third = resumed.optuna.trials[6:]
    assert (first.params["simulate.y"], first.user_attrs["why"]) == (2, "a hunch")
    assert (second.state.is_finished(), third.state) == (True, TrialState.FAIL)


def test_an_enqueued_trial_that_is_not_valid_fails_with_a_warning():
    options = SMALL | {"valid": lambda parameters: parameters["x"] != 2}
    study = tuner.tune_simulator(simulate, SEARCH, **options)
    study.optuna.enqueue_trial({"x": 2})
    with pytest.warns(tuner.InputWarning, match="`valid` is false for it"):
        resumed = tuner.tune_simulator(simulate, SEARCH, **options)
    assert (len(resumed.trials), resumed.best) == (len(study.trials), study.best)


def in_a_notebook(text, monkeypatch):
    monkeypatch.setitem(linecache.cache, "<cell>", (1, None, text.splitlines(True), "<cell>"))
    exec(compile(text, "<cell>", "exec"), names := {"__name__": "__main__"})
    monkeypatch.delattr("__main__.__file__", raising=False)
    return names["Even"]


def test_a_rule_of_a_notebook_is_measured_as_its_file_is(monkeypatch):
    rule = in_a_notebook(CELL, monkeypatch)
    problems = [{"family": "means", "means": [0.5, 0.1]}]
    space = {"problems": problems, "search": {"mine": {"algorithm": rule, "pulls": 3}}}
    assert tuner.evaluate(space, runs=4, jobs=1).mean_samples[0] == 8
    assert not Path("Even.py").exists()


def test_a_rule_that_uses_an_object_is_refused_by_its_name(monkeypatch):
    rule = in_a_notebook(CELL.replace("= 1, np", "= object(), np"), monkeypatch)
    with pytest.raises(tuner.InputError, match="It uses EXTRA"):
        source_of(rule)
