import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import tuner
from tests.study.stand_ins import StandIn
from tests.support import ROOT, space_text, write_space
from tuner.errors import SimulationError
from tuner.progress import silent
from tuner.space import load_space
from tuner.study.diagnostics.planning import without_a_difference
from tuner.study.result import Candidate, Result
from tuner.study.running import run_study
from tuner.study.store.folder import Folder
from tuner.views.wording import of_an_export

RANDOM = "{family: random, arms: 4}"
UNIFORM = "uniform: {pulls: {low: 5, high: 400, log: true}}"
QUICK = {"tolerance": 0.2, "trials": 14, "certify": "{runs: 4000}"}


def test_an_unguarded_study_says_how_it_does_on_its_worst_means(tune):
    run = tune("--space", write_space(RANDOM, UNIFORM, **QUICK))
    best = tuner.load_study("studies/space").best
    worst = best["certificate"]["worst_case"]
    means = worst["problem"]["means"]
    assert np.subtract(means[0], means[1:]) == pytest.approx([0.2] * 3, rel=0.2)  # as theory says
    again = tuner.evaluate(
        write_space(str(worst["problem"]), tolerance=0.2), config=best, runs=9000
    )
    assert worst["accuracy"] == pytest.approx(again.accuracy[0], abs=0.03)  # four standard errors
    assert worst["accuracy"] < 0.8
    headline = run.words.partition("Right:")[0]
    assert headline.startswith("CERTIFIED ON AVERAGE")
    assert f"but only {int(100 * worst['accuracy'])}." in headline


def test_a_guarded_study_certifies_bechhofers_sample_size(tune):
    run = tune("--space", write_space(RANDOM, UNIFORM, guard=True, **QUICK))
    best = tuner.load_study("studies/space").best
    needed = (2.9162 * 0.5 / 0.2) ** 2  # his constant for 4 arms at 95%
    assert needed <= best["parameters"]["pulls"] <= 1.35 * needed
    assert best["certificate"]["worst_case"]["accuracy_low"] >= 0.95
    assert "even in close races" in run.words
    safer = tune("export", "studies/space", "--accuracy", 0.97).json
    assert safer["certificate"]["worst_case"]["accuracy_low"] >= 0.97


def hard_cases_of(problems, search=UNIFORM, **settings):
    space = load_space(write_space(problems, search, guard=True, **QUICK | settings), True)
    return [scenario for scenario in space.scenarios if scenario.role]


def test_problems_that_differ_in_more_than_their_means_each_get_hard_cases():
    tables = "{family: items, arms: 4, items: [60, 1000], correlation: [0.2, 0.8]}"
    cases = hard_cases_of(tables, "racing: {}", rounds="{per_arm: 10}")
    assert len({(s.problem["items"], s.problem["correlation"]) for s in cases}) == 4
    capped = f"{RANDOM}, {{family: random, arms: 4, high: 0.9, max_samples: 500}}"
    assert 500 in {s.max_samples for s in hard_cases_of(capped)}


@pytest.mark.parametrize("direction", ["maximize", "minimize"])
def test_a_tolerance_above_the_rates_still_gives_a_lead_to_miss(direction):
    low, high = (0.0009, 0.0011) if direction == "maximize" else (0.9989, 0.9991)
    rare = f"{{family: random, arms: 2, low: {low}, high: {high}, rewards: bernoulli}}"
    terms = {"rounds": "{total: 2000}", "control": True, "tolerance": 0.002, "direction": direction}
    (power,) = (s for s in hard_cases_of(rare, "racing: {}", **terms) if s.role == "power")
    control, best = power.problem["means"]
    assert 0.002 < abs(best - control) < 0.00201
    assert low <= power.as_planned.problem["means"][0] <= high


def test_a_gap_between_alike_candidates_sits_on_a_few_items():
    """In 10.7% of runs, 100 of the 1,000 items hold none of its 21. Half of those go wrong."""
    rows = [f"{k},{k % 2},{k % 2}" for k in range(1000)]
    Path("twins.csv").write_text("\n".join(["item,a,b", *rows]))
    twins = "{family: scores, path: twins.csv, item: item, vary: {means: [0.5, 0.479]}}"
    space = write_space(twins, "even_split: {rounds: 1}", rounds="{per_arm: 100}", tolerance=0.02)
    accuracy = tuner.evaluate(space, runs=8000).accuracy[0]
    assert accuracy == pytest.approx(1 - 0.107 / 2, abs=0.01)  # four standard errors


