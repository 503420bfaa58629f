"""Reads the logs of the evaluation tool Inspect, which are .json files or zip archives named .eval.

A log holds one run, which is an evaluation of one model on one task (a set of test items). In
Inspect's words, a sample is a test item, an epoch is one of several tries on it, a scorer grades an
answer, and a reducer combines an item's epochs into one score.
"""

import contextlib
import itertools
import json
import math
import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tuner.tables.eval_logs.runs import (
    EvalRun,
    ItemResult,
    hashed,
    hashed_fields,
    settings_of,
    text_of,
)
from tuner.tables.limits import check_unpacked
from tuner.tables.vocabulary import GRADES

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile  # An .eval is compressed with Zstandard.

_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
# A score's explanation begins like this if the grading model gave no grade. Older versions of
# Inspect score that as incorrect, but here it counts as missing.
_UNGRADED = "Grade not found in model output"
# These keys of a log's `eval` section are not copied into a run's settings. They either just
# describe the run, as its id and date do, or are read separately.
_OF_THE_RUN = {
    *("eval_set_id", "eval_id", "run_id", "task_id", "created", "tags", "viewer", "shards"),
    *("task", "task_file", "task_display_name", "task_registry_name", "task_description"),
    *("task_args_passed", "solver_args_passed", "dataset", "metrics", "headline_metric"),
}
# These settings cannot change a score. They say which samples run, how fast, and what is logged.
_HARMLESS = {
    *("limit", "sample_id", "sample_shuffle"),
    *("fail_on_error", "continue_on_fail", "retry_on_error"),
    *("max_samples", "max_tasks", "max_subprocesses", "max_sandboxes", "max_dataset_memory"),
    *("max_connections", "adaptive_connections", "max_retries", "max_transient_retries", "batch"),
    *("timeout", "attempt_timeout", "stream_idle_timeout", "cache", "cache_prompt", "notification"),
    *("log_samples", "log_realtime", "log_images", "log_model_api", "log_buffer", "log_shared"),
    *("sandbox_cleanup", "sandbox_prebuilt", "score_display", "acp_server"),
}
# The settings in these parts of the `eval` section may appear in a candidate's name.
_SHOWN = ("model_generate_config", "config", "task_args", "solver_args", "model_args")


def is_log(content: Any) -> bool:
    """Return whether the parsed content of a JSON file is a log of Inspect."""
    return isinstance(content, dict) and "model" in (content.get("eval") or ())


def from_archive(path: Path) -> Iterator[EvalRun]:
    """Yield the one run in an .eval file, by piecing together what a .json log would hold."""
    try:
        with zipfile.ZipFile(path) as archive:

            def member(name: str) -> Any:
                check_unpacked(path, archive.getinfo(name).file_size, is_json=True)
                return json.loads(archive.read(name))

            names = list(dict.fromkeys(archive.namelist()))
            check_unpacked(path, sum(archive.getinfo(name).file_size for name in names))
            # A run that was cut short has no header.json, but the file written at its start has the
            # same facts.
            content = member("header.json" if "header.json" in names else "_journal/start.json")
            # The summaries of the samples lack their prompts, and so are only a last resort.
            parts = [name for name in names if name.startswith("samples/")]
            is_summed_up = not parts and "summaries.json" in names
            content["samples"] = member("summaries.json") if is_summed_up else map(member, parts)
            content["reductions"] = "reductions.json" in names and member("reductions.json")
            yield from_content(path, content)
    except (zipfile.BadZipFile, ZstdError) as error:
        raise ValueError(error) from None


def from_content(path: Path, content: Mapping[str, Any]) -> EvalRun:
    """Return the run in a parsed log."""
    spec, dataset = content["eval"], content["eval"].get("dataset", {})
    ids, size = dataset.get("sample_ids") or [], int(dataset.get("samples") or 0)
    # Inspect numbers samples from 1 if they have no id of their own. In that case, the ids of those
    # that it did not run follow from the size of the data set.
    if ids and ids == [*range(1, len(ids) + 1)]:
        ids = range(1, size + 1)
    settings, samples = _settings(content), [*map(_sample, content.get("samples") or [])]
    if (reducers := settings.pop("epochs_reducer", None) or ["mean"]) == ["mean"]:
        settings.pop("epochs", None)  # More epochs only give a better estimate of the same mean.
    else:
        settings["reducer"] = ",".join(reducers)
        samples = [*_reduced(samples, reducers, content.get("reductions") or [])]
    clusters = re.findall(
        r'"cluster": "(.+?)"', text_of([spec.get("scorers"), spec.get("metrics")])
    )
    return EvalRun(path, spec["task"], settings, samples, _flags, map(str, ids), size, (), clusters)


def _flags(ids: Sequence[str]) -> list[str]:
    """Return the command-line flags that make Inspect run just these samples.

    Inspect splits the list at commas, and reads each part as a glob pattern. So wildcards in an id
    are escaped, and a comma becomes the wildcard for one character.
    """
    patterns = (re.sub(r"[*?[]", r"[\g<0>]", id_).replace(",", "?") for id_ in sorted(ids))
    return ["--sample-id", ",".join(patterns)]


