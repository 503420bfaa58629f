"""Makes the configurations that `sweep` measures when it varies a rule's parameters.

Each swept name with its values is an *axis*, and each combination of values is a *point*. A sweep
measures the rule at every point. The parameters that are not swept come from the user's `--config`,
or else from the rule's entry in the space file. `editions.py` handles sweeps over the keys of the
space file.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tuner.algorithms import ALGORITHMS, Configuration
from tuner.algorithms.parameters import Value
from tuner.errors import InputError, suggest
from tuner.schema import Mistake
from tuner.space.contenders import LabelledRule, untuned
from tuner.space.document import Document
from tuner.space.entries import Entry
from tuner.space.fit import check_fit
from tuner.space.loading import Space
from tuner.space.naming import find_parameters, read_value

_MOST_POINTS = 2500


@dataclass(frozen=True)
class GridPoint:
    """One configuration of a sweep."""

    contender: LabelledRule
    # The swept values are listed under names such as "lil_ucb.lambda".
    values: dict[str, Value]


def read_axes(names: Sequence[str], values: Sequence[object]) -> dict[str, list[object]]:
    """Pair each swept name with the list of its values, converted from numpy's types."""
    if not 1 <= len(set(names)) == len(names) == len(values) <= 2:
        raise InputError("A sweep takes one parameter or two different ones, each with its values.")
    axes: dict[str, list[object]] = {}
    for name, given in zip(names, values, strict=True):
        listed = given if isinstance(given, Iterable) and not isinstance(given, str) else []
        axes[name] = [x.item() if isinstance(x, np.generic) else x for x in listed]
        if not axes[name]:
            raise InputError(f"sweep: {name} needs a list of values.")
    return axes


def check_size(points: int) -> None:
    if points > _MOST_POINTS:
        raise InputError(f"A sweep may have at most {_MOST_POINTS:,} points.")


def grid(
    space: Space, base: LabelledRule | None, given: Mapping[str, Sequence[object]]
) -> list[GridPoint]:
    """Return a point for every combination of the `given` values of one algorithm's parameters.

    `base` supplies the other parameters, if the user gave a configuration.
    """
    names, values = list(given), given.values()
    labels = {name.rpartition(".")[0] for name in names}
    if len(labels) > 1 or "" in labels:
        raise InputError(
            "Write each parameter as ALGORITHM.NAME, such as heuristic.gap_exponent, and both of "
            "one algorithm. Or sweep delta, tolerance or problem.KEY, such as problem.arms."
        )
    entry = _entry(space, base.configuration if base else None, labels.pop())
    base = base or untuned(entry)
    with Document("sweep", None, {}).pointing_at_mistakes():
        parameters = [
            find_parameters(entry.algorithm, {name.rpartition(".")[2]: None}, (entry.label,))[0]
            for name in names
        ]
        axes = [
            list(dict.fromkeys(read_value(p, x, (entry.label, p.name)) for x in own))
            for p, own in zip(parameters, values, strict=True)
        ]
        check_size(math.prod(map(len, axes)))
        points = []
        for chosen in itertools.product(*axes):
            configuration = entry.configuration(
                {p.name: x for p, x in zip(parameters, chosen, strict=True)}
            )
            check_fit(configuration, space.scenarios, (entry.label,))
            contender = replace(base, configuration=configuration)
            points.append(GridPoint(contender, dict(zip(names, chosen, strict=True))))
        for p in parameters:
            if not any(p.matters(point.contender.configuration.parameters) for point in points):
                message = "has no effect, given the other parameters. Set the switch that it needs."
                raise Mistake((entry.label, p.name), message)
    return points


def _entry(space: Space, base: Configuration | None, label: str) -> Entry:
    """Return an entry that has the parameters which are not swept.

    They come from `base`, or else from the file's entry of that label, or else they are the
    defaults of the built-in algorithm of that name.
    """
    known = {name: Entry(name, a, {}, {}, space.context) for name, a in ALGORITHMS.items()}
    known |= space.entries
    entry = known.get(label) or known.get(label.casefold())
    if base:
        if base.algorithm.name not in (label, entry and entry.algorithm.name):
            raise InputError(f"The configuration is of {base.algorithm.name}, not of {label}.")
        return Entry(label, base.algorithm, base.parameters, {}, space.context)
    if not entry:
        raise InputError(f"There is no algorithm {label}. {suggest(label, known)}")
    return entry
