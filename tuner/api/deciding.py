"""Defines `decide`, which says each morning what to do in an A/B/n test.

The function reads the export, which is the user's table of all results so far. It also reads the
test's plan, a file that keeps the first call's options and all earlier advice. It then chooses a
certified rule, has a decider (an object from `tuner.live.totals`) apply it to each day's counts and
sums, and stores the plan again with today's advice.
"""

import contextlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, Unpack

from tuner.algorithms.rounds.challenge import CHALLENGE
from tuner.api.export_days import place_of_day
from tuner.api.reading_exports import Export
from tuner.api.showing import showable
from tuner.decision import Decision
from tuner.errors import InputError
from tuner.files import locked_beside, write_json
from tuner.live.checks import checked, warn
from tuner.live.setup import Setup
from tuner.live.totals import splits
from tuner.live.totals.data import RoundTotals
from tuner.live.totals.decider import PlannedReplay
from tuner.live.totals.look_decider import LookDecider, judges_any_look
from tuner.live.totals.metric import refuse_unfit_columns
from tuner.live.totals.options import PlanOptions
from tuner.live.totals.plan import FORMAT, Advice, Plan, read_plan
from tuner.live.totals.revisions import is_recognised
from tuner.question import Question
from tuner.sampling.tuned import Tuned
from tuner.space import daily_rules
from tuner.space.config_file import ConfigSource, content_of, load_tuned
from tuner.tables.formats import TableSource, path_of, read, with_rows
from tuner.tables.reading import NO_COLUMN, ColumnOptions, columns_in, given_columns
from tuner.views.live.page import check_page, write_page

# A call waits this long for another call that uses the same plan, since that one may be tuning a
# rule.
_SECONDS_TO_WAIT = 600
_MOST_ARMS = 50
_MOST_SHIPPED_ARMS = 20  # The package has ready rules for up to this many arms.


