import math

import numpy as np
import pytest
from scipy.special import expit

from tests.study.stand_ins import StandIn
from tests.support import make_space
from tuner.progress import silent
from tuner.study.proposals.gaussian_process import GaussianProcess, TrainingData, fit_kernel
from tuner.study.running import run_study
from tuner.study.store.folder import Folder


def test_the_process_finds_the_feature_that_matters_and_trusts_precise_points():
    rng = np.random.default_rng(0)
    points = rng.random((80, 2))
    deviations = np.where(np.arange(80) % 2, 0.02, 2.0)
    values = np.sin(6 * points[:, 0]) + deviations * rng.standard_normal(80)
    outputs = [TrainingData(np.arange(80), values, deviations**2)]
    kernel = fit_kernel(points, outputs)
    assert kernel.lengths[1] > 5 * kernel.lengths[0]

    fresh = 0.05 + 0.9 * rng.random((50, 2))
    means, _ = GaussianProcess(points, kernel, outputs).predict(fresh)
    assert means[0] == pytest.approx(np.sin(6 * fresh[:, 0]), abs=0.1)


def test_studies_end_near_a_known_optimum_on_a_narrow_ridge(tmp_path):
    """95% is reached at a cost of 1,000, and certifying needs 2% more. The median may need 6%."""

    def truth(p, _):
        caution = math.log(p["gap_scale"]) - 5 * p["gap_exponent"] + 2
        waste = 4 * (p["gap_exponent"] - 0.7) ** 2 + 0.3 * p["dynamic_tail"]
        return expit(math.log(19) + 4 * caution), 1000 * math.exp(caution + waste)

    search = (
        "heuristic: {gap_scale: {low: 0.1, high: 100, log: true},"
        " gap_exponent: {low: 0.2, high: 1}, dynamic_tail: [true, false]}"
    )
    winners = []
    for seed in range(5):
        space = make_space(search=search, trials=50, seed=seed)
        record, _ = run_study(space, StandIn(truth, seed), Folder(tmp_path / str(seed)), silent)
        winners.append(truth(record.winner.candidate.parameters, None))
    accuracies, costs = np.transpose(winners)
    assert accuracies.min() >= 0.95
    assert np.median(costs) < 1060
