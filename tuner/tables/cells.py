"""Reads the text of single cells: numbers such as `1.234,50`, `$1,200` or `yes`, and names.

A library would need to be told the locale, and a file does not state one. So the cells of a column
are read together: if one is `1,234.50`, then the comma in `2,000` separates thousands too. A "mark"
here is a point, comma, apostrophe or space between digits. A "unit" is a currency or a percent
sign.
"""

import html
import math
import re
import unicodedata
from typing import NamedTuple

from tuner.schema import shown

LARGEST = 1e15  # Numbers must stay below this, where a float still holds each whole number exactly.
# A cell with one of these texts, in any letter case, says that its value is missing.
NO_VALUE = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "–", "—"}

_TRUE = "true yes y t ja oui si sí sì sim tak да 是 はい wahr vrai verdadero pass passed correct"
_FALSE = (
    "false no n f nein nee nej non não nie нет 否 いいえ falsch faux falso fail failed incorrect"
)
_TRUTHS = dict.fromkeys(_TRUE.split(), "1") | dict.fromkeys(_FALSE.split(), "0")
_UNIT = r"%|(?:[A-Z]{1,2})?[$¢£¤¥\u20a0-\u20c0]|USD|EUR|GBP|CHF|kr\.?|zł|Kč|円|元"
# An amount is digits with a sign and a unit around them, as in -$5, $-5 or 4,5 %.
_AMOUNT = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<before>{_UNIT})\s?(?P<late_sign>-?))?"
    rf"(?P<digits>[\d.,][\d.,'\u2019\s]*?(?:[eE][+-]?\d+)?)\s?(?P<after>{_UNIT})?"
)
# An amount's digits have either at most one mark, as in 0,5 and 1e-3, or are in groups, as in
# 1.234,50.
_UNGROUPED = re.compile(r"(?=[.,]?\d)\d*(?P<decimal>[.,]?)\d*(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(
    r"[1-9]\d{0,2}(?P<thousands>[.,'\u2019\s])(?:\d{2,3}\1)*\d{3}(?:(?!\1)(?P<decimal>[.,])\d+)?"
)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 fits both patterns above.
# HTML tags, terminal colours, Markdown's emphasis and invisible characters all count as markup.
_MARKUP = re.compile(
    r"</?(?:[abipu]|br|em|strong|span|div|code)\b[^<>]*>|\x1b\[[\d;]*m"
    r"|[*`~\x00\u00ad\u200b-\u200f\u2060\ufeff]"
)


class ParsedNumber(NamedTuple):
    """A cell's number, with what its spelling reveals about the marks that its column uses."""

    text: str  # `float` can read this. An ambiguous mark is written as a decimal point here.
    unit: str = ""  # The unit is a currency or %.
    decimal_mark: str = ""
    thousands_mark: str = ""
    # This mark, like the comma of 1,234, could be decimal or for thousands.
    ambiguous_mark: str = ""

    def value(self, thousands_marks: str = "") -> float:
        """Return the value, given the ambiguous marks that turned out to separate thousands."""
        is_grouped = self.ambiguous_mark and self.ambiguous_mark in thousands_marks
        value = float(self.text.replace(".", "") if is_grouped else self.text)
        # Rounding to 15 digits makes 4.1% exactly the same float as 0.041.
        return float(f"{value / 100:.15g}") if self.unit == "%" else value


class BadCell(Exception):
    """A cell cannot be read as a number. The two arguments are its text and the reason."""


def read_number(cell: str) -> ParsedNumber | None:
    """Return the number in a cell, or None if there is none. Yes counts as 1, and no as 0."""
    if truth := _TRUTHS.get(cell.casefold()):
        return ParsedNumber(truth)
    if not (amount := _AMOUNT.fullmatch(cell.replace("−", "-"))):
        return None
    sign, digits = amount["sign"] or amount["late_sign"] or "", amount["digits"]
    unit = amount["before"] or amount["after"] or ""
    if marks := _UNGROUPED.fullmatch(digits):
        text = sign + digits.replace(",", ".")
        if _MAYBE_THOUSANDS.fullmatch(digits):
            return ParsedNumber(text, unit, ambiguous_mark=marks["decimal"])
        return ParsedNumber(text, unit, marks["decimal"])
    if marks := _GROUPED.fullmatch(digits):
        text = sign + digits.replace(marks["thousands"], "").replace(",", ".")
        return ParsedNumber(text, unit, marks["decimal"] or "", marks["thousands"])
    return None


