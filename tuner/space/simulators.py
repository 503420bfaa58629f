"""Reads the keys `simulator`, `search` and `scenarios` of a space file that tunes a simulator.

A *simulator* is the user's function `simulate(parameters, scenario, rng)`, which plays one run of
some random process. It is passed as a function, or named as `FILE.py:FUNCTION`. A *scenario* is a
dict that the function gets as it is. `loading.py` calls `read_simulator` to get the simulator with
the ranges of its parameters, as the study's only entry, and `read_simulator_scenarios` for its
scenarios.

A run returns named numbers, called *measures*. The study demands either a success rate of 1 − δ, or
the *named constraints* under the key `constraints`, each of which limits the mean or a quantile of
one measure. Each constraint has a δ too: it gives each run a score from 0 to 1, and is met if the
mean score is at least 1 − δ.
"""

import contextlib
import dataclasses
import inspect
import math
import re
import traceback
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tuner.algorithms.base import Code
from tuner.algorithms.own.fingerprint import fingerprint
from tuner.algorithms.own.simulator import SIMULATOR, AsGiven, SimulatorAlgorithm
from tuner.algorithms.parameters import Context, Number, Parameter
from tuner.errors import InputError, suggest
from tuner.hashing import digest
from tuner.problems.problem import MOST_RUNS
from tuner.problems.terms import Terms
from tuner.sampling import SETTINGS, Argument
from tuner.schema import Location, Mistake, shown
from tuner.simulation import calls
from tuner.simulation.constraints import Constraint
from tuner.simulation.measures import Wanted
from tuner.simulation.scenario import Scenario
from tuner.space import sending
from tuner.space.constraints import (
    as_success_rate,
    read_constraints,
    read_weights,
    scenario_name,
)
from tuner.space.entries import Entry, entry_of
from tuner.space.naming import ReadCode, file_name
from tuner.space.starting_points import read_point, read_valid
from tuner.space.top_level import USUAL_DELTA, SimulatorKeys

# Every scenario needs a `max_samples`, but a simulator has no samples to limit.
_NO_CAP = 10**12
# With named constraints, the study plans its numbers of runs as if δ lay between this and 0.05.
_LEAST_PLANNED_DELTA = 0.025
# By default a certification may take at least this number divided by a constraint's δ as its runs.
# At that failure rate, so many failures are expected.
_RUNS_PER_FAILURE = 200
# A list or an array in a scenario is stored as a hash if it has more entries than this.
_MOST_DESCRIBED = 100
# A stored scenario has such a hash in place of each text or object, as in <str 0123456789abcdef>.
HASHED = re.compile(r"<\w+ [0-9a-f]{16}>")
# `_described` writes these strings for hashed values and for numbers that are not finite. They are
# not texts of the user's, so `_without_texts` need not hide them.
_NO_TEXT = re.compile(f"{HASHED.pattern}|-?inf|nan")


def name_of(function: object) -> str:
    """Return the name by which a simulator is shown, which is "simulate" for a lambda."""
    name = getattr(getattr(function, "func", function), "__name__", "")
    return name if name.isidentifier() else "simulate"


def read_simulator(
    top: SimulatorKeys, folder: Path, context: Context, read_code: ReadCode
) -> Entry:
    """Return the simulator as an entry, with its parameters' ranges and its starting points."""
    if not all(isinstance(name, str) for name in top.search):
        raise Mistake(("search",), "must have texts as its keys.")
    given = {name: _without_numpy(top.search[name]) for name in sorted(top.search)}
    parameters = tuple(_declared(name, content) for name, content in given.items())

    code, function, name = None, top.simulator, name_of(top.simulator)
    names: dict[str, Any] = {}
    if callable(function):
        with _explaining_pickle_errors(("simulator",)):
            program = sending.program(function, top.scenarios)
    else:
        code, names, program = _from_a_file(top, folder, read_code)
        name, function = code.class_name, names[code.class_name]
    _check_signature(function)
    algorithm = SimulatorAlgorithm(
        name=SIMULATOR,
        source="your own",
        parameters=parameters,
        steps=lambda _: [],
        code=code,
        is_compiled=False,
        function_name=name,
        pickled=program,
        function=function,
        fingerprint=fingerprint(function),
        run_timeout=top.run_timeout,
    )
    entry = entry_of(name, algorithm, given, ("search",), context)
    entry = dataclasses.replace(entry, valid=read_valid(top.valid, names))
    points = enumerate(map(_without_numpy, top.start or []))
    start = tuple(read_point(point, entry, ("start", k)) for k, point in points)
    return dataclasses.replace(entry, start=start)


