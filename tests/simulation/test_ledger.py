import numpy as np
import pytest
import scipy.stats

from tests.study.stand_ins import StandIn
from tests.support import make_space, only_configuration
from tuner.simulation import evidence
from tuner.simulation.ledger import Ledger
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.tally import PERCENTILES


@pytest.mark.parametrize("sizes", [[2], [1, 1, 1], [2, 30, 969], [5000, 1]])
@pytest.mark.parametrize("scored", [False, True])
def test_a_tally_equals_the_statistics_of_all_its_runs(sizes, scored):
    rng, ledger, parts = np.random.default_rng(0), Ledger(scored), []
    for n in sizes:
        scores = rng.random(n) if scored else rng.random(n).round()
        parts.append(Outcomes(scores, rng.geometric(0.01, n), rng.random(n) < 0.1, rng.random(n)))
        ledger.add(parts[-1])
    tally, runs = ledger.tally(), Outcomes.joined(parts)

    assert (tally.runs, tally.capped) == (sum(sizes), runs.capped.sum())
    assert tally.correct == runs.scores.sum()
    assert tally.mean_samples == runs.samples.mean()
    assert tally.mean_samples_se == pytest.approx(scipy.stats.sem(runs.samples))
    assert tally.median_samples == np.median(runs.samples)
    assert tally.p95_samples == pytest.approx(np.percentile(runs.samples, 95))
    assert tally.percentiles == pytest.approx(np.percentile(runs.samples, PERCENTILES), abs=0.51)
    assert tally.variance == (runs.scores.var() if scored else None)
    assert tally.mean_regret == (runs.regrets.mean() if scored else None)


def test_many_runs_are_simulated_in_portions_and_each_once(monkeypatch):
    monkeypatch.setattr(evidence, "_MOST_RUNS_AT_ONCE", 100)
    space, simulator = make_space("{family: means, means: [1, 0]}"), StandIn(lambda *_: (0.9, 7))
    measured = evidence.Evidence(simulator, only_configuration(space), space.scenarios, "a")
    measured.extend({0: 250})
    assert [b.runs for b in simulator.batches] == [range(100), range(100, 200), range(200, 250)]
    assert measured.tallies[0].runs == 250
