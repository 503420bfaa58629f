"""Writes advice on what to change in the space file, given how a study ended.

The sentences are stored with the study, and shown in its summary.

A *candidate* is a configuration that the study considers. A *probe* is a measurement of one, made
between the search and the certification.
"""

from collections.abc import Sequence
from typing import Literal

from tuner.algorithms.parameters import SIGMA, Number
from tuner.space import Space
from tuner.space.dimensions import Range
from tuner.study.margins import meets
from tuner.study.result import Candidate, Result
from tuner.study.stages.selection import Contender
from tuner.study.store.record import Attempt

# A value is at an edge if its distance from it is at most this share of the range.
_NEAR_EDGE = 0.02

End = Literal["low", "high"]


def edge_warnings(space: Space, winner: Candidate, contender: Contender) -> list[str]:
    """Warn of each parameter of the `winner` that lies at an edge of its range.

    There is no warning if that edge cannot be moved, or if the surrogate model in `contender`
    expects no saving from moving it.
    """
    warnings = []
    for parameter, dimension in _ranges(space, winner):
        position = dimension.position(winner.values[parameter.name])
        end: End = "low" if position < 0.5 else "high"
        if (
            min(position, 1 - position) <= _NEAR_EDGE
            and _can_move(parameter, dimension, end)
            and contender.presses_on(winner, parameter.name)
        ):
            warnings.append(
                f"{winner.label}.{parameter.name} is at the {end} edge of its range "
                f"({getattr(dimension, end):g}). A wider range may be cheaper."
            )
    return warnings


def failure_warnings(trials: Sequence[Result]) -> list[str]:
    """Return a warning if any trials raised an error, with the last one's message."""
    causes = [trial.cause for trial in trials if trial.cause]
    return (
        [f"{len(causes)} of {len(trials)} trials failed. The last: {causes[-1]}"] if causes else []
    )


def later_failures(probes: Sequence[Result], attempts: Sequence[Attempt]) -> list[str]:
    """Return a warning if a candidate raised an error after the search.

    A rare error may first show there, because those stages take many more runs.
    """
    causes = [*filter(None, [p.cause for p in probes] + [a.cause for a in attempts])]
    return [f"A candidate for the certificate was dropped: {cause}" for cause in causes[-1:]]


def advice_on_miss(space: Space, miss: Result) -> list[str]:
    """Suggest how to reach the target, given the result that came closest to a certificate."""
    scenario, tally = space.scenarios[miss.worst_scenario], miss.worst
    advice = []
    if tally.capped > tally.failures / 2:
        advice.append(
            f"Most failures are runs that reached max_samples ({scenario.max_samples:,}). "
            "Raise it, or set a larger tolerance."
        )
        if tally.failures - tally.capped <= tally.runs * space.delta:
            return advice
    if meets(space, miss):
        key = "`runs`" if space.simulator and not space.simulator.code else "certify.runs"
        advice.append(
            f"It may meet the target, but {scenario.runs:,} runs cannot show it. Raise {key}."
        )
    candidate = miss.candidate
    entry = space.entries[candidate.label]
    defaults = entry.configuration({}).parameters
    for parameter, dimension in _ranges(space, candidate):
        end: End = "high" if parameter.safer == "higher" else "low"
        if parameter.safer and _can_move(parameter, dimension, end):
            change = "raise high above" if end == "high" else "take low below"
            default = defaults[parameter.name]
            hint = (
                "" if default is None or default in dimension else f" The default is {default:g}."
            )
            advice.append(
                f"Widen the range of {candidate.label}.{parameter.name}: "
                f"{change} {getattr(dimension, end):g}.{hint}"
            )
    unsearched = [
        f"{parameter.name} ({parameter.safer})"
        for parameter in entry.algorithm.parameters
        if parameter.safer
        and parameter.name not in entry.searched
        and parameter.name != SIGMA.name
        and parameter.matters(candidate.parameters)
    ]
    if unsearched:
        advice.append(f"Also search these, which can raise the accuracy: {', '.join(unsearched)}.")
    if not (advice or meets(space, miss)):
        advice.append("Widen the ranges towards what meets the constraints, or ask for less.")
    return advice


def _ranges(space: Space, candidate: Candidate) -> list[tuple[Number, Range]]:
    """Return each searched numeric parameter that has an effect in `candidate`, with its range."""
    entry = space.entries[candidate.label]
    return [
        (parameter, dimension)
        for parameter in entry.algorithm.parameters
        if isinstance(parameter, Number) and parameter.name in candidate.values
        if isinstance(dimension := entry.searched.get(parameter.name), Range)
    ]


def _can_move(parameter: Number, dimension: Range, end: End) -> bool:
    """Say whether the parameter's own bounds leave room to widen its range at this `end`."""
    if end == "low":
        return dimension.low not in (parameter.at_least, 0)
    return dimension.high < 0.99 * min(parameter.below, parameter.at_most)
