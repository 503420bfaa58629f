"""Runs a command, and turns the ways that it can end into messages and exit statuses."""

import sys
import warnings
from collections.abc import Sequence

import typer

from tuner.cli.commands import BAD_INPUT, INTERRUPTED, app
from tuner.cli.output import print_json_error
from tuner.errors import InputError, InputWarning
from tuner.views.terminal import console, text


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        with warnings.catch_warnings(action="always", category=InputWarning):
            warnings.showwarning = lambda message, *_: _tell("Warning", str(message), "yellow")
            status = app(words or ["--help"], prog_name="tune", standalone_mode=False)
    except InputError as error:
        return _refuse("input", str(error), words)
    except typer.TyperException as error:
        return _refuse("usage", f"{error.format_message().rstrip('.')} (see `tune --help`).", words)
    if status == INTERRUPTED:
        _tell("Interrupted", "run the same command again to go on.", "yellow")
    return int(status or 0)


def _refuse(kind: str, message: str, words: list[str]) -> int:
    _tell("Error", message, "bold red")
    if "--json" in words:
        print_json_error(kind, message)
    return BAD_INPUT


def _tell(heading: str, message: str, style: str) -> None:
    console(stderr=True).print(text(f"{heading}:", style), text(message), soft_wrap=True)
