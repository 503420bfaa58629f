"""Where the winner breaks, in words and as a table."""

import json
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from tuner.views.account import Row
from tuner.views.measurements import accuracy_in_words
from tuner.views.terminal import amount, level, spelt, table, text

_NOT_TEXT = {"true", "false", "null"}
_STYLES = {"holds": "green", "may hold": "", "may break": "yellow", "breaks": "bold red"}


def first_falls(rows: list[Row]) -> dict[str, Row | None]:
    """By axis, the nearest problem that breaks the winner, or else that may."""
    falls: dict[str, Row | None] = {row["axis"]: None for row in rows if row["role"] == "winner"}
    for verdict in ("breaks", "may break"):
        for row in rows:
            if row["role"] == "winner" and row["verdict"] == verdict and not falls[row["axis"]]:
                falls[row["axis"]] = row
    return falls


def stress_in_words(rows: list[Row], target: float) -> str:
    falls = [row for row in first_falls(rows).values() if row]
    if not falls:
        steps = sum(row["role"] == "winner" and row["change"] != "unchanged" for row in rows)
        return f"It stayed above {level(target)} on {steps} nearby problems."
    sure, unsure = (
        ", ".join(f"{r['change']} ({accuracy_in_words(r, 0)})" for r in falls if r["verdict"] == v)
        for v in ("breaks", "may break")
    )
    if not sure:
        return f"It may fall below {level(target)} at: {unsure}."
    return f"It falls below {level(target)} at: {sure}{f'; perhaps at {unsure}' * bool(unsure)}."


def lines_to_add(rows: list[Row]) -> list[str]:
    """Entries for `problems`: on each axis, the first problem that the winner fails."""
    return list(dict.fromkeys(_line(row["problem"]) for row in first_falls(rows).values() if row))


def stress_screen(rows: list[Row], target: float) -> Iterator[RenderableType]:
    if not rows:
        yield "These problems have no made-up neighbours to test."
        return
    others = {(r["axis"], r["change"]): r for r in rows if r["role"] == "untuned"}
    rival = [next(iter(others.values()))["algorithm"], "Samples", "Runs"] if others else []
    headers = ["", "Runs", "Winner", "Samples", "", *rival]
    result = table(*headers, words=(0, 4))
    for column in result.columns[2::3]:  # "did not finish" wraps, or it would squeeze the words
        column.no_wrap, column.max_width = False, max(len("did not"), len(str(column.header)))
    falls = first_falls(rows)
    for axis, fall in falls.items():
        result.add_row(text(axis.capitalize(), "bold"))
        for row in (r for r in rows if r["axis"] == axis and r["role"] == "winner"):
            mark = text(row["verdict"] + " ←" * (row is fall), _STYLES[row["verdict"]])
            cells: list[RenderableType] = [
                f" {row['change']}",
                f"{row['runs']:,}",
                _accuracy(row),
                amount(row["mean_samples"]),
                mark,
            ]
            if other := others.get((axis, row["change"])):
                cells += [_accuracy(other), amount(other["mean_samples"]), f"{other['runs']:,}"]
            result.add_row(*cells)
    yield result
    starts = dict.fromkeys(row["departs_from"] for row in rows)
    yield text(
        f'\n← is where accuracy first falls below {level(target)}. "May" means that the runs '
        f"cannot tell. Each step changes one thing in: {'; '.join(starts)}. A rule that "
        "meets more noise than it assumes stops too early, and so may take fewer samples.",
        "dim",
    )
    if capped := [fall["change"] for fall in falls.values() if fall and fall["capped"]]:
        yield text(f"Runs that reach max_samples count as wrong. Some did at: {', '.join(capped)}.")


def stress_advice(rows: list[Row]) -> Iterator[Text]:
    if lines := lines_to_add(rows):
        yield text(
            "\nIf these can happen to you, add them under `problems` and tune again:", "bold"
        )
        yield from (text(f"  {line}") for line in lines)


def _accuracy(row: Row) -> Text:
    return text(accuracy_in_words(row, 1), _STYLES[row["verdict"]])


def _line(problem: Row) -> str:
    return f"- {_as_yaml(problem)}"


def _as_yaml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_yaml(k)}: {_as_yaml(x)}" for k, x in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_yaml, value)) + "]"
    if isinstance(value, str) and (not value.isidentifier() or value.casefold() in _NOT_TEXT):
        return json.dumps(value, ensure_ascii=not value.isprintable())
    return spelt(value)
