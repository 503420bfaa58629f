"""The output of promptfoo, as JSON, JSON Lines or CSV."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tuner.hashing import digest
from tuner.shell import other_command
from tuner.tables.eval_logs.runs import Run, Sample, clipped, spelt

_ERROR = 2  # of `failureReason`; a wrong answer is 1, and has an `error` too
_CANDIDATE = re.compile(r"\[(.+?)\] (.*)", re.DOTALL)
_SPECIAL = re.compile(r"[\\^$.*+?()[\]{}|]")  # in its regular expressions


def is_output(content: Any) -> bool:
    results = content.get("results") if isinstance(content, dict) else None
    return isinstance(results, dict) and isinstance(results.get("results"), list)


def is_line(line: Any) -> bool:
    return isinstance(line, dict) and {"promptIdx", "provider", "testCase"} <= line.keys()


def is_header(cells: Sequence[str]) -> bool:
    return "Grader Reason" in cells and any(map(_CANDIDATE.fullmatch, cells))


def from_results(path: Path, results: Iterable[Mapping[str, Any]]) -> Iterator[Run]:
    samples, descriptions = defaultdict(list), {}
    for result in results:
        test, provider = result["testCase"], result["provider"]
        values = [f"{key}={spelt(x)}" for key, x in sorted(test.get("vars", {}).items())]
        item = clipped(", ".join(filter(None, [test.get("description"), *values])) or "no vars")
        descriptions[item] = test.get("description")
        scores = {}
        if result.get("failureReason") != _ERROR:
            scores = {"score": float(result["score"]), "pass": float(result["success"])}
            scores = dict(result.get("namedScores") or {}) | scores
        candidate = provider.get("label") or provider["id"], result["prompt"]["label"]
        samples[candidate].append(Sample(item, scores, None, result.get("id"), descriptions[item]))
    for (provider, prompt), own in samples.items():
        yield _run(path, provider, prompt, own, descriptions)


def from_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[Run]:
    """After the test's own columns, each candidate has a block that begins with its output."""
    starts = [k for k in range(len(header) - 1) if header[k + 1] == "Status"]

    def results() -> Iterator[dict[str, Any]]:
        for row in (row for row in rows if any(row)):
            values = {key: x for key, x in zip(header[: starts[0]], row, strict=False) if x}
            test = {"description": values.pop("Description", None), "vars": values}
            for start, stop in zip(starts, [*starts[1:], len(header)], strict=True):
                block = dict(zip(header[start:stop], row[start:stop], strict=False))
                if block.get("Status") and (named := _CANDIDATE.fullmatch(header[start])):
                    yield {
                        "testCase": test,
                        "provider": {"id": named[1]},
                        "prompt": {"label": named[2]},
                        "failureReason": _ERROR if block["Status"] == "ERROR" else 0,
                        "score": block["Score"].replace(",", "."),
                        "success": block["Status"] == "PASS",
                        "namedScores": json.loads(block.get("Named Scores") or "{}"),
                    }

    return from_results(path, results())


def _run(
    path: Path, provider: str, prompt: str, samples: list[Sample], described: Mapping[str, Any]
) -> Run:
    def command(ids: Sequence[str]) -> str:
        words = ["--filter-providers", _any_of([provider]), "--filter-prompts", _any_of([prompt])]
        # It can pick tests only by their descriptions, so without those it runs them all.
        if all(descriptions := [described.get(item) for item in ids]):
            words += ["--filter-pattern", _any_of(sorted({*map(str, descriptions)}))]
        output = path.with_name(f"more-{digest(provider, prompt, sorted(ids))[:8]}.json")
        return other_command("promptfoo", "eval", *words, "--output", output)

    return Run("", {"model": provider, "prompt": prompt}, samples, command, spare_metrics=["pass"])


def _any_of(texts: Iterable[str]) -> str:
    escaped = (_SPECIAL.sub(r"\\\g<0>", text).replace("\n", r"\n") for text in texts)
    return f"^({'|'.join(escaped)})$"
