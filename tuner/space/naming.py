"""Finds the algorithms and parameters that the names in a space file or a configuration stand for.

An algorithm's name is either that of a built-in rule, such as `lil_ucb`, or has the form
`my_rule.py:MyRule` for a user's own. Loading the latter runs that file, so each caller passes a
function that decides which files may be read.

A `location` is the path of keys to a value in the user's file. A `Mistake` carries it, so that the
error message can name the line.
"""

from collections.abc import Callable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from tuner.algorithms import ALGORITHMS, Algorithm
from tuner.algorithms.base import Code
from tuner.algorithms.own.loading import compile_rule
from tuner.algorithms.own.source import source_of
from tuner.algorithms.own.toolkit import Rule
from tuner.algorithms.parameters import Parameter, Value
from tuner.errors import InputError, suggest
from tuner.files import read_text
from tuner.schema import Location, Mistake

# A function of this type returns the text of the source file with the given name. It raises
# `InputError` if that file is missing, or may not be run.
ReadCode = Callable[[str], str]

# A study keeps a copy of each of the user's source files in this subfolder.
CODE_FOLDER = "code"


def read_source(path: Path) -> str:
    return read_text(path, most_bytes=1_000_000)


def file_name(path: str) -> str:
    """Return the last part of a path, whether it was written with / or with a backslash."""
    return PureWindowsPath(path).name


def refuse_code(file: str) -> str:
    """Refuse to read any source file. This is the `ReadCode` to use without --allow-code."""
    raise InputError("Using it runs that file's code. If you trust it, add --allow-code.")


def with_rules_as_files(content: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """Replace each `Rule` class under `search` by a name such as `MyRule.py:MyRule`.

    A class that was passed in Python can then be stored and loaded like any rule in a file. The
    result has the new content, and the text of each of those files by its name.
    """
    files: dict[str, str] = {}

    def named(rule: Any) -> Any:
        if not (isinstance(rule, type) and issubclass(rule, Rule)):
            return rule
        try:
            text = source_of(rule)
        except InputError as error:
            raise InputError(
                f"The rule {rule.__name__} cannot be passed as a class. {error}"
            ) from None
        if files.setdefault(f"{rule.__name__}.py", text) != text:
            raise InputError(f"Two rules are called {rule.__name__}. Rename one.")
        return f"{rule.__name__}.py:{rule.__name__}"

    if "simulator" in content or not isinstance(content.get("search"), dict):
        return dict(content), files
    search = {}
    for label, body in content["search"].items():
        has_name = isinstance(body, dict) and "algorithm" in body
        search[named(label)] = body | {"algorithm": named(body["algorithm"])} if has_name else body
    return {**content, "search": search}, files


def find_algorithm(name: object, location: Location, read_code: ReadCode) -> Algorithm:
    """Return the algorithm of that `name`, or raise a `Mistake` that points at `location`."""
    if str(name).casefold() in ALGORITHMS:
        return ALGORITHMS[str(name).casefold()]
    file, _, class_name = str(name).rpartition(":")
    if not file.casefold().endswith(".py"):
        advice = "Write my_rule.py:MyRule." if ".py" in str(name) else suggest(name, ALGORITHMS)
        raise Mistake(location, f"does not name an algorithm. {advice}")
    try:
        return compile_rule(Code(file_name(file), class_name.strip(), read_code(file)))
    except InputError as error:
        raise Mistake(location, f"names a rule in {file}. {error}") from None


def find_parameters(
    algorithm: Algorithm, given: Mapping[str, object], location: Location
) -> list[Parameter]:
    """Return the parameters that `given` names, in the algorithm's order. Refuse unknown names."""
    known = [parameter.name for parameter in algorithm.parameters]
    for name in given:
        if name not in known:
            message = f"is not a parameter of {algorithm.name}. {suggest(name, known)}"
            raise Mistake((*location, name), message)
    return [parameter for parameter in algorithm.parameters if parameter.name in given]


def read_values(
    algorithm: Algorithm, given: Mapping[str, object], location: Location
) -> dict[str, Value]:
    """Check a single value for each parameter in `given`, and convert it to the right type."""
    return {
        p.name: read_value(p, given[p.name], (*location, p.name))
        for p in find_parameters(algorithm, given, location)
    }


def read_value(parameter: Parameter, value: object, location: Location) -> Value:
    try:
        return parameter.parse(value)
    except ValueError as error:
        raise Mistake(location, str(error)) from None