def decide(
    export: TableSource,
    *,
    control: str | None = None,
    tolerance: float | str | None = None,
    margin: float | str | None = None,
    delta: float | None = None,
    rule: ConfigSource | None = None,
    plan: str | Path | None = None,
    covariate: str | None = None,
    per: str | None = None,
    guardrail: str | Sequence[str] | None = None,
    also: str | Sequence[str] | None = None,
    cap: float | str | None = None,
    counted: str | None = None,
    event: str | None = None,
    window: int | None = None,
    min_days: int | None = None,
    skip_day: str | date | Sequence[str | date] | None = None,
    split: Mapping[str, float] | Mapping[str, Mapping[str, float]] | None = None,
    uneven_split: bool | None = None,
    withdrawn: str | Sequence[str] | None = None,
    minimize: bool | None = None,
    name: str | None = None,
    revised: bool | None = None,
    report: str | Path | None = None,
    **columns: Unpack[ColumnOptions],
) -> Decision:
    """Say what to do in an A/B/n test, from one analysis of all results so far.

    **Later calls.** The first call stores its options in a file, the test's plan. Later calls may
    not change any option except `split`, `uneven_split`, `withdrawn`, `skip_day`, `min_days`,
    `also`, `counted` and `name`. Advice that was given stands when later results arrive, although
    the reported lifts are updated with those results. An arm that was stopped is judged again in
    only two cases: it lost only to an arm that you withdraw, or it was stopped for harm (for being
    clearly worse than the control) and you then add a day to `skip_day`.

    **Intervals.** A test tends to stop when a lead is large by luck, so the measured lift is too
    large on average. The final lift is corrected for that bias only if the plan recorded a call
    from before the test ended. Otherwise you get the measured lift, with a wider interval that is
    valid no matter when you stopped. After a narrow win, that interval may include 0. Intervals
    also widen if the lift varies much from day to day.

    **A rule of your own.** Which options it allows depends on its algorithm. No such rule takes
    `margin`, and days left are forecast only for the rules that ship with the package.

    - The algorithm `racing` takes every other option, unless it was tuned to pick several arms
      (`top`) or with a limit on its samples (`budget`).
    - Any other rule is run again over all days, one by one, in each call, so it needs an export
      with dates. It takes no `guardrail`, `also`, `min_days`, `skip_day` or change of the split,
      and stops no arm for harm. It suits only results that are complete within the visitor's first
      day, or within `window`.

    Args:
        export: The results so far, as a file or a frame. It must hold every day since the test
            began. An empty or NA result is refused. Write 0 for a user who bought nothing, and keep
            the row, since deleting it would bias the mean.
        control: The arm that stays unless it is beaten. By default it is an arm called "control",
            if there is one. "-" says that there is none.
        tolerance: The least gain that must not be missed: 0.005, or "5%" of the control's mean.
        margin: The loss that must be ruled out before a switch. Give it in place of a tolerance. An
            arm that is worse by this much is chosen with a chance of at most `delta`. One that is
            as good as the control is missed with at most that chance.
        delta: The bound on both false switches and misses, 0.05 by default.
        rule: A rule that you tuned, such as a study's best.json. It sets `tolerance`, `delta` and
            `minimize`. The plan keeps it, so later calls need not name it.
        plan: The file that keeps the first call's options and all advice. By default it is
            EXPORT.plan.json, beside the export. A frame has no plan unless you name one. Calls on
            one plan take turns, through a hidden lock file beside it.
        covariate: A column that was measured before the test, and is used to reduce noise (CUPED).
        per: A column by whose sum the metric's sum is divided, such as orders for revenue per
            order.
        guardrail: A column and how far its mean may move, such as "latency:+5%". It may be a list.
            A further ending says how to read the column. For rows of users, ":sum", ":mean" or
            ":max" combines one user's values. For daily totals, ":sum", ":mean" or ":count" says
            what a row holds, and a column such as `latency_sd` gives the standard deviation. A user
            without any value counts as 0 under ":sum", and also under ":max" if the values are yes
            and no. Otherwise that user is left out of this metric.
        also: Columns of further metrics, which are shown but do not affect the advice. They are
            read like those of `guardrail`.
        cap: The most that one user's amount, such as their revenue, counts for: 500, or a
            percentile such as "99.9%". The percentile is taken over all arms' amounts that are not
            0, and the lift is then that of the capped amounts. Without a cap, a note points out the
            largest amount if it alone causes a third of the variance.
        counted: "once" if daily totals count a visitor only on their first day, and "daily" if on
            each day that they come. Totals of the second kind are refused. A header such as
            `new_visitors` implies "once".
        event: The event that counts as a success, such as "click", if each row is an event.
        window: The number of days that a visitor's result, such as a purchase, may take to arrive.
            Days that are more recent than this count as incomplete.
        min_days: No winner is named before so many days are in, 7 by default.
        skip_day: Days to leave out for all arms. A note names any day that stands out.
        split: A split that you chose, such as {"A": 90, "B": 10}. If you change it, give the new
            one to your next call. The day on which it began is then inferred from the visitor
            counts, and earlier days keep the old split. You may also give each split under its
            first day, as in {"2026-03-02": {"A": 90, "B": 10}, "2026-03-06": {"A": 50, "B": 50}}.
        uneven_split: Skip the check that the arms' visitor counts fit the intended split.
        withdrawn: Arms that you have taken out of the test.
        minimize: Whether smaller results are better.
        name: The test's name, which is the title of the `report`.
        revised: Accept an export whose earlier days have been corrected since the last call.
            Without it, an export that looks like another test's raises an error. It looks like the
            same test if one arm's first 14 days are unchanged, or if those days have the same
            visitor counts as before. An export without dates need only have at least as many
            visitors as before.
        report: An .html or .md file to write the answer to.
        **columns: Which column holds what, such as `arm="variant"`. Columns that you do not name
            are recognised by their headers and values.

    Returns:
        The `Decision`. It includes a forecast of the `days_left`, and the results for the other
        metrics in `guardrails` and `also`.

    Raises:
        InputError: The export or an option cannot be used, or can be read in several ways.

    Examples:
        >>> import pandas as pd
        >>> totals = pd.DataFrame(
        ...     {"date": f"2026-03-{day}", "variant": arm, "visitors": 5000, "conversions": n + day}
        ...     for day in range(10, 24)
        ...     for arm, n in [("A", 200), ("B", 250)]
        ... )
        >>> tuner.decide(totals, control="A", tolerance="10%", counted="once").best
        'B'
    """
    options, given = PlanOptions.among(locals()), given_columns(columns)
    if report is not None:
        check_page(Path(report))
    path = place_of_plan(path_of(export), plan)
    busy = f"Another call has been using the plan {path} for ten minutes."
    with contextlib.ExitStack() as stack:
        try:
            if path:
                stack.enter_context(locked_beside(path, busy, _SECONDS_TO_WAIT))
        except InputError as error:
            raise InputError(f"{error} Name another place for the plan with --plan FILE.") from None
        stored = read_plan(path) if path else None
        decider, kept = _opened(export, options, given, rule, stored, bool(revised))
        shown = kept.options.model_dump(include={"name", "covariate", "window", "cap"})
        decision = replace(decider.decision(decider.position()), **shown)
        decision = checked(decision, decider.failed_checks().values(), True)
        for warning in decision.warnings:
            warn(warning)
        if path:  # The user never got advice that was withheld, so the plan does not record it.
            advice = kept.advice if decision.warnings else decider.advice()
            write_json(path, kept.model_copy(update={"advice": advice}).model_dump())
        if report is not None:
            write_page(Path(report), decision, decider.course())
    return showable(decision)


