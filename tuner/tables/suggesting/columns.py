"""Finds the columns of arms, rounds and results in a table of independent samples.

Arms are the alternatives being compared, and rounds are periods such as days. A column's name
proposes a role for it, and its values must fit. A column of numbers with an unfamiliar name is
tried for every purpose that it fits, but a date, an id or a row number is never a result. If
exactly one reading is left, and the names support it, it is taken. Otherwise the user is asked, or
told how to name the columns.

A reading says what the columns mean, with keys such as `arm="variant"`, and `given` holds the keys
that the user gave. A `Profile` describes one column. In a table of "totals", each row sums up many
samples. A segment is a part of the traffic, such as one country.
"""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tuner.errors import InputError
from tuner.question import Question
from tuner.tables.cells import plain
from tuner.tables.reading import RESULT_KEYS, SHAPES, columns_in
from tuner.tables.suggesting.profiles import NO_RESULTS, OUTCOMES, Profile
from tuner.tables.table import Table
from tuner.tables.vocabulary import (
    ARM_NAME,
    ERROR,
    ROLES,
    SCALES,
    SEGMENT,
    STARS,
    UNIT,
    is_just,
    measure_in,
    role_of,
    suggests,
)

_MOST_TO_COMBINE = 8  # This many columns at most are tried for one purpose.
# A column of numbers with an unfamiliar name is not taken for the arms if it has more different
# values than this.
_MOST_CODES = 20
# A column's name supports a key of a `Reading` if its role is that key, or is listed for it here.
_NAMED_AS = {
    "successes": ["successes", "failures"],
    "success_rate": ["rate"],
    "count": ["trials"],
}
_USAGE = (
    "Name them: --arm with --reward (a row per observation); with --trials and --successes or "
    "--success-rate; with --count, --mean and --sd or --variance; or with --counts bad=1,good=2 (a "
    "column per rating). Or --rewards a,b (a column per arm). For scores on shared items, add "
    "--item. A mean or a sum says nothing of the noise: it needs a count, and an sd."
)
# If a question to the user offers an uncertain guess that uses one of these keys, it adds the key's
# sentence.
_REMINDERS = {
    "successes": "Successes are counted. For an amount such as revenue, give its mean and sd.",
    "mean": "--mean is for one observation, and no sum. --count is how many it is over.",
    "counts": "--counts says what each rating is worth.",
}


class _Guess(NamedTuple):
    """One way to read the table."""

    keys: dict[str, Any]  # These are keys of a `Reading`.
    is_sure: bool  # If this is the only guess, it can be taken without asking.


