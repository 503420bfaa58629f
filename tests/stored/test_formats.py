"""What releases stored, in a folder for each. Never regenerate these files.

`answer.json` holds the options of `tune next` for the log beside it, and what that release said.
A study of a pilot keeps the pilot's absolute folder too, which was replaced by /moved.
"""

import json
import shutil
from pathlib import Path
from unittest.mock import ANY

import pytest
from omegaconf import OmegaConf

import tuner
from tests.exporters.hydra_call import instantiate
from tuner.algorithms import ALGORITHMS
from tuner.space import formats
from tuner.space.config_file import load_tuned
from tuner.space.formats import FORMAT

HERE = Path(__file__).parent


def those_with(file):
    found = sorted(str(path.parent.relative_to(HERE)) for path in HERE.glob(f"*/*/{file}"))
    return pytest.mark.parametrize("stored", found, indirect=True)


def only(name):
    return pytest.mark.parametrize("stored", [name], indirect=True)


@pytest.fixture
def stored(request):
    """Copies the folder here, and returns its best.json."""
    shutil.copytree(HERE / request.param, ".", dirs_exist_ok=True)
    return read("study/best.json")


def read(path):
    return json.loads(Path(path).read_text())


def kept(new, old):
    """`new` without the keys that `old` lacks, at any depth."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: kept(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [kept(*pair) for pair in zip(new, old, strict=True)]
    return new


def assert_upgraded(new, old):
    assert kept(new, old) == old | {"format": FORMAT}


@those_with("study")
def test_a_study_opens_whole_and_is_left_alone(stored, tune):
    before = {path: path.read_bytes() for path in Path("study").iterdir()}
    study, record = tuner.load_study("study"), read("study/study.json")
    assert len(study.trials) == record["ending"]["trials"]
    assert len(study.front) == len(record["ending"]["front"])
    assert_upgraded(study.best, stored)
    assert tune("export", "study").json == study.best
    assert before == {path: path.read_bytes() for path in Path("study").iterdir()}


@those_with("study")
def test_a_finished_study_resumes_to_the_same_certificate(stored):
    record = read("study/study.json")
    del record["space"]  # which is stored anew, with the folder that it has moved to
    for rival in record["ending"].get("rivals", []):
        rival["is_accurate"] = rival.pop("is_level") or ANY
    for attempt in [*record["attempts"], *record["export_attempts"]]:
        if reach := attempt.get("reach"):
            reach["vacuity"] = reach.pop("hollowness")
    for _ in range(2):  # the second meets what the first stored
        assert_upgraded(tuner.tune("space.yaml", out="study").best, stored)
    assert_upgraded(read("study/study.json"), record)
    assert read("study/study.json")["definition"] == record["definition"]


@only("0abd3b6/pulls")
def test_a_study_goes_on(stored, tune):
    assert tune("report", "study").status == 0
    before = tuner.load_study("study").trials.parameters.tolist()
    longer = tuner.tune("space.yaml", out="study", trials=8)
    assert (len(longer.trials), longer.certified) == (8, True)
    assert longer.trials.parameters.tolist()[:6] == before


@only("7a682f6/pulls")
def test_findings_and_export_attempts_are_kept(stored, tune):
    study = tuner.load_study("study")
    assert len(study.stress) == len(read("study/stress.json")["rows"])
    assert len(study.ablation) == len(read("study/ablation.json")["rows"])
    assert study.chart("fronts")
    before = read("study/study.json")["export_attempts"]
    bolder = tune("export", "study", "--accuracy", 0.9).json
    assert bolder["cost"] == pytest.approx(read("bolder.json")["cost"], rel=0.15)
    for attempt in before:
        attempt["reach"]["vacuity"] = attempt["reach"].pop("hollowness")
    assert kept(read("study/study.json")["export_attempts"][: len(before)], before) == before


@those_with("answer.json")
@pytest.mark.parametrize("config", ["study/best.json", "rule.yaml", "rule.toml"])
def test_a_log_keeps_its_answer(stored, config, tune):
    then = read("answer.json")
    now = tune("next", config, "log.csv", *then["options"], "--json").json
    for key in ("status", "best", "samples_used"):
        assert now[key] == then["state"][key]
    assert load_tuned(config, allow_code=False).certified


@those_with("study")
def test_an_upgrade_names_every_parameter(stored):
    """Else a new parameter's default would change what was certified."""
    names = {parameter.name for parameter in ALGORITHMS[stored["algorithm"]].parameters}
    assert set(formats.upgrade("configuration", stored)["parameters"]) == names


@only("7a682f6/items")
@pytest.mark.parametrize(("blind", "is_certified"), [(0.5, True), (0.9, False)])
def test_a_vacuous_export_is_not_certified(stored, blind, is_certified):
    stored["certificate"] |= {"blind_accuracy": blind, "guard": False}
    assert load_tuned(stored, allow_code=False).certified == is_certified


@only("0abd3b6/pulls")
@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("study/study.json", "front study"),
        ("study/study.json", "--space space.yaml --out study"),
        ("study/best.json", "next study/best.json log.csv --arms a,b,c"),
    ],
)
def test_a_newer_format_is_refused_and_left_alone(stored, file, command, tune):
    Path(file).write_text(newer := json.dumps({"format": 99, "unheard_of": True}))
    run = tune(*command.split())
    assert (run.status, "Upgrade best-arm-tuner" in run.err) == (2, True)
    assert Path(file).read_text() == newer


@only("7a682f6/pulls")
def test_a_hydra_export_keeps_its_answer(stored):
    experiment = instantiate(OmegaConf.load("hydra.yaml"), log="log.csv", arms=["a", "-10%", "c"])
    assert experiment.best == read("answer.json")["state"]["best"]
