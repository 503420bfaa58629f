"""Provides `tuner.dashboard`, which shows a study's trials in the web app optuna-dashboard."""

import contextlib
import sys
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server

from tuner.api.options import SharedOptions
from tuner.api.study import StudySource, opened
from tuner.errors import InputError, missing_extra
from tuner.study.store.trials import read_only_storage

_LOOPBACK = "127.0.0.1"


class _Server(ThreadingMixIn, WSGIServer):
    """Serves each connection in a thread of its own.

    The dashboard's own server has one thread, so a browser's idle connection would block all
    others.
    """

    daemon_threads = True


def dashboard(study: StudySource, *, port: int = 8080) -> None:
    """Serve a study's trials in optuna-dashboard, until the process is interrupted.

    The dashboard is read-only, and only this machine can reach it.

    Args:
        study: A `Study`, or the path of its folder.
        port: The port to listen on.

    Raises:
        InputError: The extra `dashboard` is not installed, the study has no trials, or the port
            cannot be used.
    """
    options, loaded = SharedOptions.of(port=port), opened(study)
    try:
        from optuna_dashboard import wsgi
    except ImportError:
        raise missing_extra("dashboard") from None
    if not loaded._trials:
        raise InputError(f"{loaded.path} has no trials yet.")
    storage = read_only_storage(loaded._folder.database)
    try:
        server = make_server(_LOOPBACK, options.port, wsgi(storage), _Server)
    except OSError as error:
        raise InputError(f"Cannot use port {port}: {error.strerror}. Choose another.") from None
    print(f"Open http://{_LOOPBACK}:{port}/. Only best.json is certified.", file=sys.stderr)
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()
