"""`tuner.pick`, which finds the best prompt, model or agent in one call.

`pick` gives its candidates and test items the names that its log uses, and runs an `Experiment`
with the rule `challenge` on them. `tuner.check` and the functions that read existing scores share
the helpers in this file.
"""

import numbers
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tuner.algorithms.rounds.challenge import first_items_for, items_a_round
from tuner.api.experiment import Experiment
from tuner.api.showing import with_names
from tuner.decision import Decision
from tuner.errors import InputError, suggest
from tuner.hashing import digest
from tuner.live.arguments import number, whole
from tuner.live.scores.engine import ScoresEngine
from tuner.live.setup import ItemTerms
from tuner.naming import former_log_name, log_name, name_of
from tuner.tables.groups import ask_of_groups, may_hold_groups
from tuner.tables.reading import NO_COLUMN

# This maps the name of each candidate or item to a pair. The first part is how the result refers to
# it, and the second is what `score` gets. For a dict, they are the key and the value. For a list,
# both are the element.
Named = dict[str, tuple[Any, Any]]

# If each item occurs n times, intervals that ignore this are about √n times too narrow. Up to this
# mean number of occurrences, that is too little to matter.
_HARMLESS_COPIES = 1.1


def pick(
    candidates: Iterable[Any] | Mapping[Any, Any],
    items: Iterable[Any] | Mapping[Any, Any],
    score: Callable[[Any, Any], Any],
    *,
    tolerance: float | None = None,
    delta: float = 0.05,
    bounds: tuple[float, float] = (0, 1),
    top: int = 1,
    control: Any = None,
    minimize: bool = False,
    fixed_scores: bool = False,
    groups: Callable[[Any], Any] | str | None = None,
    log: str | Path | None = None,
    jobs: int = 1,
    retries: int = 3,
    max_calls: int | None = None,
    max_cost: float | None = None,
    seed: int = 0,
    report: str | Path | None = None,
    progress: bool = True,
) -> Decision:
    """Find the candidate with the best mean score over all `items`, with few calls of `score`.

    An answer comes with two claims, each with confidence 1 − `delta`. On these items, with the
    scores as they were drawn, the result's `leader` is within `tolerance` of the best candidate. On
    new items like these, with the model's answers drawn anew, no candidate beats `best` by more
    than the result's `worst_gap`. `best` is the leader, unless a `control` stays.

    **Failed calls.** A call that still raises after its retries leaves its score missing, and the
    next run tries it again. The run ends if its first 4 calls fail, or any 20 in a row.

    **Edits.** An edited candidate or item is scored again. If you undo the edit, its old scores
    count again. A candidate that is a function counts as edited if its code, the globals and
    closures that it uses, or the files that it names have changed. Some parts cannot be checked for
    edits, such as a database or a file whose name is built at run time. A note then says so, and
    that candidate is scored again in every run. So is a candidate that holds a value which keeps
    changing, such as a counter or a time. Edits to `score`, to what only `score` reads, to
    environment variables or to a file that an item names are not noticed, so start a new log after
    those. Many rounds of edits can fit a candidate to the items that are scored first, so then
    confirm the winner with another `seed`.

    **Secrets.** The log names an item by its key if `items` is a dict, by itself if it is a whole
    number, and otherwise by a hash. Credentials, secrets that are stated in words ("the password is
    …") and e-mail addresses are masked in the candidates, in error messages and in the `report`. An
    item whose key holds one is logged by a hash. A log from an earlier release keeps the names that
    it already has.

    Args:
        candidates: The prompts, models or agents, as a list or as a dict by name. `score` gets a
            dict's values.
        items: The test items, as a list, a dict by name, or a frame, whose rows `score` gets as
            dicts.
        score: A plain or async function `score(candidate, item)`. It returns a number, or {"score":
            …, "cost": …} to report what the call cost too. Async calls run on an event loop of
            their own, so open any client or connection inside `score`.
        tolerance: How far below the best mean score the choice may lie on these items. The default
            is 1% of the range of `bounds`.
        delta: The chance that the answer may be wrong.
        bounds: The least and the greatest score that is possible. A score outside them stops the
            run.
        top: Choose a shortlist of so many candidates. It cannot be combined with `control`.
        control: The candidate in use today. It stays unless another's lead is clear enough to hold
            on new items, with the model's answers drawn anew.
        minimize: Whether smaller scores are better.
        fixed_scores: Whether only these items matter and their scores never vary. A candidate then
            beats the control by any lead on these items, however small.
        groups: Which items are related, such as the questions on one document, and so are not
            independent evidence. Give a function that returns an item's group, the key under which
            each item holds it, or "-" for no groups. Without this argument, an `InputError` asks
            for it if the items share values of a key such as `document`, `context` or
            `conversation_id`. Otherwise each item forms a group with any exact copies of it in
            `items`, unless copies are very rare.
        log: A CSV file that keeps the scores, so that none is paid for twice. Its columns are
            `arm`, `item`, `reward`, `version` (hashes that reveal edits) and, if there are groups,
            `group`.
        jobs: How many calls run at once. That never changes the answer, but some calls may not be
            needed, and those count towards `max_calls` and `max_cost`. While the run waits for a
            slow call, each job makes at most 4 calls in advance.
        retries: How many more tries a call gets if it raises.
        max_calls: Stop after so many calls, even without an answer. The status is then
            "inconclusive". `leader` is the candidate that is ahead, and `shortlist` has those that
            may still be the best.
        max_cost: Stop in the same way once the costs that `score` returned add up to this.
        seed: Fixes the order in which the items are scored. The guarantee needs that order to be
            unforeseen, so change the seed if you chose the candidates or items after watching
            earlier runs.
        report: An .html or .md file to write the answer to. The page also lists any failed calls,
            and the whole text of each candidate that is too long for a name.
        progress: Whether to show progress on standard error.

    Returns:
        The `Decision`, with this run's `calls`, `cost` and `failures`. Its `best` is the list's own
        element, or the dict's key. The mean of a candidate that was dropped early rests on few
        items, and is only a rough estimate.

    Raises:
        InputError: An argument, the log or a score cannot be used.

    Examples:
        >>> def score(prompt, item):
        ...     return item % 10 < (8 if prompt == "Think first." else 6)
        >>> prompts = ["Be brief.", "Think first.", "Be kind."]
        >>> tuner.pick(prompts, range(200), score, progress=False).best
        'Think first.'
    """
    config = challenge_config(tolerance, delta, bounds, top, control is not None, minimize)

    return run_on_items(
        config,
        candidates,
        items,
        score,
        ItemTerms(fixed_scores),
        control=control,
        groups=groups,
        log=log,
        seed=seed,
        jobs=jobs,
        retries=retries,
        max_calls=max_calls,
        max_cost=max_cost,
        report=report,
        progress=progress,
    )


