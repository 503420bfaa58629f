"""The text of a first space file."""

import os
from pathlib import Path

from tuner.starter.account import printable, quoted
from tuner.starter.tolerance import rounded
from tuner.starter.wishes import Wishes
from tuner.templates import render


def written(template: str, wishes: Wishes, **values: object) -> str:
    return render(
        f"starter/{template}.yaml.jinja",
        wishes=wishes,
        quoted=quoted,
        printable=printable,
        **values,
    )


def runs_for(affordable: float) -> int:
    """To certify with. A narrower margin saves a few percent of every real experiment."""
    return round(rounded(min(max(affordable, 5000), 60_000), 1))


def path_from(folder: Path, path: Path) -> str:
    """As a space file in `folder` names it."""
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
