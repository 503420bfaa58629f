"""Acquisition functions: ways to choose the search's next trial from a surrogate model.

A *projected cost* is what a configuration would cost if it were adjusted until it is just accurate
enough, and the model's `level` is the least such cost found so far. Each scenario has its own
projected cost, or *projection*, and the highest one counts. Costs are logarithms, times a factor
that the model sets, so a difference of 0.1 is of the order of 10%.

A *position* gives each searched parameter a number from 0 to 1 along its range, and so is a point
of the unit *cube*. *Values* are the parameters themselves. A parameter is either a *number* from a
range or a *choice* from a list. Each function minimises a *loss*, which scores positions from the
model's predictions.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import log_ndtr

from tuner.core.arrays import Floats
from tuner.study.proposals.cube import Values
from tuner.study.proposals.surrogate import Prediction, Surrogate

# Trials aim at a cost of `_BELOW` under the level, give or take `_BAND`. Such a trial is cheap to
# simulate, and errs often enough for few runs to show its error rate.
_BELOW, _BAND = 0.08, 0.15
# An *ambition* is the amount by which a trial tries to lower the best projected cost. One of these
# is drawn at random.
_AMBITIONS = (0.02, 0.05, 0.1, 0.2, 0.3)
_SHARE_OF_CHOICES = 0.5  # how often `neighbours` changes a choice before it changes a number
_LEAST_STEP = 0.1  # the least useful change of a number, as a share of its range
# The weights of the squared distance from the starting position, in the losses of `neighbours` and
# of `elsewhere`. They keep the search from returning to the best known point.
_NEIGHBOURS_PULL, _STARTS_PULL = 30, 8


def most_promising(
    model: Surrogate, rng: np.random.Generator, ambitions: Sequence[float] = _AMBITIONS
) -> Values:
    """Return the values whose projected cost most probably beats the best by a random ambition.

    The method is known as probability of improvement, with varying targets (Jones 2001). The loss
    also keeps the trial's own cost a little below the best.
    """
    known, ambition = _cautious_projections(model), rng.choice(ambitions)
    best = min(known.min(), model.level)

    def loss(positions: Floats) -> Floats:
        found = model.predict(positions)
        spread = _BAND**2 + found.cost_deviation**2
        off = (found.cost - best + _BELOW + ambition / 2) ** 2 / spread + np.log(spread)
        return np.asarray(off / 2 - _log_chance_below(found, best - ambition))

    return model.cube.minimise(loss, model.cube.starts(model.positions, known, rng), rng)


def cheapest_passing(model: Surrogate, rng: np.random.Generator) -> Values:
    """Return the values most likely to be accurate enough, and cheaper than any such so far."""
    known = model.predict(model.positions).merit()

    def loss(positions: Floats) -> Floats:
        found = model.predict(positions)
        cheaper = log_ndtr((known.min() - _AMBITIONS[0] - found.cost) / found.cost_deviation)
        return np.asarray(-cheaper - _log_chance_below(found, found.cost))

    return model.cube.minimise(loss, model.cube.starts(model.positions, known, rng), rng)


def elsewhere(model: Surrogate, rng: np.random.Generator) -> Values:
    """Return values near a random position, to escape from local optima.

    They are moved a little, towards where the predicted cost is just below the level.
    """
    cube = model.cube
    starts = cube.starts(model.positions, _cautious_projections(model), rng)
    start = starts[-1]  # The last of the starts is a random one.

    def loss(positions: Floats) -> Floats:
        found = model.predict(positions)
        off = (found.cost - model.level + _BELOW) ** 2 / (_BAND**2 + found.cost_deviation**2 / 4)
        away = ((positions - start) ** 2 * ~cube.is_choice).sum(axis=1)
        return np.asarray(off / 2 - _log_chance_below(found, model.level) + _STARTS_PULL * away)

    return cube.minimise(loss, starts, rng)


def neighbours(model: Surrogate, rng: np.random.Generator) -> Iterator[Values]:
    """Yield the best point with a parameter changed, even if the model expects no gain.

    In half of all calls, the points with one choice changed come first. When a number is changed,
    the other numbers are adjusted to keep the cost near the level.
    """
    cube, best = model.cube, model.positions[_cautious_projections(model).argmin()]
    places = np.arange(len(best))
    if rng.random() < _SHARE_OF_CHOICES:
        for k in rng.permutation(places[cube.is_choice]):
            for x in rng.permutation(np.linspace(0, 1, 5)):
                yield cube.values(np.where(places == k, x, best))
    if cube.is_choice.all():
        return
    changed = places == rng.choice(places[~cube.is_choice])
    value = np.clip(best + 0.3 * rng.standard_normal(), 0, 1)
    # At the end of a range, half of all steps are clipped to nothing. A step that is too short is
    # replaced by a value from anywhere in the range.
    value = np.where(np.abs(value - best) < _LEAST_STEP, rng.random(), value)
    moved = np.where(changed, value, best)

    def held(positions: Floats) -> Floats:
        return np.where(changed | cube.is_choice, moved, positions)

    def loss(positions: Floats) -> Floats:
        off = (model.cost(held(positions)) - model.level + _BELOW) / _BAND
        return np.asarray(off**2 + _NEIGHBOURS_PULL * ((held(positions) - moved) ** 2).sum(axis=1))

    yield cube.values(held(cube.position(cube.minimise(loss, moved[None], rng))))


def _cautious_projections(model: Surrogate) -> Floats:
    """Return a pessimistic projected cost for each point that the model was fitted to.

    It is raised by the model's standard deviation, and by 30% of its distance from the point's own
    cost, because a long extrapolation is less certain.
    """
    found = model.predict(model.positions)
    projection = found.projections.max(axis=0)
    return np.asarray(
        projection + found.deviations.mean(axis=0) + 0.3 * abs(projection - found.cost)
    )


def _log_chance_below(found: Prediction, cost: Floats | float) -> Floats:
    """Return the logarithm of the chance that every scenario's projection is below `cost`."""
    return np.asarray(log_ndtr((cost - found.projections) / found.deviations).sum(axis=0))
