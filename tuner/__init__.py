"""Tune best-arm identification algorithms by simulation, and certify the winner.

These names are the whole public API. Every module below is private.
"""

import importlib
from typing import TYPE_CHECKING

from tuner.errors import InputError, InputWarning

if TYPE_CHECKING:
    from tuner.api import Study, evaluate, front, load_study, tune

__all__ = ["InputError", "InputWarning", "Study", "evaluate", "front", "load_study", "tune"]


def __getattr__(name: str) -> object:
    # On first use, because numba, Optuna and pandas would make `tune --help` take seconds.
    if name in __all__:
        return getattr(importlib.import_module("tuner.api"), name)
    raise AttributeError(f"module 'tuner' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
