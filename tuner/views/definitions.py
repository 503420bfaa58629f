"""A rule in full, with its parameters by name: in the catalogue, and as a study tuned it."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tuner.algorithms import ALGORITHMS, Algorithm, configure
from tuner.algorithms.parameters import Context, Option, Switch, Value, Values
from tuner.sampling import SETTINGS

if TYPE_CHECKING:  # `tune algorithms` needs no study
    from tuner.study.store.record import Record


@dataclass(frozen=True)
class Definition:
    parameters: list[tuple[str, object, str]]  # the name, the value and the meaning
    notation: str
    steps: list[str]


def definition_in(record: "Record", in_effect: Values) -> Definition | None:
    """Of a study's rule, for the cases that the study has. A user's own rule has none."""
    if not (record.subject and (algorithm := ALGORITHMS.get(record.subject.candidate.algorithm))):
        return None
    given, rounds = record.definition, record.definition.get("rounds", {})
    # A sentence that holds in one case only begins by naming it.
    cases = {
        "With a control,": given.get("control"),
        "Without a tolerance,": not given["tolerance"],
        "On shared items,": record.has_items,
        "From totals,": not record.has_items,
        "With `per_arm`,": rounds.get("per_arm"),
        "With `swings`,": rounds.get("swings") and not record.has_items,
        "With `keep_control`,": rounds.get("keep_control"),
    }
    absent = tuple(opening for opening, applies in cases.items() if not applies)

    def for_this_study(words: str) -> str:
        return " ".join(s for s in re.split(r"(?<=\.) ", words) if not s.startswith(absent))

    steps = _steps(algorithm, record.subject.candidate.parameters, u="(2 · `sigma`)")
    parameters = [
        (p.name, in_effect[p.name], p.meaning)
        for p in algorithm.parameters
        if in_effect.get(p.name) is not None
    ]
    terms = {"τ": given["tolerance"]}
    if rounds:
        terms |= {"k": given.get("top", 1)}
        terms |= {f"`{key}`": rounds.get(key, 1) for key in ("multiple_of", "min_rounds")}
    here = ", ".join(f"{name} = {value:g}" for name, value in terms.items())
    notation = f"{for_this_study(SETTINGS[record.setting].notation)} Here {here}."
    return Definition(parameters, notation, list(filter(None, map(for_this_study, steps))))


def formulas(algorithm: Algorithm) -> dict[str, object]:
    """Its `notation`, its `steps` with every switch on, and the `variants` of other choices."""
    switches = {p.name: True for p in algorithm.parameters if isinstance(p, Switch)}
    values = configure(algorithm, switches, Context(0.05, 0.5, 0.1)).parameters
    steps = _steps(algorithm, values)
    variants = [
        f"With {words}: {changes}"
        for words, change in _alternatives(algorithm, values)
        if (changes := " ".join(_changes(steps, _steps(algorithm, values | change))))
    ]
    notation = SETTINGS[algorithm.setting].notation
    if any("{u}" in step for step in algorithm.steps(values)):
        notation += " u is 2 · `sigma`."
    return {"notation": notation, "steps": steps, "variants": variants}


def _steps(algorithm: Algorithm, values: Values, u: str = "u") -> list[str]:
    names = {name: f"`{name}`" for name in values} | {"u": u}
    return [step.format_map(names) for step in algorithm.steps(values)]


def _alternatives(algorithm: Algorithm, values: Values) -> Iterator[tuple[str, dict[str, Value]]]:
    for p in algorithm.parameters:
        if isinstance(p, Switch):
            yield f"`{p.name}: false`", {p.name: False}
        elif isinstance(p, Option):
            for option in p.options:
                yield f"`{p.name}: {option}`", {p.name: option}
        elif values[p.name] is None:
            yield f"`{p.name}` set", {p.name: 2}


def _changes(old: list[str], new: list[str]) -> Iterator[str]:
    for kind, start, stop, low, high in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind == "delete":
            yield from (f"Step {k + 1} goes." for k in range(start, stop))
        elif kind == "insert":
            yield from new[low:high]
        elif kind == "replace":
            before, after = (" ".join(x).split() for x in (old[start:stop], new[low:high]))
            # A shared word stays at each end, to show where the difference lies.
            head = max(_shared(before, after) - 1, 0)
            tail = max(_shared(before[::-1], after[::-1]) - 1, 0)
            was, now = (" ".join(x[head : len(x) - tail]) for x in (before, after))
            yield f"In step {start + 1}, “{was}” becomes “{now}”."


def _shared(a: list[str], b: list[str]) -> int:
    """How many words both begin with."""
    return next((k for k, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), 0)
