"""Simulators whose true accuracy and cost are known."""

import numpy as np

from tuner.hashing import seed_from
from tuner.simulation.outcomes import Outcomes
from tuner.study.result import Candidate


class StandIn:
    """`truth(parameters, scenario)` gives (accuracy, samples). Configurations are independent."""

    def __init__(self, truth, seed=0):
        self.truth, self.seed, self.batches = truth, seed, []

    def __call__(self, batches):
        self.batches += batches
        return [self.outcomes(batch) for batch in batches]

    def outcomes(self, batch):
        parameters, runs = batch.configuration.parameters, batch.runs
        accuracy, samples = self.truth(parameters, batch.scenario)
        key = seed_from(self.seed, self.seeds_of(batch.stage), parameters, batch.scenario.name)
        correct = np.random.default_rng(key).random(runs.stop)[runs.start :] < accuracy
        capped = np.full(len(runs), samples >= batch.scenario.max_samples)
        scores = 1.0 * (correct & ~capped)
        return Outcomes(scores, np.full(len(runs), round(samples)), capped, 1 - scores)

    def seeds_of(self, stage):
        return stage

    def runs(self, scenario=None):
        return sum(len(b.runs) for b in self.batches if scenario in (None, b.scenario.name))


def candidate(space, gap_scale=1.0, trial=None):
    return Candidate.of(space.entries["heuristic"], {"gap_scale": float(gap_scale)}, trial)