def _settings(content: Mapping[str, Any]) -> dict[str, Any]:
    """Return all that a log records and that could change a score, as one dict.

    Keys that should not appear in a candidate's name begin with _.
    """
    spec = {key: x for key, x in content["eval"].items() if key not in _OF_THE_RUN}
    plan = content.get("plan") or {}
    settings = {"model": spec.pop("model"), "solver": spec.pop("solver", None)}
    parts = {"plan": plan.get("config")} | {key: spec.pop(key, None) for key in _SHOWN}
    for part, values in parts.items():
        # A task's own argument may matter even if it is called `limit` or `timeout`.
        harmless = set() if part in ("task_args", "solver_args") else _HARMLESS
        for key, x in settings_of(values, harmless).items():
            settings[key if settings.get(key, x) == x else f"{part}.{key}"] = x
    spec["revision"] = (spec.get("revision") or {}).get("commit")
    spec["scorers"] = [[x.get("name"), x.get("options")] for x in spec.get("scorers") or []]
    spec["plan"] = [[x.get("solver"), x.get("params")] for x in plan.get("steps") or []]
    return settings_of(settings | {f"_{key}": x for key, x in spec.items()}, set())


def _sample(sample: Mapping[str, Any]) -> ItemResult:
    """Return the scores of one epoch of one sample, with hashes of its item and its prompt."""
    given, messages = _said(sample.get("input") or []), sample.get("messages") or []
    # The prompt ends where the model first answers. It may itself contain example answers, so the
    # test is whether a message was generated, and not what its role is.
    sent = _said([*itertools.takewhile(lambda x: x.get("source") != "generate", messages)])
    is_sent = bool(sent) and not sample.get("error")
    template = text_of(sent)
    # The template is the prompt without the item's own input. The prompt is JSON here, so the input
    # is escaped in the same way before it is removed.
    for _, text in given:
        # An empty input is replaced by a character that does not occur, and so removes nothing.
        template = template.replace(text_of([text])[1:-1].strip('"') or "\0", "")
    return ItemResult(
        str(sample["id"]),
        dict(_scores({} if sample.get("error") else sample.get("scores") or {})),
        # This hash identifies the item. Multiple choices may be shuffled in each run, which changes
        # the letter of the right answer (`target`), so the sorted choices stand in for it.
        hashed(given, sorted(sample.get("choices") or []) or sample.get("target")),
        sample.get("uuid"),
        prompt=hashed(sent) if is_sent else None,
        template=hashed(template) if is_sent else None,
        fields=hashed_fields(sample.get("metadata")),
    )


def _said(messages: str | Sequence[Mapping[str, Any]]) -> list[tuple[str, Any]]:
    """Return each message's role and content, without the id that is new in every run."""
    if isinstance(messages, str):
        return [("user", messages)]
    return [(message["role"], message["content"]) for message in messages]


def _scores(scores: Mapping[str, Any]) -> Iterator[tuple[str, float | str]]:
    """Yield each metric and its number or grade. A scorer may give a dict of several metrics."""
    for scorer, score in scores.items():
        if str(score.get("explanation")).startswith(_UNGRADED):
            continue
        value = score["value"]
        for key, part in value.items() if isinstance(value, dict) else [("", value)]:
            with contextlib.suppress(ValueError, TypeError):  # A grade such as "C" stays a text.
                part = float(_WORDS.get(part.casefold(), part) if isinstance(part, str) else part)
            if isinstance(part, str) or (isinstance(part, float) and math.isfinite(part)):
                yield f"{scorer}/{key}" if key else scorer, part


def _reduced(
    samples: Iterable[ItemResult], reducers: Sequence[str], reductions: Iterable[Mapping[str, Any]]
) -> Iterator[ItemResult]:
    """Yield one result for each item, in which the log's reducers have combined its epochs.

    `reductions` holds the combined scores that Inspect logged. A run that was cut short has none,
    and then they are computed here.
    """
    epochs: dict[str, list[ItemResult]] = defaultdict(list)
    for sample in samples:
        epochs[sample.id].append(sample)
    logged: dict[tuple[str, str], dict[str, float | str]] = defaultdict(dict)
    for reduction in reductions:
        for x in reduction["samples"]:
            key = str(x["sample_id"]), reduction.get("reducer") or reducers[0]
            logged[key] |= _scores({reduction["scorer"]: {"value": x["value"]}})
    for id_, tries in epochs.items():
        scores: dict[str, float | str] = {}
        for reducer in reducers:
            own = logged[id_, reducer] if reductions else dict(_reduce(tries, reducer))
            scores |= {f"{x}/{reducer}" if reducers[1:] else x: y for x, y in own.items()}
        yield tries[0]._replace(scores=scores)


def _reduce(tries: Sequence[ItemResult], reducer: str) -> Iterator[tuple[str, float]]:
    """Yield each metric of an item, with its epochs combined as Inspect's `reducer` would do it.

    A reducer has a name such as `max` or `at_least_3`, in which any number is called k below.
    """
    kind, k = re.sub(r"_\d+$", "", reducer), int(re.sub(r"\D", "", reducer) or 0)
    for metric in dict.fromkeys(key for x in tries for key in x.scores):
        grades = [x.scores[metric] for x in tries if metric in x.scores]
        values = [float(GRADES.get(str(grade), grade)) for grade in grades]
        n, right = len(values), sum(value >= 1 for value in values)
        # `pass_at` is the chance that any of k epochs drawn at random is right, and `pass_k` that
        # all are. `at_least` is 1 if k or more epochs are right. With fewer than k epochs, these
        # three give NaN.
        ways = math.comb(n, k) or math.nan
        results = {
            **{"mean": statistics.mean(values), "median": statistics.median(values)},
            **{"mode": statistics.mode(values), "max": max(values), "min": min(values)},
            "at_least": float(right >= k) if n >= k else math.nan,
            "pass_at": 1 - math.comb(n - right, k) / ways,
            "pass_k": math.comb(right, k) / ways,
        }
        if kind not in results:
            raise ValueError(
                f"it has no results of its reducer {reducer}. Run `inspect score` on it"
            )
        yield metric, results[kind]
