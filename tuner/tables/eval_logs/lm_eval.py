"""Reads the logs that the evaluation tool lm-eval writes with --log_samples.

A run is one evaluation of one model on one task (a set of test items). Each run has a file
`samples_TASK_TIME.jsonl`, with a line for each document (lm-eval's word for a test item) and each
filter, which is a way to extract the answer. The run's settings are in a JSON file of results
beside it.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tuner.tables.eval_logs.runs import EvalRun, ItemResult, hashed_fields, settings_of, text_of
from tuner.tables.limits import check_file, format_of, opened

_NAME = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl(?:\.gz)?")
# These settings cannot change a score. They say which documents run, how fast, and on what
# hardware.
_HARMLESS = {
    *("limit", "samples", "bootstrap_iters", "use_cache", "device", "parallelize", "config_source"),
    *("batch_size", "batch_sizes", "max_batch_size", "num_concurrent", "max_retries", "timeout"),
    *("model_num_parameters", "gpu_memory_utilization", "tensor_parallel_size"),
}
# These settings stand at the top level of the file of results, and not under its `config`.
_OF_THE_CODE = ("git_hash", "lm_eval_version", "transformers_version")
_OF_THE_PROMPT = ("system_instruction", "fewshot_as_multiturn", "chat_template_sha")


def is_line(line: Any) -> bool:
    """Return whether a parsed line of JSON is from a log of lm-eval."""
    return isinstance(line, dict) and {"doc_id", "filtered_resps"} <= line.keys()


def from_lines(path: Path, lines: Iterable[Mapping[str, Any]]) -> EvalRun:
    """Return the run in a file of samples.

    The name of a filter is appended to that of each metric, as in `f1,strict`.
    """
    scores: dict[int, dict[str, float]] = defaultdict(dict)
    docs: dict[int, ItemResult] = {}
    for line in lines:
        own = scores[doc := line["doc_id"]]
        docs[doc] = ItemResult(
            str(doc),
            own,
            content=line.get("doc_hash"),
            prompt=line.get("prompt_hash"),
            fields=hashed_fields(line.get("doc")),
        )
        suffix = "" if line.get("filter", "none") == "none" else f",{line['filter']}"
        for metric in line.get("metrics") or line.keys() - {"doc_id", "target"}:
            # A metric of the whole corpus, such as BLEU, has texts here in place of a number.
            if isinstance(value := line.get(metric), int | float) and math.isfinite(value):
                own[metric + suffix] = float(value)

    name = _NAME.fullmatch(path.name)
    task, results = name["task"] if name else path.stem, {}
    # The settings are in results_TIME.json, or in x_TIME.json after --output_path x.json.
    same_time = sorted(path.parent.glob(f"*_{name['time']}.json*")) if name else []
    if beside := next((x for x in same_time if format_of(x) == ".json"), None):
        check_file(beside)
        with opened(beside) as file:
            results = json.load(file)

    def flags(ids: Sequence[str]) -> list[str]:
        """Return the command-line flags that make lm-eval run just these documents.

        The ids are sorted, because lm-eval would otherwise log the wrong ones.
        """
        return ["--samples", json.dumps({task: sorted(map(int, ids))}, separators=(",", ":"))]

    size = results.get("n-samples", {}).get(task, {}).get("original", 0)
    settings = _settings(path, task, results)
    return EvalRun(path, task, settings, [*docs.values()], flags, map(str, range(size)), size)


def _settings(path: Path, task: str, results: Mapping[str, Any]) -> dict[str, Any]:
    """Return a run's settings from its file of results, which is empty if none was found."""
    if not results:
        # Nothing says that another run in this folder is of the same model, so the log's path is
        # added as a setting, which makes each such run a separate candidate. Here and below, a key
        # that begins with _ is not shown in the candidate's name.
        return {"model": path.resolve().parent.name.replace("__", "/"), "_log": str(path)}
    config = dict(results.get("config", {}))
    arguments, options = (_pairs(config.pop(key, None)) for key in ("model_args", "gen_kwargs"))
    named = (arguments.pop(key, None) for key in ("pretrained", "model"))
    settings = {
        "model": " ".join(map(str, filter(None, named))) or config.get("model"),
        "num_fewshot": results.get("n-shot", {}).get(task),
        **arguments,
        **options,
        **{key: results.get(key) for key in _OF_THE_PROMPT},
        **{"backend" if key == "model" else f"_{key}": x for key, x in config.items()},
        "_revision": [results.get(key) for key in _OF_THE_CODE],
        # A task's functions may be logged with their memory address, which is new in every run.
        "_task": json.loads(
            re.sub(r" at 0x\w+", "", text_of(results.get("configs", {}).get(task)))
        ),
    }
    return settings_of(settings, _HARMLESS | {f"_{key}" for key in _HARMLESS})


def _pairs(given: object) -> dict[str, Any]:
    """Return arguments as a dict. lm-eval logs either a dict or a text such as "a=1,b=2"."""
    if isinstance(given, str):
        return {key: x for key, _, x in (part.partition("=") for part in given.split(",")) if key}
    return given if isinstance(given, dict) else {}
