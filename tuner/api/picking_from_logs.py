"""`tuner.pick_from_logs`, which finds the best candidate from scores that already exist.

The scores come from a table, or from the logs of an eval tool such as Inspect. A complete table is
ranked. Otherwise the rule of `pick` is replayed on the scores, and says which ones it needs next.
`tuner.check_from_logs` shares the helpers in this file.
"""

import contextlib
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from tuner.algorithms.rounds.challenge import first_items_for, items_a_round
from tuner.api.picking import ItemsExperiment, challenge_config, sized
from tuner.api.showing import showable
from tuner.decision import Decision, Estimate
from tuner.errors import InputError, for_the_caller, suggest
from tuner.live.scores.data import numbered
from tuner.live.scores.ranking import ranking
from tuner.live.setup import ItemTerms
from tuner.question import Question
from tuner.shell import command
from tuner.space.config_file import load_tuned
from tuner.tables.eval_logs.joining import UNNAMED
from tuner.tables.formats import TableSource, path_of
from tuner.tables.reading import ColumnOptions, given_columns
from tuner.tables.scores import ScoreTable, read_scores
from tuner.tables.suggesting.question import ask_of_direction
from tuner.tables.versions import has_versions
from tuner.views.live.page import check_page, write_page

# For each round, the user must run their eval tool again. The rule first looks for a likely winner
# on a few items. Later rounds are made so large that this many of them cover all items.
_ROUNDS_BY_HAND = 8
_TRIES = 2  # A score that has failed so often is not asked for again.


