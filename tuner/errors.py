"""The errors and the warning that users meet, and help in wording them."""

import difflib
from collections.abc import Iterable

_MOST_NAMES = 30


class InputError(ValueError):
    """A file, folder or argument cannot be used. The message says where and how to mend it."""


class SimulationError(InputError):
    """A configuration raised an error in a run, or gave no usable result."""


class NotCertifiedError(Exception):
    """The configuration that was asked for could not be certified."""


class InputWarning(UserWarning):
    """Something in a file is allowed, but probably not what was meant."""


def suggest(word: object, known: Iterable[str]) -> str:
    """A sentence that offers the known name closest to `word`, or else lists them."""
    names = list(known)
    closest = difflib.get_close_matches(str(word).casefold(), names, n=1)
    if closest:
        return f"Did you mean {closest[0]}?"
    if len(names) > _MOST_NAMES:
        names[_MOST_NAMES:] = [f"and {len(names) - _MOST_NAMES:,} more"]
    return f"Choose from: {', '.join(names)}."


def missing_extra(extra: str) -> InputError:
    return InputError(
        f'This needs the extra `{extra}`. In a clone of best-arm-tuner: pip install ".[{extra}]"'
    )
