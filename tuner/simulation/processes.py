"""Runs users' Python code in worker processes, so that a study can report a hang or a crash.

Each thread of `runner.py` hands its runs to one process and watches it. Every process has an
executor of its own, so one that dies takes no other with it, and the run that killed it is known.
`worker.py` is the code inside such a process. A *program* is the user's pickled simulator or rule,
and a *player* turns the loaded program into a function that plays one numbered run.
"""

import concurrent.futures
import contextlib
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import threadpoolctl
from joblib.externals import loky

from tuner.core.arrays import Integers
from tuner.simulation import worker
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.worker import NO_RUN, Frame, Player, RunFailure

# A run counts as hung after this many seconds, unless the user sets `run_timeout`.
RUN_TIMEOUT = 300.0

# A busy worker is checked every `_SECONDS_BETWEEN_CHECKS`. An idle one ends after `_SECONDS_IDLE`.
_SECONDS_BETWEEN_CHECKS, _SECONDS_IDLE = 0.1, 120
# There is usually a worker for each core. So these environment variables limit its numerical
# libraries to one thread, unless the user has set them.
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class _Death(RunFailure):
    """The worker process ended during a run, though perhaps not because of that run."""


class _Process:
    """One worker process, with a temporary folder of files through which it can be watched."""

    def __init__(self) -> None:
        self._files = tempfile.TemporaryDirectory(prefix="tuner-", ignore_cleanup_errors=True)
        self._folder = Path(self._files.name)
        self._programs: dict[bytes, Path] = {}
        np.array([0, NO_RUN], np.int64).tofile(self._folder / worker.POSITION)
        (self._folder / worker.TRACEBACK).touch()
        # A Dask worker is a daemon process. Python forbids those to have children, which could be
        # left behind. Ours end by themselves when their parent does, so the ban is lifted.
        multiprocessing.current_process().daemon = False
        self._executor = loky.ProcessPoolExecutor(
            max_workers=1,
            timeout=_SECONDS_IDLE,
            initializer=worker.start,
            initargs=(self._folder, os.getpid()),
            env={name: os.environ.get(name, "1") for name in _THREAD_LIMITS},
        )

    def play(
        self, program: bytes, player: Player, runs: range, cap: Integers, timeout: float
    ) -> Outcomes | RunFailure:
        """Play the `runs`, and return their outcomes or the failure that the worker caught.

        If this raises instead, the process is hung, dead or still busy, and must be closed.
        """
        # A program may be large, so it is written to a file once, and not sent with each job.
        if program not in self._programs:
            self._programs[program] = self._folder / f"program {len(self._programs)}"
            self._programs[program].write_bytes(program)
        future = self._executor.submit(worker.play, self._programs[program], player, runs)
        watched, since = NO_RUN, time.monotonic()
        while not concurrent.futures.wait([future], _SECONDS_BETWEEN_CHECKS).done:
            process, run = self._position()
            if not cap[0]:
                raise concurrent.futures.CancelledError
            # Before its first run, the worker is still importing modules. It gets at least
            # `RUN_TIMEOUT` for that, however short `timeout` is.
            limit = max(timeout, RUN_TIMEOUT) if run < 0 else timeout
            if run != watched:
                watched, since = run, time.monotonic()
            elif time.monotonic() - since > limit:
                self._request_traceback(process)
                cause = f"no result after {limit:g} seconds (run_timeout)"
                raise RunFailure(run, cause, self._traceback())
        try:
            result: Outcomes | RunFailure = future.result()
        except loky.BrokenProcessPool as error:
            code = "".join(f": {x}" for x in re.findall(r"workers are \{(.*?)\}", str(error)))
            cause = f"the end of its process{code}"
            raise _Death(self._position()[1], cause, self._traceback()) from None
        return result

    def close(self, by_force: bool) -> None:
        """End the worker, and every process that its runs started."""
        group = self._position()[0]
        self._executor.shutdown(kill_workers=by_force)
        _kill_group(group)
        self._files.cleanup()

    def _request_traceback(self, process: int) -> None:
        """Ask a hung worker to write down where it is stuck, and wait up to a second for that.

        The signal does not kill it, so `close` can still find the processes that it started.
        """
        if process and sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGUSR2)
            for _ in range(10):
                time.sleep(_SECONDS_BETWEEN_CHECKS)
                if self._traceback():
                    return

    def _position(self) -> list[int]:
        """Return the worker's process id, or 0 if it is not running, and the number of its run."""
        return list(map(int, np.fromfile(self._folder / worker.POSITION, np.int64)))

    def _traceback(self) -> list[Frame]:
        """Return the frames that the worker wrote when it crashed or was asked, outermost first."""
        text = (self._folder / worker.TRACEBACK).read_text(errors="replace")
        found = re.findall(r'File "(.*)", line (\d+) in (.*)', text)
        return [(file, int(line), function) for file, line, function in reversed(found)]


