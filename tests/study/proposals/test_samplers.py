from pathlib import Path

import numpy as np
import optuna
import pytest

import tuner
from tests.study.stand_ins import StandIn
from tests.support import make_space, write_space
from tuner.study.proposals.sampler import SurrogateSampler
from tuner.study.stages.searching import new_trials

SEARCH = (
    "heuristic: {gap_scale: {low: 1, high: 9}, warmup: {low: 1, high: 9},"
    " tail_stop: [true, false], dynamic_tail: [true, false]}, lucb: {gap_scale: 5}"
)


def trials(total, name="surrogate", sampler=None, earlier=(), search=SEARCH):
    space = make_space(search=search, trials=total, sampler=name, certify="{runs: 1000}")
    simulator = StandIn(lambda p, _: (1 - 0.2 / p["gap_scale"], 1000 * p["gap_scale"]))
    return [*earlier, *(result for result, _ in new_trials(space, simulator, sampler, earlier))]


def distinct(results):
    return len({str(result.candidate.parameters) for result in results})


class Counting(optuna.samplers.RandomSampler):
    def __init__(self):
        super().__init__(seed=0)
        self.proposed = []

    def sample_independent(self, *arguments):
        self.proposed.append(super().sample_independent(*arguments))
        return self.proposed[-1]


def test_a_users_sampler_proposes_every_trial_and_its_winner_is_certified():
    search = "uniform: {sample_scale: {low: 0.01, high: 0.05}}"
    space, sampler = write_space(search=search, trials=8, certify="{runs: 1000}"), Counting()
    study = tuner.tune(space, sampler=sampler)
    assert [p["sample_scale"] for p in study.trials.parameters] == sampler.proposed
    assert Path(study.path, "best.json").exists()
    assert tuner.evaluate(space, config=study.best, runs=5000).accuracy.min() > 0.95


def test_our_own_proposals_all_go_through_the_sampler_interface(monkeypatch):
    proposals, sample = [], SurrogateSampler.sample_relative

    def spy(*arguments):
        proposals.append(sample(*arguments))
        return proposals[-1]

    monkeypatch.setattr(SurrogateSampler, "sample_relative", spy)
    scales = [result.candidate.values.get("gap_scale") for result in trials(16)]
    assert scales == [proposal.get("heuristic.gap_scale") for proposal in proposals]


@pytest.mark.parametrize("name", ["surrogate", "tpe", "random"])
def test_these_samplers_resume_to_the_same_trials(name):
    assert trials(18, name, earlier=trials(13, name)) == trials(18, name)


@pytest.mark.parametrize("name", ["qmc", "nsga2"])
def test_the_others_resume_without_repeats(name):
    assert distinct(trials(45, name, earlier=trials(23, name))) == 45


def test_a_seeded_sampler_does_not_repeat_its_trials_on_resume():
    resumed = trials(12, sampler=Counting(), earlier=trials(7, sampler=Counting()))
    assert (distinct(resumed), [r.candidate.trial for r in resumed]) == (12, [*range(12)])


def test_a_sampler_that_runs_out_ends_the_search():
    grid = optuna.samplers.GridSampler({"heuristic.gap_scale": [2.0, 8.0]}, seed=0)
    found = trials(9, sampler=grid, search="heuristic: {gap_scale: {low: 1, high: 9}}")
    assert sorted(result.candidate.values["gap_scale"] for result in found) == [2, 8]


@pytest.mark.parametrize("sampler", ["best", optuna.samplers.TPESampler])
def test_what_is_no_sampler_is_refused(sampler):
    with pytest.raises(tuner.InputError, match="nsga2"):
        tuner.tune(write_space(), sampler=sampler)


def test_qmc_spreads_the_trials_of_every_entry_evenly():
    ranges = "{gap_scale: {low: 1, high: 9}}"
    found = trials(64, "qmc", search=f"heuristic: {ranges}, lucb: {ranges}")
    for label in ("heuristic", "lucb"):
        scales = [r.candidate.values["gap_scale"] for r in found if r.candidate.label == label]
        assert np.histogram(scales, 4, (1, 9))[0].tolist() == [8, 8, 8, 8]
