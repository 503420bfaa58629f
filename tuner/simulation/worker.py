"""The code inside a worker process, which plays the runs of a user's simulator or Python rule.

`processes.py` starts the worker and watches it. A *program* is the user's pickled code, and a
*player* turns the loaded program into a function that plays one numbered run. This file imports
little, so that a worker starts quickly.
"""

import atexit
import faulthandler
import functools
import itertools
import mmap
import os
import pickle
import re
import shutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, MutableSequence, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tuner.simulation.outcomes import Outcomes


class Run(NamedTuple):
    """The result of one run, which becomes one entry in each array of `Outcomes`."""

    score: float
    cost: float
    is_capped: bool = False
    regret: float = 0.0
    # This holds one number: the probability that the run's answer is right, given the rewards that
    # it saw. It is empty if that is unknown.
    chances: Sequence[float] = ()
    measures: Sequence[float] = ()


Player = Callable[[Any], Callable[[int], Run]]
# A frame of a traceback is a file, a line number and a function's name.
Frame = tuple[str, int | None, str]

# The parent can read these files in the worker's folder even if the worker hangs or dies. The first
# holds the worker's process id and the number of its current run, and the second a traceback.
POSITION, TRACEBACK = "position", "traceback"
NO_RUN = -1

_PACKAGE = str(Path(__file__).parents[1]) + os.sep
# This matches what a stored error message must not reveal: the folders of an absolute path, with or
# without quotes around it, and the `user:password@` in a URL.
_PRIVATE = re.compile(
    r"""(?<=['"])(?:/|[A-Z]:\\)[^'"\n]*[/\\]"""
    r"""|(?<![^\s(=\[])(?:/|[A-Z]:\\)[^\s'"]*[/\\]"""
    r"|(?<=://)[^\s/@]+@"
)


class RunFailure(Exception):
    """A run raised an error, hung or crashed. `run` is `NO_RUN` if the program did not even load.

    `cause` continues a sentence such as "The simulator failed, with …". It is stored and shown, so
    the folders are removed from any paths in it.
    """

    def __init__(self, run: int, cause: str, frames: Sequence[Frame] = ()) -> None:
        super().__init__(run, cause, frames)
        self.run, self.cause, self._frames = run, _PRIVATE.sub("", cause), frames

    def traceback(self) -> list[str]:
        """Return the lines of a traceback through the user's own code.

        Call this in the parent process, which alone knows the source lines of a notebook's cells.
        """
        called = itertools.takewhile(lambda frame: frame[0] != __file__, reversed(self._frames))
        frames = [
            (
                Path(file).name,
                line or 0,
                function,
                traceback.FrameSummary(file, line, function).line,
            )
            for file, line, function in called
            if not file.startswith(_PACKAGE)
        ]
        lines = "".join(traceback.format_list(frames[::-1])).splitlines()
        return ["Traceback (most recent call last):", *lines] if lines else []


class Misconduct(Exception):
    """A run raised no error, but did something that makes its result unusable."""


def start(folder: Path, parent: int) -> None:
    """Set up a new worker, so that it reports its crashes and does not outlive its `parent`."""
    # Ctrl-C reaches every process of the terminal, but only the parent should act on it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    traceback_file = (folder / TRACEBACK).open("w")
    faulthandler.enable(traceback_file, all_threads=False)
    if sys.platform != "win32":
        # The worker leads a new process group. Whatever a run starts joins that group, and can be
        # killed together with it.
        os.setsid()
        faulthandler.register(signal.SIGUSR2, traceback_file, all_threads=False)
        atexit.register(_end_subprocesses, os.getpid(), folder)
    _position(folder)[0] = os.getpid()
    threading.Thread(target=_end_with, args=(parent, folder), daemon=True).start()


def play(program: Path, player: Player, runs: range) -> Outcomes | RunFailure:
    """Play the `runs` with the program that is pickled in the file `program`."""
    return play_runs(lambda: player(_loaded(program)), runs, _position(program.parent))


def play_runs(
    load: Callable[[], Callable[[int], Run]],
    runs: range,
    position: memoryview | MutableSequence[int],
) -> Outcomes | RunFailure:
    """Play the `runs`, and return their outcomes or the first failure.

    `load` returns the function that plays one run. The current run's number is kept in
    `position[1]`, where the parent can see it.
    """
    process, run, played = os.getpid(), NO_RUN, []
    try:
        play_one = load()
        for run in runs:
            position[1] = run
            played.append(play_one(run))
            _end_if_forked(process)
    except BaseException as error:
        _end_if_forked(process, error)
        if isinstance(error, Misconduct):
            return RunFailure(run, str(error))
        frames = [(f.filename, f.lineno, f.name) for f in traceback.extract_tb(error.__traceback__)]
        return RunFailure(run, f"{type(error).__name__}: {error}".rstrip(": ."), frames)
    finally:
        position[1] = NO_RUN
    scores, costs, capped, regrets, chances, measures = map(np.array, zip(*played, strict=True))
    return Outcomes(
        scores.astype(float), costs, capped, regrets, chances=chances.ravel(), measures=measures
    )


def _end_if_forked(process: int, error: BaseException | None = None) -> None:
    """Exit if this is a child that the user's code forked, so that it does not play more runs."""
    if os.getpid() != process:
        status = error.code if isinstance(error, SystemExit) else error
        os._exit(status if isinstance(status, int) else int(status is not None))


def _end_subprocesses(process: int, folder: Path) -> None:
    """End the processes that runs have left behind, when the worker exits normally."""
    if os.getpid() == process:
        # The worker's process id is erased from its `POSITION` file so that the parent will not
        # signal it, as the system may soon give it to another process.
        _position(folder)[0] = 0
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(process, signal.SIGTERM)


@functools.cache
def _loaded(program: Path) -> Any:
    return pickle.loads(program.read_bytes())


@functools.cache
def _position(folder: Path) -> memoryview:
    """Map the file of the process id and the run into memory, so that updating it is cheap."""
    with (folder / POSITION).open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("q")


def _end_with(parent: int, folder: Path) -> None:
    """Wait until the `parent` has gone, and then clean up and exit.

    A parent that is killed has no chance to end its workers itself.
    """
    while os.getppid() == parent:
        time.sleep(0.2)
    shutil.rmtree(folder, ignore_errors=True)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)