def read_simulator_scenarios(top: SimulatorKeys) -> tuple[dict[Scenario, Location], float]:
    """Return the scenarios, each with its location in the file, and the study's δ.

    A scenario with several constraints is listed once for each. Only the first of those copies has
    a weight, so that its cost is counted once.
    """
    contents = _by_name(top.scenarios or [{}])
    weights = read_weights(top.weights or {}, contents)
    constraints, delta = _constraints_and_delta(top, contents)
    setting, scenarios = SETTINGS[SIMULATOR], dict[Scenario, Location]()
    for position, (name, content) in enumerate(contents.items()):
        location, description = ("scenarios", position), _described(content)
        with _explaining_pickle_errors(location):
            pickled = sending.pickled(content)
        # The hash seeds the runs. It includes the scenario's name, as the simulator can read that.
        argument = Argument(digest(description), pickled, Wanted(top.cost, constraints[name]))
        problem = {"family": SIMULATOR, "scenario": _without_texts(description)}
        needed = [_RUNS_PER_FAILURE / c.delta for c in constraints[name]]
        runs = top.certify.runs or math.ceil(
            min(max([setting.scoring.default_runs(delta), *needed]), MOST_RUNS)
        )
        scenario = Scenario(name, problem, argument, argument, setting, Terms(), _NO_CAP, runs)
        for column, constraint in enumerate(constraints[name] or [None]):
            weight = 0.0 if column else weights[name]
            own = dataclasses.replace(scenario, weight=weight, constraint=constraint, column=column)
            scenarios[own] = location
    return scenarios, delta


def _constraints_and_delta(
    top: SimulatorKeys, contents: dict[str, dict[str, Any]]
) -> tuple[dict[str, list[Constraint]], float]:
    """Return each scenario's named constraints, and the study's δ.

    If only a success rate of 1 − δ is required, there are no named constraints. Otherwise δ is no
    requirement, and only decides how many runs the search and the certification plan.
    """
    constraints: dict[str, list[Constraint]] = {name: [] for name in contents}
    if top.constraints is None:
        _refuse_delta_in_scenarios(contents)
        return constraints, top.delta
    named = read_constraints(top.constraints, contents)
    if rate := as_success_rate(named):
        delta = round(1 - rate, 15)
    else:
        constraints = {k: own or [Constraint.always_met(top.cost)] for k, own in named.items()}
        # For a constraint on a mean, δ depends on the range that the user gave for the measure, and
        # does not say how noisy the runs are. So the δ for planning is kept within narrow limits.
        least = min(c.delta for own in constraints.values() for c in own)
        delta = min(max(least, _LEAST_PLANNED_DELTA), USUAL_DELTA)
    if top.delta != USUAL_DELTA and not (rate and top.delta == delta):
        raise Mistake(
            ("delta",),
            "sets no level beside `constraints`: each constraint has its own limit, so `delta` "
            "would be ignored. Remove it.",
        )
    return constraints, delta


