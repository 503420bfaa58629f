import dataclasses
import json
import shutil
from pathlib import Path

import filelock
import optuna
import pytest
from pandas.testing import assert_frame_equal

import tuner
from tests.study.stand_ins import StandIn
from tests.support import TWO_ARMS, make_space, write_space
from tuner.progress import silent
from tuner.study.running import run_study
from tuner.study.store.folder import Folder

PROBLEMS = f"{TWO_ARMS}, {{family: sparse, arms: 4, gap: 0.3}}"
SEARCH = (
    "heuristic: {gap_scale: {low: 0.5, high: 20, log: true}, tail_scale: {low: 1, high: 30},"
    " tail_stop: [true, false], dynamic_tail: [true, false]},"
    " lil_ucb: {lambda: {low: 1, high: 9, step: 0.5}}, top_two: {}"
)
QUICK = {"certify": "{runs: 2000}", "max_samples": 20_000}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A space file, and its study of 30 trials on one core."""
    folder = tmp_path_factory.mktemp("finished")
    space = write_space(PROBLEMS, SEARCH, name=folder / "space.yaml", trials=30, **QUICK)
    return space, tuner.tune(space, out=folder / "study", jobs=1)


@pytest.fixture
def copied(finished):
    space, study = finished
    return space, Path(shutil.copytree(study.path, "moved ?#% here"))


def best_text(folder):
    return Path(folder, "best.json").read_text()


def test_the_number_of_jobs_changes_nothing(finished):
    space, study = finished
    assert best_text(tuner.tune(space, jobs=2).path) == best_text(study.path)


def test_a_resumed_study_equals_an_unbroken_one(finished):
    space, study = finished
    assert len(tuner.tune(space, trials=10).trials) == 10
    tuner.tune(space, trials=27)  # between two fits of the surrogate's kernel
    assert_frame_equal(tuner.tune(space, trials=30).trials, study.trials)


def test_the_winner_holds_on_other_seeds(finished):
    space, study = finished
    assert (tuner.evaluate(space, config=study.best, runs=20_000).accuracy > 0.95).all()


def test_defaults_come_first_where_the_space_holds_them(finished):
    first = finished[1].trials[:3]
    assert first.label.tolist() == ["heuristic", "lil_ucb", "top_two"]
    assert (first.parameters[0]["gap_scale"], first.parameters[1]["lambda"]) == (1, 1)


def test_no_configuration_is_tried_twice(finished):
    trials = finished[1].trials
    assert not trials.parameters.map(json.dumps).duplicated().any()


def test_optuna_opens_the_study_and_sees_the_constraints(finished):
    study = finished[1]
    storage = optuna.storages.RDBStorage(f"sqlite:///{study.path}/study.db")
    trials = optuna.load_study(study_name=None, storage=storage).trials
    storage.engine.dispose()
    is_feasible = study.trials.stopped.isna() & (study.trials.accuracy >= 0.95)
    assert [trial.state.name == "COMPLETE" for trial in trials] == is_feasible.tolist()
    for trial, row in zip(trials, study.trials.itertuples(), strict=True):
        if not row.stopped:
            assert (trial.value or trial.intermediate_values[0]) == row.cost
            assert max(trial.constraints.values()) == pytest.approx(0.95 - row.accuracy)
        if row.parameters.get("tail_stop") is False:
            assert "heuristic.dynamic_tail" not in trial.params


def test_running_again_simulates_nothing(copied, monkeypatch):
    space, folder = copied
    before = best_text(folder)
    (folder / "best.json").unlink()
    monkeypatch.setattr("tuner.simulation.runner.simulate", None)
    assert len(tuner.tune(space, out=folder, trials=5).trials) == 30
    assert best_text(folder) == before


def test_comments_key_order_and_names_are_no_change(copied):
    _, folder = copied
    problems = PROBLEMS.replace("arms: 4, gap: 0.3", "gap: 3e-1, arms: 4, name: mine")
    search = "top_two: {}, " + SEARCH.removesuffix(", top_two: {}")
    space = write_space(problems, search, trials="30  # as before", **QUICK)
    assert tuner.tune(space, out=folder).best["certificate"]["scenarios"][1]["scenario"] == "mine"


@pytest.mark.parametrize(
    ("problems", "search", "settings", "changed"),
    [
        (PROBLEMS, SEARCH, {"delta": 0.1}, "delta"),
        (PROBLEMS, SEARCH, {"seed": 1}, "seed"),
        (PROBLEMS, SEARCH.replace("high: 30", "high: 31"), {}, "search.heuristic.tail_scale.high"),
        (TWO_ARMS, SEARCH, {}, "problems (or their data)"),
    ],
)
def test_a_changed_space_is_refused_and_harms_nothing(copied, problems, search, settings, changed):
    _, folder = copied
    before = (folder / "study.json").read_text()
    with pytest.raises(tuner.InputError) as refusal:
        tuner.tune(write_space(problems, search, **QUICK, **settings), out=folder)
    assert f"Changed: {changed}. " in str(refusal.value)
    assert (folder / "study.json").read_text() == before


def test_a_folder_in_use_is_refused(copied):
    space, folder = copied
    with filelock.FileLock(folder / ".lock"), pytest.raises(tuner.InputError, match="Another"):
        tuner.tune(space, out=folder)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("study.json", '{"format": 99}', "Upgrade"),
        ("study.json", '{"format": 1', "damaged"),
        ("study.db", "not a database, but long enough to look like one", "not a database"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused(copied, file, content, message):
    _, folder = copied
    (folder / file).write_text(content)
    with pytest.raises(tuner.InputError, match=message):
        tuner.load_study(folder)


def test_someone_elses_best_json_is_not_overwritten(finished):
    Path("best.json").write_text("mine")
    with pytest.raises(tuner.InputError, match="another folder"):
        tuner.tune(finished[0], out=".")
    assert best_text(".") == "mine"


def test_a_small_space_ends_when_it_is_used_up():
    search = "top_two: {warmup: {low: 1, high: 3}, leader_share: [0.4, 0.5]}"
    assert len(tuner.tune(write_space(search=search, trials=50, **QUICK)).trials) == 6


class Interrupted(StandIn):
    def outcomes(self, batch):
        if batch.stage.startswith("certify"):
            raise KeyboardInterrupt
        return super().outcomes(batch)


class UnluckyInCertification(StandIn):
    def outcomes(self, batch):
        outcomes = super().outcomes(batch)
        outcomes.scores[:] *= not batch.stage.startswith("certify")
        return outcomes


def study_with(simulator_class, trials):
    search = "heuristic: {gap_scale: {low: 1, high: 9}}"
    simulator = simulator_class(lambda p, _: (1 - 0.2 / p["gap_scale"], 1000 * p["gap_scale"]))
    space = make_space(search=search, trials=trials)
    record, _ = run_study(space, simulator, Folder(Path("study")), silent)
    return record, simulator


def test_no_two_stages_share_seeds():
    _, simulator = study_with(StandIn, 10)
    order = [batch.stage.split()[0] for batch in simulator.batches]
    assert list(dict.fromkeys(order)) == [
        "search",
        "select",
        "certify",
        "baseline",
        "front",
        "stress",
    ]
    assert order == sorted(order, key=order.index)


def test_a_failed_plan_cannot_be_tried_again():
    failed, _ = study_with(UnluckyInCertification, 10)
    record, _ = study_with(StandIn, 10)
    assert (record.attempts, record.winner) == (failed.attempts, None)
    assert not Path("study/best.json").exists()


def test_an_attempt_is_stored_before_its_first_run_and_finished_on_resume():
    with pytest.raises(KeyboardInterrupt):
        study_with(Interrupted, 10)
    (planned,) = Folder(Path("study")).read_record().attempts
    assert planned.passed is None
    assert set(tuner.front("study").stage) == {"search"}

    record, _ = study_with(StandIn, 10)
    assert [attempt.plan for attempt in record.attempts] == [planned.plan]
    assert record.best()["certificate"]["attempt"] == 1


def test_an_interrupted_attempt_that_the_resume_does_not_plan_again_still_counts():
    with pytest.raises(KeyboardInterrupt):
        study_with(Interrupted, 10)
    folder = Folder(Path("study"))
    record = folder.read_record()
    record.attempts[0] = dataclasses.replace(record.attempts[0], plan="as after a timeout")
    folder.save(record)
    assert study_with(StandIn, 10)[0].best()["certificate"]["error_bound"] >= 0.014


def test_a_failed_attempt_leaves_best_json_and_still_counts():
    study_with(StandIn, 4)
    before = best_text("study")
    record, _ = study_with(UnluckyInCertification, 12)
    assert [bool(attempt.passed) for attempt in record.attempts] == [True] + [False] * 4
    assert best_text("study") == before


def test_a_later_certificate_owns_up_to_the_attempts_before_it():
    study_with(UnluckyInCertification, 4)
    study_with(StandIn, 12)
    certificate = json.loads(best_text("study"))["certificate"]
    assert certificate["attempt"] > 4
    assert certificate["error_bound"] == 0.02


def test_a_study_of_a_bundled_space_resumes_after_that_has_changed():
    earlier = write_space(
        search="uniform: {pulls: {low: 50, high: 400}}", name="heuristic.yaml", **QUICK
    )
    before = tuner.tune(earlier, trials=3).trials
    Path(earlier).unlink()
    with pytest.warns(tuner.InputWarning, match="that it stored"):
        after = tuner.tune("heuristic.yaml", trials=5).trials
    assert_frame_equal(after[:3], before)
    assert set(after.algorithm) == {"uniform"}
