"""The logs of lm-eval's --log_samples: a line for each document and filter."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tuner.shell import other_command
from tuner.tables.eval_logs.runs import Run, Sample, spelt

_NAME = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)")


def is_line(line: Any) -> bool:
    return isinstance(line, dict) and {"doc_id", "filtered_resps"} <= line.keys()


def from_lines(path: Path, lines: Iterable[Mapping[str, Any]]) -> Run:
    scores: dict[int, dict[str, float]] = defaultdict(dict)
    hashes = {}
    for line in lines:
        own, hashes[line["doc_id"]] = scores[line["doc_id"]], line.get("doc_hash")
        suffix = "" if line.get("filter", "none") == "none" else f",{line['filter']}"
        for metric in line.get("metrics") or line.keys() - {"doc_id", "target"}:
            # Such as BLEU are of a whole corpus, and have texts here.
            if isinstance(value := line.get(metric), int | float) and math.isfinite(value):
                own[metric + suffix] = float(value)

    name = _NAME.fullmatch(path.stem)
    task, results = name["task"] if name else path.stem, {}
    if name and (beside := path.with_name(f"results_{name['time']}.json")).exists():
        results = json.loads(beside.read_bytes())
    config, shots = results.get("config", {}), results.get("n-shot", {}).get(task)
    model, options = (_pairs(config.get(key)) for key in ("model_args", "gen_kwargs"))
    folder = path.resolve().parent.name  # all that names the model, in the samples
    settings = {"model": folder.replace("__", "/"), "num_fewshot": shots, **options}
    settings |= {key: x for key, x in model.items() if key not in ("pretrained", "model")}
    settings |= {"system_instruction": results.get("system_instruction")}
    settings |= {"_chat": results.get("chat_template_sha")}

    def command(ids: Sequence[str]) -> str:
        source = results.get("configs", {}).get(task, {}).get("metadata", {}).get("config_source")
        is_own = source and "lm_eval/tasks" not in Path(source).as_posix()
        given = {
            "model": config.get("model", "hf"),
            "model_args": _listed(model or {"pretrained": settings["model"]}),
            "gen_kwargs": _listed(options),
            "num_fewshot": shots,
            "system_instruction": settings["system_instruction"],
            "tasks": task,
            "include_path": Path(source).parent if is_own else None,
            "output_path": path.parent.parent,
            # Unsorted, it would log scores under the wrong ids.
            "samples": json.dumps({task: sorted(map(int, ids))}, separators=(",", ":")),
        }
        words = [word for key, x in given.items() if x for word in (f"--{key}", x)]
        chat = ["--apply_chat_template"] if results.get("chat_template") else []
        return other_command("lm_eval", "--log_samples", *chat, *words)

    size = results.get("n-samples", {}).get(task, {}).get("original", 0)
    samples = [Sample(str(doc), own, hashes[doc]) for doc, own in scores.items()]
    return Run(task, settings, samples, command, map(str, range(size)), size)


def _pairs(given: object) -> dict[str, Any]:
    """It writes them as a dict, or as they were typed."""
    if isinstance(given, str):
        return {key: x for key, _, x in (part.partition("=") for part in given.split(",")) if key}
    return given if isinstance(given, dict) else {}


def _listed(pairs: Mapping[str, Any]) -> str:
    return ",".join(f"{key}={spelt(value)}" for key, value in pairs.items())
