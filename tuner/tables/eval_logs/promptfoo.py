"""Reads the output of the evaluation tool promptfoo, which may be JSON, JSON Lines or CSV.

promptfoo's results form a table. Each row is a test, which we call an item, with its variables and
its assertions. Each column is a pair of a provider (a model with its settings) and a prompt, and
becomes one "run", which is our record of a candidate's results.
"""

import csv
import io
import itertools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tuner.tables.cells import plain
from tuner.tables.eval_logs.runs import (
    EvalRun,
    ItemResult,
    clipped,
    hashed,
    hashed_fields,
    settings_of,
    text_of,
)
from tuner.tables.header import WITHIN
from tuner.tables.limits import opened

# This `failureReason` marks a failed call. A result's key `error` cannot be used for that, because
# it is set for wrong answers too.
_ERROR = "2"
# In CSV, a candidate's column has a header of the form "[provider] prompt".
_CANDIDATE = re.compile(r"\[(.+?)\] (.*)", re.DOTALL)
# Every CSV file of promptfoo has a column "Grader Reason". The character before that header shows
# the separator, which a spreadsheet may have changed.
_CSV_MARK = re.compile(rb'(?P<separator>[,;\t])[ "]*grader reason', re.IGNORECASE)
# These characters must be escaped in a JavaScript regular expression.
_SPECIAL = re.compile(r"[\\^$.*+?()[\]{}|]")
# These settings of a provider cannot change a score.
_HARMLESS = {"delay", "basePath", "maxRetries", "prompts"}


def is_output(content: Any) -> bool:
    """Return whether the parsed content of a JSON file is promptfoo's output."""
    results = content.get("results") if isinstance(content, dict) else None
    return isinstance(results, dict) and isinstance(results.get("results"), list)


def is_line(line: Any) -> bool:
    """Return whether a parsed line of JSON is one of promptfoo's results."""
    return isinstance(line, dict) and {"promptIdx", "provider", "testCase"} <= line.keys()


def _is_header(cells: Sequence[str]) -> bool:
    return "grader reason" in map(plain, cells) and any(_CANDIDATE.match(x.strip()) for x in cells)


def from_results(
    path: Path, results: Iterable[Mapping[str, Any]], config: Mapping[str, Any] | None = None
) -> Iterator[EvalRun]:
    """Yield a run for each column of results. Only JSON has the `config`, with the settings."""
    # A column is known by its position, its provider and its prompt.
    columns: dict[tuple[int, str, str], list[ItemResult]] = defaultdict(list)
    descriptions: dict[str, str | None] = {}
    checks: dict[str, list[object]] = defaultdict(list)
    for _, column, sample in sorted(map(_essentials, results), key=lambda result: result[0]):
        # Tests with the same variables are different items if they assert different things.
        if sample.content not in (known := checks[sample.id]):
            known.append(sample.content)
        if place := known.index(sample.content):
            sample = sample._replace(id=f"{sample.id} ({place + 1})")
        descriptions[sample.id] = sample.label
        columns[column].append(sample)

    def flags(ids: Sequence[str]) -> list[str]:
        """Return the command-line flags that select these tests by their descriptions.

        If any has no description, return no flags, so that promptfoo runs all tests.
        """
        wanted = sorted({descriptions.get(id_) or "" for id_ in ids})
        escaped = (_SPECIAL.sub(r"\\\g<0>", text).replace("\n", r"\n") for text in wanted)
        return ["--filter-pattern", f"^({'|'.join(escaped)})$"] if all(wanted) else []

    # A provider may be listed twice with other settings, and then has the same name twice.
    times, names = Counter[tuple[str, str]](), {}
    for column in sorted(columns):
        times[column[1:]] += 1
        names[column] = column[1] + (f" ({times[column[1:]]})" if times[column[1:]] > 1 else "")
    providers = [*dict.fromkeys(names.values())]
    for column, name in names.items():
        own = {"model": name, "prompt": column[2]}
        recorded = _settings(config, providers.index(name), len(providers)) if config else {}
        yield EvalRun(
            path,
            task="",
            # The model and prompt come first in the candidate's name, and no recorded setting may
            # replace them.
            settings=own | recorded | own,
            samples=columns[column],
            flags=flags,
            spare_metrics=["pass"],
            lacks_settings=not config,
        )


