"""How many rounds are left: the rule plays on, from true means that the data leave plausible."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.sampling.rounds.replay import Replay
from tuner.space.daily_rules import information

RUNS = 200
# Of draws that are mostly easier, this covers about nine in ten of the closest races.
HIGH_QUANTILE = 0.975

_MOST_LOOKS = 100  # in a longer test, each simulated round stands for several
_LONGEST = 8  # times gap_scale: the information at which the boundaries have met


@dataclass(frozen=True)
class Race:
    """The arms that are left, in the user's sign."""

    means: Floats
    counts: Floats  # so far
    pace: Floats  # in the next round
    variance: float  # of a sample, with any swings
    tolerance: float
    gap_scale: float
    rounds_to_wait: int  # before anything may be decided
    is_resplit: bool  # whether a dropped arm's traffic goes to the others

    @property
    def information(self) -> float:
        return information(self.tolerance, self.variance**0.5, float(self.pace.min()))


def rounds_left(
    race: Race, play: Callable[[Floats, int], Replay], rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """Draws of them, and of the winner. `play` takes totals, and the first round that may drop."""
    length = _LONGEST * race.gap_scale / race.information + race.rounds_to_wait + 1
    stride = math.ceil(length / _MOST_LOOKS)
    shape = RUNS, math.ceil(length / stride), len(race.means)
    logs = np.empty((RUNS, 1 + shape[1], shape[2], 3))
    logs[:, 0, :, 0], logs[:, 1:, :, 0] = race.counts, stride * race.pace
    noise = np.sqrt(race.variance / (stride * race.pace)) * rng.standard_normal(shape)
    logs[:, 0, :, 1], logs[:, 1:, :, 1] = race.means, _plausible_means(race, rng)[:, None] + noise
    logs[..., 2] = race.variance

    first = max(math.ceil(race.rounds_to_wait / stride), 1)
    left, winners = np.empty((2, RUNS), np.int64)
    for k, log in enumerate(logs):
        run = play(log, 1 + first)
        ran = np.where(run.dropped_in, run.dropped_in, run.rounds) - 1
        # What a dropped arm frees makes the later rounds that much shorter.
        rounds = np.average(ran, weights=race.pace) if race.is_resplit else ran.max()
        left[k], winners[k] = math.ceil(stride * rounds - 1e-9), run.survivors[0]
    return np.maximum(left, max(race.rounds_to_wait, 1)), winners


def _plausible_means(race: Race, rng: np.random.Generator) -> Floats:
    """Arms are taken to differ by about the tolerance, unless they clearly differ by more."""
    errors = race.variance / np.maximum(race.counts, 1e-9)
    spread = max(race.tolerance**2 / 2, race.means.var(ddof=1) - 4 * errors.mean())
    trust, centre = spread / (spread + errors), np.average(race.means, weights=1 / errors)
    draws = rng.standard_normal((RUNS, len(errors))) * np.sqrt(trust * errors)
    return np.asarray(centre + trust * (race.means - centre) + draws)
