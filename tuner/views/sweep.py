"""The screen of `tune sweep` and `tune curve`.

A sweep measures rules at each value of one or two swept names. A name is either a rule's parameter,
such as "lil_ucb.beta", or a key of the space file, such as "delta" (the error rate that is allowed)
or "problem.arms". Each measurement is a row for one rule, scenario and value, and has a column for
each swept name.
"""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from tuner.views.measurements import Measurement, comparison, footnotes, grouped, heading, rule_line
from tuner.views.terminal import amount, spelt, text

# A measurement's column `tuning` says where the rule's parameters came from. These are the words
# for its two values other than "tuned".
_UNTUNED = {
    "defaults": "Not tuned, at their defaults",
    "given": "Not tuned, with given values and defaults",
}


def sweep_tables(measurements: Sequence[Measurement]) -> Iterator[RenderableType]:
    """Yield the parameters that each rule keeps throughout, and then a table for each scenario."""
    names = swept_names(measurements[0])
    by_label = grouped(measurements, "label")
    for label, own in by_label.items():
        fixed = {
            key: x
            for key, x in own[0]["parameters"].items()
            if f"{label}.{key}" not in names and all(m["parameters"][key] == x for m in own)
        }
        yield rule_line(label, fixed)

    # With several rules, a row starts with the rule's label, in a column without a header.
    keys = ["label", *names] if len(by_label) > 1 else names
    headers = ["" if key == "label" else key.rpartition(".")[2] for key in keys]
    by_series = grouped([{**m, "scenario": series_of(m)} for m in measurements], "scenario")
    for series, own in by_series.items():
        title = heading(own[0]) if len({m["runs"] for m in own}) == 1 else text(series)
        yield from ("", title, comparison(headers, [([spelt(m[k]) for k in keys], m) for m in own]))
        if bounds := _lower_bounds(own, [name for name in names if is_of_file(name, own[0])]):
            yield text(f"Lower bound: {bounds}.")
    notes = footnotes(measurements)
    if "delta" in names and (unmoved := [k for k, own in by_label.items() if _ignores_delta(own)]):
        notes.append(f"No parameter of {' or '.join(unmoved)} follows delta.")
    yield from ("", text(" ".join(tuning_notes(measurements))), text(" ".join(notes), "dim"))


def tuning_notes(measurements: Sequence[Measurement]) -> list[str]:
    """Say which rules were tuned, and for which error rate δ.

    Tables and charts both carry these notes, because a tuned rule beside an untuned one would
    otherwise look like a fair comparison.
    """
    groups: dict[str, list[str]] = {}
    for label, own in grouped([m for m in measurements if m.get("tuning")], "label").items():
        deltas = dict.fromkeys(f"{m['tuned_for_delta']:g}" for m in own if m["tuning"] == "tuned")
        if len(deltas) > 1 and all(m["tuned_for_delta"] == m.get("delta") for m in own):
            words = "Tuned anew for each δ"
        elif deltas:
            words = f"Tuned for δ = {', '.join(deltas)}"
        else:
            words = _UNTUNED[own[0]["tuning"]]
        groups.setdefault(words, []).append(label)
    return [f"{words}: {', '.join(labels)}." for words, labels in groups.items()]


def swept_names(measurement: Measurement) -> list[str]:
    """Return the names that were swept.

    Only a swept column has a dot in its name, or is called "delta" or "tolerance".
    """
    return [key for key in measurement if "." in key or key in ("delta", "tolerance")]


def is_of_file(name: str, measurement: Measurement) -> bool:
    """Say whether the swept `name` is a key of the space file, and not a rule's parameter."""
    owner, _, key = name.rpartition(".")
    # A user may have labelled a rule "problem", and "problem.sigma" is then its parameter.
    return owner in ("", "problem") and not (
        owner == measurement["label"] and key in measurement["parameters"]
    )


def series_of(measurement: Measurement) -> str:
    """Return the scenario's name without the swept value, so that it is the same along a sweep."""
    return str(measurement.get("series") or measurement["scenario"])


def _lower_bounds(measurements: Sequence[Measurement], names: Sequence[str]) -> str:
    """List the theoretical least number of samples at each value of the swept `names`."""
    return "; ".join(
        dict.fromkeys(
            f"{amount(m['lower_bound'])} at {', '.join(spelt(m[name]) for name in names)}"
            for m in measurements
            if m.get("lower_bound")
        )
    )


def _ignores_delta(own: Sequence[Measurement]) -> bool:
    """Say whether one rule's measurements span several deltas, all with the same parameters."""
    first, *others = ([m["parameters"] for m in rows] for rows in grouped(own, "delta").values())
    return bool(others) and all(other == first for other in others)
