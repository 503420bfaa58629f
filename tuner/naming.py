"""Names and hashes for candidates and items of any type, which are the same in every process.

A candidate is a prompt, model or agent that is compared, and an item is a test case. A log of
scores refers to both by name, and its scores are used again only if the names still match. So any
change to what these functions return makes users pay again for the scores that they have logged.
"""

import contextlib
import functools
import inspect
import math
import re
from collections.abc import Callable, Mapping, Set
from pathlib import PurePath
from typing import Any

from tuner.hashing import digest, text_digest
from tuner.redaction import redacted, without_credentials, without_secrets
from tuner.tables.spreadsheet import from_text

_LONGEST = 80  # A name of more characters is shortened.
_SHOWN = 24  # A shortened name keeps so many characters at each end.
# Objects within objects are hashed down to this depth. Deeper ones tend to be connections and
# caches, which change from run to run.
_DEEPEST = 3
_MOST_NUMBERS = 10_000  # A larger array is hashed by an evenly spaced sample of its numbers.
_SHORTENED = re.compile(r".*#[0-9a-f]{12}")


def name_of(value: object) -> str:
    """Return `str(value)` if that is a reliable name, and otherwise its type and a hash.

    The text is unreliable if it holds a memory address, if it depends on the order of a set or
    dict, or if it is a display that spans lines or leaves parts out, as that of a large array does.
    """
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        value = dict(sorted(value.items(), key=lambda pair: str(pair[0])))
    text = str(value)
    if " at 0x" in text or "\n" in text or "..." in text or _is_unordered(value, text):
        kind = getattr(value, "__name__", type(value).__name__)
        return f"{kind} #{digest(_content(value))[:12]}"
    return text


def bare_name(value: object) -> str:
    """Return the name without spaces around it, as it would be read from a table's cell."""
    return name_of(value).strip()


def short(name: str, hide: Callable[[str], str] = without_secrets) -> str:
    """Return a name as a screen shows it: one short line, with what `hide` masks left out.

    A name that has to be changed for this ends in a hash of the whole name, so that different names
    stay different. E-mail addresses stay by default, since an A/B test may compare two senders.
    """
    shown = name if is_shortened(name) else hide(name)
    if 0 < len(name) <= _LONGEST and name == from_text(shown.strip()) and name.isprintable():
        return name
    line = "".join(filter(str.isprintable, " ".join(shown.split())))
    if len(line) > 2 * _SHOWN:  # The end is kept, since prompts often differ only there.
        line = f"{line[:_SHOWN]}…{line[-_SHOWN:]}"
    return f"{line} #{digest(name)[:12]}".lstrip()


def log_name(name: str) -> str:
    """Return a name as a log of scores spells it, which is short and has no e-mail address."""
    return short(name, redacted)


def former_log_name(name: str) -> str:
    """Return a name as earlier releases wrote it into logs.

    They masked credentials such as `api_key=…`, but neither e-mail addresses nor secrets in a
    sentence, such as "the password is tulip". So the result may hold those, and is meant for
    matching such logs and for hashing.
    """
    return short(name, without_credentials)


def whole_text(value: object) -> str:
    """Return a candidate as a page shows it: its text or its source, without secrets."""
    if inspect.isfunction(value):
        with contextlib.suppress(OSError):
            return redacted(inspect.getsource(value))
    return redacted(str(value) if isinstance(value, Mapping | list) else name_of(value))


def is_shortened(name: str) -> bool:
    """Return whether the name ends in a hash, as `short` and `name_of` add one."""
    return bool(_SHORTENED.fullmatch(name))


def fingerprint(value: object) -> int:
    """Return a hash of 40 bits of the content of `value`, with which to notice edits.

    It misses some edits, such as those to a list or a dict that a function uses as a global, to
    objects deeper than `_DEEPEST`, or to the unsampled numbers of a large array.
    """
    return int(digest(_content(value))[:10], 16)


def _is_unordered(value: object, text: str) -> bool:
    """Return whether the value holds a set, or an inner dict that `name_of` has not sorted."""
    return isinstance(value, Set) or "{" in text[isinstance(value, Mapping) :]


def _content(value: Any, depth: int = 0, above: tuple[int, ...] = ()) -> Any:
    """Return what `value` holds as JSON values, which can be hashed.

    `depth` counts the objects and functions that enclose it. `above` has the ids of all enclosing
    values, so that a value that refers to itself does not recurse for ever.
    """
    if value is None or isinstance(value, str | bool):
        return value
    if id(value) in above or depth > _DEEPEST:
        return None

    def inner(part: object, deeper: int = 0) -> Any:
        return _content(part, depth + deeper, (*above, id(value)))

    if isinstance(value, bytes | bytearray):
        return text_digest(value.hex())
    if isinstance(value, Mapping):
        return sorted(([inner(key), inner(x)] for key, x in value.items()), key=digest)
    if isinstance(value, list | tuple):
        return [inner(x) for x in value]
    if isinstance(value, Set):
        return sorted(map(inner, value), key=digest)
    if isinstance(value, functools.partial):
        return inner([value.func, value.args, value.keywords])
    if inspect.ismethod(value):
        return inner([value.__func__, value.__self__])
    if inspect.isfunction(value):
        return inner(_parts_of_function(value), 1)
    if inspect.iscode(value):  # The bytecode is left out, as it changes with Python's version.
        return inner([value.co_names, value.co_consts])
    if inspect.isclass(value) or inspect.ismodule(value):
        return value.__name__
    if hasattr(value, "reshape") and (size := math.prod(value.shape)) > _MOST_NUMBERS:
        return inner([size, value.reshape(-1)[:: size // _MOST_NUMBERS + 1]])
    for method in ("to_dict", "tolist", "tobytes"):  # These serve frames, arrays and pictures.
        if callable(convert := getattr(value, method, None)):
            return inner(convert())
    slots = [x for kind in type(value).__mro__ for x in getattr(kind, "__slots__", ())]
    fields = getattr(value, "__dict__", None) or {x: getattr(value, x, None) for x in slots}
    if fields and not isinstance(value, PurePath):  # A path's fields are only caches.
        return [type(value).__name__, inner(fields, 1)]
    return re.sub(r" at 0x\w+", "", str(value))


def _parts_of_function(function: Any) -> list[object]:
    """Return a function's code, and the texts and numbers that it uses, such as a prompt."""
    source: object = function.__code__
    with contextlib.suppress(OSError):
        source = inspect.getsource(function)
    captured = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # A closure's variable may not be set yet.
            captured.append(cell.cell_contents)
    captured += [function.__globals__.get(name) for name in function.__code__.co_names]
    constants = [x for x in captured if isinstance(x, str | float | int | tuple)]
    return [
        function.__qualname__,
        source,
        function.__defaults__,
        function.__kwdefaults__,
        constants,
    ]
