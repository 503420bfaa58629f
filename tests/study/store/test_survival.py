"""Studies that are killed, starved or cut short."""

import contextlib
import json
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from datetime import datetime
from pathlib import Path

import optuna
import pytest
from pandas.testing import assert_frame_equal

import tuner
from tests.processes import killed_afterwards, running, wait_until
from tests.study.stand_ins import StandIn
from tests.support import make_space, write_space
from tuner.progress import silent
from tuner.space import load_space
from tuner.study.result import Candidate, Result
from tuner.study.running import run_study
from tuner.study.store.folder import Folder
from tuner.study.store.trials import adding_trials, create_study

PROBLEM = "{family: sparse, arms: [2, 4], gap: 0.15}"
SEARCH = "heuristic: {gap_scale: {low: 1, high: 20}, tail_scale: {low: 1, high: 30}}, top_two: {}"
STAGES = ("Searching", "Selecting", "Certifying", "Measuring", "Tracing", "Stress")
COMMAND = ("tuner", "--space", "space.yaml", "--out", "cut")


def wait_for_stage(errors, stage):
    """Or for a later one, as a stage that is stored is not run again."""
    assert any(line.startswith(STAGES[STAGES.index(stage) :]) for line in errors)


def stored_states():
    with contextlib.closing(sqlite3.connect("cut/study.db", timeout=60)) as database:
        return [state for (state,) in database.execute("SELECT state FROM trials")]


def wait_for_trials(count):
    wait_until(lambda: len(stored_states()) >= count)


def test_kills_at_20_seeded_moments_change_nothing():
    """A moment is a point of progress and a short delay, so that it suits any machine's speed."""
    space = write_space(PROBLEM, SEARCH, trials=20, certify="{runs: 4000}")
    unbroken, rng = tuner.tune(space), random.Random(0)
    later_stages = sorted([*STAGES[1:]] * 2, key=STAGES.index)
    moments = [(None, 0), *[("Searching", count) for count in range(0, 16, 2)]]
    moments += [(stage, 0) for stage in [*later_stages, "Stress"]]
    kept = []
    for stage, count in moments:
        with killed_afterwards(*COMMAND[1:]) as errors:
            if stage:
                wait_for_stage(errors, stage)
                wait_for_trials(count)
            else:
                wait_until(Path("cut/study.json").exists)
            time.sleep(rng.uniform(0, 0.03))
        trials = tuner.load_study("cut").trials
        assert trials.parameters.tolist() == unbroken.trials.parameters.tolist()[: len(trials)]
        assert len(trials) >= count
        kept.append(len(trials))
    assert len(kept) == 20
    assert kept == sorted(kept)
    assert len(set(kept)) > 3

    resumed = tuner.tune(space, out="cut")
    assert Path("cut/best.json").read_text() == (unbroken.path / "best.json").read_text()
    assert_frame_equal(resumed.front, unbroken.front)
    assert "RUNNING" not in stored_states()


@pytest.mark.parametrize(("number", "jobs"), [(signal.SIGINT, 1), (signal.SIGTERM, 2)])
def test_a_signal_ends_a_run_that_would_take_hours(number, jobs, tune):
    write_space(search="uniform: {pulls: 4e11}", max_samples="1e12")
    with running(*COMMAND, "--jobs", jobs, stderr=subprocess.PIPE) as process:
        wait_for_stage(process.stderr, "Searching")
        time.sleep(1)
        assert "Another `tune` is working" in tune(*COMMAND[1:]).err
        assert [tune(reading, "cut").status for reading in ("front", "report")] == [0, 0]
        process.send_signal(number)
        assert process.wait(timeout=60) == 130
        assert "run the same command again to resume" in process.stderr.read()


@pytest.mark.parametrize("room", [100, 130_000])
def test_a_full_disk_harms_nothing(room):
    """A limit on the size of files stops the record, or later the trials."""
    space = write_space(PROBLEM, SEARCH, certify="{runs: 1000}")
    before = tuner.tune(space, out="cut", trials=3)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with running(*COMMAND, stderr=subprocess.PIPE, preexec_fn=limit) as process:
        message = process.stderr.read()
        assert process.wait() == 2
    assert "Error: Cannot" in message
    assert "Traceback" not in message
    after = tuner.load_study("cut")
    assert after.best == before.best
    assert after.trials.parameters.tolist()[:3] == before.trials.parameters.tolist()


def test_a_read_only_folder_is_refused_and_can_still_be_read(study, tuned):
    for path in [study.path, *study.path.iterdir()]:
        path.chmod(0o555)
    again = ("--space", tuned.path.parent / "space.yaml", "--out", study.path, "--trials", 50)
    for arguments, status in [(again, 2), (("front", study.path), 0), (("export", study.path), 0)]:
        with running("tuner", *arguments, stderr=subprocess.PIPE, as_a_user=True) as process:
            assert ("Error: Cannot" in process.stderr.read()) == bool(status)
            assert process.wait() == status


