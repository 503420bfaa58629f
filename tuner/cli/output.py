"""Standard output: either one JSON value, or text for people."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, cast

from rich.console import RenderableType

from tuner.views.terminal import console

if TYPE_CHECKING:
    import pandas as pd


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_json_error(kind: str, message: str) -> None:
    print_json({"error": {"kind": kind, "message": message}})


def show(parts: Iterable[RenderableType], wrap: bool = True) -> None:
    """Without `wrap`, long lines stay whole, so that they can be copied."""
    output = console()
    for part in parts:
        output.print(part, soft_wrap=not wrap)


def records(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    return cast(list[dict[str, Any]], frame.to_dict("records"))
