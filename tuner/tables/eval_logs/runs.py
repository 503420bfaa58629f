"""What the logs of all evaluation tools come down to: runs of one candidate on one task."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tuner.errors import InputError
from tuner.hashing import digest
from tuner.tables.reading import LABEL_KEYS

ROLES = {"arm": "candidate", "item": "item", "epoch": "epoch", "error": "error"}
UNNAMED = "(not yet named)"  # begins the name of an item that only a count tells of
_LONGEST = 60  # characters of a setting in a candidate's name
_MOST_ITEMS = 1_000_000


class Sample(NamedTuple):
    id: str
    scores: Mapping[str, float]  # by metric; none if its call failed
    content: object = None  # the same in every run on this item
    uuid: str | None = None  # the same in every copy of this very result
    label: str | None = None  # names its item, if every item has one of its own


@dataclass(frozen=True)
class Run:
    task: str
    settings: Mapping[str, Any]  # by name, what may tell its candidate from others
    samples: Sequence[Sample]
    command: Callable[[Sequence[str]], str]  # that scores its candidate on the items with these ids
    ids: Iterable[str] = ()  # of the task's items, as far as it knows them
    size: int = 0  # of the task
    spare_metrics: Sequence[str] = ()  # offered, but no reason to ask


@dataclass(frozen=True)
class EvalLog:
    """`columns` has a row for each try, and one without a score for each item that has none."""

    columns: dict[str, list[Any]]
    metrics: list[str]
    spare_metrics: list[str]
    notes: list[str]
    _runs: dict[tuple[str, str], Run] = field(repr=False)  # by candidate and set of items
    _ids: dict[str, tuple[str, str]] = field(repr=False)  # by item, its set and its id there

    def commands(self, cells: Iterable[tuple[str, str]]) -> list[str]:
        """For the tool itself, to score these (candidate, item)."""
        wanted = defaultdict(list)
        for candidate, item in cells:
            group, id_ = self._ids[item]
            wanted[candidate, group].append(id_)
        return [
            self._runs[key].command(ids) if key in self._runs else f"# Run {key[0]} on {key[1]}."
            for key, ids in sorted(wanted.items())
        ]


def joined(path: Path, runs: Sequence[Run], wanted: Sequence[str]) -> EvalLog:
    """If a metric is among the `wanted` columns, tasks that lack it are left out."""
    notes, has = [], {run.task for run in runs for x in run.samples if {*x.scores} & {*wanted}}
    if has and (lacking := sorted({run.task for run in runs} - has)):
        notes.append(f"Left out {', '.join(lacking)}, where that metric is not scored.")
        runs = [run for run in runs if run.task in has]
    # Tasks are either ways to put the same items, and so candidates, or else sets of items.
    are_sets = len({run.task for run in runs}) > 1 and not _share_items(runs)
    groups = [run.task if are_sets else "" for run in runs]
    for group in sorted({*groups}):
        if not _agree(run for run, own in zip(runs, groups, strict=True) if own == group):
            raise InputError(
                f"The logs in {path} give the same id to different items{group and f' of {group}'}"
                ". Keep the logs of one version of the data set."
            )
    metrics = list(dict.fromkeys(key for run in runs for x in run.samples for key in x.scores))
    if not metrics:
        raise InputError(f"{path} holds no scores of single items.")

    rows, ids, uuids, tries = [], {}, set(), Counter[tuple[str, str]]()

    labels = {x.id: x.label for run in runs for x in run.samples if x.label}
    if len({*labels.values()}) < len({x.id for run in runs for x in run.samples}):
        labels = {}

    def item_of(group: str, id_: str) -> str:
        ids[item := f"{group}/{id_}" if group else labels.get(id_, id_)] = group, id_
        return item

    names = _names(runs, groups)
    for run, group, name in zip(runs, groups, names, strict=True):
        for sample in run.samples:
            if sample.uuid is None or sample.uuid not in uuids:
                uuids.add(sample.uuid)
                tries[cell := (name, item_of(group, sample.id))] += 1
                scores = [sample.scores.get(metric, math.nan) for metric in metrics]
                rows.append([*cell, tries[cell], "" if sample.scores else "failed", *scores])
    scored = {*ids}
    for group in dict.fromkeys(groups):
        own = [run for run, other in zip(runs, groups, strict=True) if other == group]
        if (size := max(run.size for run in own)) > _MOST_ITEMS:
            raise InputError(f"{path} has a task of more than {_MOST_ITEMS:,} items.")
        known = {item_of(group, id_) for run in own for id_ in run.ids}
        known |= {item for item in scored if ids[item][0] == group}
        known |= {item_of("", f"{UNNAMED} {group} {k}") for k in range(len(known), size)}
        blank = [math.nan] * len(metrics)
        rows += [[names[0], item, 1, "", *blank] for item in sorted(known - scored)]
    reserved = {*ROLES.values(), *LABEL_KEYS}
    header = [*ROLES.values(), *(f"{x} score" if x in reserved else x for x in metrics)]
    spare = [x for x in metrics if any(x in run.spare_metrics for run in runs)]
    return EvalLog(
        dict(zip(header, map(list, zip(*rows, strict=True)), strict=True)),
        [x for x in header[len(ROLES) :] if x not in spare],
        spare,
        notes,
        dict(zip(zip(names, groups, strict=True), runs, strict=True)),
        ids,
    )


def spelt(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def clipped(text: str) -> str:
    """One short line, which still differs from any other text's."""
    line = " ".join(text.split())
    if len(line) > _LONGEST:
        line = f"{line[:24]}…{line[-24:]}"
    return text if line == text else f"{line} #{digest(text)[:10]}"


def _share_items(runs: Sequence[Run]) -> bool:
    tasks_by_id = defaultdict(set)
    for run in runs:
        for sample in run.samples:
            tasks_by_id[sample.id].add(run.task)
    do_overlap = any(len(tasks) > 1 for tasks in tasks_by_id.values())
    return do_overlap and len({run.size for run in runs} - {0}) < 2 and _agree(runs)


def _agree(runs: Iterable[Run]) -> bool:
    contents: dict[str, object] = {}
    samples = (x for run in runs for x in run.samples if x.content is not None)
    return all(contents.setdefault(x.id, x.content) == x.content for x in samples)


def _names(runs: Sequence[Run], groups: Sequence[str]) -> list[str]:
    """From the settings that differ among runs on the same items. One whose key begins with _ only
    tells candidates apart that would otherwise have the same name."""
    settings = [{**run.settings, "task": run.task} for run in runs]
    keys = []
    for key in dict.fromkeys(key for own in settings for key in own):
        values = {(group, spelt(own.get(key))) for group, own in zip(groups, settings, strict=True)}
        if len(values) > len({*groups}):
            keys.append(key)

    def part(key: str, value: object) -> str:
        text = clipped(spelt(value))
        return text if key in ("model", "task", "prompt") else f"{key}={text}"

    shown = [key for key in keys if not key.startswith("_")] or ["model"]
    names = [
        " ".join(part(key, own[key]) for key in shown if own.get(key) is not None) or "default"
        for own in settings
    ]
    identities = [digest([spelt(own.get(key)) for key in keys])[:6] for own in settings]
    kinds = Counter(name for name, _ in {*zip(names, identities, strict=True)})
    return [
        name if kinds[name] == 1 else f"{name} ({identity})"
        for name, identity in zip(names, identities, strict=True)
    ]
