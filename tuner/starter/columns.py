"""Recognises which of a pilot file's columns hold the arms and their results."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tuner.errors import InputError
from tuner.tables.table import Table, guess_header, plain, read_table

# Each in order of preference.
_NAMES = {
    "arm": "arm variant variation treatment caption prompt option creative headline version bucket "
    "condition model group name",
    "successes": "successes conversions clicks wins signups purchases orders opens correct",
    "trials": "trials impressions views visitors visits sessions users sent shown attempts n total",
    "reward": "reward score rating outcome converted clicked click conversion success correct "
    "revenue value result",
}
_SCALES = [("unfunny", "somewhat funny", "funny"), ("bad", "ok", "good")]
_STARS = re.compile(r"(?:(?:stars?|ratings?) ?)?(\d{1,2})(?: ?stars?)?")
_USAGE = (
    "Name them: --arm with --reward (a row per observation), with --successes and --trials (a row "
    "per arm), or with --counts like bad=1,good=2 (a column per rating)."
)


def find_columns(path: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a `data` problem: those `given`, and the rest as the file suggests."""
    named = [name for x in given.values() for name in ([x] if isinstance(x, str) else x)]
    known = [*named, *" ".join(_NAMES.values()).split(), *(x for scale in _SCALES for x in scale)]
    header = guess_header(path, known)
    table = read_table(path, list(dict.fromkeys([*header, *named])))
    free = [name for name in header if plain(name) not in map(plain, named)]
    unclear = InputError(
        f"Cannot tell what the columns of {path} are ({', '.join(header)}). {_USAGE}"
    )

    arm = (
        given.get("arm")
        or _called("arm", free)
        or _only([c for c in free if not table.is_numeric(c)])
    )
    if not arm:
        raise unclear
    free = [name for name in free if name != arm]
    found = {"arm": arm, **given}
    if "reward" in given or "counts" in given:
        return found
    if not {"successes", "trials"}.isdisjoint(given):
        totals = {kind: given.get(kind) or _called(kind, free) for kind in ("successes", "trials")}
        results = totals if all(totals.values()) else None
    else:
        results = _results(table, arm, free)
    if not results:
        raise unclear
    return found | results


def _results(table: Table, arm: str, free: list[str]) -> dict[str, Any] | None:
    for scale in _SCALES:
        if {*scale} <= {*map(plain, free)}:
            return {
                "counts": {
                    name: scale.index(plain(name)) + 1 for name in free if plain(name) in scale
                }
            }
    stars = {name: int(match[1]) for name in free if (match := _STARS.fullmatch(plain(name)))}
    if len(stars) > 1:
        return {"counts": stars}
    successes, trials = _called("successes", free), _called("trials", free)
    if successes and trials:
        return {"successes": successes, "trials": trials}
    if len(set(table.names(arm))) == len(table.lines):
        return None  # a row per arm holds a summary, which says nothing of the noise
    reward = _called("reward", free) or _only([name for name in free if table.is_numeric(name)])
    return {"reward": reward or free[0]} if reward or len(free) == 1 else None


def _called(kind: str, columns: Sequence[str]) -> str | None:
    """The column with a usual name for `kind`, or else the only one with such a word in it."""
    usual = _NAMES[kind].split()
    exact = (name for word in usual for name in columns if plain(name) == word)
    return next(exact, None) or _only(
        [
            name
            for name in columns
            if {*re.findall(r"\w+", plain(name))} & {*usual} - {"name", "total", "n"}
        ]
    )


def _only(names: Sequence[str]) -> str | None:
    return names[0] if len(names) == 1 else None
