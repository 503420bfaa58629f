"""Which columns hold the arms, the rounds and the results.

A name nominates a column, and its values must fit. A date, an id or a row number is never a result.
A column of numbers under an unknown name is a candidate for every purpose that it fits.
"""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tuner.tables.cells import plain
from tuner.tables.reading import RESULT_KEYS, SHAPES, columns_in
from tuner.tables.suggesting.profiles import NO_RESULTS, Profile
from tuner.tables.vocabulary import (
    A_SUM,
    ARM_NAME,
    ERROR,
    MONEY,
    ROLES,
    SCALES,
    SEGMENT,
    STARS,
    UNIT,
    is_just,
    measures_in,
    suggests,
)

OUTCOMES = ("successes", "failures", "reward", "mean", "rate")  # roles
_MOST_TO_COMBINE = 8  # columns for one purpose
_MOST_CODES = 20  # of numbered arms, under an unknown name
_RATE_ROUNDING = 0.0051  # of a rate in whole percents
_FAR_ABOVE_ITS_SD = 5  # times; revenue that large is a day's, and not a visitor's


class Guess(NamedTuple):
    keys: dict[str, Any]  # of a `Reading`
    is_sure: bool = True  # enough to go on, if it is the only one


def guesses(profiles: list[Profile], given: Mapping[str, Any]) -> list[Guess]:
    """The keys that would complete those that are `given`."""
    named = {*given} & {*RESULT_KEYS}
    if "rewards" in given or ("arm" in given and named in map(set, SHAPES)):
        return [Guess({})]
    free = [p for p in profiles if p.name not in columns_in(given) and p.distinct]
    wide = [] if named or "arm" in given else _column_per_arm(free)
    by_column = {"rewards": [p.name for p in wide]}
    if wide and all(suggests(p.name, ARM_NAME) for p in wide):
        return [Guess(by_column)]
    arms = [p for p in profiles if p.name == given["arm"]] if "arm" in given else arm_columns(free)
    if len(wide) > 2 and wide[0].rows >= 10 and all(p.is_fraction and not p.role for p in wide):
        arms = [p for p in arms if p not in wide]  # no one of many columns of 0 and 1 holds them
    found = [
        Guess(keys if "arm" in given else {"arm": arm.name, **keys}, is_sure)
        for arm in arms[:_MOST_TO_COMBINE]
        for keys, is_sure in _Layout.around(arm, profiles, free).results(named)
    ]
    is_named = any(arm.role for arm in arms)
    if any(is_sure and (is_named or "reward" not in keys) for keys, is_sure in found):
        return found
    labels = [arm for arm in arms if arm not in wide]
    if not wide or any(x.role or x.distinct < x.rows or _names_arms(x) for x in labels):
        return found
    sizes = [np.abs(np.nan_to_num(p.values)).max() for p in wide]
    are_alike = len({(p.role, p.is_count) for p in wide}) == 1 and max(sizes) <= 5 * min(sizes)
    return [*found, Guess(by_column, are_alike and not any(p.is_serial for p in wide))]


def round_columns(spare: list[Profile], arm: Profile | None) -> list[Profile]:
    """The finest first."""
    named = [p for p in spare if p.role == "round" and p.distinct]
    named = [p for p in named if ":" not in p.cells[0][:3]] or named  # no time of day alone
    named = [p for p in named if p.name.casefold() in ("date", "day", "round")] or named
    numbered = [p for p in spare if not p.role and p.distinct < p.rows and p.counts_up(arm)]
    return sorted(named or numbered, key=lambda p: -p.distinct)


def arm_columns(free: list[Profile]) -> list[Profile]:
    """Those that names settle, or else all that could hold the arms."""
    if len(named := [p for p in free if p.role == "arm"]) == 1 and not named[0].is_numeric:
        return named
    varied = [p for p in free if p.distinct > 1]
    words = [p for p in varied if not p.is_numeric]
    codes = [p for p in varied if p in words or (p.distinct <= 50 and (p.is_count or p in named))]
    unknown = [
        p
        for p in codes
        if p.role == "label" or (p.role not in NO_RESULTS if p in words else _are_codes(p))
        if not suggests(p.name, ERROR)
    ]
    found = (
        [p for p in named if p in codes or not p.is_numeric]
        or [p for p in codes if is_just(p.name, ROLES["label"]) or (p in words and _names_arms(p))]
        or [p for p in unknown if not suggests(p.name, SEGMENT)]
        or unknown
        or [p for p in words if p.role == "group"]
        or [p for p in words if p.role == "id" and any(x.role == "trials" for x in free)]
    )
    found = [p for p in found if p.distinct < p.rows or p.role] or found
    by_split: dict[bytes, Profile] = {}
    for p in sorted(found, key=lambda p: p.is_numeric):  # of a variant's name and its id, the name
        by_split.setdefault(p.codes.tobytes(), p)
    return [*by_split.values()]


