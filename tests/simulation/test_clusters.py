"""A real Dask scheduler with two workers, on loopback, and joblib's other back ends."""

import contextlib
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import distributed
import joblib
import pytest
from pandas.testing import assert_frame_equal

import tuner
from tests.processes import free_port, running, wait_until
from tests.support import ROOT, write_space
from tuner.simulation import runner

LONG = "{family: difficulty, arms: 10, difficulty: 30}", "lil_ucb: {}"


@contextlib.contextmanager
def started(folder, workers):
    """In a `folder` of their own, so that they cannot see the user's files."""
    address = f"tcp://127.0.0.1:{free_port()}"
    local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--host"]
    with contextlib.ExitStack() as stack:
        scheduler, *processes = (
            stack.enter_context(running("dask", *arguments, cwd=folder))
            for arguments in [
                ["scheduler", *local, address],
                *[["worker", address, *local, "127.0.0.1", "--nthreads", 1, "--no-nanny"]]
                * workers,
            ]
        )
        client = stack.enter_context(distributed.Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(workers, timeout=60)
        yield SimpleNamespace(
            address=address, client=client, scheduler=scheduler, workers=processes
        )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with started(tmp_path_factory.mktemp("cluster"), workers=2) as running_cluster:
        yield running_cluster


def tasks_done(cluster):
    return sum(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def is_busy(cluster):
    return all(cluster.client.processing().values())


def test_a_study_of_a_users_rule_and_data_equals_a_local_one(cluster, tune):
    shutil.copy(ROOT / "docs/examples/my_rule.py", ".")
    Path("votes.csv").write_text("arm,low,high\na,700,300\nb,500,500\nc,640,360\n")
    problem = "{family: data, path: votes.csv, arm: arm, counts: {low: 1, high: 3}}"
    search = "'my_rule.py:MyRule': {width: {low: 1, high: 6}}"
    space = write_space(problem, search, trials=6, tolerance=0.1, certify="{runs: 2000}")
    before = tasks_done(cluster)
    remote = tune("--space", space, "--dask", cluster.address, "--json")
    assert tasks_done(cluster) > before
    assert remote.json == tuner.tune(space, out="local").best


def test_a_simulator_that_workers_cannot_import_gives_what_it_gives_here(cluster):
    space = {"simulator": lambda p, s, rng: (rng.random() < p["x"], 1), "search": {"x": 0.5}}
    before = tasks_done(cluster)
    remote = tuner.evaluate(space, runs=200, dask=cluster.address)
    assert tasks_done(cluster) > before
    assert_frame_equal(remote, tuner.evaluate(space, runs=200, jobs=1))


def test_an_enclosing_parallel_config_is_honoured(cluster, monkeypatch):
    space = write_space(*LONG)
    expected, before = tuner.evaluate(space, runs=1000, jobs=1), tasks_done(cluster)
    with joblib.parallel_config("threading", n_jobs=3):
        assert_frame_equal(tuner.evaluate(space, runs=1000), expected)
    with joblib.parallel_config("dask", client=cluster.client):
        assert_frame_equal(tuner.evaluate(space, runs=1000), expected)
    assert tasks_done(cluster) > before

    here, simulate = [], runner.simulate

    def counting(configuration, scenario, key, runs, cap):
        here.extend(runs)
        return simulate(configuration, scenario, key, runs, cap)

    monkeypatch.setattr(runner, "simulate", counting)
    with joblib.parallel_config("loky", n_jobs=2):
        assert_frame_equal(tuner.evaluate(space, runs=1000), expected)
    assert len(here) <= 10  # only the pilot that sizes the chunks


def test_a_worker_that_is_killed_midway_changes_nothing(cluster):
    space = write_space(*LONG)
    with ThreadPoolExecutor(1) as aside:
        remote = aside.submit(tuner.evaluate, space, runs=20_000, dask=cluster.address)
        wait_until(lambda: is_busy(cluster))
        cluster.workers[0].kill()
        assert not remote.done()
        assert_frame_equal(remote.result(timeout=120), tuner.evaluate(space, runs=20_000))


def test_an_unreachable_scheduler(tune):
    run = tune("--space", write_space(), "--dask", f"tcp://127.0.0.1:{free_port()}")
    assert (run.status, "Cannot reach a Dask scheduler" in run.err) == (2, True)
    assert not Path("studies").exists()


def test_a_scheduler_that_dies_midway(tmp_path):
    arguments = ("evaluate", "--space", write_space(*LONG), "--runs", 10**6, "--dask")
    with (
        started(tmp_path, workers=2) as doomed,
        running("tuner", *arguments, doomed.address, stderr=subprocess.PIPE) as process,
    ):
        wait_until(lambda: is_busy(doomed))
        doomed.client.close()
        doomed.scheduler.kill()
        assert process.wait(timeout=60) == 2
        assert "Lost the Dask scheduler" in process.stderr.read()
