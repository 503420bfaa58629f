"""The records into which the logs of every evaluation tool are read, and helpers to fill them.

A run is one evaluation of one candidate, such as a model with a prompt, on one task. A task is a
set of test items. Prompts and items are kept only as hashes, which is enough to compare them.
"""

import json
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tuner.hashing import digest
from tuner.redaction import is_secret_name, redacted

_LONGEST = 60  # A text of more characters than this is shortened before it becomes part of a name.


class ItemResult(NamedTuple):
    """One try of one item."""

    id: str  # This is the item's id within its task.
    # This maps each metric (a kind of score) to a number or a letter grade. If the call failed,
    # there are no scores.
    scores: Mapping[str, float | str]
    content: object = None  # This hash of the item itself is the same in every run on it.
    uuid: str | None = None  # If several logs hold a copy of this result, the copies share this id.
    label: str | None = None  # This replaces the id, if every item has a label of its own.
    prompt: str | None = None  # This is a hash of the prompt as it was sent.
    template: str | None = None  # This is a hash of that prompt without the item's own input.
    # This maps each field of the item's data, such as `document`, to a hash of its value. Items
    # that share a value may belong together, as the questions on one document do.
    fields: Mapping[str, int] = {}


@dataclass(frozen=True)
class EvalRun:
    """One evaluation of one candidate on one task."""

    path: Path
    task: str
    # The settings are all that the log records and that could change a score. A key that begins
    # with _ is not shown in a candidate's name, as its value is too long or would mean nothing.
    settings: Mapping[str, Any]
    samples: Sequence[ItemResult]
    # Given some ids, this returns the command-line flags that make the tool run just those items.
    flags: Callable[[Sequence[str]], list[str]]
    ids: Iterable[str] = ()  # The log lists these items of the task, whether it ran them or not.
    size: int = 0  # The task has this many items. 0 means that the log does not say.
    # With several metrics, the user is asked to choose one. These metrics are offered too, but do
    # not count in deciding whether to ask.
    spare_metrics: Sequence[str] = ()
    # The tool itself treats items that share a value of these fields as belonging together.
    clusters: Sequence[str] = ()
    # This is true if the file's format omits settings that the same tool's other formats record.
    lacks_settings: bool = False


def settings_of(recorded: Mapping[str, Any] | None, harmless: set[str]) -> dict[str, Any]:
    """Return the recorded settings without empty ones, credentials and `harmless` keys.

    The caller lists as `harmless` the settings that cannot change a score, such as a batch size.
    """
    kept = {
        key: settings_of(value, harmless) if isinstance(value, dict) else value
        for key, value in (recorded or {}).items()
        if key not in harmless and not (is_secret_name(key) and isinstance(value, str))
    }
    return {key: value for key, value in kept.items() if value not in (None, {})}


def hashed(*values: object) -> str:
    return digest(text_of(values))[:16]


def hashed_fields(fields: Mapping[str, Any] | None) -> dict[str, int]:
    """Return a hash of each field that is a text or a whole number, as a document's id is."""
    return {
        key: zlib.crc32(ascii(value).encode())
        for key, value in (fields or {}).items()
        if isinstance(value, str | int)
    }


def text_of(value: object) -> str:
    """Return a text as it is, and any other value as JSON, which is equal for equal values."""
    return (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    )


def clipped(text: str) -> str:
    """Return the text as one short line without credentials. If that changed it, add its hash."""
    line = " ".join(redacted(text).split())
    if len(line) > _LONGEST:
        line = f"{line[:24]}…{line[-24:]}"
    return text if line == text else f"{line} #{digest(text)[:10]}"