class ItemsExperiment(Experiment):
    """An experiment that also takes `ItemTerms`, the extra options of `pick` and `check`."""

    def __init__(self, terms: ItemTerms, *arguments: Any, **options: Any) -> None:
        self._item_terms = terms
        super().__init__(*arguments, fixed_scores=terms.fixed_scores, **options)
        if isinstance(self._engine, ScoresEngine) and self._engine.scores.reverted:
            with self._writing(ScoresEngine) as engine:
                engine.log_reverts()


def run_on_items(
    config: dict[str, Any],
    candidates: Any,
    items: Any,
    score: Callable[[Any, Any], Any],
    terms: ItemTerms,
    *,
    control: Any,
    groups: Callable[[Any], Any] | str | None,
    log: str | Path | None,
    seed: int,
    **options: Any,
) -> Decision:
    """Run an experiment on the user's own candidates and items, and return its decision.

    The experiment knows both only by name, but `score` and the result get the user's objects.
    `config` comes from `challenge_config`, and `options` go to `Experiment.run`.
    """
    if not callable(score):
        raise InputError(f"score must be a function of a candidate and an item, not {score!r}.")
    given_arms, given_items = _named("candidates", candidates), _named("items", items)
    former_arms = {log_name(name_of(key)): former for former, (key, _) in given_arms.items()}
    former_items = {
        _item_name(former, key, is_key=isinstance(items, Mapping)): former
        for former, (key, _) in given_items.items()
    }
    arms = {name: given_arms[former] for name, former in former_arms.items()}
    cases = {name: given_items[former] for name, former in former_items.items()}
    values = {name: value for name, (_, value) in cases.items()}
    if control is not None and (control := log_name(name_of(control))) not in arms:
        raise InputError(f"The control {control!r} is not a candidate. {suggest(control, arms)}")
    terms = replace(
        terms,
        groups=_groups_of(values, groups),
        former_arms={name: former for name, former in former_arms.items() if former != name},
        former_items={name: former for name, former in former_items.items() if former != name},
    )
    experiment = ItemsExperiment(
        terms,
        sized(config, first_items_for(len(arms), len(cases)), items_a_round(len(cases))),
        log,
        {name: value for name, (_, value) in arms.items()},
        items=values,
        control=control,
        seed=seed,
    )
    decision = experiment.run(lambda arm, item: score(arms[arm][1], values[item]), **options)
    return with_names(decision, lambda arm: arms[arm][0], lambda item: cases[item][0])


