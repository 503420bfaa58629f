"""Standard output: either one JSON value, or text for people."""

import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from tuner.files import as_json
from tuner.views.frames import records

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import RenderableType

BAD_INPUT, NOT_CERTIFIED, INTERRUPTED = 2, 3, 130

View = Callable[[list[dict[str, Any]]], Iterable["RenderableType"]]


def write_out(text: str) -> None:
    """As the bytes that a file would hold."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()


def print_json(value: object) -> None:
    write_out(as_json(value))


def print_json_error(kind: str, message: str) -> None:
    print_json({"error": {"kind": kind, "message": message}})


def show(parts: Iterable["RenderableType"], wrap: bool = True) -> None:
    """Without `wrap`, long lines stay whole, so that they can be copied."""
    from tuner.views.terminal import console

    output = console()
    for part in parts:
        output.print(part, soft_wrap=not wrap)


def say(words: str) -> None:
    from tuner.views.terminal import text

    show([text(words)], wrap=False)


def show_rows(frame: "pd.DataFrame", view: View, as_json: bool) -> None:
    if as_json:
        print_json(records(frame))
    else:
        show(view(records(frame)))
