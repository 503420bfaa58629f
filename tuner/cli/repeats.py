"""Refuses an option that is given twice although it holds only one value.

Typer would silently keep the last one, so that `--control A --control B` would ignore A.
"""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperGroup


class GroupWithoutRepeats(TyperGroup):
    """Checks the options of `tune` itself, and those of whichever subcommand it calls."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        _refuse_repeats(command, ctx, rest)
        return name, command, rest


def _refuse_repeats(command: Any, context: Any, words: list[str]) -> None:
    """Parse the words with the command's own parser, which lists each use of an option."""
    own = command.context_class(command, parent=context, **command.context_settings)
    _, _, given = command.make_parser(own).parse_args(list(words))
    for option, times in Counter(given).items():
        if times > 1 and not option.multiple:
            spellings = " or ".join([*option.opts, *option.secondary_opts])
            raise typer.TyperException(f"{spellings} is given {times} times. Give it once.")