def test_a_study_whose_data_is_gone_can_be_read(tune):
    Path("ab.csv").write_text("arm,clicks,views\na,600,1000\nb,200,1000\n")
    problem = "{family: data, path: ab.csv, arm: arm, successes: clicks, trials: views}"
    space = write_space(problem, "uniform: {pulls: 30}", tolerance=0.05)
    study = tuner.tune(space)
    Path("ab.csv").write_text("arm,clicks,views\na,600,1000\nb,201,1000\n")
    assert "Changed: problems (or their data)" in tune("--space", space).err
    assert tune("stress", study.path).status == 2

    Path("ab.csv").unlink()
    assert [tune(name, study.path).status for name in ("front", "export", "report")] == [0, 0, 0]
    assert "ab.csv" in tune("stress", study.path).err


def test_a_study_that_was_moved_alone_finds_its_data(monkeypatch):
    project, data = Path.cwd(), "arm,clicks,views\na,600,1000\nb,200,1000\n"
    Path("ab.csv").write_text(data)
    problem = "{family: data, path: ab.csv, arm: arm, successes: clicks, trials: views}"
    space = load_space(write_space(problem, "uniform: {pulls: 30}", tolerance=0.05))
    with Folder(Path("study")).working_on(space, []):
        shutil.copytree("study", "far/away")
    moved, file = Folder(project / "far/away"), project / "far/away/study.json"
    assert str(project) not in file.read_text()
    assert moved.read_space(moved.read_record(), False).path.parent == project

    monkeypatch.chdir("far")
    with pytest.raises(tuner.InputError, match=r"moved, run this command in the folder of space\."):
        moved.read_space(moved.read_record(), False)

    content = json.loads(file.read_text())
    content["space"]["folders"].append(str(project))  # as earlier versions stored it
    file.write_text(json.dumps(content))
    assert moved.read_space(moved.read_record(), False).path.parent == project


def test_a_trial_that_yields_nan_is_recorded_as_failed():
    class Unstable(StandIn):
        def outcomes(self, batch):
            outcomes = super().outcomes(batch)
            outcomes.regrets[0] = float(
                "nan" if batch.configuration.parameters["gap_scale"] < 2 else 0
            )
            return outcomes

    space = make_space(search="heuristic: {gap_scale: {low: 1, high: 9}}", trials=10)
    record, trials = run_study(space, Unstable(lambda *_: (1, 99)), Folder(Path("s")), silent)
    assert (trials[0].stopped, len(trials)) == ("failed", 10)
    assert record.winner.candidate.parameters["gap_scale"] >= 2


def test_a_warm_start_begins_with_the_old_winner(study):
    search = "heuristic: {gap_scale: {low: 0.1, high: 50}, tail_scale: {low: 0.1, high: 50}}"
    new = tuner.tune(write_space(search=search, trials=2, delta=0.1), warm_start=study.path)
    for name in ("gap_scale", "tail_scale"):
        assert new.trials.parameters[0][name] == study.best["parameters"][name]


def test_trials_keep_their_times_and_stay_out_of_a_second_study(monkeypatch):
    space = make_space(search="heuristic: {gap_scale: {low: 1, high: 9}}")
    result = Result(
        Candidate.of(space.entries["heuristic"], {"gap_scale": 2}), {}, 0, "failed", "x"
    )
    create_study(database := Path("study.db"))
    storage = optuna.storages.RDBStorage("sqlite:///study.db")
    other = optuna.create_study(storage=storage, study_name="mine")
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "EAST-9")
            time.tzset()
            before = datetime.now()
            with adding_trials(database, space, {}) as add:
                time.sleep(0.05)
                add(result)
            (trial,) = optuna.load_study(study_name="tune", storage=storage).trials
            assert before <= trial.datetime_start < trial.datetime_complete <= datetime.now()
        assert trial.duration.total_seconds() >= 0.05
        assert other.trials == []
    finally:
        time.tzset()
        storage.engine.dispose()


def test_a_timeout_ends_the_search_and_still_certifies(tune):
    space = write_space(PROBLEM, f"uniform: {{pulls: 300}}, {SEARCH}", certify="{runs: 1000}")
    run = tune("--space", space, "--trials", 10_000, "--timeout", "4s")
    assert run.status == 0
    assert "The timeout ended the search after" in run.words


def test_a_dry_run_estimates_and_stores_nothing(tune):
    def estimate(pulls):
        space = write_space(search=f"uniform: {{pulls: {pulls}}}")
        return tune("--space", space, "--dry-run", "--json").json["pulls"]

    assert 5 < estimate(1000) / estimate(100) < 20
    assert not Path("studies").exists()
