"""`tune evaluate` and `tune export` speak of a simulator's constraints as its summary does."""

import dataclasses
from pathlib import Path

import pytest

import tuner

SIMULATOR = """
def queue(parameters, scenario, rng):
    wait = rng.exponential(1 / parameters["staff"])
    return {"cost": parameters["staff"], "wait": wait, "late": wait > 1, "success": wait < 1}
"""
SPACE = """
simulator: waiting.py:queue
search: {staff: [8, 12]}
scenarios: [{name: day}, {name: night}]
certify: {runs: 400}
trials: 2
"""
CONSTRAINTS = """
constraints:
  - {measure: late, at_most: 0.1, name: late guests, scenarios: [day]}
  - {measure: wait, quantile: 0.9, at_most: 2, scenarios: [day]}
"""


@pytest.fixture(autouse=True)
def _files():
    Path("waiting.py").write_text(SIMULATOR)
    Path("rate.yaml").write_text(SPACE)
    Path("named.yaml").write_text(SPACE + CONSTRAINTS)


def test_evaluate_words_each_constraint_as_the_summary_does(tune):
    summary = tune("--space", "named.yaml", "--jobs", 1).words
    shown = tune("evaluate", "--space", "studies/named", "--allow-code", "--runs", 20, "--jobs", 1)
    for words in ("late guests at most 10%", "the 90% quantile of wait at most 2"):
        assert words in summary
        assert words in shown.words
    assert "late guests at most 10% 0% ≤ " in shown.words
    assert "at_most" not in shown.words


def test_an_export_names_the_rate_that_it_certified(tune):
    tuner.tune("rate.yaml", jobs=1)
    run = tune("export", "studies/rate", "--accuracy", 0.9, "--allow-code", "--jobs", 1)
    assert run.err.splitlines()[-1] == (
        "Certified: success at least 90.0% of the time in every scenario. "
        "That is less than the study's 95%."
    )


def test_an_export_names_the_constraints_that_it_certified(tune):
    study = tuner.tune("named.yaml", jobs=1)
    study._folder.save(dataclasses.replace(study._record, attempts=[], ending=None))  # unfinished
    run = tune("export", study.path, "--algorithm", "queue", "--allow-code", "--jobs", 1)
    assert run.err.splitlines()[-1] == (
        "Certified: late guests at most 10% in day; the 90% quantile of wait at most 2 in day."
    )
