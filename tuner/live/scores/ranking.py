"""Ranks candidates that all have a score on every item, for `tune pick` on a complete table."""

import math

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.decision import Decision, Estimate
from tuner.live.scores.data import Scale
from tuner.live.scores.new_items import NewItems
from tuner.sampling.tuned import Tuned


def ranking(
    tuned: Tuned,
    names: list[str],
    scores: Floats,
    groups: Integers,
    control: int | None,
    fixed_scores: bool,
) -> Decision:
    """Return the decision for a table of `scores`, with a row for each name and a column per item.

    The means are exact for these items, and the intervals are for new items of the same kind.
    `groups` gives the same number to related items, such as the questions on one document.
    `control` is the row of the candidate in use today. `fixed_scores` says that only these items
    matter and their scores never vary, so that any lead on them beats the control.
    """
    (arms, items), sign = scores.shape, -1 if tuned.direction == "minimize" else 1
    scale, new_items = Scale(tuned), NewItems(groups, arms, tuned.delta, control is not None)
    means, scaled = [math.fsum(row) / items for row in scores], scale.scaled(scores)
    order = sorted(range(arms), key=lambda i: (-sign * means[i], i != control, names[i]))
    reference = order[0] if control is None else control
    ends = {i: new_items.interval(scaled[i] - scaled[reference]) for i in order if i != reference}
    rows = []
    for i in order:
        gap, interval = means[i] - means[reference], scale.unscaled_interval(*ends.get(i, (0, 0)))
        rows.append(Estimate(names[i], items, means[i], gap, *interval, gap))
    # A candidate beats the control only if the interval for its lead lies above 0.
    if control is not None and not fixed_scores:
        order = [*(i for i in ends if ends[i][0] > 0), control]
    chosen = order[: tuned.top]
    tied = [i for i in order if means[i] == means[chosen[-1]]]
    differences = np.delete(scaled, chosen[0], axis=0) - scaled[chosen[0]]
    return Decision(
        "done",
        "scores",
        scores.size,
        tuned.tolerance,
        tuned.direction,
        False,
        rows,
        chosen=[names[i] for i in chosen],
        tied=[names[i] for i in tied] if {*tied} - {*chosen} else [],
        round=2,
        rounds_used=1,
        control=None if control is None else names[control],
        reference=names[reference],
        confidence=1 - tuned.delta,
        are_rates=bool(np.isin(scores, (0, 1)).all()),
        samples_logged=scores.size,
        item_count=items,
        group_count=int(groups.max()) + 1,
        basis="complete",
        leader=rows[0].arm,
        worst_gap=scale.range * new_items.worst_gap(differences, differences.mean(axis=1), 0),
        fixed_scores=fixed_scores,
    )
