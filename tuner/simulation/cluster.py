"""Connects to the Dask cluster that `--dask` names, so that runs are simulated on its workers."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

import joblib

from tuner.core.compiling import sources_hash
from tuner.errors import InputError, missing_extra

_SECONDS_TO_CONNECT, _SECONDS_FOR_A_WORKER = 4, 10


@contextlib.contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Make joblib, and so `runner.py`, use the scheduler at `address` within this block."""
    try:
        import distributed
    except ImportError:
        raise missing_extra("dask") from None

    # Dask would log long tracebacks of the errors that are explained in plain words below.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({str(error).rstrip('.')}). Start one "
            "with `dask scheduler`, and give its address as tcp://HOST:PORT."
        ) from None
    with client:
        _check_workers(client, address)
        try:
            with joblib.parallel_config(backend="dask", client=client):
                yield
        except Exception:
            # When the scheduler is lost, joblib returns cancelled tasks as if they were results.
            # That leads to errors of many types, so only the client's status tells the cause.
            if client.status == "running":
                raise
            raise InputError(
                f"Lost the Dask scheduler at {address}. A study resumes where it stopped."
            ) from None


def _check_workers(client: Any, address: str) -> None:
    """Refuse a cluster without workers, or with one whose compiled code differs from ours."""
    try:
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except TimeoutError:
        message = f"The scheduler at {address} has no workers. Run `dask worker {address}`."
        raise InputError(message) from None
    versions = client.run(sources_hash, on_error="return")
    for worker, version in versions.items():
        # An `OSError` only means that the worker left the cluster while it was being asked.
        if version != sources_hash() and not isinstance(version, OSError):
            raise InputError(f"The worker {worker} lacks this version of best-arm-tuner.")
