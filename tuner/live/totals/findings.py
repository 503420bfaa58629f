"""Finds the warnings and notes that `tune decide` attaches to its decision on an A/B/n test.

A warning withholds the answer, as when the counts stray from the split of the traffic. A note only
tells the user something, such as that a day is missing. The findings come from a `Look`, which is
the state of the test at one call of `tune decide`. Running totals are an export in which each day's
row includes all earlier days.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc

from tuner.core.arrays import Floats
from tuner.errors import is_command_line
from tuner.live.totals import splits
from tuner.live.totals.boundary import FEWEST_EVENTS
from tuner.live.totals.data import and_more
from tuner.live.totals.look import Look
from tuner.live.totals.plan import Plan
from tuner.shell import flags

# If the true differences between the arms are the same on all days, this is the chance that one
# look wrongly notes that they vary.
_FALSE_ALARMS = 0.002
_NOT_ACROSS_SPLITS = (
    "The split has changed, and running totals do not say under which split a result's visitor "
    "came. Export each day's new visitors with their results so far, or a row for each user."
)


def warnings(look: Look) -> Iterator[tuple[str, str]]:
    """Yield each reason to withhold the answer, as a word for its kind and a message."""
    totals, is_running = look.totals, look.is_present[: look.days].copy()
    for arm, drop in look.drops.items():
        is_running[drop.round :, arm] = False
    days = np.flatnonzero(is_running.sum(axis=1) > 1).tolist()
    weights, is_unstated = look.weights[days], totals.setup.uneven_split
    if days and totals.running:
        # After a missing row, an arm's total has grown by more days than the others' have. So that
        # arm is not checked on that day.
        is_running[1:] &= is_running[:-1]
        # The user has said that the split is uneven, but not what it is. Running totals need a
        # constant split, so the first day's counts are taken for it.
        if is_unstated:
            weights = np.maximum(totals.counts[days[0]], 1) * np.ones_like(weights)
        if np.ptp(weights / weights[:, :1], axis=0).any():
            yield "running", _NOT_ACROSS_SPLITS
    is_checked = days and (totals.running or not is_unstated)
    if is_checked and (mismatch := splits.mismatch(totals, days, is_running[days], weights)):
        yield "split", _NOT_ACROSS_SPLITS if is_unstated else mismatch + _how_to_state_a_split()
    if contradiction := next(look.contradictions(), None):
        yield "changed", changed(contradiction, look.plan)


def changed(contradiction: str, plan: Plan) -> str:
    """Return the warning for results that contradict earlier advice."""
    return (
        f"Later or corrected results contradict the advice that was given: {contradiction}. The "
        f"effect may have faded, or this may be another test's export.{plan.start_over}"
    )


def notes(look: Look, reference: int) -> Iterator[str]:
    """Yield the notes. `reference` is the arm with which all others are compared."""
    totals, names = look.totals, look.totals.setup.arms
    name, labels = totals.rounds.name, totals.labels
    running = look.alive if len(look.alive) > 1 else []
    yield from totals.gap_notes(look.days)
    if not totals.is_dated:
        yield "There is no column of dates, so all rows count, and --min-days is not checked."
    if totals.skipped:
        yield f"Left out for all arms: {', '.join(labels[day] for day in totals.skipped)}."
    if changes := sorted(look.plan.splits.keys() - {0}):
        firsts = (labels[day] if day < len(labels) else f"the next {name}" for day in changes)
        yield (
            f"The split changes with {', '.join(firsts)}. Arms are compared within each period, so "
            "that biases nothing."
        )
    absences = np.argwhere(~look.is_present[: look.days, running])
    if gaps := [(day, running[k]) for day, k in absences if day not in totals.skipped]:
        consequence = f"it is not compared on that {name}{and_more(len(gaps) - 1)}"
        yield totals.absence_note(*gaps[0], consequence)
    if running and look.days < len(labels):
        yield totals.waiting_note()
    yield from (
        f"{names[arm]} is back in the test, as it had lost only to {drop.beaten_by}."
        for arm, drop in look.reopened.items()
        if arm not in look.drops
    )
    due = [arm for arm in running if arm != reference and look.may_decide(arm, reference)]
    if not all(look.boundary.has_events(look.pair(arm, reference)) for arm in due):
        yield (
            f"Nothing is decided until an average arm has about {FEWEST_EVENTS} conversions, or "
            "more if amounts vary much."
        )


def disagreement(look: Look, arm: int, reference: int) -> str | None:
    """Return a note if the two arms' difference varies between days by clearly more than chance.

    If a single day accounts for that, as after an outage, the note names the day.
    """
    totals, pair, days = look.totals, look.pair(arm, reference), look.shared_days(arm, reference)
    days = days[totals.counts[days][:, [arm, reference]].all(axis=1)]
    if pair.overdispersion == 1 or len(days) < 2:
        return None
    cells = totals.metric.totals(days.tolist(), look.is_present[days])[:, [arm, reference]]
    counts, means, variances = cells.transpose(2, 0, 1)
    # One large result, such as a big purchase, raises its day's mean, but also that day's variance.
    # Taking the larger of the day's and the whole test's variance keeps such a day from being
    # called odd.
    errors = (np.maximum(variances, pair.variances) / counts).sum(axis=1) + 1e-300
    gaps, level = means[:, 0] - means[:, 1], _FALSE_ALARMS / (len(totals.setup.arms) - 1)
    if _p_value(gaps, errors) > level:
        return None
    note = (
        f"The {totals.rounds.name}s disagree beyond chance, so their spread counts as noise. That "
        f"makes the intervals {pair.overdispersion**0.5:.1f} times as wide, and the test longer."
    )
    odd = int(_squared_z_scores(gaps, errors).argmax())
    if len(days) < 3 or _p_value(np.delete(gaps, odd), np.delete(errors, odd)) < level:
        return note
    label, names = totals.labels[days[odd]], totals.setup.arms
    own, other = (f"{x:.2%}" if pair.are_rates else f"{x:,.4g}" for x in means[odd])
    return (
        f"{note} The odd one is {label}, when {names[arm]} had {own} and {names[reference]} "
        f"{other}. If that was a fault, leave it out with {flags(skip_day=label)}."
    )


def _how_to_state_a_split() -> str:
    example = (
        "--split A=90,B=10 --split 2026-03-06:A=50,B=50"
        if is_command_line()
        else 'split={"2026-03-02": {"A": 90, "B": 10}, "2026-03-06": {"A": 50, "B": 50}}'
    )
    return (
        " Or state it, and keep this check, as in --split A=90,B=10. If it changed, give the new "
        f"one's first day too, as in {example}."
    )


def _p_value(gaps: Floats, squared_errors: Floats) -> float:
    """Return the p-value of Cochran's Q, which tests whether the true difference is constant."""
    return float(chdtrc(len(gaps) - 1, _squared_z_scores(gaps, squared_errors).sum()))


def _squared_z_scores(gaps: Floats, squared_errors: Floats) -> Floats:
    """Return each day's squared distance from the days' average difference, in standard errors."""
    return np.asarray((gaps - np.average(gaps, weights=1 / squared_errors)) ** 2 / squared_errors)
