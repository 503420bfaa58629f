"""Fills in the templates of `tune init`, and words the comments at the top of its space file.

Those comments show how the pilot (the user's data from an earlier experiment) was understood, so
that the user can spot a misreading before any study is run.
"""

import json
from typing import Any

import numpy as np

from tuner.problems.direction import Direction, oriented
from tuner.starter.options import InitOptions
from tuner.starter.tolerance import rounded
from tuner.tables.observations import Amounts, Observations
from tuner.tables.reading import Reading
from tuner.templates import render

_ENDS = 4  # A long table shows this many of its best arms, and as many of its worst.
_WIDEST_NAME = 40  # An arm's name is shortened to this many characters.
# A `Reading` says what each column of the pilot means, with keys such as `successes` and `trials`.
# For each set of keys that can name the results, this has the words that explain a row to the user.
_ROW_MEANINGS = {
    ("rewards",): "each arm has a column, and each of its cells is one observation",
    ("unit",): "each {unit} is one observation of {reward} for one {arm}",
    ("reward",): "each row is one observation of {reward} for one {arm}",
    ("counts",): "each row counts the ratings of one {arm}, worth {counts}",
    ("successes", "trials"): "each row counts the {successes} out of the {trials} of one {arm}",
    ("success_rate", "trials"): "each row has the {success_rate} among the {trials} of one {arm}",
    ("count", "mean", "sd"): (
        "each row has the mean {mean} and sd {sd} over the {count} of one {arm}"
    ),
    ("count", "mean", "variance"): (
        "each row has the mean {mean} and variance {variance} over the {count} of one {arm}"
    ),
}


def written(
    template: str, options: InitOptions, tolerance: float, mean: float, **values: Any
) -> str:
    """Return the text of a space file, by filling in the template of that name.

    `mean` is the mean reward. The file also states the tolerance as a percentage of it.
    """
    share = f" ({rounded(100 * tolerance / abs(mean), 2):g}% of the mean)" if mean else ""
    return render(
        f"starter/{template}.yaml.jinja",
        **{"path": None, "is_proven": False} | values,
        options=options,
        tolerance=tolerance,
        share=share,
        quoted=quoted,
        printable=printable,
    )


def unused_columns(found: Observations) -> list[str]:
    """Return a note that lists the pilot's unused columns, if there are any."""
    used = {*found.reading.used()}
    names = ", ".join(name for name in found.table.columns if name not in used)
    return (
        [f"Columns that went unused: {names[:300]}{'…' if names[300:] else '.'}"] if names else []
    )


def runs_for(affordable: float) -> int:
    """Return how many runs to certify with: about `affordable`, but from 5,000 to 60,000.

    More runs measure accuracy more precisely, so a rule needs less spare accuracy to pass. That
    saves a few percent of the samples in every real experiment.
    """
    return round(rounded(min(max(affordable, 5000), 60_000), 1))


def quoted(value: object) -> str:
    """Return the value as YAML on one line."""
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def means_table(names: list[str], amounts: Amounts, direction: Direction) -> list[str]:
    """Return the lines of a table of the arms, best first, with each one's count, mean and noise.

    The means keep the user's sign, even if smaller is better.
    """
    order = np.argsort(-oriented(amounts.mean, direction), kind="stable").tolist()
    noise, hidden = np.sqrt(amounts.variance), len(order) - 2 * _ENDS
    cells = [("arm", "count", "mean", "noise")] + [
        (_short(names[k]), f"{amounts.size[k]:,.0f}", f"{amounts.mean[k]:.6g}", f"{noise[k]:.3g}")
        for k in (order[:_ENDS] + order[-_ENDS:] if hidden > 2 else order)
    ]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = ["  ".join([arm.ljust(first), *map(str.rjust, rest, widths)]) for arm, *rest in cells]
    if hidden > 2:
        lines.insert(1 + _ENDS, f"({hidden:,} more)")
    return lines


def row_meaning(reading: Reading) -> str:
    """Return the clause that tells the user how the rows of the pilot were understood."""
    clause = _ROW_MEANINGS[("unit",) if reading.unit else reading.shape]
    return clause.format(**{key: quoted(value) for key, value in reading.as_keys().items()})


def printable(text: str) -> str:
    """Replace line breaks and the like, so that a user's text cannot end a YAML comment."""
    return "".join(c if c.isprintable() else " " for c in text)


def _short(name: str) -> str:
    """Shorten a long name in the middle, since names often differ only at their ends."""
    half = _WIDEST_NAME // 2
    return printable(name if len(name) <= _WIDEST_NAME else f"{name[:half]}…{name[1 - half :]}")
