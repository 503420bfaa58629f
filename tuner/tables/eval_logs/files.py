"""Finds the logs of evaluation tools in a file or folder, and passes each to its tool's reader.

`formats.read` calls `read_eval_log` for every path, so a log is told from an ordinary table by its
content. In a folder, files that are not logs are passed over. A run here is one evaluation of a
model and prompt on a set of test items.
"""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tuner.errors import InputError
from tuner.tables.eval_logs import inspect_ai, lm_eval, promptfoo
from tuner.tables.eval_logs.joining import EvalLog, joined
from tuner.tables.eval_logs.runs import EvalRun
from tuner.tables.limits import check_file, format_of, opened
from tuner.tables.typed import json_lines

_MOST_FILES = 100_000
# To recognise a JSON Lines log, this many bytes of its first line are searched for keys that
# lm-eval or promptfoo write.
_LONGEST_LINE = 10_000_000


def read_eval_log(path: Path, wanted: Sequence[str]) -> EvalLog | None:
    """Return the logs in a file or folder as one table, or None if it holds some other table."""
    files = _files_in(path) if path.is_dir() else [path]
    runs: list[EvalRun] = []
    for file in (file for file in files if format_of(file) in _READERS):
        try:
            if file != path:  # `formats.read` has checked the path itself.
                check_file(file)
            runs += _READERS[format_of(file)](file)
        # The clause for ValueError would catch this too, and reword its message.
        except InputError:
            raise
        except (KeyError, TypeError, AttributeError, IndexError, RecursionError) as error:
            raise InputError(f"{file} is not as its tool writes it: {error!r}.") from None
        except (ValueError, csv.Error) as error:
            raise InputError(f"Cannot read {file}: {str(error).rstrip('.')}.") from None
    if runs:
        return joined(path, runs, wanted)
    if path.is_dir() and not any(file.suffix.casefold() in (".parquet", ".pq") for file in files):
        raise InputError(
            f"{path} holds no Parquet files, and no log of Inspect, lm-eval (with --log_samples) "
            "or promptfoo."
        )
    return None


def _files_in(folder: Path) -> list[Path]:
    """Return the files in a folder and its subfolders, except for hidden ones."""
    found = list(itertools.islice(folder.rglob("*"), _MOST_FILES + 1))
    if len(found) > _MOST_FILES:
        raise InputError(f"{folder} has more than {_MOST_FILES:,} files. Name the folder of logs.")
    return sorted(
        file
        for file in found
        if file.is_file() and not any(x.startswith(".") for x in file.relative_to(folder).parts)
    )


def _in_json(file: Path) -> Iterable[EvalRun]:
    with opened(file) as raw:
        content = json.load(raw)
    if inspect_ai.is_log(content):
        yield inspect_ai.from_content(file, content)
    elif promptfoo.is_output(content):
        yield from promptfoo.from_results(
            file, content["results"]["results"], content.get("config")
        )


def _in_json_lines(file: Path) -> Iterable[EvalRun]:
    with opened(file) as raw:  # Search the bytes first, since another file need not be valid JSON.
        if not re.search(rb'"filtered_resps"|"promptIdx"', raw.readline(_LONGEST_LINE)):
            return
    with io.TextIOWrapper(opened(file), "utf-8-sig") as text:
        lines = (record for _, record in json_lines(file, text))
        first = next(lines)
        if lm_eval.is_line(first):
            yield lm_eval.from_lines(file, itertools.chain([first], lines))
        elif promptfoo.is_line(first):
            yield from promptfoo.from_results(file, itertools.chain([first], lines))


# Each reader yields the runs in a file, and none if the file is no log.
_READERS = {
    ".eval": inspect_ai.from_archive,
    ".json": _in_json,
    ".jsonl": _in_json_lines,
    ".csv": promptfoo.from_csv,
}
