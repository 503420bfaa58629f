"""Which columns hold the results, supposing that one holds the arms.

| Shape | Is read without asking when |
|---|---|
| A column per rating | The names are a known scale, and no other column could be a rating too |
| A summary | One column each is named as a count, a mean, and an sd or variance |
| Totals | One pair of counts has successes ≤ trials, or a rate column singles out one pair |
| A rate | There is no such pair, and one rate lies beside one count |
| Observations | Arms repeat, rows are no totals, and one column could be the reward |

Where some columns are named for a purpose, others are not tried for it. A date, an id or a row
number is never a result. Totals under unknown names must not look like visitors beside revenue.
A summary's mean must not look like a sum, or be named after another column of counts.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tuner.tables.cells import plain
from tuner.tables.columns import RESULT_KEYS, SHAPES
from tuner.tables.profiles import Profile
from tuner.tables.vocabulary import A_SUM, MONEY, SCALES, STARS, is_a_burden, suggests

NO_RESULTS = ("aside", "id", "round", "group")
MOST_TO_COMBINE = 8  # columns for one purpose
_RATE_ROUNDING = 0.0051  # of a rate in whole percents
_MANY_ROWS = 20
_FAR_ABOVE_ITS_SD = 5  # times; revenue that large is a day's, and not a visitor's


class Reading(NamedTuple):
    keys: dict[str, Any]  # of `Columns`
    is_sure: bool = True  # enough to go on, if it is the only one


@dataclass
class Layout:
    numeric: list[Profile]  # the columns that could hold results
    has_repeats: bool  # of an arm
    is_totalled: bool  # an arm has one row, or one for each day, test or segment
    has_ids: bool

    @staticmethod
    def around(
        arm: Profile, day: Profile | None, profiles: list[Profile], others: list[Profile]
    ) -> "Layout":
        rows = len(arm.cells)
        numeric = [
            p
            for p in others
            if p.is_numeric and p.role not in (*NO_RESULTS, "arm") and p is not day
            if p.role or not p.counts_up(arm.cells)
        ]
        labels = [
            p for p in profiles if p is day or p.role in ("group", "round") or not p.is_numeric
        ]
        if {"successes", "trials"} <= {p.role for p in numeric if not p.is_binary}:
            labels += [p for p in numeric if p.is_binary and not p.role]  # such as is_mobile
        keys = [p.cells for p in labels if p.role != "id" and p.distinct < rows]
        has_repeats = 3 * arm.distinct <= 2 * rows
        is_totalled = not has_repeats or _are_all_different(zip(arm.cells, *keys, strict=True))
        has_ids = any(p.role == "id" and p.is_mostly_unique for p in others)
        return Layout(numeric, has_repeats, is_totalled, has_ids and has_repeats)

    def results(self, given: dict[str, Any]) -> list[Reading]:
        if named := given.keys() & {*RESULT_KEYS}:
            return list(self._completions(named))
        if found := self._ratings() or list(self._completions({"sd"}, {"variance"}, afresh=True)):
            return found
        observations = self._observations()
        if self.has_ids and observations and not self.is_totalled:
            return observations
        totals = self._totals()
        is_counted = any(p.role == "trials" for p in self.numeric)
        if self.is_totalled and (totals or is_counted):
            return totals
        if is_counted and totals and not any(p.is_binary for p in self.numeric):
            return totals
        if not is_counted and any(p.role or p.is_binary for p in self.numeric):
            return observations
        return totals + [Reading(keys, sure and not is_counted) for keys, sure in observations]

    def _called(self, *roles: str | None, counts: bool = False) -> list[Profile]:
        """The columns with the first of the `roles` that any has."""
        pool = [p for p in self.numeric if p.is_count or p.role or not counts]
        found = ([p for p in pool if p.role == role] for role in roles)
        return next(filter(None, found), [])[:MOST_TO_COMBINE]

    def _completions(self, *named: set[str], afresh: bool = False) -> Iterator[Reading]:
        """The shapes with some `named` keys, and columns for the others (or `afresh` for all)."""
        options = {
            "successes": self._called("successes", "failures", None, counts=True),
            "success_rate": [] if self._called("successes") else self._called("rate"),
            "trials": self._called("trials", None, counts=True),
            "count": self._called("trials", None, counts=True),
            "mean": self._called("mean", "reward", "rate", None),
            "sd": self._called("sd"),
            "variance": [] if self._called("sd") else self._called("variance"),
        }
        for shape, keys in itertools.product(SHAPES, named):
            if keys <= {*shape}:
                missing = [key for key in shape if afresh or key not in keys]
                for chosen in itertools.product(*(options[key] for key in missing)):
                    if len({*chosen}) == len(chosen):
                        yield from self._summaries(dict(zip(missing, chosen, strict=True)))

    def _summaries(self, found: dict[str, Profile]) -> Iterator[Reading]:
        """A sum is no mean, and an average order is over orders and not over visitors."""
        keys, mean = {key: p.name for key, p in found.items()}, found.get("mean")
        yield Reading(keys, not (mean and _could_be_a_sum(mean, found.get("sd"))))
        if not mean or "count" not in found:
            return
        for other in self._called("successes"):
            name = plain(other.name)
            if name.endswith("s") and suggests(mean.name, name[:-1]):
                yield Reading(keys | {"count": other.name})

    def _ratings(self) -> list[Reading]:
        names = {plain(p.name): p for p in self.numeric}
        worth = {p: int(match[1]) for x, p in names.items() if (match := STARS.fullmatch(x))}
        for scale in SCALES:
            if len(names.keys() & {*scale}) > 1:
                worth = {p: scale.index(x) + 1 for x, p in names.items() if x in scale}
        if len(worth) < 2:
            return []
        extra = [p for p in self.numeric if p.is_count and not p.role and p not in worth]
        total = sum(p.values for p in worth)
        if not extra or any(
            np.array_equal(p.values, total) for p in self.numeric if p not in worth
        ):
            return [Reading({"counts": {p.name: x for p, x in worth.items()}})]
        ratings = [p for p in self.numeric if p in worth or p in extra]
        return [_in_order(ratings[:: 1 if [*worth.values()] == sorted(worth.values()) else -1])]

    def _totals(self) -> list[Reading]:
        wins, losses = self._called("successes"), self._called("failures")
        sizes, rates = self._called("trials"), self._called("rate")
        if len(wins) == len(losses) == 1 and not sizes:
            return [Reading({"counts": {losses[0].name: 0, wins[0].name: 1}})]
        unnamed = self._called(None, counts=True)
        sizes = sizes or [p for p in unnamed or wins if not p.is_binary]
        pairs = [
            (won, size)
            for won, size in itertools.product(wins or losses or unnamed, sizes)
            # Named columns that break the rule are reported with their line.
            if won is not size
            and (
                not np.any(won.values > size.values)
                or (won.role, size.role) == ("successes", "trials")
            )
        ]
        fractions = [p for p in self._called("mean", None) if p.is_fraction]
        confirmed = [x for x in pairs if any(_is_ratio(r, *x) for r in rates + fractions)]
        found = [
            Reading(
                {"successes": won.name, "trials": size.name},
                (self.is_totalled or bool(size.role))
                and bool(confirmed or not _could_be_an_amount(won, size)),
            )
            for won, size in confirmed or pairs
        ]
        if confirmed or (pairs and (wins or losses)):
            return found
        if len(unnamed) > 2 and not self._called("trials"):
            return [_in_order(unnamed), *(found if len(unnamed) == 3 else [])]
        for rate, size in itertools.product(
            rates or [p for p in fractions if not p.is_count], sizes
        ):
            found.append(Reading({"success_rate": rate.name, "trials": size.name}, bool(rates)))
        return found

    def _observations(self) -> list[Reading]:
        if not self.has_repeats:
            return []  # a row per arm holds a summary, which says nothing of the noise
        roles = ("successes", "failures", "reward", "mean", "rate")
        found = [p for p in self.numeric if p.role in roles]
        unnamed = [p for p in self._called(None) if not p.is_serial and p.distinct > 1]
        # An order number is no order, and a price or a time may only stand beside the outcome.
        found = [p for p in found if not _could_be_numbering(p)] or unnamed or found
        if all(is_a_burden(p.name) for p in found):
            found += [p for p in unnamed if p.is_fraction and p not in found]
        return [Reading({"reward": p.name}, self._is_surely_a_reward(p)) for p in found]

    def _is_surely_a_reward(self, column: Profile) -> bool:
        if _could_be_numbering(column):
            return False
        if column.role in ("successes", "failures", "rate"):  # a day's would need its visitors
            return column.is_binary or not self.is_totalled
        could_be_ids = column.is_count and 2 * column.distinct > len(column.cells) > 4
        return bool(column.role) or not could_be_ids


def _are_all_different(rows: Iterator[tuple[str, ...]]) -> bool:
    """It stops at the first repeat."""
    seen: dict[tuple[str, ...], int] = {}
    return all(seen.setdefault(row, k) == k for k, row in enumerate(rows))


def _in_order(ratings: list[Profile]) -> Reading:
    """Only the user knows what they are worth."""
    return Reading({"counts": {p.name: k for k, p in enumerate(ratings, 1)}}, is_sure=False)


def _is_ratio(rate: Profile, successes: Profile, trials: Profile) -> bool:
    ratio = successes.values / np.maximum(trials.values, 1)
    slack = np.minimum(_RATE_ROUNDING, 0.1 * ratio + 1e-9)
    return any(not np.any(abs(rate.values / scale - ratio) > slack) for scale in (1, 100))


def _could_be_numbering(column: Profile) -> bool:
    """Large amounts may all differ too, but they come in no order."""
    if len(column.cells) < _MANY_ROWS or not column.is_serial:
        return False
    steps = np.diff(column.values)
    return column.role != "reward" or bool(np.all(steps > 0) or np.all(steps < 0))


def _could_be_a_sum(mean: Profile, sd: Profile | None) -> bool:
    if mean.role == "mean":
        return False
    is_large = sd and np.nanmin(mean.values) > _FAR_ABOVE_ITS_SD * np.nanmax(sd.values)
    return bool((is_large and suggests(mean.name, MONEY)) or suggests(mean.name, A_SUM))


def _could_be_an_amount(won: Profile, size: Profile) -> bool:
    """Whether the two may as well be visitors and revenue, in either order."""
    if won.role:
        return False
    if np.nansum(won.values) > np.nansum(size.values) / 3:
        return True
    if size.role:
        return False
    # Visitors are the more even of the two, and usually come first.
    spread, own = (np.nanstd(p.values) / (np.nanmean(p.values) or 1.0) for p in (size, won))
    names = list(won.table.columns)
    return bool(spread > (own if names.index(size.name) < names.index(won.name) else own / 2))