def _are_codes(column: Profile) -> bool:
    return not column.role and column.distinct <= min(_MOST_CODES, column.rows / 2)


def _names_arms(column: Profile) -> bool:
    """Whether it holds A and B, or control and treatment, whatever it is called."""
    return column.distinct <= 5 and all(suggests(cell, ARM_NAME) for cell in column.cells)


def _column_per_arm(free: list[Profile]) -> list[Profile]:
    """Those that could each hold an arm's rewards, unless names speak against it."""
    has_control = any(plain(p.name) == "control" for p in free)  # then "test" is an arm too
    numeric = [p for p in free if p.is_numeric and not p.counts_up()]
    found = [
        p for p in numeric if p.role not in NO_RESULTS or (has_control and plain(p.name) == "test")
    ]
    has_arms = any(p.role == "arm" and not p.is_numeric for p in free)
    has_scale = any(len({plain(p.name) for p in found} & {*scale}) > 1 for scale in SCALES)
    has_count = any(p.role == "trials" for p in found)
    return [] if len(found) < 2 or has_arms or has_scale or has_count else found


@dataclass
class _Layout:
    """The results, supposing that one column holds the arms."""

    numeric: list[Profile]  # the columns that could hold them
    has_repeats: bool  # of an arm
    is_totalled: bool  # an arm has one row, or one for each day, test or segment
    has_ids: bool

    @staticmethod
    def around(arm: Profile, profiles: list[Profile], free: list[Profile]) -> "_Layout":
        others = [p for p in free if p is not arm]
        day = next(iter(round_columns(others, arm)), None)
        numeric = [
            p
            for p in others
            if p.is_numeric and p.role not in (*NO_RESULTS, "arm", "label") and p is not day
            if p.role or not p.counts_up(arm)
        ]
        counts = {p.role for p in numeric if not p.is_binary}
        has_totals = "trials" in counts and not counts.isdisjoint(OUTCOMES)
        flags = [p for p in numeric if has_totals and p.is_binary and not p.role]  # as is_mobile
        labels = [p for p in profiles if p is day or p.role in ("group", "round", "label")]
        labels += [p for p in profiles if not p.is_numeric and p.role != "id"] + flags
        has_repeats = 3 * arm.distinct <= 2 * arm.rows
        keys = [p for p in labels if p.distinct < arm.rows]
        is_totalled = not has_repeats or arm.pairs_with(*keys) == arm.rows
        ids = [p for p in others if p.role == "id" and p.distinct > arm.distinct]
        has_ids = any(2 * p.distinct > p.rows or suggests(p.name, UNIT) for p in ids)
        return _Layout([p for p in numeric if p not in flags], has_repeats, is_totalled, has_ids)

    def results(self, named: set[str]) -> list[Guess]:
        if named:
            return list(self._completions(named, named))
        if found := self._ratings():
            return found
        if found := [*self._completions({"sd"}, set()), *self._completions({"variance"}, set())]:
            return found + (self._totals() if self._called("successes") else [])
        observations, totals = self._observations(), self._totals()
        has_flags = any(p.is_binary for p in self.numeric)
        if self.has_ids and observations and not self.is_totalled:
            return observations
        if not self._called("trials"):
            is_named = any(p.role for p in self.numeric)
            return (observations or totals) if is_named or has_flags else totals + observations
        if self.is_totalled or (totals and not has_flags):
            return totals
        return totals + [Guess(keys, is_sure=False) for keys, _ in observations]

    def _called(self, *roles: str | None) -> list[Profile]:
        return [p for p in self.numeric if p.role in roles][:_MOST_TO_COMBINE]

    def _unknown_counts(self) -> list[Profile]:
        return [p for p in self._called(None) if p.is_count]

    def _completions(self, having: set[str], named: set[str]) -> Iterator[Guess]:
        """The shapes `having` those keys, with a column for each that is not `named`."""
        counts = self._called("trials") or self._unknown_counts()
        means = self._called("mean") or self._called("reward", "rate") or self._called(None)
        options = {
            "successes": self._called("successes", "failures") + self._unknown_counts(),
            "success_rate": [] if self._called("successes") else self._called("rate"),
            "trials": counts,
            "count": counts,
            "mean": means,
            "sd": self._called("sd"),
            "variance": [] if self._called("sd") else self._called("variance"),
        }
        for shape in (shape for shape in SHAPES if having <= {*shape}):
            missing = [key for key in shape if key not in named]
            for chosen in itertools.product(*(options[key] for key in missing)):
                if len({*chosen}) == len(chosen):
                    yield from self._summaries(dict(zip(missing, chosen, strict=True)))

    def _summaries(self, found: dict[str, Profile]) -> Iterator[Guess]:
        """A sum is no mean, an average order is not over visitors, nor latency_sd of revenue."""
        keys, mean, sd = {k: p.name for k, p in found.items()}, found.get("mean"), found.get("sd")
        if not mean:
            yield Guess(keys)
            return
        is_large = sd and np.nanmin(mean.values) > _FAR_ABOVE_ITS_SD * np.nanmax(sd.values)
        is_a_sum = (is_large and suggests(mean.name, MONEY)) or suggests(mean.name, A_SUM)
        ours, theirs = (measures_in(p.name) for p in (mean, sd or found.get("variance") or mean))
        is_of_another = ours and theirs and ours.isdisjoint(theirs)
        yield Guess(keys, not is_of_another and (mean.role == "mean" or not is_a_sum))
        for other in self._called("successes") if "count" in found else []:
            name = plain(other.name)
            if name.endswith("s") and suggests(mean.name, name[:-1]):
                yield Guess(keys | {"count": other.name})

    def _ratings(self) -> list[Guess]:
        names = {plain(p.name): p for p in self.numeric}
        worth = {p: int(match[1]) for x, p in names.items() if (match := STARS.fullmatch(x))}
        for scale in SCALES:
            if len(names.keys() & {*scale}) > 1:
                worth = {p: scale.index(x) + 1 for x, p in names.items() if x in scale}
        if len(worth) < 2:
            return []
        extra = [p for p in self._unknown_counts() if p not in worth]
        total = sum(p.values for p in worth)
        if not extra or any(np.array_equal(p.values, total) for p in {*self.numeric} - {*worth}):
            return [Guess({"counts": {p.name: x for p, x in worth.items()}})]
        ratings = [p for p in self.numeric if p in worth or p in extra]
        return [_in_order(ratings[:: 1 if [*worth.values()] == sorted(worth.values()) else -1])]

    def _totals(self) -> list[Guess]:
        wins, losses = self._called("successes"), self._called("failures")
        sizes, unknown = self._called("trials"), self._unknown_counts()
        if len(wins) == len(losses) == 1 and not sizes:
            return [Guess({"counts": {losses[0].name: 0, wins[0].name: 1}}, not unknown)]
        sizes = sizes or [p for p in unknown or wins if not p.is_binary]
        pairs = [
            (won, size)
            for won, size in itertools.product([*(wins or losses), *unknown], sizes)
            # Named columns that break the rule are reported with their line.
            if won is not size and ((won.role and size.role == "trials") or _is_within(won, size))
        ]
        fractions = [p for p in self._called("mean", None) if p.is_fraction and not p.is_count]
        rates = self._called("rate")
        found = []
        for won, size in pairs:
            is_confirmed = any(_is_ratio(rate, won, size) for rate in rates + fractions)
            is_rare = np.nansum(won.values) <= np.nansum(size.values) / 3  # and so no amount
            is_sure = is_confirmed or (size.role == "trials" and bool(won.role or is_rare))
            is_sure = is_sure or (self.is_totalled and won.role == size.role == "successes")
            found.append(Guess({"successes": won.name, "trials": size.name}, is_sure))
        if len(unknown) > 2 and not (wins or self._called("trials")):
            return [_in_order(unknown), *(found if len(unknown) == 3 else [])]
        others = [p for p in fractions if not p.role] if wins and pairs else rates or fractions
        for rate, size in itertools.product(others, sizes):
            if not any(_is_ratio(rate, *pair) for pair in pairs):
                found.append(Guess({"success_rate": rate.name, "trials": size.name}, bool(rates)))
        return found

    def _observations(self) -> list[Guess]:
        if not self.has_repeats:
            return []  # a row per arm holds a summary, which says nothing of the noise
        found = [p for p in self._called(*OUTCOMES, None) if p.role or p.distinct > 1]
        # An order number is no order. Large amounts may all differ too.
        ids = [p for p in found if p.is_serial and (not p.role or p.rows >= 20)]
        ids = [p for p in ids if p.role != "reward" or np.all(np.diff(p.values) > 0)]
        return [Guess({"reward": p.name}, self._is_reward(p)) for p in found if p not in ids]

    def _is_reward(self, column: Profile) -> bool:
        if column.role in ("successes", "failures", "rate"):  # a day's would need its visitors
            return column.is_binary or not self.is_totalled
        could_be_ids = column.is_count and 2 * column.distinct > column.rows > 4
        return bool(column.role) or not could_be_ids


def _in_order(ratings: list[Profile]) -> Guess:
    """Only the user knows what they are worth."""
    return Guess({"counts": {p.name: k for k, p in enumerate(ratings, 1)}}, is_sure=False)


def _is_within(successes: Profile, trials: Profile) -> bool:
    return not np.any(successes.values > trials.values)


def _is_ratio(rate: Profile, successes: Profile, trials: Profile) -> bool:
    ratio = successes.values / np.maximum(trials.values, 1)
    slack = np.minimum(_RATE_ROUNDING, 0.1 * ratio + 1e-9)
    return any(not np.any(abs(rate.values / scale - ratio) > slack) for scale in (1, 100))
