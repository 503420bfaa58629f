"""Runs the `tune` command, and turns each way in which it can end into a message and exit status.

If a user's table can be read in several ways, the package raises a `Question` that lists them. In a
terminal, this file asks the user to choose, and runs the command again with the answer.
"""

import atexit
import functools
import gc
import shlex
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import typer

from tuner.cli.app import app
from tuner.cli.output import (
    BAD_INPUT,
    INTERRUPTED,
    NOT_CERTIFIED,
    print_json_error,
    spare_narrow_encodings,
)
from tuner.cli.signals import HOW_TO_RESUME, stopping_promptly
from tuner.errors import InputError, InputWarning, NotCertifiedError, on_the_command_line
from tuner.question import Question
from tuner.shell import command, flags


@on_the_command_line()
def main(arguments: Sequence[str] | None = None) -> int:
    """Run `tune` with these arguments, by default the process's own, and return its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    spare_narrow_encodings()
    _collect_garbage_rarely()
    try:
        with stopping_promptly(), warnings.catch_warnings(action="always", category=InputWarning):
            warnings.showwarning = functools.partial(_show_warning, warnings.showwarning)
            status = _run_asking(words)
    except KeyboardInterrupt:
        status = INTERRUPTED
    except InputError as error:
        return _refuse("input", str(error), words)
    except NotCertifiedError as error:
        return _refuse("not_certified", str(error), words, NOT_CERTIFIED)
    except typer.TyperException as error:
        return _refuse("usage", f"{error.format_message().rstrip('.')} (see `tune --help`).", words)
    if status == INTERRUPTED:
        _tell("Interrupted", HOW_TO_RESUME, "yellow")
    return int(status or 0)


def _run_asking(words: list[str]) -> Any:
    """Run the command. In a terminal, put each question to the user, and rerun with the answer."""
    while True:
        try:
            return app(words or ["--help"], prog_name="tune", standalone_mode=False)
        except Question as question:
            is_attended = sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
            if "--json" in words or not is_attended or not (answer := _ask(question)):
                raise
        words = _with_answer(words, shlex.split(answer))
        _tell("Running", command(*words), "green")


def _with_answer(words: list[str], answer: list[str]) -> list[str]:
    """Add the answer's flags to the command. They replace any earlier use of the same option."""
    restated = {word for word in answer if word.startswith("--")}
    # Drop the earlier use of each such option, whether it was written --name value or --name=value.
    pairs = zip(["", *words], words, strict=False)
    return [
        *(x for before, x in pairs if restated.isdisjoint([before, x.partition("=")[0]])),
        *answer,
    ]


def _ask(question: Question) -> str | None:
    """Ask the question, and return the chosen flags, or None. There is no default answer."""
    choices = {str(k): flags(**keys) for k, keys in enumerate(question.choices, 1)}
    listed = "".join(f"\n  {number}. {choice}" for number, choice in choices.items())
    _tell("Question", question.problem + listed, "yellow")
    while True:
        print("Type a number, or only Enter to stop: ", end="", file=sys.stderr, flush=True)
        typed = sys.stdin.readline().strip()
        if not typed or typed in choices:
            return choices.get(typed)


def _show_warning(usual: Callable[..., None], warning: Warning | str, *details: Any) -> None:
    """Print our own warnings plainly. Leave a library's to `usual`, so the two are not confused."""
    if isinstance(warning, InputWarning):
        _tell("Warning", str(warning), "yellow")
    else:
        usual(warning, *details)


def _collect_garbage_rarely() -> None:
    """Make the garbage collector run less often.

    Each pass, including the one at exit, walks every object that numba, pandas and SQLAlchemy have
    imported.
    """
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _refuse(kind: str, message: str, words: list[str], status: int = BAD_INPUT) -> int:
    """Print an error, also as JSON if --json was given, and return the exit status."""
    _tell("Error", message, "bold red")
    if "--json" in words:
        print_json_error(kind, message)
    return status


def _tell(heading: str, message: str, style: str) -> None:
    """Print a message on standard error, after a coloured heading such as "Error:"."""
    from tuner.views.terminal import console, text

    console(stderr=True).print(text(f"{heading}:", style), text(message), soft_wrap=True)
