"""Decides which runs in evaluation tools' logs are of the same candidate, and what to call it.

A run is one evaluation, and a candidate is what it evaluated, such as a model with a prompt. Runs
are of one candidate only if they agree in all their settings and in the prompts that they sent. A
looser test could merge two candidates, and average their scores as if they were repeats. A task is
the evaluation tool's name for a set of test items with a way to ask them. A template is a prompt
without the test item's own input.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from tuner.errors import InputError
from tuner.redaction import redacted
from tuner.tables.eval_logs.runs import EvalRun, clipped, hashed, text_of

# If a candidate was sent at least this many items, all with one template, it is assumed to use that
# template for every item.
_ITEMS_FOR_A_TEMPLATE = 3
# A candidate's name shows just the value of these settings, and any other setting as key=value.
_NAMED_BY_VALUE = ("model", "task", "prompt")


class EvalCandidate:
    """The runs of one candidate on one set of items. It starts with one run, and can `add` more."""

    def __init__(self, run: EvalRun, item_set: str) -> None:
        self.runs = [run]
        self.item_set = item_set
        self.settings = {**run.settings, "task": run.task}
        # This maps each item's id to the hashes of the prompts that were sent for it.
        self.prompts: dict[str, set[str]] = defaultdict(set)
        for sample in (x for x in run.samples if x.prompt):
            self.prompts[sample.id].add(str(sample.prompt))
        self.templates = {x.template for x in run.samples if x.template}
        # If the candidate's name needs a hash, it is made from these templates or prompts of the
        # first run, so that adding later runs does not change the name.
        self.first_prompts = sorted(self.templates or set().union(*self.prompts.values()))
        # Once all candidates are known, `_name` sets the name and the settings that differ.
        self.name = ""
        self.differences: dict[str, Any] = {}

    def may_be(self, other: "EvalCandidate") -> bool:
        """Return whether `other`, made from one new run, could be the same candidate as this."""
        keys = {*other.settings, *(() if other.runs[0].lacks_settings else self.settings)}
        has_one_template = any(
            len(x.templates) == 1 and len(x.prompts) >= _ITEMS_FOR_A_TEMPLATE for x in (self, other)
        )
        shared_items = self.prompts.keys() & other.prompts.keys()
        return (
            self.item_set == other.item_set
            and all(text_of(self.settings.get(x)) == text_of(other.settings.get(x)) for x in keys)
            and all(self.prompts[item] & other.prompts[item] for item in shared_items)
            # Runs on different items have no prompts to compare, so compare their templates.
            and not (
                has_one_template and other.templates and self.templates.isdisjoint(other.templates)
            )
        )

    def add(self, other: "EvalCandidate") -> None:
        """Take over the runs of `other`, which has turned out to be the same candidate."""
        self.runs += other.runs
        self.templates |= other.templates
        for item, prompts in other.prompts.items():
            self.prompts[item] |= prompts


def candidates_among(runs: Sequence[EvalRun], are_item_sets: bool) -> list[EvalCandidate]:
    """Group the runs into candidates, and name those.

    With `are_item_sets`, different tasks have different items, and each task gets its own
    candidates. Otherwise the tasks are different ways to ask the same items, so the task counts as
    a setting.
    """
    found: list[EvalCandidate] = []
    # Some file formats omit settings. Runs that record all of theirs go first, so that the others
    # can be matched with them.
    for run in sorted(runs, key=lambda run: run.lacks_settings):
        new = EvalCandidate(run, run.task if are_item_sets else "")
        matches = [old for old in found if old.may_be(new)]
        if len(matches) > 1:
            matches = [old for old in matches if old.templates & new.templates] or matches
        if len(matches) > 1:
            first, second = (old.runs[0].path for old in matches[:2])
            raise InputError(
                f"Cannot tell whether {run.path} goes with {first} or with {second}, which are of "
                "different candidates. Move it out of the folder, or run it again with one item "
                "that both of those have scored."
            )
        matches[0].add(new) if matches else found.append(new)
    _name(found)
    return found


def _name(candidates: Sequence[EvalCandidate]) -> None:
    """Name each candidate by the settings that differ among candidates on the same items."""
    item_sets = {x.item_set for x in candidates}
    keys = [
        key
        for key in dict.fromkeys(key for x in candidates for key in x.settings)
        if len({(x.item_set, text_of(x.settings.get(key))) for x in candidates}) > len(item_sets)
    ]
    # A setting whose key begins with _ is not shown in a name.
    shown = [key for key in keys if not key.startswith("_")] or ["model"]
    for x in candidates:
        x.differences = {key: x.settings[key] for key in keys if key in x.settings}
        values = {key: clipped(text_of(x.settings[key])) for key in shown if key in x.settings}
        parts = (
            text if key in _NAMED_BY_VALUE else f"{key}={text}" for key, text in values.items()
        )
        x.name = redacted(" ".join(parts)) or "default"
    # Candidates that differ only in their prompts, or in settings that are not shown, get a hash.
    times = Counter((x.item_set, x.name) for x in candidates)
    for x in (x for x in candidates if times[x.item_set, x.name] > 1):
        x.name += f" ({hashed(x.differences, x.first_prompts, x.runs[0].path.name)[:6]})"
        x.differences["_log"] = str(x.runs[0].path)
