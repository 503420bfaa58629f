"""The errors and the warning that users meet, and helpers for wording them.

Most options can be given both on the command line and in Python, but a message is written only
once. It names an option as on the command line, such as `--tolerance 0.01`. For a caller in Python,
that is rewritten as the keyword, `tolerance=0.01`. Text between backticks, such as a whole command,
is never rewritten.
"""

import contextlib
import difflib
import re
from collections.abc import Iterable, Iterator

_MOST_NAMES = 30  # `suggest` lists at most so many.
# These options take no value, so --guard becomes guard=True and --no-guard becomes guard=False.
_SWITCHES = {
    *("all", "allow_code", "cumulative", "fixed_scores", "guard", "maximize", "minimize"),
    *("one_at_a_time", "revised", "uneven_split"),
}
# These options have a keyword with another name.
_OTHER_KEYWORDS = {"from": "data", "items_file": "items"}
# This matches either text between backticks, or an option with its value if it has one.
_COMMAND_OR_OPTION = re.compile(
    r"`[^`\n]*`|(?<![^\s(])--(?P<no>no-)?(?P<name>[a-z]+(?:-[a-z]+)*)(?![\w-])"
    # A plain lower-case word after an option belongs to the sentence, and anything else is a value.
    r"(?: (?P<value>'[^'\n]*'|(?![a-z]+[,.:;?)]*(?:\s|$)|--|\()\S+?)(?=[,.:;?)]*(?:\s|$)))?"
)
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")

_is_command_line = False


@contextlib.contextmanager
def on_the_command_line() -> Iterator[None]:
    """Within this block, messages name options as flags."""
    global _is_command_line
    before, _is_command_line = _is_command_line, True
    try:
        yield
    finally:
        _is_command_line = before


def is_command_line() -> bool:
    """Say whether the caller is the `tune` command, and not a user's Python code."""
    return _is_command_line


def for_the_caller(message: str) -> str:
    """Return `message` with its flags as keywords, unless the caller is the `tune` command."""
    return message if _is_command_line else _COMMAND_OR_OPTION.sub(_as_keyword, message)


def _as_keyword(option: re.Match[str]) -> str:
    """Rewrite one match of `_COMMAND_OR_OPTION` as Python code would give the option."""
    if not option["name"]:  # The match is text between backticks.
        return option[0]
    name, value = option["name"].replace("-", "_"), option["value"]
    name = _OTHER_KEYWORDS.get(name, name)
    if name in _SWITCHES:
        return f"{name}={not option['no']}" + (f" {value}" if value else "")
    return f"{name}={_as_literal(value)}" if value else f"`{name}`"


def _as_literal(value: str) -> str:
    """Write an option's value as Python does: A=9,B=1 as a dict, and A,B as a list.

    A placeholder such as FILE or N becomes an ellipsis.
    """
    value = value.removeprefix("'").removesuffix("'")
    parts = [part.rpartition("=") for part in value.split(",")]
    if all(key for key, _, _ in parts):
        return "{" + ", ".join(f'"{key}": {number}' for key, _, number in parts) + "}"
    if len(parts) > 1:
        return "[" + ", ".join(map(_as_literal, value.split(","))) + "]"
    if value == "N" or re.fullmatch("[A-Z]{3,}", value):
        return "…"
    return value if _NUMBER.fullmatch(value) else f'"{value}"'


class _NamingOptions(Exception):
    """An exception of this kind names options in the way that the caller gives them."""

    def __str__(self) -> str:
        return for_the_caller(super().__str__())


class InputError(_NamingOptions, ValueError):
    """A file, folder or argument cannot be used. The message says where and how to mend it.

    If the input can be read in several ways, the error also has `choices`. Each of those is a dict
    of keyword arguments that you can add to the call to choose one of those ways.
    """


class SimulationError(InputError):
    """A configuration raised an error in a run, or gave no usable result."""


class NotCertifiedError(_NamingOptions):
    """The configuration that was asked for could not be certified."""


class InputWarning(_NamingOptions, UserWarning):
    """The input can be used, but is probably not what was meant, or limits the result."""


def suggest(word: object, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name closest to `word`, or else lists them all."""
    names = list(known)
    closest = difflib.get_close_matches(str(word).casefold(), names, n=1)
    if closest:
        return f"Did you mean {closest[0]}?"
    if len(names) > _MOST_NAMES:
        names[_MOST_NAMES:] = [f"and {len(names) - _MOST_NAMES:,} more"]
    return f"Choose from: {', '.join(names)}."


def missing_extra(extra: str) -> InputError:
    """Return the error that says how to install an optional dependency, such as "dashboard"."""
    return InputError(
        f'This needs the extra `{extra}`. In a clone of best-arm-tuner: pip install ".[{extra}]"'
    )