# Workers wait here between jobs, because starting one is slow.
_idle: list[_Process] = []


def in_a_process(
    program: bytes, player: Player, runs: range, cap: Integers, timeout: float = RUN_TIMEOUT
) -> Outcomes:
    """Play the `runs` in a worker, and raise `RunFailure` for the first one that fails.

    Another thread can cancel them by setting `cap[0]` to 0.
    """
    # A worker may be killed from outside, as when memory runs short. That must not change a result,
    # so the runs get one more try in a new process.
    with contextlib.suppress(_Death):
        return _play_in(_take_idle() or _Process(), program, player, runs, cap, timeout)
    return _play_in(_Process(), program, player, runs, cap, timeout)


def _play_in(process: _Process, *job: Any) -> Outcomes:
    """Let `process` play a job, and afterwards either keep it for the next job or close it."""
    try:
        result = process.play(*job)
    except BaseException:
        process.close(by_force=True)
        raise
    _idle.append(process)
    if isinstance(result, RunFailure):
        raise result
    return result


def in_the_caller(program: object, player: Player, runs: range, timeout: float) -> Outcomes:
    """Play runs with this process's own objects and settings, to compare them with a worker's.

    On Linux a fork plays them, since it has all of that state and cannot alter ours. Elsewhere, or
    if a library's threads make the fork hang or crash, this process plays them itself. A run that
    fails raises `RunFailure`.
    """

    def play() -> Outcomes | RunFailure:
        # The workers have already shown any warnings of these runs.
        with warnings.catch_warnings(action="ignore"):
            return worker.play_runs(lambda: player(program), runs, [0, NO_RUN])

    # A worker has one thread, and sums that are split among more threads round differently.
    with threadpoolctl.threadpool_limits(1):
        result = _in_a_fork(play, timeout) if sys.platform == "linux" else None
        result = play() if result is None else result
    if isinstance(result, RunFailure):
        raise result
    return result


def _in_a_fork(
    play: Callable[[], Outcomes | RunFailure], timeout: float
) -> Outcomes | RunFailure | None:
    """Return the result of `play` from a forked child, or None if that hangs or crashes."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    # Python warns that forking a process with threads may deadlock. The timeout covers that.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        try:
            os.setsid()
            writer.send(play())
        finally:
            os._exit(0)
    writer.close()
    try:
        with reader, contextlib.suppress(EOFError):
            return reader.recv() if reader.poll(timeout) else None
        return None
    finally:
        os.kill(child, signal.SIGKILL)
        _kill_group(child)
        os.waitpid(child, 0)


def _kill_group(leader: int) -> None:
    """Kill the process group of `leader`, which holds the processes that its runs started."""
    if leader and sys.platform != "win32":
        # These errors mean that the whole group has already ended.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def close_processes() -> None:
    """End all idle workers, so that the next study imports the user's files afresh."""
    while process := _take_idle():
        process.close(by_force=False)


def _take_idle() -> _Process | None:
    # Testing for an empty list first would let another thread take the last one in between.
    with contextlib.suppress(IndexError):
        return _idle.pop()
    return None
