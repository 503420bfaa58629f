"""What Dask costs, on the cores that threads would use anyway."""

import logging
from functools import partial

import distributed

import tuner
from benchmarks.common import Rows, difficulty_30, seconds


def overhead() -> Rows:
    """Wall time of tuner.evaluate on two one-thread Dask workers on loopback, against threads."""
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
    ) as cluster:
        for runs in (1000, 10_000, 100_000):
            evaluate = partial(tuner.evaluate, difficulty_30("lil_ucb"), runs=runs)
            threads = seconds(partial(evaluate, jobs=2))
            dask = seconds(partial(evaluate, dask=cluster.scheduler_address))
            yield {"runs": runs, "threads, s": threads, "Dask, s": dask, "ratio": dask / threads}
