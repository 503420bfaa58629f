"""Stage 4 for a simulator with named constraints: finds what other limits would cost.

Such a study has no single accuracy along which to trace a Pareto front. So each *binding*
constraint, one that the winner only just meets, is tightened in turn. Then all constraints are
loosened together. A surrogate model proposes the parameters for each set of limits, and they are
measured on fresh seeds.
"""

import dataclasses
import math
from collections.abc import Container, Sequence

from scipy.special import expit, logit

from tuner.progress import Progress
from tuner.simulation.bounds import angle
from tuner.simulation.constraints import Constraint
from tuner.simulation.runner import Simulator
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.study.budgeted import UNLIMITED, measure_within
from tuner.study.margins import FIRST_MARGIN, first_attempt
from tuner.study.proposals.refining import Refiner
from tuner.study.result import Result
from tuner.study.store.record import Stricter

_MOST_TIGHTENED = 3  # At most this many constraints get the price of a stricter limit.
_CLEARLY = 2.0  # A difference is clear if it is this many standard errors.
_BINDING = 0.08  # A constraint binds if its `Tally.shortfall` is within this much of the largest.
# Each set of limits gets six guesses, measured on these shares of a certification's runs. The model
# learns from each guess, and the last one is shown.
_SHARES = (0.008, 0.008, 0.008, 0.015, 0.015, 0.03)


def trace_limits(
    space: Space,
    simulator: Simulator,
    known: Sequence[Result],
    start: Result,
    progress: Progress,
) -> tuple[list[Result], list[Stricter]]:
    """Return points around the winner `start`, cheapest first, and what stricter limits cost."""

    refiner, tallies = Refiner(space, start.candidate.label, [*known, start]), start.tallies
    limits = {s: c for s in tallies if (c := space.scenarios[s].constraint) and not c.is_always_met}
    ranked = sorted(limits, key=lambda s: -tallies[s].shortfall)[:_MOST_TIGHTENED]
    binding = [s for s in ranked if tallies[s].shortfall > tallies[ranked[0]].shortfall - _BINDING]
    advance, measured = progress("Tracing the front", len(binding) + 1), list[Result]()

    def reach(changed: dict[int, Constraint]) -> Result | None:
        """Return the cheapest point for the `changed` limits, if fresh runs confirm it."""
        scenarios = list(space.scenarios)
        for s, constraint in changed.items():
            scenarios[s] = dataclasses.replace(scenarios[s], constraint=constraint)
        terms = first_attempt(dataclasses.replace(space, scenarios=scenarios))
        # Under `bounds: "normal"`, the measured "error rate" expresses how far the mean lies from
        # the study's own limit, where it is 0.5. So another limit means another rate to aim at.
        aims = refiner.aims(terms, FIRST_MARGIN)
        for s in (s for s, constraint in changed.items() if constraint.is_normal):
            aims[s] *= 2 * limits[s].normal_delta_at(changed[s].limit, tallies[s].deviation or 1)
        advance(1, "")
        for share in _SHARES:
            guess, stage = refiner.at_errors(measured, aims), f"front {len(measured)}"
            runs = share * scenarios[0].runs
            if not (result := measure_within(space, simulator, guess, stage, UNLIMITED, runs)):
                return None
            measured.append(result)
        return measured[-1] if _bears_out(space, measured[-1], aims, changed) else None

    points, prices = [start], []
    for s in binding:
        stricter = _moved(limits[s], tallies[s], 0.5)
        if point := reach({s: stricter}):
            points.append(point)
            prices += [Stricter(s, stricter, point.cost)] if point.cost > start.cost else []
    points += filter(None, [reach({s: _moved(c, tallies[s], 2) for s, c in limits.items()})])
    distinct = {point.candidate.name: point for point in reversed(points)}
    return sorted(distinct.values(), key=lambda point: point.cost), prices


def _bears_out(space: Space, point: Result, aims: Sequence[float], changed: Container[int]) -> bool:
    """Say whether the point's runs agree with the new limits, and can tell them from the old.

    `aims` are the error rates that the new limits call for, and `changed` are their scenarios.
    """
    for s, tally in point.tallies.items():
        noise, aim = 0.5 / math.sqrt(tally.runs * tally.efficiency), angle(aims[s])
        is_blurred = s in changed and 0 < angle(space.deltas[s]) - aim < _CLEARLY * noise
        if is_blurred or angle(1 - tally.accuracy) > aim + _CLEARLY * noise:
            return False
    return True


def _moved(constraint: Constraint, tally: Tally, factor: float) -> Constraint:
    """Return the constraint with a limit that allows about `factor` times the odds of a failure.

    A limit on a mean is moved by a comparable amount, measured in one run's standard deviation.
    """
    delta = float(expit(logit(constraint.delta) + math.log(factor) / math.sqrt(tally.efficiency)))
    if constraint.quantile is not None:
        delta = float(f"{delta:.2g}")
        return dataclasses.replace(constraint, quantile=1 - delta if constraint.is_upper else delta)
    limit = constraint.value_at(1 - delta, tally.deviation or 0)
    # Two digits of the change are enough, and are easier to read.
    digits = 1 - math.floor(math.log10(abs(limit - constraint.limit) or 1))
    return dataclasses.replace(constraint, limit=round(limit, digits))
