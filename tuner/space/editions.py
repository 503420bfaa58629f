"""Makes the changed copies of a space that `sweep` needs to vary a key of the space file.

A *sweep* measures rules at each of several values of something. It can vary `delta`, `tolerance`,
or a key of the problems such as `problem.arms`. Each swept name with its values is an *axis*. For
each combination of values the file is read again with those values put in, which gives an
*edition*. `grid.py` handles sweeps over a rule's parameters.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tuner.algorithms.parameters import Value
from tuner.errors import InputError, suggest
from tuner.problems import schema_of
from tuner.simulation.scenario import Scenario
from tuner.space.document import Document
from tuner.space.loading import Space, read_space
from tuner.space.scenarios import unused_name

_TOP_LEVEL = ("delta", "tolerance")
_PROBLEM = "problem."
# These keys of a problem cannot be swept.
_NO_AXIS = {"family", "name", "means", "runs", "vary", "weight"}
_MOST_EDITIONS = 200


@dataclass(frozen=True)
class Edition:
    """A space that was read with some keys changed."""

    # The changed values are listed under their swept names, such as "problem.arms".
    values: dict[str, Value]
    space: Space


def is_in_file(name: str, space: Space) -> bool:
    """Say whether `name` is a key of the space file, and not a parameter of an algorithm."""
    # An entry under `search` may itself be labelled "problem". A name such as "problem.sigma" then
    # means that entry's parameter, if it has one of that name.
    if name.startswith(_PROBLEM) and (entry := space.entries.get("problem")):
        return all(name != _PROBLEM + p.name for p in entry.algorithm.parameters)
    return name in _TOP_LEVEL or name.startswith(_PROBLEM)


def editions(space: Space, axes: Mapping[str, Sequence[Any]]) -> list[Edition]:
    """Return a copy of the space for each combination of the swept values.

    A problem that lacks a swept key is left out of the copies.
    """
    if not axes:
        return [Edition({}, space)]
    if math.prod(map(len, axes.values())) > _MOST_EDITIONS:
        raise InputError(f"A sweep may have at most {_MOST_EDITIONS} values of the file's keys.")
    known = sorted({key for problem in space.content["problems"] for key in _keys(problem)})
    for name, values in axes.items():
        if name not in (*_TOP_LEVEL, *known):
            raise InputError(f"No problem has a {name} to sweep. {suggest(name, known)}")
        if not all(isinstance(value, Value) for value in values):
            raise InputError(f"Each value of {name} must be one number or word.")
    found = [
        _edition(space, dict(zip(axes, chosen, strict=True)))
        for chosen in itertools.product(*map(dict.fromkeys, axes.values()))
    ]
    if len({len(edition.space.scenarios) for edition in found}) > 1:
        raise InputError("These values give different numbers of scenarios. Sweep them apart.")
    return found


def series_names(all_editions: Sequence[Edition]) -> list[str]:
    """Return a name for each scenario that is the same in all editions, to label it in a chart.

    It is made of those parts of the scenario's name that the sweep does not change.

    In a sweep over arms, "difficulty 2, 10 arms" and "difficulty 2, 20 arms" give "difficulty 2".
    """
    names: list[str] = []
    for versions in zip(*(edition.space.scenarios for edition in all_editions), strict=True):
        first, *others = (scenario.name.split(", ") for scenario in versions)
        shared = [part for part in first if all(part in other for other in others)]
        names.append(unused_name(", ".join(shared) or versions[0].problem["family"], names))
    return names


def _keys(problem: Mapping[str, Any]) -> set[str]:
    """Return the names under which this problem's keys can be swept."""
    schema = schema_of(problem["family"].casefold(), problem)
    return {_PROBLEM + key for key in schema.model_fields if key not in _NO_AXIS}


def _edition(space: Space, values: dict[str, Value]) -> Edition:
    top = {name: x for name, x in values.items() if name in _TOP_LEVEL}
    swept = values.keys() - top.keys()
    keys = {name.removeprefix(_PROBLEM): values[name] for name in swept}
    problems = [{**p, **keys} if swept <= _keys(p) else p for p in space.content["problems"]]
    changes = " and ".join(f"{name} = {x}" for name, x in values.items())
    document = Document(
        f"{space.path} with {changes}", {**space.content, **top, "problems": problems}, {}
    )
    edited = read_space(document, space.path, space.read_code, to_certify=False)
    scenarios = [scenario for scenario in edited.scenarios if swept <= _keys(scenario.problem)]
    if not scenarios:
        raise InputError(f"No problem has both {' and '.join(sorted(swept))}.")
    return Edition(
        {name: _as_read(name, x, edited, scenarios[0]) for name, x in values.items()},
        replace(edited, scenarios=scenarios, seed=space.seed),
    )


def _as_read(name: str, value: Value, space: Space, scenario: Scenario) -> Value:
    """Return a swept value as the space reads it, where 10.0 arms are 10 and "1e-3" is a number."""
    if name in _TOP_LEVEL:
        return space.delta if name == "delta" else space.context.tolerance
    read = scenario.problem.get(name.removeprefix(_PROBLEM))
    return read if isinstance(read, int | float) else value
