"""This module compiles a study's other rules in the background, while the first one is searched.

That saves time only when a rule is first used, since compiled code is cached on disk. A second
process, which runs this file as a script, compiles the rules into that cache, from which the study
then loads them.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator

from tuner.algorithms import ALGORITHMS, configure
from tuner.algorithms.parameters import Context
from tuner.core.compiling import cache_folder
from tuner.sampling import SETTINGS


@contextlib.contextmanager
def compiling_ahead(algorithms: Iterable[str]) -> Iterator[None]:
    """Compile the named `algorithms` in another process, for as long as the `with` block lasts.

    The first is left out, because this process needs it at once. Whatever the other process has not
    finished is compiled here when it is needed.
    """
    folder, names = cache_folder(), [name for name in algorithms if name in ALGORITHMS][1:]
    # An empty file in the cache marks each rule whose compilation was started, so that later
    # studies start no process for it.
    marks = {name: folder / f"{name}.started" for name in names} if folder else {}
    new = [name for name, mark in marks.items() if not mark.exists()]
    if not new:
        yield
        return
    for name in new:
        marks[name].touch()
    # -P keeps a file in the working folder from shadowing a module. PYTHONPATH makes the new
    # process import the same copy of this package.
    command = [sys.executable, "-P", "-m", __name__, *new]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    silent = subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdout=silent, stderr=silent) as process:
        try:
            yield
        finally:
            process.kill()


if __name__ == "__main__":
    for algorithm in map(ALGORITHMS.__getitem__, sys.argv[1:]):
        any_terms = Context(delta=0.05, sigma=0.5, tolerance=0.1)
        SETTINGS[algorithm.setting].prepare(configure(algorithm, {}, any_terms))
