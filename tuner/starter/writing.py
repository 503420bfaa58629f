"""The text of a first space file."""

import os
from pathlib import Path

from tuner.starter.account import printable, quoted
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


def path_from(folder: Path, path: Path) -> str:
    """As a space file in `folder` names it."""
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
