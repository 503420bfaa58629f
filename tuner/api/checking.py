"""Provides `tuner.check` and `tuner.check_from_logs`, which say if a change made a prompt worse.

Both compare a candidate (a changed prompt, model or agent) with the baseline that it would replace,
on the same test items. The margin is the smallest loss in mean score that the check must catch. The
statistical test itself, called the gate, is in `tuner.live.scores.gate`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from tuner.api.picking import challenge_config, run_on_items
from tuner.api.picking_from_logs import (
    asking_as,
    experiment_with,
    finished,
    scores_for,
)
from tuner.decision import Decision
from tuner.errors import InputError
from tuner.live.arguments import number
from tuner.live.setup import ItemTerms
from tuner.question import Question
from tuner.tables.eval_logs.joining import SOURCE
from tuner.tables.formats import TableSource
from tuner.tables.reading import ColumnOptions, given_columns

_USUAL_MARGIN = 0.03  # The default margin is this share of the range of scores.


def check(
    candidate: Any,
    baseline: Any,
    items: Iterable[Any] | Mapping[Any, Any],
    score: Callable[[Any, Any], Any],
    *,
    margin: float | None = None,
    delta: float = 0.05,
    bounds: tuple[float, float] = (0, 1),
    minimize: bool = False,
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
    """Say whether `candidate` is worse than `baseline`.

    The verdict is about new items like these, with the model's answers drawn anew. Both sides are
    scored on the `items` in random order, until the evidence is enough. A candidate that is worse
    by `margin` or more passes with a chance of at most `delta`. One that is no worse fails with a
    chance of at most `delta`.

    As in `pick`, a call that still raises after its retries leaves its score missing, an edited
    candidate or item is scored again, and secrets are masked in the log. The run ends early if the
    calls for either side raise on 10 items in a row.

    Args:
        candidate: The changed prompt, model or agent.
        baseline: The one that it would replace.
        items: The test items, as a list, a dict by name, or a frame, whose rows `score` gets as
            dicts.
        score: A plain or async function `score(candidate, item)`. It returns a number, or {"score":
            …, "cost": …} to report what the call cost too. Async calls run on an event loop of
            their own, so open any client or connection inside `score`.
        margin: The smallest loss in mean score that the check must catch. The default is 3% of the
            range of `bounds`.
        delta: The chance that the answer may be wrong.
        bounds: The least and the greatest score that is possible. A score outside them stops the
            run.
        minimize: Whether smaller scores are better.
        groups: Which items are related, such as the questions on one document, and so are not
            independent evidence. Give a function that returns an item's group, the key under which
            each item holds it, or "-" for no groups. Without this argument, an `InputError` asks
            for it if the items share values of a key such as `document`, `context` or
            `conversation_id`. Otherwise each item forms a group with any exact copies of it in
            `items`, unless copies are very rare.
        log: A CSV file that keeps the scores, so that none is paid for twice. Its columns are
            `arm`, `item`, `reward`, `version` (hashes that reveal edits) and, if there are groups,
            `group`.
        jobs: How many calls run at once. That never changes the verdict, but some calls may not be
            needed, and those count towards `max_calls` and `max_cost`. While the run waits for a
            slow call, each job makes at most 4 calls in advance.
        retries: How many more tries a call gets if it raises.
        max_calls: Stop after so many calls, even without an answer.
        max_cost: Stop once the calls have cost so much, even without an answer.
        seed: Fixes the order in which the items are scored.
        report: An HTML page to write. A name that ends in .md gives Markdown, for a pull request.
            `gh pr comment --body-file verdict.md` posts that.
        progress: Whether to show progress on standard error.

    Returns:
        The `Decision`. Its `verdict` is "pass", "fail" or, if the items or the budget run out,
        "unknown". In that case `items_needed` estimates how many more items it would take. It also
        has the measured `difference`, its interval from `low` to `high`, and this run's `calls`,
        `cost` and `failures`.

    Raises:
        InputError: An argument, the log or a score cannot be used.

    Examples:
        >>> def score(prompt, item):
        ...     return item % 10 < (8 if prompt == "Think first." else 6)
        >>> tuner.check("Be brief.", "Think first.", range(500), score, progress=False).verdict
        'fail'
    """
    config = _gate_config(margin, delta, bounds, minimize)
    arms = {"candidate": candidate, "baseline": baseline}
    return run_on_items(
        config,
        arms,
        items,
        score,
        ItemTerms(is_gate=True),
        control="baseline",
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


def check_from_logs(
    logs: TableSource,
    *,
    baseline: str | None = None,
    candidate: str | None = None,
    margin: float | None = None,
    delta: float = 0.05,
    bounds: tuple[float, float] | None = None,
    minimize: bool = False,
    missing: str | None = None,
    grades: Mapping[str, float] | None = None,
    seed: int = 0,
    report: str | Path | None = None,
    **columns: Unpack[ColumnOptions],
) -> Decision:
    """Give the verdict of `check` from scores that you already have, as `tune check` does.

    The scores are read as in `pick_from_logs`. Eval logs do not always record what you changed. If
    yours do not, put the baseline's logs in one folder and the candidate's in another, and give the
    name of the first as `baseline`.

    Args:
        logs: A table of scores, or a file or folder of logs from Inspect, lm-eval or promptfoo.
        baseline: The name of the candidate in use today, or of a folder or file directly in a
            folder of eval logs.
        candidate: The name of the changed one. It may be left out if there are only two.
        margin: The smallest loss in mean score that the check must catch. The default is 3% of the
            range of `bounds`.
        delta: The chance that the answer may be wrong.
        bounds: The least and the greatest score that is possible.
        minimize: Whether smaller scores are better.
        missing: "drop_items" leaves out the items on which a candidate has no score.
        grades: The score for each grade, such as {"A": 1, "B": 0}. Only Inspect's grades are known
            without it: C (correct) is 1, P (partial) is 0.5, and I (incorrect) and N (no answer)
            are 0.
        seed: Fixes the order in which the items are scored.
        report: An HTML page to write. A name that ends in .md gives Markdown, for a pull request.
        **columns: Which column holds what, such as `arm="model"`. Columns that you do not name are
            recognised by their headers and values. `group` names the column that says which items
            belong together.

    Returns:
        The `Decision`. If scores are lacking, its `verdict` is "unknown", and `missing` lists those
        that it needs next.

    Raises:
        InputError: The scores or an argument cannot be used, or can be read in several ways.

    Examples:
        >>> tuner.check_from_logs(scores, baseline="old").verdict  # see `pick_from_logs`
        'fail'
    """
    config = _gate_config(margin, delta, bounds or (0, 1), minimize)
    given = given_columns({**columns, "missing": missing})
    with asking_as(
        "check",
        logs,
        delta,
        seed,
        baseline=baseline,
        candidate=candidate,
        margin=margin,
        bounds=bounds,
        minimize=minimize or None,
        grades=grades,
        report=report,
        **given,
    ):
        found = scores_for(logs, given, grades, minimize, report)
        log = found.table.eval_log
        # The baseline may name a folder of logs. Each folder then counts as one candidate.
        if log and baseline not in found.names and baseline in log.sources:
            if mixed := [name for name, is_mixed in log.sources.items() if is_mixed]:
                raise InputError(
                    f"{mixed[0]} holds the logs of several candidates. Name two of these instead: "
                    f"{', '.join(found.names)}."
                )
            found = scores_for(logs, given | {"arm": SOURCE}, grades, minimize, report)
        if len(found.names) < 2:
            raise InputError(
                f"{found.table.path} has only one candidate, {found.names[0]}. If its logs do not "
                "record your change, put each side's logs in a folder, and name one as --baseline."
            )
        if baseline is None or baseline not in found.names:
            problem = (
                f"There is no candidate {baseline!r}." if baseline else "Which is the baseline?"
            )
            raise Question(problem, [{"baseline": name} for name in found.names])
        others = [name for name in found.names if name != baseline]
        if (candidate := candidate or (others[0] if len(others) == 1 else "")) not in others:
            problem = f"Which candidate is to be checked against {baseline}?"
            raise Question(problem, [{"candidate": name} for name in others])
    found = found.of([candidate, baseline])
    # The gate counts a failed call against each verdict, so it need not ask for that score again.
    experiment = experiment_with(found, config, baseline, seed, ItemTerms(is_gate=True), tries=1)
    decision = experiment.peek()
    if decision.verdict != "unknown" and decision.samples_logged == found.scores.size:
        gap = found.scores[0].mean() - found.scores[1].mean()
        whole = f"{100 * gap:+.1f} points" if decision.are_rates else f"{gap:+.3g}"
        note = f"Over all {len(found.items):,} items, the difference is {whole.replace('-', '−')}."
        decision = replace(decision, notes=[*decision.notes, note])
    return finished(decision, found, report)


def _gate_config(margin: float | None, delta: float, bounds: Any, minimize: bool) -> dict[str, Any]:
    """Check the user's options, and return them as a configuration for an `Experiment`.

    An `Experiment` needs a rule, so this names `challenge`, the rule of `pick`. The gate does not
    run that rule. It reads only the bounds, delta, whether to minimize, and the tolerance, which
    holds the margin.
    """
    config = challenge_config(None, delta, bounds, top=1, control=True, minimize=minimize)
    span = config["parameters"]["high"] - config["parameters"]["low"]
    margin = _USUAL_MARGIN * span if margin is None else number("margin", margin)
    if not 0 < margin < 0.99 * span:
        raise InputError(
            f"margin is the loss in mean score that must not pass, above 0 and below {span:g}, not "
            f"{margin:g}. For 3% of the range, write {_USUAL_MARGIN * span:g}."
        )
    return config | {"tolerance": margin}