def pick_from_logs(
    logs: TableSource,
    *,
    tolerance: float | None = None,
    delta: float = 0.05,
    bounds: tuple[float, float] | None = None,
    top: int = 1,
    control: str | None = None,
    minimize: bool = False,
    fixed_scores: bool = False,
    missing: str | None = None,
    grades: Mapping[str, float] | None = None,
    seed: int = 0,
    report: str | Path | None = None,
    **columns: Unpack[ColumnOptions],
) -> Decision:
    """Find the best candidate from scores that you already have, as `tune pick` does.

    If every candidate has a score for every item, they are ranked. If not, the rule of `pick` runs
    on the scores that are there, and says which it needs next.

    A log that `pick` or `check` wrote is read as its latest run left it, so scores from before an
    edit do not count. The logs of eval tools, which may be gzipped, are read as follows.

    - Runs of the eval tool belong to one candidate if they agree in the prompts that they sent and
      in every recorded setting, including the git commit. Only credentials, the choice of items,
      concurrency, retries and logging may differ. Repeated scores are averaged.
    - A candidate's name is made from its settings, and may end in a hash. If two names differ only
      in that hash, a note says which log each is from, and how they differ. Secrets and e-mail
      addresses in a name are masked, so give the masked name as `control` or `baseline`.
    - Items with the same id in two of the tool's tasks (test sets) count as one item only if their
      input is the same.
    - Inspect's epochs (repeated scores of one item) are combined by the function that the log
      names, such as `at_least_3`. If the log clusters its items by some key, an `InputError` asks
      whether those clusters are groups of related items.
    - An error in the model's call or in its grading leaves the score missing. After two failures,
      that score is no longer asked for.
    - If there are several metrics, an `InputError` asks you to choose one with the keyword
      `reward`.

    Args:
        logs: A table of scores, or a file or folder of logs from Inspect, lm-eval or promptfoo.
        tolerance: How far below the best mean score the choice may lie on these items. The default
            is 1% of the range of `bounds`.
        delta: The chance that the answer may be wrong.
        bounds: The least and the greatest score that is possible.
        top: Choose a shortlist of so many candidates.
        control: The candidate in use today. It stays unless another's lead is clear enough to hold
            on new items, with the model's answers drawn anew.
        minimize: Whether smaller scores are better.
        fixed_scores: Whether only these items matter and their scores never vary. A candidate then
            beats the control by any lead on these items, however small.
        missing: "drop_items" leaves out the items on which a candidate has no score.
        grades: The score for each grade, such as {"A": 1, "B": 0}. Only Inspect's grades are known
            without it: C (correct) is 1, P (partial) is 0.5, and I (incorrect) and N (no answer)
            are 0.
        seed: Fixes the order in which the items are scored.
        report: An .html or .md file to write the answer to.
        **columns: Which column holds what, such as `arm="model"`. Columns that you do not name are
            recognised by their headers and values. `group` names the column that says which items
            belong together.

    Returns:
        The `Decision`. If it needs more scores, `missing` lists them. For eval logs, `commands`
        then has the flags that select those items. Add them to your own eval command in place of
        any flag that limits the items. promptfoo can select only tests that have a description.

    Raises:
        InputError: The scores or an argument cannot be used, or can be read in several ways.

    Examples:
        >>> import pandas as pd
        >>> scores = pd.DataFrame(
        ...     {"candidate": name, "item": item, "score": int(item % 10 < right)}
        ...     for name, right in [("old", 8), ("new", 5)]
        ...     for item in range(300)
        ... )
        >>> tuner.pick_from_logs(scores).best
        'old'
    """
    given = given_columns({**columns, "missing": missing})
    with asking_as(
        "pick",
        logs,
        delta,
        seed,
        tolerance=tolerance,
        bounds=bounds,
        control=control,
        top=None if top == 1 else top,
        minimize=minimize or None,
        report=report,
        fixed_scores=fixed_scores or None,
        grades=grades,
        **given,
    ):
        found = scores_for(logs, given, grades, minimize, report)
    found = found.of(found.names)
    if len(found.names) <= top or len(found.items) < 2 or np.isnan(found.scores).all():
        raise InputError(
            f"There are scores of {len(found.names):,} candidate(s) on {len(found.items):,} "
            f"item(s). It takes at least {top + 1} candidates and 2 items."
        )
    if control is not None and control not in found.names:
        raise InputError(f"There is no candidate {control!r}. {suggest(control, found.names)}")

    is_complete = not np.isnan(found.scores).any()
    least, most = float(np.nanmin(found.scores)), float(np.nanmax(found.scores))
    low, high = bounds or ((min(least, 0), max(most, 1)) if is_complete else (0, 1))
    config = challenge_config(tolerance, delta, (low, high), top, control is not None, minimize)
    if not low <= least <= most <= high:
        raise InputError(
            f"The scores lie from {least:g} to {most:g}. Give the least and the greatest that are "
            "possible as --bounds LOW,HIGH."
        )
    if is_complete:
        tuned = load_tuned(config, False)
        place = None if control is None else found.names.index(control)
        groups = numbered(found.groups or found.items)
        decision = ranking(tuned, found.names, found.scores, groups, place, fixed_scores)
    else:
        decision = _challenged(found, config, control, seed, ItemTerms(fixed_scores))
    if has_versions(found.table) and (is_complete or decision.status != "done"):
        note = (
            f"This log names only the {len(found.items):,} items that `tuner.pick` has scored. If "
            "that was cut short, there may be more: call it again to go on."
        )
        decision = replace(decision, notes=[*decision.notes, note])
    return finished(decision, found, report)


@contextlib.contextmanager
def asking_as(name: str, logs: TableSource, delta: float, seed: int, **said: Any) -> Iterator[None]:
    """Let any `Question` that is raised inside show the whole `tune` command that led to it.

    `said` has the user's options. Those that the question's choices will set are left out.
    """
    try:
        yield
    except Question as question:
        if path := path_of(logs):
            said |= {"delta": None if delta == 0.05 else delta, "seed": seed or None}
            said = {key: x for key, x in said.items() if key not in question.choices[0]}
            question.command = command(name, path, **said)
        raise


def scores_for(
    logs: TableSource,
    given: Mapping[str, Any],
    grades: Mapping[str, float] | None,
    minimize: bool,
    report: str | Path | None,
) -> ScoreTable:
    """Read the scores, and ask about whatever could change the answer."""
    if report is not None:
        check_page(Path(report))
    found = read_scores(logs, given, grades)
    if not (minimize or given.get("maximize")):
        ask_of_direction(found.reading)
    return found


