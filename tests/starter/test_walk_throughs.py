import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::tuner.InputWarning")


@pytest.fixture
def walk(tune, capsys, monkeypatch):
    """Runs a page's blocks in order, with small studies. Returns what each step printed."""
    for diagnostic in ("measure_baselines", "tune_rivals", "trace_front", "stress_test"):
        monkeypatch.setattr(f"tuner.study.running.{diagnostic}", lambda *_: [])

    def run(page):
        shutil.copytree(ROOT / "docs/examples", ".", dirs_exist_ok=True)
        text, printed = (ROOT / "docs" / page).read_text(encoding="utf-8"), []
        for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.M | re.S):
            if language == "python":
                exec(block, {})
                printed.append(capsys.readouterr().out)
                continue
            for _, *words in map(shlex.split, block.splitlines()):
                if words[0] == "--space":
                    space = re.sub(r"(?m)^certify:.*", "", Path(words[1]).read_text())
                    Path(words[1]).write_text(space + "certify: {runs: 500}\n")
                    words += ["--trials", 6]
                finished = tune(*words)
                assert finished.status == 0, finished.err
                printed.append(finished.out)
        return printed

    return run


def test_from_a_pilot_to_a_finished_experiment(walk):
    *_, script, answer = walk("pilot-to-experiment.md")
    assert script == "done green\n"
    assert "Choose green" in answer


def test_from_a_daily_export_to_the_page_for_a_manager(walk):
    first, later, planned, *_ = walk("ab-test.md")
    assert first.startswith(later)
    assert "`tune decide` needs no study" in planned
    assert json.loads(Path("studies/own/best.json").read_text())["certificate"]["power"] >= 0.95
    assert "<html" in Path("decision.html").read_text(encoding="utf-8")


def test_from_a_table_of_scores_to_the_best_prompt(walk):
    assert "stepwise\n" in walk("prompts.md")
    assert len(Path("scores.csv").read_text().splitlines()) < 8 * 150 / 2
    assert json.loads(Path("rule.json").read_text())["algorithm"] == "challenge"
    assert json.loads(Path("within_budget.json").read_text())["parameters"]["budget"] <= 300
