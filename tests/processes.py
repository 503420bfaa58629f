"""Real processes, which the tests start and stop."""

import contextlib
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import time

from tuner.cli import main


@contextlib.contextmanager
def running(module, *arguments, as_a_user=False, **options):
    """With `as_a_user`, file permissions bind it even if the tests run as root."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    if as_a_user and os.geteuid() == 0:
        command = ["setpriv", "--bounding-set=-dac_override", *command]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, **streams | options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def killed_afterwards(*arguments):
    """`tune`, forked from a process that has done the imports. Yields its standard error."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tuner.api.tuning", "tuner.cli.tuning"])
    ours, theirs = socket.socketpair()
    process = context.Process(target=_tune, args=(theirs, arguments))
    with theirs:
        process.start()
    with ours, ours.makefile(encoding="utf-8") as errors:
        try:
            yield errors
        finally:
            process.kill()
            process.join()
    assert process.exitcode == -signal.SIGKILL


def _tune(errors, arguments):
    sys.stderr = errors.makefile("w", encoding="utf-8")
    main(list(arguments))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
