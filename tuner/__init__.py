"""Tune best-arm identification algorithms by simulation, and certify the winner.

The names in `__init__.pyi` are the whole public API. Every other module is private.
"""

import lazy_loader

# Each public name is imported on first use, because otherwise numba, Optuna and pandas would make
# `tune --help` take seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
