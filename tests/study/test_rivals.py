import math
from pathlib import Path

import pytest

import tuner
from tests.study.stand_ins import StandIn
from tests.support import make_space, write_space
from tuner.api.study import describe
from tuner.progress import silent
from tuner.study.running import run_study
from tuner.study.store.folder import Folder

ITEMS = "{family: items, arms: 6, items: 200, spread: 0.05}"


RANGES = "{gap_scale: {low: 1, high: 30, log: true}}"


def study_of(truth, search=f"heuristic: {RANGES}, lucb: {RANGES}", trials=24, kind=StandIn):
    space, simulator = make_space(search=search, trials=trials), kind(truth)
    return run_study(space, simulator, Folder(Path("study")), silent)[0], simulator


def lucb_takes(times):
    """At any accuracy, as a multiple of what heuristic takes."""
    return lambda p, _: (
        1 - min(p["gap_scale"] ** -2.5, 0.9),
        1000 * p["gap_scale"] * (times if "delta" in p else 1),
    )


def test_a_rival_costs_what_it_would_certify():
    record, simulator = study_of(lucb_takes(1.5))
    (rival,) = record.ending.rivals
    assert rival.is_accurate
    assert rival.cost / record.winner.cost == pytest.approx(1.5, rel=0.06)
    assert describe(tuner.load_study("study")).runs == simulator.runs()


def test_a_rival_is_placed_however_steep_its_curve():
    def truth(p, _):
        """lucb's errors fall slowly at first, and then all at once, as when items run out."""
        x = p["gap_scale"]
        error = 0.4 * max(1 - (x / 8) ** 3, 1e-4) if "delta" in p else min(x**-2.5, 0.9)
        return 1 - error, 1000 * x

    (rival,) = study_of(truth)[0].ending.rivals
    assert rival.result.accuracy >= 0.945
    assert rival.cost == pytest.approx(7700, rel=0.04)


def test_an_entry_whose_first_trials_are_poor_is_searched_until_it_wins():
    def truth(p, _):
        """lucb is cheaper at its best sigma, and far dearer away from it."""
        waste = 0.8 * (1 + 8 * math.log(p["sigma"] / 4) ** 2) if "delta" in p else 1
        return 1 - min(p["gap_scale"] ** -2.5, 0.9), 1000 * p["gap_scale"] * waste

    search = f"heuristic: {RANGES}, lucb: {RANGES[:-1]}, sigma: {{low: 0.1, high: 50, log: true}}}}"
    record, _ = study_of(truth, search, trials=30)
    assert record.winner.candidate.label == "lucb"
    assert record.winner.cost < 1.2 * 0.8 * 1000 * 0.05**-0.4


def test_a_rival_is_certified_if_the_favourite_fails_and_they_share_the_confidence():
    class FailingHeuristic(StandIn):
        def outcomes(self, batch):
            outcomes = super().outcomes(batch)
            if batch.stage.startswith("certify") and "delta" not in batch.configuration.parameters:
                outcomes.scores[::40] = 0
            return outcomes

    record, _ = study_of(lucb_takes(1.05), kind=FailingHeuristic)
    assert record.attempts[0].failed.candidate.label == "heuristic"
    assert sum(1 - attempt.confidence for attempt in record.attempts) <= 0.01 + 1e-12
    assert (record.best()["algorithm"], record.best()["certificate"]["error_bound"]) == (
        "lucb",
        0.01,
    )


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
    assert (rival.result.candidate.algorithm, rival.is_accurate) == ("even_split", True)
    assert on_items[1].best["cost"] < rival.cost < 1200


def test_its_summary_counts_calls_and_hides_what_does_nothing(on_items, tune):
    space, study = on_items
    run = tune("--space", space, "--out", study.path)
    saving = int(100 * study.rivals.saving[0])
    assert f"Saving: {saving}% fewer calls than the best even split" in run.words
    assert "head_start" not in tune("--space", space, "--out", study.path, "--verbose").out
    assert len(run.out.splitlines()) <= 14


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