def read_numbers(cells: list[str], whole: bool, separator: str) -> list[float]:
    """Return the value of each distinct text in one column, with NaN for the empty text.

    With `whole`, they must be counts. `separator` is the one between the file's columns, which
    hints at its locale. A cell that cannot be read with certainty raises `BadCell`.
    """
    numbers = {cell: _required_number(cell) for cell in cells if cell}
    units = {number.unit: cell for cell, number in numbers.items() if float(number.text)}
    if "%" not in units:
        # A bare number may share a column with $5. Beside 5%, though, 7 could mean 7% or 700%.
        units.pop("", None)
    if len(units) > 1:
        one, other, *_ = units.values()
        raise BadCell(other, f"{other} is in another unit than {one}. Write them alike.")
    marks = "".join(m for m in ",." if _separates_thousands(m, numbers, whole, separator))
    values = {cell: number.value(marks) for cell, number in numbers.items()}
    for cell, value in values.items():
        if whole and (value < 0 or value != int(value) or numbers[cell].unit):
            raise BadCell(cell, f"{cell} is not a count. Write a whole number, 0 or more.")
    return [values.get(cell, math.nan) for cell in cells]


def _required_number(cell: str) -> ParsedNumber:
    if (number := read_number(cell)) and abs(float(number.text)) < LARGEST:
        return number
    advice = (
        "A missing value is not a zero. Write 0 if nothing happened, or else the true value."
        if cell.casefold() in NO_VALUE
        else "Write a plain one, without a unit."
    )
    raise BadCell(cell, f"{shown(cell)} is not a number. {advice}")


def _separates_thousands(
    mark: str, numbers: dict[str, ParsedNumber], whole: bool, separator: str
) -> bool:
    """Return whether `mark` separates thousands in this column's cells such as 1,234 or 1.234."""
    cell = next((cell for cell, x in numbers.items() if x.ambiguous_mark == mark), None)
    decimal_marks = {number.decimal_mark for number in numbers.values()} - {""}
    if cell is None or mark in decimal_marks:
        return False
    unit = numbers[cell].unit
    is_money = unit not in ("", "%")
    if (
        any(number.thousands_mark == mark for number in numbers.values())
        # Counts have no decimals, but a comma-separated file may well write a count of 1 as 1.000.
        or (whole and (mark, separator) != (".", ","))
        or (is_money and (decimal_marks or (mark == "," and unit in "$£¥")))
    ):
        return True
    # A point is a decimal point, unless something suggests a locale that writes decimal commas.
    if mark == "." and separator != ";" and not (whole or decimal_marks or unit == "€"):
        return False
    raise BadCell(
        cell,
        f"{cell} could be a fraction, or {cell.replace(mark, '')} with a thousands separator. "
        "Save the file without thousands separators, or with another number of decimals.",
    )


def unambiguous(value: float) -> str:
    """Return a value as text, in full. 1.234 becomes 1.2340, which nobody can take for 1234."""
    text = spelt(float(value))
    return f"{text}0" if _MAYBE_THOUSANDS.fullmatch(text) else text


def spelt(value: object) -> str:
    """Return a value from a workbook or a frame as a CSV file would hold it, such as 3 for 3.0."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    return value.decode(errors="backslashreplace") if type(value) is bytes else str(value)


def essence(label: str) -> str:
    """Return a label without case, spacing and markup, so that look-alikes compare as equal."""
    text = _MARKUP.sub("", unicodedata.normalize("NFKC", html.unescape(label)).casefold())
    return " ".join(text.split()).strip(" ._'\"“”\u2018\u2019") or label


def plain(name: str) -> str:
    """Return a column's name in the form in which names are compared: `User_ID` gives `user id`."""
    return " ".join(name.casefold().replace("_", " ").split()).removeprefix("'")
