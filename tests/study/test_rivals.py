import math
import statistics
from pathlib import Path

import pytest

import tuner
from tests.study.stand_ins import StandIn
from tests.support import make_space, write_space
from tuner.progress import silent
from tuner.study.diagnostics.rivals import fair_fronts
from tuner.study.running import run_study
from tuner.study.store.folder import Folder

ITEMS = "{family: items, arms: 6, items: 200, spread: 0.05}"


def test_a_rival_is_priced_at_the_winners_accuracy():
    def truth(p, _):
        """At any accuracy, lucb takes half as much again."""
        return 1 - min(p["gap_scale"] ** -2.5, 0.9), 1000 * p["gap_scale"] * (
            1.5 if "delta" in p else 1
        )

    ranges = "{gap_scale: {low: 1, high: 30, log: true}}"
    space = make_space(search=f"heuristic: {ranges}, lucb: {ranges}", trials=24)
    record, _ = run_study(space, StandIn(truth), Folder(Path("study")), silent)
    (rival,) = record.ending.rivals
    assert rival.is_level
    assert rival.relative_error < 0.05
    assert rival.cost / record.winner.cost == pytest.approx(1.5, rel=3 * rival.relative_error)


def test_a_rival_is_run_near_the_winners_accuracy_however_steep_its_curve():
    def truth(p, _):
        """lucb's errors fall slowly at first, and then all at once, as when items run out."""
        x = p["gap_scale"]
        error = 0.4 * max(1 - (x / 8) ** 3, 1e-4) if "delta" in p else min(x**-2.5, 0.9)
        return 1 - error, 1000 * x

    ranges = "{gap_scale: {low: 1, high: 30, log: true}}"
    space = make_space(search=f"heuristic: {ranges}, lucb: {ranges}", trials=24)
    record, _ = run_study(space, StandIn(truth), Folder(Path("study")), silent)
    (rival,) = record.ending.rivals
    assert rival.result.accuracy == pytest.approx(record.winner.accuracy, abs=0.015)
    assert rival.cost == pytest.approx(7680, rel=0.03)


def test_a_loser_that_the_search_gave_up_on_still_gets_its_best_front():
    def truth(p, _):
        """lucb takes three times as much at its best sigma, and far more away from it."""
        waste = 3 * (1 + math.log(p["sigma"] / 4) ** 2) if "delta" in p else 1
        return 1 - min(p["gap_scale"] ** -2.5, 0.9), 1000 * p["gap_scale"] * waste

    scale = "gap_scale: {low: 1, high: 30, log: true}"
    search = f"heuristic: {{{scale}}}, lucb: {{{scale}, sigma: {{low: 0.1, high: 50, log: true}}}}"
    space, simulator = make_space(search=search, trials=16), StandIn(truth)
    record, trials = run_study(space, simulator, Folder(Path("study")), silent)
    points, _ = fair_fronts(space, simulator, trials, record.ending, record.winner, silent)
    own = [point for point in points if point.candidate.label == "lucb"]
    assert own[0].accuracy < 0.9 < 0.97 < own[-1].accuracy
    wastes = [point.cost / (3000 * point.candidate.parameters["gap_scale"]) for point in own]
    assert statistics.median(wastes) < 1.05


@pytest.fixture(scope="module")
def on_items(tmp_path_factory):
    folder = tmp_path_factory.mktemp("items")
    settings = {
        "rounds": "{per_arm: 10}",
        "tolerance": 0.01,
        "trials": 10,
        "certify": "{runs: 3000}",
    }
    search = "racing: {gap_scale: {low: 0.5, high: 6, log: true}}"
    space = write_space(ITEMS, search, name=folder / "space.yaml", **settings)
    return space, tuner.tune(space, out=folder / "study")


def test_a_study_in_rounds_tunes_an_even_split_to_compare_with(on_items):
    (rival,) = Folder(on_items[1].path).read_record().ending.rivals
    assert (rival.result.candidate.algorithm, rival.is_level) == ("even_split", True)
    assert on_items[1].best["cost"] < rival.cost < 1200


def test_its_summary_counts_calls_and_hides_what_does_nothing(on_items, tune):
    space, study = on_items
    run = tune("--space", space, "--out", study.path)
    saving = int(100 * study.rivals.saving[0])
    assert f"Saving: {saving}% fewer calls than the best even split with the same" in run.words
    assert "head_start" not in run.out
    assert len(run.out.splitlines()) <= 42


def test_an_export_for_a_budget_keeps_to_it_and_bounds_its_accuracy(on_items, tune):
    space, study = on_items
    config = (run := tune("export", study.path, "--budget", 400)).json
    assert f"right at least {int(100 * (1 - config['delta']))}." in " ".join(run.err.split())
    truth = tuner.evaluate(space, config=config, runs=20_000).iloc[0]
    assert max(tuner.trace(space, config=config, run=run).samples.sum() for run in range(20)) <= 400
    assert config["certified"]
    assert truth.accuracy - 0.04 < 1 - config["delta"] < truth.accuracy
    even = {"algorithm": "even_split", "parameters": {"rounds": 99, "budget": 400}}
    assert truth.accuracy > tuner.evaluate(space, config=even, runs=20_000).accuracy[0] + 0.03
    assert tune("export", study.path, "--budget", 6).status == 3


def test_rules_without_a_budget_say_so(study):
    with pytest.raises(tuner.InputError, match="takes a budget"):
        tuner.export(study, budget=500)
