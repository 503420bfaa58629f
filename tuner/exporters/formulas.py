"""Describes a built-in rule in words, for `tune algorithms NAME` and for the report.

Each algorithm lists its own steps, which depend on its switches (parameters that are true or false)
and its options (parameters with a few named values). This file fills in the names of the
parameters, and works out how the steps change if one parameter is set differently.
"""

import difflib
from collections.abc import Iterator

from tuner.algorithms import Algorithm, configure
from tuner.algorithms.parameters import Context, Option, Switch, Value, Values
from tuner.sampling import SETTINGS


def formulas(algorithm: Algorithm) -> dict[str, object]:
    """Return the algorithm's `notation`, its `steps` with every switch on, and its `variants`.

    Each variant is a sentence on how the steps change if one parameter is set otherwise.
    """
    switches = {p.name: True for p in algorithm.parameters if isinstance(p, Switch)}
    # Only the names of the parameters appear in the steps, so any δ, noise and tolerance will do.
    values = configure(algorithm, switches, Context(0.05, 0.5, 0.1)).parameters
    steps = steps_of(algorithm, values)
    variants = [
        f"With {words}: {changes}"
        for words, change in _alternatives(algorithm, values)
        if (changes := " ".join(_changes(steps, steps_of(algorithm, values | change))))
    ]
    notation = SETTINGS[algorithm.setting].notation
    if any("{u}" in step for step in algorithm.steps(values)):
        notation += " u is 2 · `sigma`."
    return {"notation": notation, "steps": steps, "variants": variants}


def steps_of(algorithm: Algorithm, values: Values, u: str = "u") -> list[str]:
    """Return the algorithm's steps for these `values`. `u` is what to write for 2 · sigma."""
    names = {name: f"`{name}`" for name in values} | {"u": u}
    return [step.format_map(names) for step in algorithm.steps(values)]


def _alternatives(algorithm: Algorithm, values: Values) -> Iterator[tuple[str, dict[str, Value]]]:
    """Yield each way of setting one parameter otherwise, in words and as the changed value."""
    for p in algorithm.parameters:
        if isinstance(p, Switch):
            yield f"`{p.name}: false`", {p.name: False}
        elif isinstance(p, Option):
            for option in p.options:
                yield f"`{p.name}: {option}`", {p.name: option}
        elif values[p.name] is None:  # This number is optional. Any value shows its effect.
            yield f"`{p.name}` set", {p.name: 2}


def _changes(old: list[str], new: list[str]) -> Iterator[str]:
    """Yield sentences that say how to get from the `old` steps to the `new` ones."""
    for kind, start, stop, low, high in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind == "delete":
            yield from (f"Step {k + 1} is left out." for k in range(start, stop))
        elif kind == "insert":
            yield from new[low:high]
        elif kind == "replace":
            steps = f"Step {stop} is" if stop == start + 1 else f"Steps {start + 1} to {stop} are"
            yield f"{steps} replaced by “{' '.join(new[low:high])}”"
