"""Makes Ctrl-C and SIGTERM end the `tune` command promptly, even while numba compiles."""

import contextlib
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator

from tuner.cli.output import INTERRUPTED

HOW_TO_RESUME = "run the same command again to resume."

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SECONDS_OF_GRACE = 1.2  # After a signal, the command has so long to stop by itself.
_SHOW_CURSOR = "\x1b[?25h"  # A progress bar hides the cursor, and a forced exit must restore it.


@contextlib.contextmanager
def stopping_promptly() -> Iterator[None]:
    """Within this block, turn Ctrl-C and SIGTERM into KeyboardInterrupt, and enforce it.

    While numba compiles, that exception can be delayed or swallowed. So Python is also told to
    write each signal's number to a socket, which it does at once. A thread watches that socket, and
    ends the process if the block is not left soon after.
    """
    if threading.current_thread() is not threading.main_thread():  # Only that can handle signals.
        yield
        return
    finished = threading.Event()
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    handlers = [signal.signal(number, signal.default_int_handler) for number in _SIGNALS]
    wakeup = signal.set_wakeup_fd(writer.fileno())
    threading.Thread(target=_watch, args=(reader, finished), daemon=True).start()
    try:
        yield
    finally:
        finished.set()
        signal.set_wakeup_fd(wakeup)
        writer.close()
        for number, handler in zip(_SIGNALS, handlers, strict=True):
            signal.signal(number, handler)


def _watch(reader: socket.socket, finished: threading.Event) -> None:
    """End the process if a signal arrives on `reader`, and `finished` is not set soon after."""
    with reader:
        while received := reader.recv(1):
            if received[0] in _SIGNALS and not finished.wait(_SECONDS_OF_GRACE):
                cursor = _SHOW_CURSOR if sys.stderr.isatty() else ""
                os.write(2, f"{cursor}\nInterrupted: {HOW_TO_RESUME}\n".encode())
                os._exit(INTERRUPTED)  # This is safe, as every write to a study is atomic.
