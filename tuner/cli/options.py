"""The options that several commands share."""

from typing import Annotated, Any

import typer


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


SPACE = option("FILE", "A space file, or a bundled one such as heuristic.yaml.")

Space = Annotated[str, SPACE]
Folder = Annotated[str, typer.Argument(metavar="DIR", help="A study's folder.")]
Config = Annotated[str | None, option("FILE", "A configuration, such as best.json.")]
Runs = Annotated[int | None, option("N", "Runs for each scenario; 2,000 by default.")]
Seed = Annotated[int | None, option("S", "Overrides the file's seed.")]
Jobs = Annotated[int | None, option("N", "Cores to use; all by default.")]
Dask = Annotated[str | None, option("ADDRESS", "Simulate on a cluster: tcp://HOST:PORT.")]
Outputs = Annotated[
    list[str] | None, option("FILE", "Save as .csv, .png, .svg or .pdf. May be repeated.")
]
AllowCode = Annotated[
    bool, typer.Option("--allow-code", help="Run the source file that a stored rule names.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
