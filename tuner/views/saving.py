"""Saves the result of `front`, `curve` or `sweep` in the files that `--output` names.

A name that ends in .csv gets the result as a table. One that ends in .png, .svg or .pdf gets its
chart.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tuner.errors import InputError
from tuner.files import write_bytes, write_text
from tuner.tables.spreadsheet import as_csv

if TYPE_CHECKING:
    import pandas as pd

    from tuner.views.charts.common import Chart

_ENDINGS = (".csv", ".png", ".svg", ".pdf")


def check_outputs(output: str | Path | Sequence[str | Path]) -> list[Path]:
    """Return the output files as paths, and refuse a bad one before any long work is done."""
    files = [Path(file) for file in ([output] if isinstance(output, str | Path) else output)]
    for file in files:
        if file.suffix.casefold() not in _ENDINGS:
            raise InputError(f"Cannot save {file}. End its name in one of {', '.join(_ENDINGS)}.")
        if not file.parent.is_dir():
            raise InputError(f"Cannot save {file}: there is no folder {file.parent}.")
    return files


def save(frame: "pd.DataFrame", chart: "Callable[[], Chart]", files: Sequence[Path]) -> None:
    """Write each file. `chart` is a function, so that nothing is drawn for a CSV file alone."""
    for file in files:
        if (ending := file.suffix.casefold()) == ".csv":
            write_text(file, as_csv(frame))
        else:
            write_bytes(file, _picture(chart(), ending))


def _picture(chart: "Chart", ending: str) -> bytes:
    """Render the chart. The empty `allowed_base_urls` forbids the renderer to fetch anything."""
    import vl_convert

    spec = json.dumps(chart.to_dict())
    if ending == ".png":
        return vl_convert.vegalite_to_png(spec, scale=3, allowed_base_urls=[])
    if ending == ".pdf":
        return vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[])
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
