"""The `tune` command: thin wrappers around the public API."""

from tuner.cli.running import main

__all__ = ["main"]
