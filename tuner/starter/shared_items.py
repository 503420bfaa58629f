"""Writes a space file for candidates, such as prompts, that are scored on the same test items.

The tolerance is how close to the best mean score an answer must be to count as correct, and the
noise is the standard deviation of one score. By default the file tunes `challenge`, a rule whose
accuracy is proven. With --no-guard it tunes cheaper rules, which are certified only on average over
the simulated tables.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tuner.algorithms.rounds.challenge import first_items_for
from tuner.errors import InputError
from tuner.problems.recorded import control_among
from tuner.starter.options import InitOptions
from tuner.starter.tolerance import fixed_design, rounded
from tuner.starter.writing import means_table, runs_for, unused_columns, written
from tuner.tables.observations import Amounts
from tuner.tables.reading import blaming_options
from tuner.tables.scores import MOST_SCORES, apply_scores, complete_scores
from tuner.tables.suggesting.scores import suggest_scores
from tuner.tables.table import Table

_ACCURACY = 0.7  # Made-up candidates are right this often on average, unless --rate is given.
_MOST_ROUNDS = 200  # With many items, rounds are enlarged so that there are about this many.
# The number of runs for the certificate is chosen to simulate about this many scores in all, within
# the limits of `runs_for`.
_CERTIFICATION_WORK = 5e8
# `challenge` is certified with only this many runs, since its accuracy is proven anyway.
_RUNS_OF_A_PROVEN_RULE = 600
# A run's limit on samples is at least this many times the number of candidates × items, since the
# real job may be larger than the simulated one.
_ROOM = 20


def from_nothing(options: InitOptions) -> str:
    """Return the space file for made-up scores of 0 or 1, as the options describe them."""
    if not (options.arms and options.items):
        raise InputError("--items needs --arms: how many candidates will meet them.")
    rate, tolerance = options.rate or _ACCURACY, options.tolerance or 0.01
    if tolerance >= 0.5:
        raise InputError("--tolerance is a difference of accuracies. For one point, write 0.01.")
    noise = math.sqrt(rate * (1 - rate))
    spread, shape = rounded(max(noise / 15, 2 * tolerance), 1), (options.arms, options.items)
    return _text(
        options, shape, rate, noise, tolerance, bounds=(0, 1), accuracy=rate, spread=spread
    )


def from_table(
    table: Table,
    given: Mapping[str, Any],
    options: InitOptions,
    path: str,
    earlier_notes: list[str],
) -> str:
    """Return the space file for a table of scores, which that file will name by `path`.

    `given` holds what the user said of the columns, such as {"item": "question"}. `earlier_notes`
    are messages for the user about rows that the caller has already left out.
    """
    options.refuse(["rate"], "is for a start without a table. Remove it.")
    reading, left_out = suggest_scores(table, given)
    options.ask_of_direction(reading)
    found = apply_scores(table, reading, [*earlier_notes, *left_out])
    names, _, scores, notes, *_ = complete_scores(found)
    with blaming_options():
        control_among(names, options.control, options.terms)
    if (options.arms or 0) > len(names):
        raise InputError(f"--arms is more than the {len(names):,} candidates of {path}.")
    items, noise = scores.shape[1], math.sqrt(scores.var(axis=1).mean()) or float(scores.std())
    is_fraction = scores.min() >= 0 and scores.max() <= 1
    usual = 0.01 if is_fraction else rounded(min(np.ptp(scores) / 100, noise / 20), 1)
    amounts = Amounts(np.full(len(names), items), scores.mean(axis=1), items * scores.var(axis=1))
    keys = reading.as_keys()
    if not (left_out or table.repeated or "rewards" in given):
        keys.pop("rewards", None)  # Without this key, all columns of scores are used.
    keys |= options.model_dump(include={"control", "arms", "items"}, exclude_none=True)
    bounds = (min(math.floor(scores.min()), 0), math.ceil(scores.max()))
    return _text(
        options,
        (len(names), items),
        float(scores.mean()),
        noise,
        options.tolerance or usual,
        bounds=(0, 1) if is_fraction else bounds,
        family="scores",
        path=path,
        table=means_table(names, amounts, options.direction),
        keys=keys,
        notes=unused_columns(found) + notes,
    )


def _text(
    options: InitOptions,
    shape: tuple[int, int],
    mean: float,
    noise: float,
    tolerance: float,
    **values: Any,
) -> str:
    """Fill in the template, for a table whose `shape` is its number of candidates and of items."""
    arms, items = options.arms or shape[0], options.items or shape[1]
    options.check_arms(arms, arms)
    if arms * items > MOST_SCORES:
        raise InputError(f"A run may have {MOST_SCORES:,} scores. Lower --arms or --items.")
    # Some rules spend a fixed budget of scores. The largest budget to try is twice what scoring all
    # candidates equally often would need, or the whole table if that is less.
    enough = arms * min(items, 2 * fixed_design(arms, noise, tolerance, options))
    # The rule `racing` drops a candidate that trails the leader by more than a limit. Its parameter
    # `gap_scale` multiplies that limit, in units of the tolerance. With few items a mean's standard
    # error is many tolerances, so both ends of the range for `gap_scale` move out by this factor.
    reach = max(1, noise / math.sqrt(items) / tolerance / 3)
    usual_round = max(min(10, items // 10), round(rounded(items / _MOST_ROUNDS, 1)), 1)
    runs = runs_for(_CERTIFICATION_WORK / (arms * items))
    return written(
        "shared_items",
        options,
        tolerance,
        mean,
        is_proven=options.guard,
        shape=shape,
        arms=arms,
        items=items,
        per_arm=min(options.per_round or usual_round, items),
        reason="at most 1% of the scale",
        max_samples=max(_ROOM * arms * items, 10**6),
        runs=min(runs, _RUNS_OF_A_PROVEN_RULE) if options.guard else runs,
        first_items=4 * first_items_for(arms, items),
        scales=(rounded(0.3 / reach, 1), round(15 * reach)),
        budgets=(max(arms, round(rounded(enough / 30, 1))), max(2 * arms, math.ceil(enough))),
        **values,
    )
