"""Joins the runs in evaluation tools' logs into one table, with a row for each try of an item.

A run is one evaluation of a candidate, such as a model with a prompt, on a task, which is a set of
test items with a way to ask them. An epoch numbers a candidate's tries of one item, and a metric is
one kind of score.

If the tasks have different test items, each is an "item set", and an item is called `task/id`.
Otherwise there is one item set, whose name is empty.
"""

import math
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tuner.errors import InputError
from tuner.redaction import redacted
from tuner.tables.eval_logs.candidates import EvalCandidate, candidates_among
from tuner.tables.eval_logs.runs import EvalRun, ItemResult, text_of
from tuner.tables.groups import may_hold_groups
from tuner.tables.reading import LABEL_KEYS

# The table always has the columns that are named on the right. On the left is the key of each in a
# `Reading`, the record of what a table's columns mean.
ROLES = {"arm": "candidate", "item": "item", "epoch": "epoch", "error": "error"}
# This column says which subfolder or file of the logs a row is from, such as "main" or "pr".
SOURCE = "log folder"
# A log may say how many items its task has, without listing all their ids. The unlisted items get
# names that begin with this.
UNNAMED = "(not yet named)"
UNTRIED = 0  # Tries count from 1. A row with this epoch only says that its item exists.
_MOST_ITEMS = 1_000_000


@dataclass(frozen=True)
class EvalLog:
    """The table made from some logs, and the facts about them that a table cannot hold."""

    # The table has a row for each try, and a row without a score for each item that nobody tried.
    columns: dict[str, list[Any]]
    metrics: list[str]  # These columns hold scores. If there are several, the user must choose.
    spare_metrics: list[str]  # These hold scores too, but are used only if the user names them.
    group_columns: list[str]  # These columns may say which items belong together.
    notes: list[str]
    # This maps each candidate's name to the full text of the settings in which the candidates
    # differ.
    texts: dict[str, str]
    # Each value of `SOURCE` maps to whether it holds several candidates for the same items.
    sources: dict[str, bool]
    # For each item set, this maps a candidate to its run. That makes the flags that select items.
    _runs: dict[str, dict[str, EvalRun]] = field(repr=False)
    # This maps each item's name to its item set and its id in that set.
    _ids: dict[str, tuple[str, str]] = field(repr=False)

    def flags(self, cells: Iterable[tuple[str, str]]) -> list[str]:
        """Return the flags that make the evaluation tool score these pairs of candidate and item.

        The user adds a line of flags to their own command. Each line ends in a shell comment that
        names the candidates to run with those flags.
        """
        wanted, takers = defaultdict(list), defaultdict(list)
        for candidate, item in cells:
            item_set, id_ = self._ids[item]
            wanted[candidate, item_set].append(id_)
        for (candidate, item_set), ids in sorted(wanted.items()):
            # lm-eval's flags name the task that a run was made with, so use the candidate's own
            # run. A candidate that has no run on these items borrows that of another candidate.
            runs = self._runs[item_set]
            run = runs.get(candidate) or next(iter(runs.values()))
            takers[shlex.join(run.flags(ids)), item_set].append(candidate)
        return [
            f"{flags}  # {'for' if flags else 'all items, for'} {'; '.join(names)}".lstrip()
            + (item_set and f", on {item_set}")
            for (flags, item_set), names in takers.items()
        ]


