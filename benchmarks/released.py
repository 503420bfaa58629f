"""The latest release, so that a benchmark can time it beside today's code."""

import contextlib
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

RELEASE = "0abd3b6"
REPOSITORY = Path(__file__).parents[1]


@contextlib.contextmanager
def released() -> Iterator[Path]:
    """A temporary folder with the release's files. `python -m tuner` there runs the release."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=REPOSITORY)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield Path(folder)
