"""The error that is raised when the user's input can be read in several ways.

For each of those ways, a `Question` carries the options that would select it. In a terminal, the
`tune` command lets the user choose one and goes on. Anywhere else, the error's message lists them
all.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from tuner.errors import InputError, for_the_caller, is_command_line
from tuner.shell import flags

_MOST_CHOICES = 8  # Further choices are dropped, to keep the message short.


class Question(InputError):
    """The input can be read in several ways. Each of `choices` holds the keywords for one."""

    def __init__(self, problem: str, choices: Sequence[Mapping[str, Any]]) -> None:
        super().__init__(problem, choices)
        self.problem, self.choices = problem, choices[:_MOST_CHOICES]
        # A caller that knows the user's command sets this, so that each choice is a whole command.
        self.command = ""

    def __str__(self) -> str:
        command = self.command if is_command_line() else ""
        lead = "Run the one that you mean:" if command else "Add the one that you mean:"
        spell = flags if is_command_line() else _keywords
        lines = [f"{command} {spell(**keys)}".strip() for keys in self.choices]
        return "\n  ".join([f"{for_the_caller(self.problem)} {lead}", *lines])


def _keywords(**options: object) -> str:
    """Return the options as they are written in a Python call, such as `arm='variant'`."""
    return ", ".join(f"{key}={value!r}" for key, value in options.items() if value is not None)
