"""Writes a command's result to standard output: one JSON value with --json, and otherwise text."""

import codecs
import io
import sys
import unicodedata
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from tuner.files import as_json
from tuner.views.frames import records

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import RenderableType

BAD_INPUT, NOT_CERTIFIED, INTERRUPTED = 2, 3, 130  # These are the exit statuses.

# A view turns the rows of a result into the parts of a screen.
View = Callable[[list[dict[str, Any]]], Iterable["RenderableType"]]

# These are written in place of symbols that the output's encoding lacks.
_STAND_INS = {
    "−": "-",
    "≤": "<=",
    "≥": ">=",
    "≈": "~",
    "→": "->",
    "…": "...",
    "×": "x",
    "±": "+-",
    "√": "sqrt",
    "·": "*",
    "∞": "inf",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",  # This marks an estimate, as in f̂.
}


def spare_narrow_encodings() -> None:
    """Make printing replace any symbol that the output cannot encode, and not raise an error.

    On Windows, output that is redirected to a file has an encoding without symbols such as δ or ≤.
    """
    codecs.register_error("stand_in", _stand_in)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="stand_in")


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    """Return ASCII text for the character that could not be encoded, and where to go on."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    name = unicodedata.name(character, "")
    if name.startswith("GREEK"):
        spelt = name.split()[-1].lower()
    elif (simpler := unicodedata.normalize("NFKC", character)).isascii():  # ₂ becomes 2.
        spelt = simpler
    elif character in _STAND_INS or unicodedata.category(character) == "Sm":  # Sm: a math symbol.
        spelt = _STAND_INS.get(character, f"({name.lower()})")
    else:
        spelt = character.encode("ascii", "backslashreplace").decode()
    return spelt, error.start + 1


def write_out(text: str) -> None:
    """Write the text to standard output as the same bytes that a file of it would hold."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()


def print_json(value: object) -> None:
    write_out(as_json(value))


def print_json_error(kind: str, message: str) -> None:
    """Print the JSON value with which a command reports failure under --json."""
    print_json({"error": {"kind": kind, "message": message}})


def show(parts: Iterable["RenderableType"]) -> None:
    """Print the parts of a screen. rich is imported only here, to keep --help quick."""
    from tuner.views.terminal import lay_out

    lay_out(parts)


def say(words: str) -> None:
    """Print text without wrapping its lines, so that a path or a command in it can be copied."""
    from tuner.views.terminal import copyable

    show([copyable(words)])


def show_rows(frame: "pd.DataFrame", view: View, as_json: bool) -> None:
    """Print a frame as a JSON list of rows, or else as the screen that `view` makes of them."""
    if as_json:
        print_json(records(frame))
    else:
        show(view(records(frame)))
