"""Reads space files, which say what a study tunes, on which problems, and to what accuracy.

`loading.py` is the place to start. This package also reads stored configurations such as best.json,
and upgrades the files of older releases.
"""

from tuner.space.loading import Space, load_space

__all__ = ["Space", "load_space"]