def test_a_drift_past_a_rate_of_1_is_doubted():
    high = "{family: means, means: [0.93, 0.97], rewards: bernoulli, drift: [1, 1, 0.7]}"
    with pytest.warns(tuner.InputWarning, match="takes a rate to 1.08"):
        tuner.evaluate(write_space(high, "racing: {}", rounds="{total: 200}"), runs=2)


def write_pilot(groups):
    """Each arm is a mean and an sd."""
    rng, rows = np.random.default_rng(0), ["test,arm,reward"]
    for group, arms in enumerate(groups):
        for arm, (mean, sd) in enumerate(arms):
            rows += [f"t{group},a{arm},{x:.4f}" for x in rng.normal(mean, sd, 400)]
    Path("pilot.csv").write_text("\n".join(rows))
    return "{family: data, path: pilot.csv, arm: arm, reward: reward, group: test}"


def test_the_guard_lets_the_noisiest_recorded_arm_lead():
    """With arms of sd 3 and 1, a fixed design needs (1.645 · √10 / 0.5)² = 108 pulls of each."""
    pilot = write_pilot([[(10, 1), (11, 1), (12, 1)], [(9, 3), (12, 1)]])
    assert {s.distribution.arms for s in hard_cases_of(pilot)} == {2, 3}
    study = tuner.tune(write_space(pilot, UNIFORM, guard=True, **QUICK | {"tolerance": 0.5}))
    assert study.best["parameters"]["pulls"] >= 100


@pytest.mark.parametrize("noisiest", [1, 2, 3])
def test_vary_gives_the_noisiest_rewards_to_the_arm_that_it_names(noisiest):
    pilot = write_pilot([[(10, 1), (10.2, 4), (10.4, 1)]])
    varied = f"{pilot[:-1]}, vary: {{means: [10.4, 10.2, 10], noisiest: {noisiest}}}}}"
    pulls = tuner.trace(write_space(varied, "uniform: {pulls: 300}"))
    assert pulls.groupby("arm").reward.std().argmax() == noisiest - 1


def test_measuring_a_guarded_file_says_that_the_hard_cases_are_left_out(tune):
    run = tune("evaluate", "--space", write_space(RANDOM, guard=True, **QUICK), "--runs", 10)
    assert "not the hard cases" in " ".join(run.err.split())


@pytest.mark.parametrize("rival", ["", ", top_two: {}"])
def test_a_rule_that_raises_in_the_guards_search_is_dropped(rival, monkeypatch):
    def truth(p, scenario):
        is_tied = len(set(scenario.problem.get("means", [0, 1]))) == 1
        if is_tied and "gap_scale" in p:
            raise SimulationError("It cannot bear a tie.")
        return 1, 100 if "gap_scale" in p else 200

    monkeypatch.setattr("tuner.study.running.stress_test", lambda *_: [])
    search = "heuristic: {}" + rival
    space = load_space(write_space(RANDOM, search, guard=True, **QUICK), to_certify=True)
    record, _ = run_study(space, StandIn(truth), Folder(Path("study")), silent)
    assert (record.best() or {}).get("algorithm") == ("top_two" if rival else None)
    (advice,) = record.ending.advice
    assert advice.endswith("was dropped: It cannot bear a tie.")


def test_means_that_break_the_finalists_join_the_certificate():
    def truth(p, scenario):
        """Tied arms are the weak spot, which no fixed hard case shows."""
        is_tied = len(set(scenario.problem.get("means", [0, 1]))) == 1
        if is_tied and p["gap_scale"] > 15:
            raise SimulationError("A point that fails there must not end the study.")
        return 1 - (0.3 if is_tied else 0.1) / p["gap_scale"], 100 * p["gap_scale"]

    search = "heuristic: {gap_scale: {low: 1, high: 30, log: true}}"
    space = load_space(write_space(RANDOM, search, guard=True, **QUICK), to_certify=True)
    record, _ = run_study(space, StandIn(truth), Folder(Path("study")), silent)
    assert 6 < record.best()["parameters"]["gap_scale"] < 12
    assert len(record.best()["certificate"]["scenarios"]) > len(space.scenarios)
    assert tuner.report("study").exists()