def place_of_plan(source: str | Path | None, plan: str | Path | None) -> Path | None:
    """Return the file named as `plan`, else one beside the export, or None if that is a frame."""
    if plan is not None:
        return Path(plan)
    return None if source is None else Path(f"{source}.plan.json")


def _opened(
    source: TableSource,
    options: PlanOptions,
    given: dict[str, Any],
    rule: ConfigSource | None,
    plan: Plan | None,
    is_revised: bool,
) -> tuple[LookDecider | PlannedReplay, Plan]:
    """Return the decider for today's export, and the plan as it stands before today's advice.

    `given` has the options for the export's columns. `plan` is None on a test's first call.
    """
    if rule is not None:
        options = _with_those_of_the_rule(options, load_tuned(rule, allow_code=False))
        if plan and content_of(rule) != plan.rule:
            raise InputError(
                "This test began with another rule, and a change in mid-test voids its guarantee. "
                f"Leave --rule out.{plan.start_over}"
            )
    if plan:
        options, given = plan.continued(options, given)
    if not (options.tolerance or options.margin):
        raise InputError(
            "Say what difference must not be missed, with --tolerance 0.005 (from 4.5% to 5%) or "
            "--tolerance 5% (of the control's mean). The first call of a test needs it. For a "
            "change that need only do no harm, give --margin 2% instead."
        )
    if given.get("maximize") and options.minimize:
        raise InputError("Give either --minimize or --maximize.")
    table = with_rows(read(source, columns_in(given), given.get("sheet")))
    export = Export(table, given, options, plan)
    known = dict.fromkeys(plan.arms if plan else [])
    setup = Setup(options.withdrawn, originals=known, uneven_split=options.uneven_split)
    # The arms are fixed once a day has been judged. Until then, a misspelt one may be corrected.
    if plan and plan.advice.rounds:
        setup = setup.with_arms(plan.arms)
    setup = setup.for_a_log_of(export.found.arms.names)
    arms = sorted({*setup.arms, *options.withdrawn})
    options = _completed(options, arms, path_of(source), export)
    control = None if options.control == NO_COLUMN else options.control
    totals = export.totals(replace(setup, control=control))
    if plan:
        _refuse_another_export(totals, export.start, plan, is_revised)
    if totals.are_rates and not options.size.is_share and options.size.value >= 0.5:
        raise InputError(
            f"--{'margin' if options.margin else 'tolerance'} {options.size} is too large for a "
            "difference of rates. Write 0.005 for half a point, or 5% for a share of the control's "
            "rate."
        )
    stated = {
        place_of_day(day, totals.labels, "split", may_be_next=True) if day else None: split
        for day, split in options.split.items()
    }
    is_first = not (plan and (plan.splits or plan.advice.rounds)) or not totals.is_dated
    schedule = splits.with_stated(plan.splits if plan else {}, stated, totals, is_first)
    is_tuned = rule is not None or bool(plan and plan.is_tuned)
    if is_tuned:
        content = plan.rule if plan else content_of(rule or {})
    else:
        is_uneven = bool(schedule or options.uneven_split)
        content = _shipped_rule(len(arms), is_uneven, options, plan, totals.notes)
    plan = Plan(
        plan_format=FORMAT,
        options=options,
        columns=export.columns,
        arms=arms,
        start=export.start,
        splits=schedule,
        advice=plan.standing_advice(options) if plan else Advice(),
        rule=content,
        is_tuned=is_tuned,
        path=plan.path if plan else None,
    )
    refuse_unfit_columns(totals.metric, totals.setup, plan)
    decider = _decider(_rule_in(plan), totals, plan)
    export.ask_of_running_columns(totals, any(row.dropped_in for row in decider.estimates()))
    return decider, plan


def _decider(tuned: Tuned, totals: RoundTotals, plan: Plan) -> LookDecider | PlannedReplay:
    """Return the decider that suits the rule. Refuse options that the rule cannot take."""
    if tuned.control and not totals.setup.control:
        raise InputError("This rule was tuned with a control. Name it with --control NAME.")
    if judges_any_look(tuned):
        return LookDecider(tuned, totals, plan)
    options = plan.options
    if (
        options.other_columns
        or options.min_days
        or options.skip_day
        or any(plan.splits)
        or not totals.is_dated
    ):
        raise InputError(
            "This rule is replayed day by day, so it takes no --guardrail, --also, --min-days, "
            "--skip-day, change of the split or export without days. Tune `racing` without `top` "
            "or `budget`, or leave that out."
        )
    return PlannedReplay(tuned, totals, plan)


