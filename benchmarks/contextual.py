"""Incremental Cholesky updates, against the obvious way."""

import time

import numpy as np
import threadpoolctl
from sklearn.kernel_ridge import KernelRidge

import tuner
from benchmarks.common import Rows, cpu_seconds_per_pull

_ARMS, _BUDGET, _GAMMA, _REGULARIZATION = 20, 2000, 30, 0.01


def against_refitting() -> Rows:
    """CPU time of one contextual_gap run: 20 arms, budget 2,000 and 300 test contexts."""
    parameters = {"budget": _BUDGET, "gamma": _GAMMA, "regularization": _REGULARIZATION}
    problem = {"family": "sine", "arms": _ARMS, "test_contexts": 300}
    space = {"problems": [problem], "search": {"contextual_gap": parameters}}
    ours = cpu_seconds_per_pull(space, least_pulls=20 * _BUDGET) * _BUDGET

    # The same pulls, with only the pulled arm refitted. Predictions are left out, in its favour.
    pulls = tuner.trace(space)
    contexts = np.random.default_rng(0).uniform(0, 2 * np.pi, (_BUDGET, 1))
    arms, rewards = pulls["arm"].to_numpy(), pulls["reward"].to_numpy()
    with threadpoolctl.threadpool_limits(1):
        start = time.process_time()
        for step, arm in enumerate(arms):
            own = np.flatnonzero(arms[: step + 1] == arm)
            model = KernelRidge(alpha=_REGULARIZATION, kernel="rbf", gamma=_GAMMA)
            model.fit(contexts[own], rewards[own])
        theirs = time.process_time() - start
    yield {"ours, s": ours, "KernelRidge, s": theirs, "faster by": theirs / ours, "target": 20}
