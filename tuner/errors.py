"""The error and the warning that users cause, and help in wording them."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A file, folder or argument cannot be used. The message says where and how to mend it."""


class InputWarning(UserWarning):
    """Something in a file is allowed, but probably not what was meant."""


def suggest(word: object, known: Iterable[str]) -> str:
    """A sentence that offers the known name closest to `word`, or else lists them all."""
    names = list(known)
    closest = difflib.get_close_matches(str(word).casefold(), names, n=1)
    if closest:
        return f"Did you mean {closest[0]}?"
    return f"Choose from: {', '.join(names)}."