def _settings(config: Mapping[str, Any], place: int, count: int) -> dict[str, Any]:
    """Return the settings of the provider at `place` among `count`, and those for all tests.

    Keys that should not appear in the candidate's name begin with _.
    """
    listed: Any = config.get("providers")
    default = config.get("defaultTest")
    # If the list of providers cannot be matched with the columns, the whole list counts as a
    # setting. Any change to it then makes each column a new candidate.
    provider = (
        listed[place] if isinstance(listed, list) and len(listed) == count else text_of(listed)
    )
    provider = {"id": provider} if isinstance(provider, str) else dict(provider)
    own = dict(provider.pop("config", None) or {})
    settings = {
        "model_name": own.pop("model", None),
        **own,
        "_provider": provider,
        "_env": config.get("env"),
        "_options": default.get("options") if isinstance(default, dict) else default,
    }
    return settings_of(settings, _HARMLESS)


def _essentials(result: Mapping[str, Any]) -> tuple[int, tuple[int, str, str], ItemResult]:
    """Return a result's row and column in promptfoo's table, and what we keep of it."""
    test, provider, prompt = result["testCase"], result["provider"], result["prompt"]
    values = [f"{key}={text_of(x)}" for key, x in sorted(test.get("vars", {}).items())]
    scores = {}
    call_failed = str(result.get("failureReason")) == _ERROR
    if not (call_failed or _grader_failed(result.get("gradingResult"))):
        scores = {"score": float(result["score"]), "pass": float(result["success"])}
        scores = dict(result.get("namedScores") or {}) | scores
    checks = [[check.get("type"), check.get("value")] for check in test.get("assert") or []]
    sample = ItemResult(
        clipped(", ".join(filter(None, [test.get("description"), *values])) or "no vars"),
        scores,
        hashed(checks) if checks else None,
        result.get("id"),
        test.get("description"),
        hashed(prompt["raw"], prompt.get("config") or None) if scores and "raw" in prompt else None,
        fields=hashed_fields({**test.get("vars", {}), **(test.get("metadata") or {})}),
    )
    column = result.get("promptIdx", 0), provider.get("label") or provider["id"], prompt["label"]
    return result.get("testIdx", 0), column, sample


def _grader_failed(grading: Mapping[str, Any] | None) -> bool:
    """Return whether any assertion's grader failed.

    promptfoo scores that as a wrong answer, but here it counts as a missing score.
    """
    if not grading:
        return False
    parts = grading.get("componentResults") or []
    return bool((grading.get("metadata") or {}).get("graderError")) or any(
        map(_grader_failed, parts)
    )


def from_csv(path: Path) -> Iterator[EvalRun]:
    """Yield the runs in a CSV file, or none if promptfoo did not write it."""
    with opened(path) as file:
        if not (found := _CSV_MARK.search(file.read(100_000))):
            return
        file.seek(0)
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        rows = csv.reader(text, delimiter=found["separator"].decode(), skipinitialspace=True)
        if header := next(filter(_is_header, itertools.islice(rows, WITHIN)), None):
            try:
                yield from from_results(path, _results_in([*map(str.strip, header)], rows))
            except ValueError as error:
                raise ValueError(
                    f"the row that ends on line {rows.line_num} has a bad score ({error})"
                ) from None


def _results_in(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[dict[str, Any]]:
    """Yield the results in rows of CSV, in the form that the JSON output gives them.

    After the test's own columns, each candidate has a block that begins with its output and status.
    """
    starts = [
        k
        for k in range(len(header) - 1)
        if plain(header[k + 1]) == "status" and header[k].startswith("[")
    ]
    for row in (row for row in rows if any(row)):
        values = {key: x for key, x in zip(header[: starts[0]], row, strict=False) if x}
        test = {"description": values.pop("Description", None), "vars": values}
        for start, stop in zip(starts, [*starts[1:], len(header)], strict=True):
            block = dict(zip(map(plain, header[start:stop]), row[start:stop], strict=False))
            if block.get("status") and (named := _CANDIDATE.fullmatch(header[start])):
                yield {
                    "testCase": test,
                    "promptIdx": start,
                    "provider": {"id": named[1]},
                    "prompt": {"label": named[2]},
                    "failureReason": _ERROR if block["status"] == "ERROR" else 0,
                    "score": block["score"].replace(",", "."),
                    "success": block["status"] == "PASS",
                    "namedScores": json.loads(block.get("named scores") or "{}"),
                }
