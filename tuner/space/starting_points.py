"""Reads the keys `start` and `valid` of a space file that tunes a user's simulator.

`start` lists points, each with a value for every searched parameter, that the search tries first.
`valid` is a function of the parameters, which is false for points that must not be run. An *entry*
holds the simulator's fixed parameters and the ranges of its searched ones.
"""

from collections.abc import Mapping
from typing import Any

from tuner.algorithms.parameters import Value
from tuner.errors import suggest
from tuner.schema import Location, Mistake, shown
from tuner.space.entries import Entry
from tuner.space.naming import read_values


def read_valid(given: object, names: Mapping[str, Any]) -> Any:
    """Return the function that `valid` is or names, or None if the key is left out.

    `names` holds what the simulator's file defines, and is empty if there is no such file.
    """
    if given is None or callable(given):
        return given
    name = str(given).rpartition(":")[2].strip()
    if not callable(names.get(name)):
        advice = suggest(name, [key for key, x in names.items() if callable(x)]) if names else ""
        message = f"must be a function, or name one in the simulator's file, not {shown(given)}."
        raise Mistake(("valid",), f"{message} {advice}".strip())
    return names[name]


def read_point(given: Mapping[str, Any], entry: Entry, location: Location) -> dict[str, Value]:
    """Return the searched values of a starting point, which the search must be able to reach.

    The point may also repeat a fixed parameter, if it gives the same value.
    """
    if missing := [name for name in entry.searched if name not in given]:
        raise Mistake(location, f"lacks a value for {', '.join(missing)}.")
    values = read_values(entry.algorithm, given, location)
    for name, value in values.items():
        allowed = entry.searched[name] if name in entry.searched else [entry.fixed[name]]
        if value not in allowed:
            message = f"is {value}, which `search` does not allow. Widen the search to include it."
            raise Mistake((*location, name), message)
    if not entry.allows(values):
        raise Mistake(location, "is a point for which `valid` is false.")
    return {name: values[name] for name in entry.searched}
