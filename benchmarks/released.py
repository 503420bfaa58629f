"""The latest release, so that a benchmark can time it beside today's code."""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

RELEASE = "0abd3b6"
REPOSITORY = Path(__file__).parents[1]


@contextlib.contextmanager
def released() -> Iterator[Path]:
    """A temporary folder with the release's files. `python -m tuner` there runs the release."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=REPOSITORY)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield Path(folder)


def released_result(folder: Path, function: str, *arguments: object) -> Any:
    """What the release in `folder` returns for a `module:function` of its own, through JSON."""
    call = (
        "import json, pkgutil, sys;"
        "print(json.dumps(pkgutil.resolve_name(sys.argv[1])(*json.loads(sys.argv[2]))))"
    )
    command = [sys.executable, "-c", call, function, json.dumps(arguments)]
    return json.loads(subprocess.check_output(command, cwd=folder))