def joined(path: Path, runs: Sequence[EvalRun], wanted: Sequence[str]) -> EvalLog:
    """Join the runs. If a metric is among the `wanted` columns, tasks that lack it are left out."""
    notes, has = [], {run.task for run in runs for x in run.samples if {*x.scores} & {*wanted}}
    if has and (lacking := sorted({run.task for run in runs} - has)):
        notes.append(f"Left out {', '.join(lacking)}, where that metric is not scored.")
        runs = [run for run in runs if run.task in has]
    samples = [x for run in runs for x in run.samples]
    metrics = list(dict.fromkeys(key for x in samples for key in x.scores))
    if not metrics:
        raise InputError(f"{path} holds no scores of single items.")
    # Tasks that ask the same items in different ways count as different candidates. Otherwise each
    # task is an item set.
    are_item_sets = len({run.task for run in runs}) > 1 and not _share_items(runs)
    candidates = candidates_among(runs, are_item_sets)
    reserved = {*ROLES.values(), *LABEL_KEYS} - {"group"}
    asked = {*wanted, *(key for run in runs for key in run.clusters)}
    fields = {key for x in samples for key in x.fields} - reserved - {*metrics}
    group_columns = sorted(key for key in fields if key in asked or may_hold_groups(key))

    labels = {x.id: x.label for x in samples if x.label}
    if len({*labels.values()}) < len({x.id for x in samples}):
        labels = {}
    rows: list[list[object]] = []
    source_by_file = {run.path: _source_of(run, path) for run in runs}
    ids, uuids, tries = {}, set(), Counter[tuple[str, str]]()

    def item_of(item_set: str, id_: str) -> str:
        """Return an item's name in the table, and remember which id it stands for."""
        ids[item := f"{item_set}/{id_}" if item_set else labels.get(id_, id_)] = item_set, id_
        return item

    def add_row(cell: tuple[str, str], epoch: int, run: EvalRun, x: ItemResult) -> None:
        error = "" if x.scores or epoch == UNTRIED else "failed"
        # A metric that this try lacks is NaN, which becomes an empty cell.
        scores = [x.scores.get(metric, math.nan) for metric in metrics]
        groups = [str(x.fields.get(key, "")) for key in group_columns]
        rows.append([*cell, epoch, error, *scores, source_by_file[run.path], *groups])

    item_sets: dict[str, list[EvalRun]] = defaultdict(list)
    for candidate in candidates:
        item_sets[candidate.item_set] += candidate.runs
        for run in candidate.runs:
            # A result that several logs hold, as after a retry, counts once.
            for x in (x for x in run.samples if x.uuid is None or x.uuid not in uuids):
                uuids.add(x.uuid)
                tries[cell := (candidate.name, item_of(candidate.item_set, x.id))] += 1
                add_row(cell, tries[cell], run, x)
    scored = {*ids}
    for item_set, own in item_sets.items():
        if not _agree(own):
            raise InputError(
                f"The logs in {path} give the same id to different items"
                f"{item_set and f' of {item_set}'}. Keep the logs of one version of the data set."
            )
        if (size := max(run.size for run in own)) > _MOST_ITEMS:
            raise InputError(f"{path} has a task of more than {_MOST_ITEMS:,} items.")
        known = {item_of(item_set, id_) for run in own for id_ in run.ids}
        known |= {item for item in scored if ids[item][0] == item_set}
        known |= {item_of("", f"{UNNAMED} {item_set} {k}") for k in range(len(known), size)}
        for item in sorted(known - scored):
            add_row(
                (candidates[0].name, item), UNTRIED, candidates[0].runs[0], ItemResult(item, {})
            )

    named = [f"{x} score" if x in {*reserved, "group"} else x for x in metrics]
    spare = [
        name
        for name, x in zip(named, metrics, strict=True)
        if any(x in run.spare_metrics for run in runs)
    ]
    header = [*ROLES.values(), *named, SOURCE, *group_columns]
    return EvalLog(
        dict(zip(header, map(list, zip(*rows, strict=True)), strict=True)),
        [x for x in named if x not in spare],
        spare,
        group_columns,
        [*notes, *(_note_on(x) for x in candidates if "_log" in x.differences)],
        {x.name: _differences_of(x) for x in candidates},
        _sources(candidates, path),
        _runs_for_flags(candidates, path),
        ids,
    )


def _runs_for_flags(
    candidates: Sequence[EvalCandidate], path: Path
) -> dict[str, dict[str, EvalRun]]:
    """Return for each item set a run of each candidate, under its own name and its folder's."""
    runs: dict[str, dict[str, EvalRun]] = defaultdict(dict)
    for x in candidates:
        runs[x.item_set] |= {_source_of(x.runs[0], path): x.runs[0], x.name: x.runs[0]}
    return dict(runs)


def _source_of(run: EvalRun, path: Path) -> str:
    """Return the subfolder of `path` that holds a run's log, or else the name of its file."""
    first, *rest = run.path.relative_to(path).parts or [path.name]
    return first if rest else Path(first.removesuffix(".gz")).stem


def _sources(candidates: Sequence[EvalCandidate], path: Path) -> dict[str, bool]:
    """Return for each subfolder or file whether it has several candidates for one item set."""
    item_sets = defaultdict(list)
    for candidate in candidates:
        for source in {_source_of(run, path) for run in candidate.runs}:
            item_sets[source].append(candidate.item_set)
    return {source: len({*own}) < len(own) for source, own in item_sets.items()}


def _note_on(candidate: EvalCandidate) -> str:
    """Return a note that says which log a candidate is from, and what sets it apart.

    If no short setting tells candidates apart, their names end in a hash of their settings or
    prompts, which by itself tells the user nothing."""
    keys = [key[1:] for key in candidate.differences if key[0] == "_" and key != "_log"]
    what = ", ".join(keys) or "prompts as sent"
    return (
        f"{candidate.name} is the run in {candidate.differences['_log']}. It differs from the "
        f"others of that name in its {what}."
    )


def _differences_of(candidate: EvalCandidate) -> str:
    """Return a line for each setting in which a candidate differs, without credentials."""
    lines = (f"{key.lstrip('_')}: {text_of(x)}" for key, x in candidate.differences.items())
    return redacted("\n".join(lines))


def _share_items(runs: Sequence[EvalRun]) -> bool:
    """Return whether the runs' tasks are on the same items, by their ids, sizes and contents."""
    tasks_by_id = defaultdict(set)
    for run in runs:
        for sample in run.samples:
            tasks_by_id[sample.id].add(run.task)
    do_overlap = any(len(tasks) > 1 for tasks in tasks_by_id.values())
    return do_overlap and len({run.size for run in runs} - {0}) < 2 and _agree(runs)


def _agree(runs: Iterable[EvalRun]) -> bool:
    """Return whether each id stands for the same item in all these runs."""
    contents: dict[str, object] = {}
    samples = (x for run in runs for x in run.samples if x.content is not None)
    return all(contents.setdefault(x.id, x.content) == x.content for x in samples)