def test_no_difference_is_measured_at_the_planned_traffic_and_rate():
    rates = "{family: means, means: [0.1, 0.16], rewards: bernoulli}"
    terms = {"rounds": "{total: 600}", "control": True, "tolerance": 0.02}
    space = load_space(write_space(rates, "racing: {}", guard=True, **terms), True)
    winner = Result(Candidate.of(space.entries["racing"], {}), {}, 0)
    ((label, _),) = without_a_difference(space, StandIn(lambda *_: (1, 6000)), winner)
    assert (label.coverage["traffic"], label.problem["means"]) == (600, [0.16, 0.16])


def test_a_vacuous_certificate_is_called_so_before_and_after_the_search(tune):
    close = "{family: random, arms: 4, low: 0.4, high: 0.5}"
    run = tune("--space", write_space(close, "uniform: {pulls: 1}", **QUICK))
    assert run.err.index("A blind pick") < run.err.index("Searching")
    assert run.out.startswith("VACUOUS")
    assert "uniform" not in run.out.partition("Note:")[0]
    assert "try `tolerance: 0.01`" in run.words
    study = tuner.load_study("studies/space")
    best = json.loads(Path("studies/space/best.json").read_text())
    assert (run.status, study.certified, best["certified"]) == (3, False, False)
    assert best["certificate"]["blind_accuracy"] == 1
    schema = json.loads((ROOT / "tuner/exporters/configuration.schema.json").read_text())
    jsonschema.validate(best, schema)
    assert "VACUOUS" in tune("--space", "space.yaml", "--json").json["error"]["message"]
    assert "certif" not in tune("front", study.path).words.replace("no point is certified", "")
    for words in (
        ["--format", "toml"],
        ["--format", "hydra"],
        ["--accuracy", 0.9, "--format", "yaml"],
    ):
        exported = tune("export", study.path, *words)
        assert exported.out.startswith("# NOT CERTIFIED: the test was vacuous. A blind pick")
        assert "NOT CERTIFIED" in exported.err
    live = tune("next", "studies/space/best.json", "log.csv", "--arms", "a,b,c,d")
    assert "not certified" in live.words + live.err
    record = json.loads(Path("studies/space/study.json").read_text())
    for attempt in [*record["attempts"], *record["export_attempts"]]:
        del attempt["reach"]  # as format 1 stored it
    Path("studies/space/study.json").write_text(json.dumps(record | {"format": 1}))
    assert "VACUOUS" in tuner.report("studies/space").read_text("utf-8")


def test_a_guard_makes_a_certificate_of_easy_problems_worth_having():
    close = "{family: random, arms: 4, low: 0.4, high: 0.5}"
    space = load_space(write_space(close, "heuristic: {}", guard=True, **QUICK), to_certify=True)
    record, _ = run_study(
        space, StandIn(lambda *_: (1, 9)), Folder(Path("s")), silent, diagnose=False
    )
    assert record.best()["certified"]
    assert "a blind pick is right 100%" in of_an_export(record.best(), record.target)


def test_without_a_tolerance_there_is_no_worst_case(tuned):
    certificate = tuned.best["certificate"]
    assert (certificate["worst_case"], certificate["blind_accuracy"]) == (None, pytest.approx(0.2))


def test_weights_decide_the_cost():
    problems = ", ".join(
        f"{{family: sparse, arms: {n}, gap: 1, weight: {w}}}" for n, w in [(2, 3), (10, 1), (50, 0)]
    )
    study = tuner.tune(
        write_space(problems, "uniform: {pulls: 20}", objective="mean", certify="{runs: 300}")
    )
    assert (study.best["cost"], len(study.best["certificate"]["scenarios"])) == (80, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (space_text(guard=True), "line 3: guard needs a `tolerance`"),
        (
            space_text("{family: sine, arms: 3}", "kernel_ucb: {}", guard=True, tolerance=0.1),
            "fixed means",
        ),
        (space_text("{family: random, arms: 3, weight: 0}"), "all have weight 0"),
    ],
)
def test_refusals(text, message):
    Path("space.yaml").write_text(text)
    with pytest.raises(tuner.InputError, match=message):
        tuner.tune("space.yaml")
