"""Whole studies of a user's simulator, whose true success rate is known."""

import dataclasses
import json
import math
import random
import shutil
import time
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import tuner
from tests.processes import killed_afterwards
from tests.study.stand_ins import StandIn
from tests.support import ROOT
from tuner.progress import silent
from tuner.space import load_space
from tuner.study.result import Candidate
from tuner.study.running import run_study
from tuner.study.stages.certification import certify, plan_attempt
from tuner.study.stages.racing import Race
from tuner.study.stages.selection import Contender
from tuner.study.store.folder import Folder

FILE = """
import math
from pathlib import Path

RATE = 1.0

def simulate(parameters, scenario, rng):
    shift = float(Path(__file__).with_name("shift.txt").read_text())
    return rng.random() > math.exp(-RATE * (parameters["x"] + 6)), parameters["x"] + shift
"""
SEARCH = {"x": {"low": -6, "high": 2}}
SMALL = {"delta": 0.2, "runs": 1500, "trials": 10, "jobs": 1, "progress": False}


def coin(parameters, scenario, rng):
    return rng.random() > math.exp(-parameters["x"] - 6), parameters["x"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Its costs are negative."""
    folder = tmp_path_factory.mktemp("simulator")
    (folder / "model.py").write_text(FILE)
    (folder / "shift.txt").write_text("0")
    keys = {"simulator": "model.py:simulate", "search": SEARCH, "certify": {"runs": 1500}}
    (folder / "space.yaml").write_text(json.dumps(keys | {"delta": 0.2, "trials": 10}))
    return tuner.tune(folder / "space.yaml", out=folder / "study", jobs=1)


def test_the_winner_truly_holds_and_is_near_the_optimum(whole):
    assert 0.1 < math.exp(-whole.best["parameters"]["x"] - 6) <= 0.2
    assert whole.best["cost"] == pytest.approx(whole.best["parameters"]["x"])
    assert whole.front.cost.min() < whole.best["cost"]
    schema = json.loads((ROOT / "tuner/exporters/configuration.schema.json").read_text())
    jsonschema.validate(whole.best, schema)


def test_a_study_on_two_processes_that_is_killed_in_each_stage_resumes_to_the_same_result(whole):
    space, out, rng = whole.path.parent / "space.yaml", Path("killed").resolve(), random.Random(0)
    stages = ("Searching", "Selecting", "Certifying", "Tracing")
    for k in range(len(stages)):
        with killed_afterwards("--space", str(space), "--out", str(out), "--jobs", "2") as errors:
            next(line for line in errors if line.startswith(stages[k:]))
            time.sleep(rng.uniform(0, 0.03))
    resumed = tuner.tune(space, out="killed", jobs=2)
    assert resumed.best == whole.best
    assert resumed.front.equals(whole.front)


def test_a_changed_simulator_does_not_resume(whole):
    shutil.copytree(whole.path.parent, "copy")
    Path("copy/shift.txt").write_text("0.5")
    with pytest.raises(tuner.InputError, match="no longer gives the results"):
        tuner.tune("copy/space.yaml", out="copy/study", jobs=1)
    Path("copy/model.py").write_text(FILE.replace("1.0", "1.001"))
    with pytest.raises(tuner.InputError, match=r"Changed: code.*simulator"):
        tuner.tune("copy/space.yaml", out="copy/study", jobs=1)


def test_a_study_stores_no_absolute_folder_and_moves_with_its_project(whole):
    text = (whole.path / "study.json").read_text()
    assert str(whole.path.parent) not in text
    assert json.loads(text)["space"]["folders"] == [".."]
    shutil.copytree(whole.path.parent, "moved")
    folder = Folder(Path("moved/study"))
    space = folder.read_space(folder.read_record(), allow_code=True)
    assert space.path == Path("moved/space.yaml").resolve()


def test_a_closure_whose_costs_are_tiny_or_zero_and_whose_runs_may_raise(capsys):
    unit = 1e-12

    def simulate(parameters, scenario, rng):
        if parameters["x"] > 1:
            raise ValueError("too far")
        return coin(parameters, scenario, rng)[0], max(parameters["x"] + 5, 0) * unit

    study = tuner.tune_simulator(simulate, SEARCH, **SMALL | {"progress": True})
    printed = capsys.readouterr()
    assert "CERTIFIED: simulate meets the constraint success at least 80%" in printed.err
    assert (printed.out, "--verbose" in printed.err) == ("", False)
    assert "Repeat the call in Python" in tuner.report(study).read_text("utf-8")
    assert 0.1 < math.exp(-study.best["parameters"]["x"] - 6) <= 0.2
    assert "ValueError: too far" in study.trials.cause.dropna().iloc[0]
    assert tuner.load_study("studies/simulate").best == study.best
    with pytest.raises(tuner.InputError, match="does not store"):
        tuner.export("studies/simulate", accuracy=0.9)


@pytest.mark.parametrize(
    ("simulate", "message"),
    [
        (lambda p, s, rng: (np.random.default_rng(0).random() < 2, 1), "all failed.*ignored `rng`"),
        (
            lambda p, s, rng, own=np.random.default_rng(0): (rng.random() < 2, own.random()),  # noqa: B008
            "generator of its own",
        ),
    ],
)
def test_runs_that_are_not_independent_are_not_certified(simulate, message):
    with pytest.raises(tuner.InputError, match=message):
        tuner.tune_simulator(simulate, SEARCH, **SMALL)


SPACE = load_space({"simulator": coin, "search": SEARCH})


def at(x):
    return Candidate.of(SPACE.entries["coin"], {"x": x})


def test_studies_end_near_an_optimum_where_the_cost_says_little_of_the_errors():
    """Each part fails by itself. The median answer may cost 10% over the optimum."""
    prices, scales = np.array([800, 100, 300, 50]), np.array([0.2, 0.5, 0.4, 1.5])

    def truth(parameters, _):
        sizes = np.array([parameters[part] for part in "abcd"])
        return 1 - min(np.exp(-sizes / scales).sum(), 1), prices @ sizes

    best = -scales * np.log(0.05 * prices * scales / (prices @ scales))
    search = {part: {"low": 0.2, "high": 20, "log": True} for part in "abcd"}
    space = load_space({"simulator": coin, "search": search, "trials": 40}).with_runs(20_000)
    winners = []
    for seed in range(3):
        seeded, folder = dataclasses.replace(space, seed=seed), Folder(Path(str(seed)))
        record, _ = run_study(seeded, StandIn(truth, seed), folder, silent)
        winners.append(truth(record.winner.candidate.parameters, None))
        front = [truth(point.candidate.parameters, None)[0] for point in record.ending.front]
        assert min(front) < 0.85 < 0.975 < max(front)
    accuracies, costs = np.transpose(winners)
    assert accuracies.min() >= 0.95
    assert np.median(costs) < 1.1 * (prices @ best)


def test_a_last_attempt_goes_to_a_safe_point_and_not_to_a_cheap_one_that_was_lucky():
    space = SPACE.with_runs(4000)
    simulator = StandIn(lambda parameters, _: (0.999 if parameters["x"] > 0 else 0.92, 5), 0)
    race = Race(space, simulator, "search", 0.05)
    trials = [race.run(at(x)) for x in np.linspace(-6, 2, 60)]
    trials = [dataclasses.replace(r, cost=20 + r.candidate.values["x"]) for r in trials]
    assert any(r.accuracy == 1 and r.candidate.values["x"] < -1 for r in trials)
    guess = Contender(space, simulator, trials, trials[-1]).guess(space, failures=3)
    assert guess.candidate.values["x"] > 0


def test_too_few_runs_are_blamed_on_that_argument():
    with pytest.raises(tuner.InputError, match="runs is too few"):
        tuner.tune_simulator(coin, SEARCH, runs=89)


def test_the_closest_miss_is_not_the_luckiest_probe():
    """500 runs have a standard error of 0.02, and the best of 70 probes is 0.15 too high."""
    space = dataclasses.replace(SPACE, trials=8).with_runs(5000)
    record, _ = run_study(space, StandIn(lambda *_: (0.7, 5)), Folder(Path("study")), silent)
    assert not record.attempts
    assert record.ending.closest_miss.accuracy == pytest.approx(0.7, abs=0.06)


def attempt_at(accuracy, space=SPACE, seed=0):
    simulator = StandIn(lambda *_: (accuracy, 5), seed)
    plan = plan_attempt(space, "study", at(0), "series")
    return certify(space, simulator, plan, silent), simulator.runs()


def test_runs_are_spent_where_they_matter():
    hopeless = StandIn(lambda *_: (0.6, 5))
    assert Race(SPACE, hopeless, "search", 0.05).run(at(0)).stopped == "inaccurate"
    assert hopeless.runs() <= 36
    flawless, runs = attempt_at(1)
    assert flawless.passed
    assert runs <= 512
    assert 0.95 <= flawless.cheapest.accuracy_low(0.99) < 0.01 ** (1 / runs)  # it pays to stop
    assert attempt_at(0.98)[1] <= 2500
    assert np.mean([attempt_at(0.98, SPACE.with_runs(20_000), k)[1] for k in range(20)]) <= 1250
    assert attempt_at(0.9)[1] <= 1250


def test_looks_do_not_add_to_the_chance_of_a_false_certificate():
    """At most 20% may pass. With all the confidence at each look, about 45% would."""
    space = dataclasses.replace(SPACE, confidence=0.8).with_runs(2000)
    passed = [bool(attempt_at(0.9499, space, seed)[0].passed) for seed in range(100)]
    assert 0.02 < np.mean(passed) <= 0.24