def _with_those_of_the_rule(options: PlanOptions, tuned: Tuned) -> PlanOptions:
    """Add the options that the user's rule was tuned for. Refuse other values for them."""
    scenarios = tuned.covers.scenarios if tuned.covers else []
    is_for_items = tuned.configuration.algorithm is CHALLENGE or any(x.items for x in scenarios)
    if not tuned.rounds or is_for_items or not tuned.tolerance:
        raise InputError(
            "--rule needs a rule that was tuned with a tolerance for each round's totals, as by "
            "`tune init --from EXPORT --tolerance 0.005`. Run any other with `tune next`."
        )
    own = {
        "margin": None,
        "tolerance": f"{tuned.tolerance:.10g}",
        "delta": tuned.delta,
        "minimize": tuned.direction == "minimize",
        **({} if tuned.control else {"control": NO_COLUMN}),
    }
    for key in (x for x in options.model_fields_set & own.keys() if getattr(options, x) != own[x]):
        raise InputError(f"The rule was tuned for another --{key}. Leave that out, or tune anew.")
    return options.model_copy(update=own)


def _rule_in(plan: Plan) -> Tuned:
    """Load the rule that the plan holds. Refuse one that has been damaged."""
    try:
        tuned = load_tuned(plan.rule, allow_code=False)
    except InputError as error:
        raise InputError(f"{plan.path} has a damaged rule: {error}{plan.start_over}") from None
    if not tuned.rounds or not (plan.is_tuned or tuned.covers):
        raise InputError(f"{plan.path} has a rule without its certificate.{plan.start_over}")
    return tuned


def _refuse_another_export(
    totals: RoundTotals, start: int | str, plan: Plan, is_revised: bool
) -> None:
    """Refuse an export that lacks days which the plan has seen. Ask if they look different."""
    if start != plan.start or len(totals.labels) < plan.advice.rounds:
        raise InputError(
            f"{totals.source} runs from {totals.labels[0]} to {totals.labels[-1]}, which is not "
            f"all that this test has seen. Export every day since it began.{plan.start_over}"
        )
    if not (is_revised or is_recognised(totals, plan.advice)):
        raise Question(
            f"The first days of {totals.source} are not those that the plan has seen. Is it the "
            f"same test, with corrected figures? A new test needs a new plan.{plan.start_over}",
            [{"revised": True}],
        )


def _completed(
    options: PlanOptions, arms: list[str], source: Path | None, export: Export
) -> PlanOptions:
    """Return the options as the plan keeps them, with defaults that depend on the export."""
    called_so = [arm for arm in arms if arm.casefold() == "control"]
    control = options.control or (called_so[0] if len(called_so) == 1 else NO_COLUMN)
    for key in (x for x in ("guardrail", "margin") if getattr(options, x) and control == NO_COLUMN):
        raise InputError(f"A {key} is measured against the control. Name it with --control NAME.")
    if control in options.withdrawn:
        raise InputError(f"{control} is the control, so it cannot be withdrawn.")
    if control not in (NO_COLUMN, *arms):
        raise InputError(f"There is no arm {control!r}. The arms are {', '.join(arms[:50])}.")
    name = options.name or (source and source.stem)
    said = {column: statistic for column, statistic in export.statistics.items() if statistic}
    return options.model_copy(
        update={"control": control, "name": name, "statistics": said, "counted": export.counted}
    )


def _shipped_rule(
    arms: int, is_uneven: bool, options: PlanOptions, plan: Plan | None, notes: list[str]
) -> daily_rules.Config:
    """Return a rule for so many arms: the plan's, one that the package ships, or a newly tuned one.

    If a stricter rule is needed, a note on that is added to `notes`.
    """
    if arms > _MOST_ARMS:
        raise InputError(
            f"`tune decide` takes up to {_MOST_ARMS} arms, and there are {arms:,}. Is --arm the "
            "right column? For more, tune a rule with `tune init --from`."
        )
    if is_uneven and arms > 2:
        # At an even split, all lifts share the control's noise, and so tend to err together. If the
        # control gets most of the traffic, its noise is small and the lifts are nearly independent,
        # so that one of them is likelier to look good by chance. A rule for about twice as many
        # arms allows for that.
        arms = max(min(2 * arms - 2, _MOST_SHIPPED_ARMS), arms)
        notes.append(
            "Rules are certified for even splits, so a stricter one, for more arms, is used."
        )
    if plan and (covers := _rule_in(plan).covers) and max(covers.arms) >= arms:
        return plan.rule
    has_control = options.control != NO_COLUMN
    if rule := daily_rules.shipped(arms, options.delta, has_control):
        return rule
    from tuner.api.rule_making import make_rule  # This loads Optuna, which is slow.

    warn(
        f"No rule ships for {arms} arms at delta {options.delta:g}, so one is being tuned and "
        "certified now, which may take minutes. A plan keeps it for later calls."
    )
    return make_rule(arms, options.delta, has_control, progress=sys.stderr.isatty())
