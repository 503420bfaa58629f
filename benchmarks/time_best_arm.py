"""Prints the pulls per CPU second of the package best-arm. It runs where `tuner` is not."""

import json
import sys
import time

import numpy as np
from best_arm import BaseEnvironment
from best_arm.algorithms.lil_ucb import LilUCB


class Gaussian(BaseEnvironment):
    def __init__(self, means: list[float], sigma: float) -> None:
        super().__init__(len(means))
        self.means, self.sigma, self.rng = means, sigma, np.random.default_rng(0)

    def sample(self, arm: int) -> float:
        return self.rng.normal(self.means[arm], self.sigma)


job, pulls, start = json.loads(sys.argv[1]), 0, time.process_time()
for means in job["means"]:
    pulls += sum(LilUCB(Gaussian(means, job["sigma"]), **job["arguments"]).run()[1])
print(pulls / (time.process_time() - start))
