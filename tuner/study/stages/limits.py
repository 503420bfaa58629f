"""Stage 4 for a simulator with named constraints: finds what other limits would cost.

*Named constraints* are limits that a user puts on a simulator's outputs, such as "the mean wait is
at most 2", in place of one required accuracy. Such a study has no single accuracy along which to
trace a Pareto front. Instead, the *binding* constraints are tightened one at a time. They are the
one that the winner comes nearest to breaking, and up to two that are nearly as tight. Then all
constraints are loosened together. A surrogate model proposes the parameters for each set of limits,
and such a *point* is measured on fresh seeds.

The study treats every constraint as a limit δ on an *error rate*. For a limit on a quantile, that
is the share of runs beyond the limit. For a limit on a mean, it is the mean rescaled to lie from 0
(best) to 1 (worst). The study lists each of the user's scenarios once for each of its constraints,
so one index `s` names both a scenario and a constraint. A *tally* sums up the runs for one index.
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

_MOST_TIGHTENED = 3  # At most this many constraints are tightened.
_CLEARLY = 2.0  # A difference is clear if it is this many standard errors.
# A constraint's *shortfall* says how far its error rate lies above its δ, and is negative if it is
# met. A difference of 0.5 is about one run's standard deviation. A constraint binds if its
# shortfall is within this much of the largest.
_BINDING = 0.08
# For each set of limits the model proposes six points in turn, which are measured on these shares
# of a certification's runs. It learns from each, and only the last can be reported.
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
        # A mean with no known range (`is_normal`) cannot be rescaled. Its error rate is instead the
        # share of runs that would lie beyond the study's own limit if they were normally
        # distributed, which is 0.5 when the mean is at that limit. The measured rates keep
        # referring to that limit. So the rate to aim at is multiplied by the rate that a mean at
        # the new limit would have, divided by 0.5.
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

    `aims` are the error rates that the new limits call for, and `changed` has the indices of the
    changed constraints. No measured rate may be clearly above its aim. A changed constraint's aim
    that lies below the old δ must do so by more than the noise of these runs.
    """
    for s, tally in point.tallies.items():
        noise, aim = 0.5 / math.sqrt(tally.runs * tally.efficiency), angle(aims[s])
        is_blurred = s in changed and 0 < angle(space.deltas[s]) - aim < _CLEARLY * noise
        if is_blurred or angle(1 - tally.accuracy) > aim + _CLEARLY * noise:
            return False
    return True


def _moved(constraint: Constraint, tally: Tally, factor: float) -> Constraint:
    """Return the constraint with a stricter limit (`factor` below 1) or a looser one.

    If each run simply passes or fails, the allowed odds of a failure, δ / (1 − δ), are multiplied
    by `factor`. The runs of a limit on a mean vary less: one tells as much as `tally.efficiency`
    runs that pass or fail. The factor is then raised to the power 1 / √efficiency, so that both
    kinds of limit move by a similar number of one run's standard deviations. The new δ is converted
    back into a quantile, or into a limit on the mean.
    """
    delta = float(expit(logit(constraint.delta) + math.log(factor) / math.sqrt(tally.efficiency)))
    if constraint.quantile is not None:
        delta = float(f"{delta:.2g}")
        return dataclasses.replace(constraint, quantile=1 - delta if constraint.is_upper else delta)
    limit = constraint.value_at(1 - delta, tally.deviation or 0)
    # Two digits of the change are enough, and are easier to read.
    digits = 1 - math.floor(math.log10(abs(limit - constraint.limit) or 1))
    return dataclasses.replace(constraint, limit=round(limit, digits))
