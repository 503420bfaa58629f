"""Calls a user's costly function, several at once, and loses no result that was paid for."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from rich.console import Console

_Task = TypeVar("_Task")
_SECONDS_BETWEEN_LINES = 15


def call_all(
    tasks: Sequence[_Task],
    call: Callable[[_Task], float],
    keep: Callable[[_Task, float], None],
    jobs: int,
    is_quick: bool = False,
) -> None:
    """`keep` gets each result as it arrives, one at a time, in a thread that Ctrl-C cannot reach.

    After an exception or Ctrl-C no call starts, and those under way are awaited and kept. A `keep`
    that `is_quick` cannot be left half done, so one job needs no thread for it.
    """
    if is_quick and jobs == 1:
        for task in tasks:
            keep(task, call(task))
        return
    starting, stopping, keeping = threading.Event(), threading.Event(), threading.Lock()

    def work(task: _Task) -> None:
        starting.wait()  # a pool forgets to await a thread if Ctrl-C meets its creation
        if stopping.is_set():
            return
        try:
            result = call(task)
            with keeping:
                keep(task, result)
        except BaseException:
            stopping.set()
            raise

    with ThreadPoolExecutor(jobs) as pool:
        try:
            if jobs == 1:  # in the caller's thread, to which its connections may be bound
                pool.submit(starting.set).result()  # creates the thread before a call is paid
                for task in tasks:
                    pool.submit(keep, task, call(task)).result()
            else:
                futures = [pool.submit(work, task) for task in tasks]
                starting.set()
                for future in futures:
                    future.result()
        finally:
            stopping.set()
            starting.set()


@contextlib.contextmanager
def counting_calls(shown: bool) -> Iterator[Callable[[], None]]:
    """Counts on standard error. Nobody knows how many calls are left, so there is no bar."""
    console = Console(stderr=True, quiet=not shown, highlight=False)
    calls, start = 0, time.monotonic()
    last_line = start

    def words() -> str:
        return f"Scored {calls:,} in {time.monotonic() - start:,.0f} s"

    def count() -> None:
        nonlocal calls, last_line
        calls += 1
        if is_live:
            status.update(words())
        elif time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            console.print(f"{words()}...")

    status, is_live = console.status(words()), shown and console.is_interactive
    with status if is_live else contextlib.nullcontext():
        yield count
    console.print(f"{words()}.")
