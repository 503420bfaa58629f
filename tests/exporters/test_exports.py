"""Each export, read by the program that it is for."""

import importlib.resources
import io
import json
import math
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
import yaml
from omegaconf import OmegaConf

import tuner
from tests.algorithms.sequential import plain
from tests.exporters.hydra_call import instantiate
from tests.support import write_space

SCHEMA = json.loads(
    (importlib.resources.files("tuner.exporters") / "configuration.schema.json").read_text()
)


def finish(experiment):
    while pulls := experiment.ask(10):
        experiment.tell(pulls, [0.7 * (arm == "b") for arm in pulls])
    return experiment.peek()


def test_json_is_best_json_and_meets_its_schema(study, tune):
    assert tune("export", study.path).out == (study.path / "best.json").read_text()
    jsonschema.validate(study.best, SCHEMA)
    for broken in ({"certificate": None}, {"delta": 95}, {"parameters": []}, {"direction": "up"}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(study.best | broken, SCHEMA)


def test_yaml_and_toml_hold_the_same_rule(study):
    assert yaml.safe_load(tuner.export(study, "yaml", output="a.yaml")) == study.best
    without_nulls = json.loads(
        json.dumps(study.best), object_hook=lambda x: {k: x[k] for k in x if x[k] is not None}
    )
    assert tomllib.loads(tuner.export(study, "toml", output="a.toml")) == without_nulls
    expected = finish(tuner.Experiment(study.best, arms=["a", "b"]))
    for file in ("a.yaml", "a.toml"):
        assert finish(tuner.Experiment(file, arms=["a", "b"])) == expected


def test_hydra_instantiates_a_working_rule(study):
    config = OmegaConf.create(tuner.export(study, "hydra"))
    state = finish(instantiate(config, arms=["a", "b"]))
    assert state == finish(tuner.Experiment(study.best, arms=["a", "b"]))
    assert state["best"] == "b"


@pytest.mark.parametrize(
    "edit",
    [
        {"parameters": {"sigma": 0.4}},
        {"tolerance": 0.1},
        {"max_samples": 100},
        {"delta": 0.001},
        {"direction": "minimize"},
        {"certificate": {"scenarios": [{"algorithm": "another", "parameters": {}}]}},
    ],
)
def test_an_edited_rule_loses_its_certificate(study, edit):
    config = OmegaConf.create(tuner.export(study, "hydra"))
    with pytest.warns(tuner.InputWarning, match="has been edited"):
        instantiate(OmegaConf.merge(config, {"config": edit}), arms=["a", "b"]).ask()
    edited = OmegaConf.to_container(OmegaConf.merge(study.best, edit))
    with pytest.warns(tuner.InputWarning, match="has been edited"):
        tuner.Experiment(edited, arms=["a", "b"]).ask()


def test_a_higher_cap_keeps_the_certificate(study):
    experiment = tuner.Experiment(study.best | {"max_samples": 10**6}, arms=["a", "b"])
    assert finish(experiment)["warnings"] == []


def test_an_emptied_parameter_is_refused(study):
    emptied = study.best | {"parameters": study.best["parameters"] | {"sigma": None}}
    with pytest.raises(tuner.InputError, match="sigma is empty"):
        tuner.Experiment(emptied, arms=["a", "b"])


def test_csv_has_every_trial_and_no_formula(study):
    frame = pd.read_csv(io.StringIO(tuner.export(study, "csv")))
    assert frame.trial.tolist() == list(range(40))
    assert frame.cost.tolist() == pytest.approx(study.trials.cost.tolist(), nan_ok=True)
    assert set(frame.label) == {"'=tuned", "lil_ucb", "top_two"}
    assert frame["parameters.gap_scale"][0] == 1


def test_an_independent_port_reproduces_the_vectors(study):
    vectors = json.loads(tuner.export(study, "vectors"))
    assert not any("{" in formula for formula in vectors["formulas"])
    for case in vectors["cases"]:
        tapes = [iter(tape) for tape in case["rewards"]]
        bandit = plain.Bandit(
            case["arms"],
            case["tolerance"],
            case["max_samples"],
            lambda i, t=tapes: next(t[i]),
            None,
        )
        ported = plain.run(vectors["algorithm"], bandit, vectors["parameters"])
        assert ported == (case["pulls"], case["answer"])


CONSUMER = """
import json, sys
import numpy as np
from best_arm import BaseEnvironment
from best_arm.algorithms.lil_ucb import LilUCB

class Arms(BaseEnvironment):
    sigma = 0.5
    def sample(self, i):
        return np.random.normal([0, 0, 1, 0, 0][i], 0.5)

np.random.seed(0)
rule = LilUCB(Arms(5), **json.load(sys.stdin)["arguments"])
print(json.dumps([int(rule.run()[0]), rule.delta]))
"""


@pytest.fixture(scope="module")
def best_arm_python(tmp_path_factory):
    """In an environment of its own, as it pins an old scipy."""
    folder = tmp_path_factory.mktemp("best-arm")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", "best-arm==0.1.1"], check=True)
    return folder / "bin/python"


@pytest.mark.parametrize("epsilon", [0, 0.2])
def test_best_arm_runs_with_the_exported_arguments(best_arm_python, epsilon):
    search = f"lil_ucb: {{epsilon: {epsilon}, delta: 0.03, lambda: 2, lambda_arms: 10}}"
    study = tuner.tune(write_space("{family: sparse, arms: 5, gap: 1}", search))
    text = tuner.export(study, "best-arm")
    exported = json.loads(text)
    assert (exported["arguments"]["lambda_param"], exported["certified"]) == (4, False)
    assert "certificate does not carry over" in exported["notes"][0]
    options = {"input": text, "stdout": subprocess.PIPE, "text": True, "check": True}
    answer, delta = json.loads(subprocess.run([best_arm_python, "-c", CONSUMER], **options).stdout)
    assert answer == 2
    assert math.isclose(delta, 0.03)


def test_best_arm_refuses_other_algorithms(study):
    with pytest.raises(tuner.InputError, match="cannot express top_two"):
        tuner.export(study, "best-arm", trial=2)


def test_a_trial_is_marked_as_uncertified(study, tune):
    run = tune("export", study.path, "--trial", 0, "--format", "yaml")
    assert run.out.startswith("# NOT CERTIFIED")
    jsonschema.validate(config := yaml.safe_load(run.out), SCHEMA)
    assert (config["certified"], config["certificate"]) == (False, None)
    assert "not certified" in tuner.Experiment(config, arms=["a", "b"]).peek()["notes"][0]


def test_another_point_is_certified_once_and_leaves_best_json(study):
    before = (study.path / "best.json").read_text()
    safer = json.loads(tuner.export(study, accuracy=0.99))
    assert (safer["delta"], safer["certificate"]["attempt"]) == (0.01, 1)
    assert min(row["accuracy_low"] for row in safer["certificate"]["scenarios"]) >= 0.99
    assert safer["cost"] > study.best["cost"]
    assert json.loads(tuner.export(study, accuracy=0.99)) == safer

    other = json.loads(tuner.export(study, algorithm="top_two"))
    assert (other["algorithm"], other["certificate"]["attempt"]) == ("top_two", 1)
    assert (study.path / "best.json").read_text() == before
    assert tuner.load_study(study.path).best == study.best


def test_a_point_that_cannot_be_certified_is_not_exported(study, tune):
    run = tune(
        "export", study.path, "--algorithm", "top_two", "--accuracy", 0.9995, "--output", "a"
    )
    assert (run.status, Path("a").exists()) == (3, False)


def test_an_output_cannot_overwrite_the_study(study):
    with pytest.raises(tuner.InputError, match="study's own files"):
        tuner.export(study, trial=0, output=study.path / "best.json")
    with pytest.raises(tuner.InputError, match="study's own files"):
        tuner.report(study, output=study.path / "study.json")
