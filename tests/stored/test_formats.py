"""What earlier releases stored. Never regenerate these files: a new format gets a new folder."""

import json
import shutil
from pathlib import Path

import pytest

import tuner

pytestmark = pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parent.glob("format-*")), ids=lambda p: p.name, indirect=True
)


@pytest.fixture
def stored(request):
    """Copies the folder here, and returns its best.json."""
    shutil.copytree(request.param, ".", dirs_exist_ok=True)
    return json.loads(Path("study/best.json").read_text())


def test_a_study_opens_whole_and_exports(stored, tune):
    study = tuner.load_study("study")
    assert (len(study.trials), study.best) == (6, stored)
    assert set(study.front.stage) == {"remeasured"}
    assert tune("export", "study").json == stored
    assert tune("report", "study").status == 0


def test_a_study_resumes(stored):
    before = tuner.load_study("study").trials.parameters.tolist()
    assert tuner.tune("space.yaml", out="study").best == stored
    longer = tuner.tune("space.yaml", out="study", trials=8)
    assert (len(longer.trials), longer.certified) == (8, True)
    assert longer.trials.parameters.tolist()[:6] == before


@pytest.mark.parametrize("config", ["study/best.json", "rule.yaml", "rule.toml"])
def test_a_log_keeps_its_answer(stored, config, tune):
    answer = tune("next", config, "log.csv", "--arms", "a,b,c", "--json").json
    assert (answer["status"], answer["best"], answer["samples_used"]) == ("done", "b", 18)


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
