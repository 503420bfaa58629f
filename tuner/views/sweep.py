"""The tables of a sweep."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from tuner.views.measurements import Measurement, comparison, footnotes, grouped, heading, rule_line
from tuner.views.terminal import amount, spelt, text

_UNTUNED = {
    "defaults": "Not tuned, at their defaults",
    "given": "Not tuned, with given values and defaults",
}


def sweep_tables(measurements: Sequence[Measurement]) -> Iterator[RenderableType]:
    names = swept_names(measurements[0])
    by_label = grouped(measurements, "label")
    for label, own in by_label.items():
        fixed = {
            key: x
            for key, x in own[0]["parameters"].items()
            if f"{label}.{key}" not in names and all(m["parameters"][key] == x for m in own)
        }
        yield rule_line(label, fixed)

    headers = [name.rpartition(".")[2] for name in names]
    labelled = len(by_label) > 1
    for own in grouped(
        [{**m, "scenario": series_of(m)} for m in measurements], "scenario"
    ).values():
        yield ""
        yield heading(own[0]) if len({m["runs"] for m in own}) == 1 else text(own[0]["scenario"])
        rows = [
            ([*([m["label"]] if labelled else []), *(spelt(m[name]) for name in names)], m)
            for m in own
        ]
        yield comparison(["", *headers] if labelled else headers, rows)
        if bounds := _bounds(own, [name for name in names if is_of_file(name, own[0])]):
            yield text(f"Lower bound: {bounds}.")
    yield ""
    yield text(" ".join(tuning_notes(measurements)))
    notes = footnotes(measurements)
    if "delta" in names and (deaf := [k for k, own in by_label.items() if _ignores_delta(own)]):
        notes.append(f"No parameter of {' or '.join(deaf)} follows delta.")
    yield text(" ".join(notes), "dim")


def tuning_notes(measurements: Sequence[Measurement]) -> list[str]:
    """Which rules were tuned, and for what δ. Every figure says so."""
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
    return [key for key in measurement if "." in key or key in ("delta", "tolerance")]


def is_of_file(name: str, measurement: Measurement) -> bool:
    """Whether the swept `name` is a key of the space file, and not an algorithm's parameter."""
    owner, _, key = name.rpartition(".")
    return owner in ("", "problem") and not (
        owner == measurement["label"] and key in measurement["parameters"]
    )


def series_of(measurement: Measurement) -> str:
    return str(measurement.get("series") or measurement["scenario"])


def _bounds(measurements: Sequence[Measurement], names: Sequence[str]) -> str:
    return "; ".join(
        dict.fromkeys(
            f"{amount(m['lower_bound'])} at {', '.join(spelt(m[name]) for name in names)}"
            for m in measurements
            if m.get("lower_bound")
        )
    )


def _ignores_delta(own: Sequence[Measurement]) -> bool:
    """Whether one algorithm has the same parameters at each of several deltas."""
    used: dict[float, list[object]] = {}
    for m in own:
        used.setdefault(m["delta"], []).append(m["parameters"])
    first, *others = used.values()
    return bool(others) and all(other == first for other in others)
