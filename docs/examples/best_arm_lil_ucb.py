"""Tunes lil'UCB as the package best-arm implements it, unchanged.

pip install matplotlib && pip install --no-deps best-arm  # which asks for an old SciPy
"""

from best_arm import BaseEnvironment
from best_arm.algorithms.lil_ucb import LilUCB

import tuner


class Gaussian(BaseEnvironment):
    sigma = 0.5

    def __init__(self, means, rng):
        super().__init__(len(means))
        self.means, self.rng = rng.permutation(means), rng

    def sample(self, arm):
        return self.rng.normal(self.means[arm], self.sigma)


def lil_ucb(parameters, scenario, rng):
    arms = Gaussian(scenario["means"], rng)
    answer, counts, _, _ = LilUCB(arms, mode="heuristic", **parameters).run()
    return answer == arms.means.argmax(), counts.sum()


if __name__ == "__main__":
    study = tuner.tune_simulator(
        lil_ucb,
        search={
            "confidence": {"low": 0.01, "high": 1, "log": True},
            "beta": {"low": -0.7, "high": 1},
            "lambda_param": {"low": 0.5, "high": 5, "log": True},
        },
        scenarios=[{"name": "three arms", "means": [0.9, 0.4, 0.2]}],
        trials=40,
        runs=10_000,
    )
    print(study.best["parameters"], study.best["cost"])
