"""The `tune` command. Each subcommand calls one public function, and prints its result."""

from tuner.cli.running import main

__all__ = ["main"]
