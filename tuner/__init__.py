"""Tune best-arm identification algorithms by simulation, and certify the winner.

These names and the module `tuner.rule` are the whole public API. Every other module is private.
"""

import importlib
from typing import TYPE_CHECKING

from tuner.errors import InputError, InputWarning, NotCertifiedError

if TYPE_CHECKING:
    from tuner import rule
    from tuner.api.curves import curve
    from tuner.api.deciding import decide
    from tuner.api.exporting import export
    from tuner.api.inspecting import front, load_study, report, stress
    from tuner.api.measuring import evaluate, list_algorithms
    from tuner.api.picking import pick
    from tuner.api.picking_from_logs import pick_from_logs
    from tuner.api.runs import instances, trace
    from tuner.api.serving import dashboard
    from tuner.api.starting import init
    from tuner.api.study import Study
    from tuner.api.sweeping import sweep, sweep_chart
    from tuner.api.tuning import estimate, tune, tune_simulator
    from tuner.live.experiment import Experiment

__all__ = [
    "Experiment",
    "InputError",
    "InputWarning",
    "NotCertifiedError",
    "Study",
    "curve",
    "dashboard",
    "decide",
    "estimate",
    "evaluate",
    "export",
    "front",
    "init",
    "instances",
    "list_algorithms",
    "load_study",
    "pick",
    "pick_from_logs",
    "report",
    "rule",
    "stress",
    "sweep",
    "sweep_chart",
    "trace",
    "tune",
    "tune_simulator",
]

_HOMES = {
    "api.curves": ("curve",),
    "api.deciding": ("decide",),
    "api.exporting": ("export",),
    "api.inspecting": ("front", "load_study", "report", "stress"),
    "api.measuring": ("evaluate", "list_algorithms"),
    "api.picking": ("pick",),
    "api.picking_from_logs": ("pick_from_logs",),
    "api.runs": ("instances", "trace"),
    "api.serving": ("dashboard",),
    "api.starting": ("init",),
    "api.study": ("Study",),
    "api.sweeping": ("sweep", "sweep_chart"),
    "api.tuning": ("estimate", "tune", "tune_simulator"),
    "live.experiment": ("Experiment",),
}


def __getattr__(name: str) -> object:
    # On first use, because numba, Optuna and pandas would make `tune --help` take seconds.
    if name == "rule":
        return importlib.import_module("tuner.rule")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"tuner.{home}"), name)
    raise AttributeError(f"module 'tuner' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
