"""The space file: what to tune, on which problems, to what accuracy."""

from tuner.space.loading import Space, load_space

__all__ = ["Space", "load_space"]