def experiment_with(
    found: ScoreTable,
    config: dict[str, Any],
    control: str | None,
    seed: int,
    terms: ItemTerms,
    tries: int,
) -> ItemsExperiment:
    """Return an experiment with these scores, which gives up on any that failed `tries` times."""
    if unnamed := sum(item.startswith(UNNAMED) for item in found.items):
        raise InputError(
            f"The logs name only {len(found.items) - unnamed:,} of the {len(found.items):,} items. "
            "Run one candidate on all of them, such as your most likely winner. Or use the items "
            "that all candidates share, with --missing drop_items."
        )
    lost = [(found.names[arm], found.items[k]) for arm, k in np.argwhere(found.failures >= tries)]
    terms = replace(terms, lost=lost, groups=dict(zip(found.items, found.groups, strict=False)))
    experiment = ItemsExperiment(
        terms, config, None, found.names, items=found.items, control=control, seed=seed
    )
    experiment.tell_round(
        {
            name: {item: x for item, x in zip(found.items, row, strict=True) if not math.isnan(x)}
            for name, row in zip(found.names, found.scores.tolist(), strict=True)
        }
    )
    return experiment


def finished(decision: Decision, found: ScoreTable, report: str | Path | None) -> Decision:
    """Add the table's notes and the name of its metric to `decision`, and write any report.

    For an eval tool's logs, also add each candidate's whole text, and the flags that make that tool
    score the missing items.
    """
    log, notes = found.table.eval_log, [*map(for_the_caller, [*found.notes, *decision.notes])]
    decision = replace(decision, notes=notes, measure=found.reading.measure())
    if log:
        cells = [(cell["arm"], cell["item"]) for cell in decision.missing]
        decision = replace(decision, texts=log.texts, commands=log.flags(cells))
    if report is not None:
        write_page(Path(report), decision, [])
    return showable(decision)


def _challenged(
    found: ScoreTable, config: dict[str, Any], control: str | None, seed: int, terms: ItemTerms
) -> Decision:
    """Run the rule of `pick` on an incomplete table. Return its answer or what it needs next."""
    arms, items = found.scores.shape
    if has_versions(found.table):  # `pick` wrote this log, so take the steps that it took.
        config = sized(config, first_items_for(arms, items), per_arm := items_a_round(items))
        tries = 1  # `pick` has retried already, and logs a failure only once.
    else:
        per_arm = max(math.ceil(items / _ROUNDS_BY_HAND), 5)
        config = sized(config, max(items // 40, 4), per_arm, rivals=arms)
        tries = _TRIES
    decision = experiment_with(found, config, control, seed, terms, tries).peek()
    is_lost = found.failures >= tries
    if is_lost.any():
        often = f" {tries} times or more" if tries > 1 else ""
        note = (
            f"{is_lost.sum():,} score(s) have failed{often}, and are not asked for again. To leave "
            "their items out, add --missing drop_items."
        )
        decision = replace(decision, notes=[*decision.notes, note])
    if decision.status != "continue":
        return decision

    cells = [(cell["arm"], cell["item"]) for cell in decision.missing]
    dropped = {row.arm: row.dropped_in for row in decision.estimates}
    is_running = np.array([[not dropped[name]] for name in found.names])
    gaps = np.isnan(found.scores) & ~is_lost & is_running
    # If the missing scores of the remaining candidates would fit into one round, ask for them all,
    # so that this request is the last.
    if gaps.sum() <= arms * per_arm:
        cells = [(found.names[arm], found.items[item]) for arm, item in np.argwhere(gaps)]
    rows = [
        Estimate(name, len(own), float(own.mean()) if len(own) else None, dropped_in=dropped[name])
        for name, row in sorted(zip(found.names, found.scores, strict=True), key=lambda x: x[0])
        for own in [row[~np.isnan(row)]]
    ]
    return replace(
        decision,
        estimates=rows,
        pull=dict(sorted(Counter(arm for arm, _ in cells).items())),
        next_items=list(dict.fromkeys(item for _, item in cells)),
        missing=[{"arm": arm, "item": item} for arm, item in cells],
        basis="logged",
    )