def _by_name(given: Sequence[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    contents = {}
    for position, content in enumerate(given):
        name = scenario_name(content.get("name", f"scenario {position + 1}"))
        if name in contents:
            raise Mistake(("scenarios", position, "name"), f"is {name} a second time. Rename one.")
        contents[name] = content
    return contents


def _refuse_delta_in_scenarios(contents: dict[str, dict[str, Any]]) -> None:
    """Refuse a `delta` inside a scenario.

    It would only be passed to the simulator, while the user believed that it set the success rate
    to certify in that scenario.
    """
    for position, content in enumerate(contents.values()):
        if isinstance(delta := content.get("delta"), float) and 0 < delta <= 0.5:
            raise Mistake(
                ("scenarios", position, "delta"),
                "is only passed on to the simulator, and sets no level. Say what must hold in "
                "`constraints`, as [{measure: success, at_least: 0.95}], where each may name its "
                "`scenarios`.",
            )


def _declared(name: str, content: object) -> Parameter:
    """Return the parameter that one key under `search` declares.

    A range may say `whole: true`. That key is removed from `content`, as the code that reads ranges
    does not know it.
    """
    if not isinstance(content, dict):
        return AsGiven(name, None)
    if not isinstance(whole := content.pop("whole", False), bool):
        raise Mistake(("search", name, "whole"), f"must be true or false, not {shown(whole)}.")
    return Number(name, None, whole=whole, at_least=-math.inf)


def _without_numpy(value: Any) -> Any:
    """Return a copy in which numpy's values are plain Python ones."""
    if isinstance(value, Mapping):
        return {key: _without_numpy(x) for key, x in value.items()}
    if isinstance(value, list | range):
        return [_without_numpy(x) for x in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _described(value: Any) -> Any:
    """Return the value as JSON data, with a hash in place of what is large or has no JSON form."""
    if isinstance(value, Mapping):
        return {str(key): _described(x) for key, x in value.items()}
    if isinstance(value, np.ndarray | np.generic) and value.size <= _MOST_DESCRIBED:
        return _described(value.tolist())
    if isinstance(value, list | tuple) and len(value) <= _MOST_DESCRIBED:
        return [_described(x) for x in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, int | str | None):
        return value
    return f"<{type(value).__name__} {fingerprint(value).digest[:16]}>"


def _without_texts(description: Any, is_top: bool = True) -> Any:
    """Return what may be stored and shown of a scenario.

    Any text may be a password, so each becomes a hash, except for the scenario's own name.
    """
    if isinstance(description, dict):
        return {
            key: x if is_top and key == "name" else _without_texts(x, False)
            for key, x in description.items()
        }
    if isinstance(description, list):
        return [_without_texts(x, False) for x in description]
    if isinstance(description, str) and not _NO_TEXT.fullmatch(description):
        return f"<str {digest(description)[:16]}>"
    return description


def _from_a_file(top: SimulatorKeys, folder: Path, read_code: ReadCode) -> tuple[Code, Any, bytes]:
    """Run the simulator's file. Return its source, the names it defines, and a pickle.

    A worker process gets the simulator by loading that pickle.
    """
    given = top.simulator
    file, _, name = (part.strip() for part in str(given).rpartition(":"))
    if not file.casefold().endswith(".py"):
        message = f"must be a function, or name one as FILE.py:FUNCTION, not {shown(given)}."
        raise Mistake(("simulator",), message)
    try:
        path, text = (folder / file).resolve(), read_code(file)
    except InputError as error:
        raise Mistake(("simulator",), f"is in {file}. {error}") from None
    try:
        names = calls.names_in(path, text)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = "".join([f", line {f.lineno}" for f in frames if f.filename == str(path)][-1:])
        message = f"cannot be loaded. {file}{line}: {type(error).__name__}: {error}"
        raise Mistake(("simulator",), message) from None
    if not callable(names.get(name)):
        functions = [key for key, x in names.items() if inspect.isfunction(x)]
        advice = suggest(name, functions) if functions else "It has no functions."
        raise Mistake(("simulator",), f"names {name}, which is no function in {file}. {advice}")
    program = sending.program(
        sending.DeferredCall(calls.function_in, path, text, name), top.scenarios, text
    )
    return Code(file_name(file), name, text), names, program


@contextlib.contextmanager
def _explaining_pickle_errors(location: Location) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Pickling can raise errors of any type.
        raise Mistake(
            location,
            f"cannot be sent to a worker process: {error}. Create that object inside the "
            "simulator, or put the simulator in a file and name it as FILE.py:FUNCTION.",
        ) from None


def _check_signature(function: Any) -> None:
    try:
        inspect.signature(function).bind("parameters", "scenario", "rng")
    except TypeError:
        raise Mistake(("simulator",), "must take (parameters, scenario, rng).") from None
    except ValueError:
        pass  # A compiled function may have no signature to check.