def arms_and_results(
    table: Table, profiles: list[Profile], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the keys for the arms and the results that `given` lacks, or ask for them."""
    named = {*given} & {*RESULT_KEYS}
    if "rewards" in given or ("arm" in given and named in map(set, SHAPES)):
        return {}
    free = [p for p in profiles if p.name not in columns_in(given)]
    arms = [p for p in profiles if p.name == given.get("arm")] or arm_columns(free)
    for arm in (p for p in arms if not p.distinct):
        raise table.error(0, arm.name, "is empty, as is the whole column of arms.")
    if "arm" not in given and {*map(role_of, profiles[0].cells[:20])} >= {"trials", "successes"}:
        raise InputError(f"{table.path} has a row for each measure. Give each a column.")
    if not named:
        _refuse_frequencies(table, profiles)
    found = [
        _Guess(keys if "arm" in given else {"arm": arm.name, **keys}, is_sure)
        for arm in arms[:_MOST_TO_COMBINE]
        for keys, is_sure in _results(arm, [p for p in free if p is not arm], named)
    ]
    # The guesses so far take the table to be "long", with one column that names each row's arm. It
    # may also be "wide", with a column of results for each arm.
    wide = [p for p in free if p.is_numeric and not p.counts_up()]
    wide = [p for p in wide if p.role not in (*NO_RESULTS, "trials") or plain(p.name) == "test"]
    if len(wide) > 1 and not named and "arm" not in given:
        by_column = {"rewards": [p.name for p in wide]}
        if all(suggests(p.name, ARM_NAME) for p in wide):
            return by_column
        is_long = any(_names_arms(p) or (p.distinct < p.rows and p not in wide) for p in arms)
        if not (is_long or any(is_sure and "reward" not in keys for keys, is_sure in found)):
            found.insert(0, _Guess(by_column, is_sure=False))
    if len(found) == 1 and found[0].is_sure:
        return found[0].keys
    problem = f"Cannot tell what the columns of {table.path} are ({', '.join(table.columns)})."
    if not found:
        raise InputError(f"{problem} {_USAGE}")
    uncertain = {key for keys, is_sure in found if not is_sure for key in keys}
    reminders = [reminder for key, reminder in _REMINDERS.items() if key in uncertain]
    raise Question(" ".join([problem, *reminders]), [keys for keys, _ in found])


def round_columns(spare: list[Profile], arm: Profile | None) -> list[Profile]:
    """Return the unused columns that could hold the rounds, from the most values to the fewest."""
    named = [p for p in spare if p.role == "round" and p.distinct]
    named = [
        p for p in named if ":" not in p.cells[0][:3]
    ] or named  # Prefer dates to times like 9:30.
    named = [p for p in named if p.name.casefold() in ("date", "day", "round")] or named
    numbered = [p for p in spare if not p.role and p.distinct < p.rows and p.counts_up(arm)]
    return sorted(named or numbered, key=lambda p: -p.distinct)


def arm_columns(free: list[Profile]) -> list[Profile]:
    """Return the unused columns whose name or cells suggest arms, or else all possible ones."""
    few = min(_MOST_CODES, free[0].rows / 2) if free else 0
    varied = [p for p in free if p.distinct > 1 and p.role != "round"]
    labels = [p for p in varied if not p.is_numeric or (p.is_count and p.distinct <= 50)]
    unknown = [
        p
        for p in labels
        if p.role in ("label", "group")
        or (p.role is None and p.distinct <= few)
        or not p.is_numeric
        if p.role not in ("aside", "id") and not suggests(p.name, ERROR)
    ]
    # A segment, such as a country, is rarely the arm. But a column called `experiment` may hold
    # either the arms or separate experiments, so beside one the user is offered both.
    has_group = any(p.role == "group" for p in unknown)
    found = (
        [p for p in free if p.role == "arm" and (p.distinct <= 50 or not p.is_numeric)]
        or [p for p in labels if _names_arms(p)]
        or [p for p in unknown if has_group or not suggests(p.name, SEGMENT)]
        or unknown
        or [p for p in labels if p.role == "id" and not p.is_numeric]
    )
    # A column with an unfamiliar name and another text in each row more likely holds comments.
    found = [p for p in found if p.distinct < p.rows or p.role] or found
    # If two columns group the rows alike, as a variant's name and its id do, the name is taken.
    by_split = {p.codes.tobytes(): p for p in sorted(found, key=lambda p: p.is_numeric)[::-1]}
    return [p for p in found if p in by_split.values()]


def _names_arms(column: Profile) -> bool:
    """Return whether a column has a name such as variant or model, or cells such as A and B."""
    has_such_cells = column.distinct <= 5 and all(suggests(x, ARM_NAME) for x in column.cells)
    return has_such_cells or column.role == "arm" or is_just(column.name, ROLES["label"])


def _refuse_frequencies(table: Table, profiles: list[Profile]) -> None:
    """Refuse a table of frequencies, such as `variant,converted,count` with A,0,95 and A,1,5.

    Its column `converted` would be misread as the successes among the `count`. Such a table is
    recognised by its columns other than the count: no combination of their values repeats, and at
    least 80% of the possible combinations occur.
    """
    kinds = [p for p in profiles if p.role != "trials"]
    values = [p for p in kinds if p.is_numeric and p.role in (None, "successes", "reward")]
    if (
        len(kinds) == len(profiles) - 1
        and values
        and 1 < values[-1].distinct < kinds[0].rows >= 0.8 * math.prod(p.distinct for p in kinds)
        and kinds[0].pairs_with(*kinds[1:]) == kinds[0].rows
    ):
        raise InputError(
            f"{table.path} seems to count how often each arm gave each value of {values[-1].name}. "
            "Give each value a column of counts, and name those with --counts no=0,yes=1."
        )


def _results(arm: Profile, others: list[Profile], named: set[str]) -> list[_Guess]:
    """Return each reading of the results that has the `named` keys, if `arm` holds the arms.

    `named` holds the keys for results that the user gave, such as `trials`.
    """
    day = round_columns(others, arm)[:1]
    numeric = [
        p
        for p in others
        if p.is_numeric and p.role not in (*NO_RESULTS, "arm", "label") and p not in day
        if p.role or not p.counts_up(arm)
    ]
    roles = {p.role for p in numeric if not p.is_binary}
    # In a table of totals, an unfamiliar column of 0s and 1s marks a segment, and is no result.
    if "trials" in roles and not roles.isdisjoint(OUTCOMES):
        numeric = [p for p in numeric if p.role or not p.is_binary]
    totals = list(_totals(numeric, named))
    if named or any("mean" in keys for keys, _ in totals):
        return totals
    if ratings := _ratings(numeric):
        return ratings
    labels = [p for p in others if p.distinct < p.rows and not p.is_numeric]
    # A table of totals has one row for each arm, day and segment. More rows than that suggest that
    # each is a single observation.
    are_many = arm.pairs_with(*day, *labels) < arm.rows
    single = [
        # A column of counts is an uncertain reward. It may be an id, or a whole day's conversions.
        _Guess(
            {"reward": p.name},
            not p.is_count or p.is_binary or p.role == "reward" or (are_many and p.is_label),
        )
        for p in numeric
        if 3 * arm.distinct <= 2 * arm.rows  # One reward per arm would not show the noise.
        if (p.role in OUTCOMES or (not p.role and p.distinct > 1)) and not p.is_serial
    ]
    # With a column of user ids, each row is one user's result.
    if single and any(p.role == "id" and suggests(p.name, UNIT) for p in others):
        return [_Guess(keys, is_sure=True) for keys, _ in single]
    if not any(p.role == "trials" for p in numeric):
        return single if single and any(p.role or p.is_binary for p in numeric) else totals + single
    may_be_single = are_many and any(p.is_binary for p in numeric)
    return totals + [_Guess(keys, is_sure=False) for keys, _ in single if may_be_single]


def _totals(numeric: list[Profile], named: set[str]) -> Iterator[_Guess]:
    """Yield each way to read the columns as totals, such as successes and trials.

    `named` holds the keys that the user has given. Of the valid sets of keys in `SHAPES`, only
    those that include them are tried.
    """

    def called(*roles: str | None) -> list[Profile]:
        return [p for p in numeric if p.role in roles][:_MOST_TO_COMBINE]

    unknown = [p for p in called(None) if p.is_count]
    wins = called("successes") or called("failures")
    sizes = called("trials") or [p for p in unknown + wins if not p.is_binary]
    fractions = [p for p in called("mean", None) if p.is_fraction and not p.is_count]
    has_spread = called("sd", "variance") or named & {"sd", "variance"}
    options = {
        "successes": wins + ([] if has_spread else unknown),
        "success_rate": [] if wins or has_spread else called("rate") or fractions,
        "trials": sizes,
        # Successes can be the count too, as when a mean order value is taken over the orders.
        "count": sizes + called("successes"),
        "mean": called("mean") or called("reward", "rate") or called(None),
        "sd": called("sd"),
        "variance": [] if called("sd") else called("variance"),
    }
    for shape in (shape for shape in SHAPES if named <= {*shape} <= options.keys() | named):
        missing = [key for key in shape if key not in named]
        for chosen in itertools.product(*(options[key] for key in missing)):
            found = dict(zip(missing, chosen, strict=True))
            is_sure = all(p.role in _NAMED_AS.get(key, [key]) for key, p in found.items())
            # Successes cannot exceed trials. If the names leave no doubt about the columns, the
            # guess stands all the same, so that the offending line is reported when the rows are
            # read.
            is_within = not ("successes" in found and "trials" in found) or not np.any(
                found["successes"].values > found["trials"].values
            )
            if len({*chosen}) == len(chosen) and (is_sure or is_within):
                # The sd of latency does not go with the mean of revenue.
                measures = {measure_in(p.name) for p in chosen if p.role != "trials"} - {None}
                yield _Guess({k: p.name for k, p in found.items()}, is_sure and len(measures) < 2)


def _ratings(numeric: list[Profile]) -> list[_Guess]:
    """Return the guess that each rating has a column of counts, if the names suggest that.

    Ratings may be stars, a known scale of words, or just successes and failures.
    """
    worth = {p: int(match[1]) for p in numeric if (match := STARS.fullmatch(plain(p.name)))}
    for scale in SCALES:
        worth |= {p: scale.index(plain(p.name)) + 1 for p in numeric if plain(p.name) in scale}
    if sorted(str(p.role) for p in numeric) == ["failures", "successes"]:
        worth = {p: int(p.role == "successes") for p in sorted(numeric, key=lambda p: str(p.role))}
    unknown = [p for p in numeric if p.is_count and not p.role and p not in worth]
    total = sum(p.values for p in worth)
    # An unfamiliar column could be one more rating, unless the known ratings add up to one of the
    # table's columns, which is then their total.
    is_whole = not unknown or any(np.array_equal(p.values, total) for p in numeric)
    if len(worth) > 1 and is_whole:
        return [_Guess({"counts": {p.name: x for p, x in worth.items()}}, is_sure=True)]
    # Otherwise propose the values 1, 2, 3 in the order of the columns, from the worst rating up.
    listed = [p.name for p in numeric if p in worth or p in unknown]
    listed = listed[:: 1 if [*worth.values()] == sorted(worth.values()) else -1]
    is_scale = len(worth) > 1 or len(listed) == len(numeric) > 3
    return [_Guess({"counts": {x: k for k, x in enumerate(listed, 1)}}, False)] if is_scale else []
