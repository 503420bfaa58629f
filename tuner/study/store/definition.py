"""Decides whether a space may resume a stored study.

A space holds the problems and the parameter ranges to search. Its *definition* is the part on which
results depend. The study stores that, and refuses to resume if it has changed. Optuna alone would
accept other ranges silently, and mix trials that cannot be compared.
"""

import dataclasses
import json
from collections.abc import Iterator
from typing import Any

from tuner.algorithms.own.fingerprint import fingerprint
from tuner.algorithms.own.imports import imported_texts
from tuner.core.streams import STREAMS_VERSION
from tuner.hashing import text_digest
from tuner.sampling import Argument
from tuner.simulation.measures import COST
from tuner.space import Space

# A definition's "problems" holds a hash of each problem. These keys go into those hashes too, so a
# change to one of them also changes "problems".
_PART_OF_PROBLEMS = ("constraints", "direction", "guard", "rounds", "control", "top")
# The defaults of these keys are computed from the problems.
_DERIVED_FROM_PROBLEMS = ("max_samples", "certify.runs", "sigma", "weights")


def definition_of(space: Space) -> dict[str, Any]:
    """Return everything that a trial's result depends on, as JSON data.

    Comments, the order of keys, the names of scenarios and the number of `trials` are left out, so
    they may change on resuming.
    """
    definition: dict[str, Any] = {
        "streams": STREAMS_VERSION,
        "delta": space.delta,
        "tolerance": space.context.tolerance,
        "seed": space.seed,
        "objective": space.objective,
        "problems": [scenario.distribution.key for scenario in space.scenarios],
        "max_samples": [scenario.max_samples for scenario in space.scenarios],
        "certify": {
            "confidence": space.confidence,
            "runs": [scenario.runs for scenario in space.scenarios],
        },
        "sigma": space.context.sigma,
        "search": {
            label: {
                "algorithm": entry.algorithm.name,
                **entry.fixed,
                **{name: dataclasses.asdict(values) for name, values in entry.searched.items()},
            }
            for label, entry in space.entries.items()
        },
    }
    # A key below is left out if its value is false or empty, which is its default. A study that was
    # made before such a key existed therefore keeps its definition, and can still resume.
    argument = space.scenarios[0].distribution
    optional = {
        "code": {name: a.code.sha256 for name, a in space.algorithms.items() if a.code},
        # A simulator's fingerprint covers its imports already.
        "imported code": not space.simulator and _imports_of_own_rules(space),
        "direction": space.direction != "maximize" and space.direction,
        "guard": space.guard,
        "simulator": space.simulator and space.simulator.fingerprint.digest,
        "cost": isinstance(argument, Argument)
        and argument.wanted.cost != COST
        and argument.wanted.cost,
        "constraints": [s.constraint.description() for s in space.scenarios if s.constraint],
        "start": [point for entry in space.entries.values() for point in entry.start],
        "valid": [fingerprint(e.valid).digest for e in space.entries.values() if e.valid],
        "rounds": space.terms.rounds and space.terms.rounds.meaning,
        "control": space.terms.control,
        "top": space.terms.top > 1 and space.terms.top,
        "weights": any(s.weight != 1 for s in space.scenarios) and space.costing.weights,
    }
    definition |= {key: value for key, value in optional.items() if value}
    return dict(json.loads(json.dumps(definition)))


def _imports_of_own_rules(space: Space) -> dict[str, str]:
    """Return by name a hash of each module of the user's that one of their rules imports."""
    files = [compile(a.code.text, a.code.file, "exec") for a in space.algorithms.values() if a.code]
    imported = (pair for code in files for pair in imported_texts(code, None).items())
    return {name: text_digest(text.hex()) for name, text in imported}


def changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """Return the keys in which two definitions differ, for an error message.

    Keys that changed only as a consequence are left out, so that the user sees the cause.
    """
    found = list(_differences(old, new, ""))
    if {"problems", *_PART_OF_PROBLEMS} & set(found):
        found = [key for key in found if key not in _DERIVED_FROM_PROBLEMS]
    if any(key.startswith(_PART_OF_PROBLEMS) for key in found):
        found = [key for key in found if key != "problems"]
    return ["problems (or their data)" if key == "problems" else key for key in found]


def _differences(old: object, new: object, key: str) -> Iterator[str]:
    """Yield the dotted path, such as "certify.runs", of each value that differs below `key`."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            inner = f"{key}.{name}" if key else name
            yield from _differences(old.get(name, ...), new.get(name, ...), inner)
    elif old != new:
        yield key