def challenge_config(
    tolerance: float | None, delta: float, bounds: Any, top: int, control: bool, minimize: bool
) -> dict[str, Any]:
    """Check the user's options, and return a configuration of the rule `challenge`.

    Its rounds have a placeholder size, which `sized` replaces once the items are known.
    """
    if isinstance(bounds, str) or not isinstance(bounds, Iterable) or len(ends := [*bounds]) != 2:
        raise InputError(f"bounds must be the least and the greatest score, not {bounds!r}.")
    low, high = (number("Each of the bounds", end) for end in ends)
    if not low < high:
        raise InputError(f"bounds must be the least and then the greatest score, not {bounds!r}.")
    tolerance = (high - low) / 100 if tolerance is None else number("tolerance", tolerance)
    if not 0 <= tolerance < high - low:
        raise InputError(
            f"tolerance is a difference of mean scores, from 0 to below {high - low:g}, not "
            f"{tolerance:g}. For 1% of the range, write {(high - low) / 100:g}."
        )
    if not 0 < number("delta", delta) <= 0.5:
        raise InputError(f"delta is the chance of a wrong answer, not {delta}: 95% sure is 0.05.")
    if whole("top", top, 1, 10**6) > 1 and control:
        raise InputError("top cannot go with a control. Leave one of them out.")
    return {
        "algorithm": "challenge",
        "parameters": {"low": low, "high": high},
        "delta": float(delta),
        "tolerance": tolerance,
        "max_samples": 10**9,
        "direction": "minimize" if minimize else "maximize",
        "top": int(top),
        "control": control,
        "rounds": {"per_arm": 1},
    }


def sized(config: dict[str, Any], first_items: int, per_arm: int, **more: int) -> dict[str, Any]:
    """Return `config` with the number of items in the first round, and `per_arm` in later ones."""
    parameters = config["parameters"] | {"first_items": first_items, **more}
    return config | {"parameters": parameters, "rounds": {"per_arm": per_arm}}


def _hash(text: str) -> str:
    return f"#{digest(text)[:12]}"


def _groups_of(
    items: Mapping[str, Any], groups: Callable[[Any], Any] | str | None
) -> dict[str, str]:
    """Return a hash of each item's group, by item. The dict is empty if there are no groups.

    If the user gave none but the items seem to have some, raise an error that asks about them.
    """
    first = next(iter(items.values()))
    if groups is None and all(isinstance(item, Mapping) for item in items.values()):
        for key in (key for key in first if isinstance(key, str) and may_hold_groups(key)):
            ask_of_groups("groups", key, [name_of(item.get(key)) for item in items.values()])
    if groups is None:
        return _copies_among(items)
    if groups == NO_COLUMN:
        return {}
    if callable(groups):
        return {name: _hash(name_of(groups(item))) for name, item in items.items()}
    if not isinstance(groups, str):
        raise InputError("groups must be a function of an item, or the name of the items' column.")
    if not all(isinstance(item, Mapping) and groups in item for item in items.values()):
        raise InputError(f"Not every item has the key {groups!r}. Give groups a function instead.")
    return {name: _hash(name_of(item[groups])) for name, item in items.items()}


def _copies_among(items: Mapping[str, Any]) -> dict[str, str]:
    """Put each item in a group with its copies, if there are enough copies to matter.

    A copy gives another answer to the same question, but says nothing more about new questions.
    """
    groups = {name: _hash(name_of(item)) for name, item in items.items()}
    sizes = Counter(groups.values()).values()
    are_many = sum(size**2 for size in sizes) > _HARMLESS_COPIES * len(items)
    return groups if are_many and len(sizes) > 1 else {}


def _named(role: str, given: Any) -> Named:
    """Return the user's candidates or items, as `role` says, by a name that tells them apart.

    That name is the one that earlier releases wrote into logs. It may hold a secret, so the caller
    derives the name for new logs from it.
    """
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(given, pandas.DataFrame):
        given = given.to_dict("records")  # The index is no name, as removing a row shifts it.
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputError(f"{role} must be a list, or a dict by name, not {log_name(repr(given))}.")
    pairs = given.items() if isinstance(given, Mapping) else [(x, x) for x in given]
    named: Named = {}
    times: Counter[str] = Counter()
    for key, value in pairs:
        name = former_log_name(name_of(key))
        times[name] += 1
        if times[name] > 1 and role == "candidates":
            raise InputError(
                f"The candidate {log_name(name_of(key))!r} is listed twice. List each once, or "
                "name them in a dict."
            )
        # Some test sets repeat an item, and each copy counts in the mean.
        named[name if times[name] == 1 else former_log_name(f"{name} (copy {times[name]})")] = (
            key,
            value,
        )
    if len(named) < 2:
        raise InputError(f"It takes at least 2 {role}, and there are {len(named)}.")
    return named


def _item_name(former: str, key: Any, is_key: bool) -> str:
    """Return an item's name for the log, which is a hash if its text may be personal.

    Only a dict's key or a whole number is spelt out, as its `former` name, which earlier releases
    wrote into logs. Even that is hashed if it still holds a secret or an e-mail address.
    """
    if not (is_key or isinstance(key, numbers.Integral)):
        return _hash(former)
    is_private = log_name(name_of(key)) != former_log_name(name_of(key))
    return _hash(former) if is_private else former
