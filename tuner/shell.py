"""Builds the commands and options that are printed for a user to copy into a shell.

Names of arms and files may contain spaces, commas or quotes. Everything here is quoted, so that a
printed command runs as it stands.
"""

import csv
import os
import shlex
from collections.abc import Iterator, Mapping

from tuner.errors import InputError


def command(*words: object, **options: object) -> str:
    """Return a `tune` command with these words, and with the `options` written as by `flags`.

    Pass a file's name as a `Path`. One such as -a.csv is then written ./-a.csv, so that it is not
    taken for an option.
    """
    return shlex.join(["tune", *map(_word, words), *_flags(options)])


def flags(**options: object) -> str:
    """Write keyword arguments as options: `per_round=5` as --per-round 5.

    True gives --NAME and False gives --no-NAME. An option whose value is None is left out.
    """
    return shlex.join(_flags(options))


def split_list(text: str) -> list[str]:
    """Split an option's value such as `A,"Buy now, pay later"` at the commas outside quotes.

    This reads back a list that `flags` has written.
    """
    parts = text.split('"')
    # Every other part lies outside quotes. A line break there would end the CSV row, so it becomes
    # a space.
    parts[::2] = [" ".join(f"{part}\n".splitlines()) for part in parts[::2]]
    try:
        return next(csv.reader(['"'.join(parts)], skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"Cannot read the list {text[:60]!r}: {error}.") from None


def _word(word: object) -> str:
    is_like_an_option = isinstance(word, os.PathLike) and str(word).startswith("-")
    return f"./{word}" if is_like_an_option else str(word)


def _flags(options: Mapping[str, object]) -> Iterator[str]:
    for key, value in options.items():
        name = key.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{name}" if value else f"--no-{name}"
        elif isinstance(value, Mapping):
            yield from (f"--{name}", ",".join(_cell(f"{k}={x:g}") for k, x in value.items()))
        elif isinstance(value, list | tuple):
            yield from (f"--{name}", ",".join(_cell(str(item)) for item in value))
        elif value is not None:
            yield from (f"--{name}", str(value))


def _cell(text: str) -> str:
    """Quote one item of a list as CSV does, if it contains a comma, a quote or a line break."""
    return '"' + text.replace('"', '""') + '"' if {*text} & {*',"\r\n'} else text
