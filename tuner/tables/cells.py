"""What one cell says, as people and spreadsheets spell numbers."""

import html
import re
import unicodedata
from typing import NamedTuple

_TRUE = "true yes y t ja oui si sí sì sim tak да 是 はい wahr vrai verdadero pass passed correct"
_FALSE = (
    "false no n f nein nee nej non não nie нет 否 いいえ falsch faux falso fail failed incorrect"
)
_TRUTHS = dict.fromkeys(_TRUE.split(), "1") | dict.fromkeys(_FALSE.split(), "0")
_UNIT = r"%|(?:[A-Z]{1,2})?[$¢£¤¥\u20a0-\u20c0]|USD|EUR|GBP|CHF|kr\.?|zł|Kč|円|元"
_AMOUNT = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<before>{_UNIT})\s?(?P<late_sign>-?))?"
    rf"(?P<digits>[\d.,][\d.,'\u2019\s]*?(?:[eE][+-]?\d+)?)\s?(?P<after>{_UNIT})?"
)
_USUAL = re.compile(r"-?\d+(?:(\.)(?:\d{1,2}|\d{4,}))?")
_PLAIN = re.compile(r"(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'\u2019\s])(?:\d{2,3}\1)*\d{3}(?:(?!\1)([.,])\d+)?")
_MARKUP = re.compile(
    r"</?(?:[abipu]|br|em|strong|span|div|code)\b[^<>]*>|[*`~\u00ad\u200b-\u200f\u2060\ufeff]"
)
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class Number(NamedTuple):
    text: str  # as `float` reads it, with a doubtful mark taken for the decimal one
    unit: str = ""  # a currency, or %
    decimal_mark: str = ""
    thousands_mark: str = ""
    doubtful_mark: str = ""  # as in 1,234, which only the rest of its column can settle

    def value(self, grouping: str = "") -> float:
        """`grouping` holds the doubtful marks that separate thousands."""
        is_grouped = self.doubtful_mark and self.doubtful_mark in grouping
        value = float(self.text.replace(".", "") if is_grouped else self.text)
        return float(f"{value / 100:.15g}") if self.unit == "%" else value


def read_number(cell: str) -> Number | None:
    if usual := _USUAL.fullmatch(cell):  # a shortcut, for large files
        return Number(cell, "", usual[1] or "")
    if truth := _TRUTHS.get(cell.casefold()):
        return Number(truth)
    if not (amount := _AMOUNT.fullmatch(cell.replace("−", "-"))):
        return None
    sign, digits = amount["sign"] or amount["late_sign"] or "", amount["digits"]
    unit = amount["before"] or amount["after"] or ""
    if _PLAIN.fullmatch(digits):
        text = sign + digits.replace(",", ".")
        mark = "," if "," in digits else "." if "." in digits else ""
        if MAYBE_THOUSANDS.fullmatch(digits):
            return Number(text, unit, doubtful_mark=mark)
        return Number(text, unit, mark)
    if grouped := _GROUPED.fullmatch(digits):
        text = sign + digits.replace(grouped[1], "").replace(",", ".")
        return Number(text, unit, grouped[2] or "", grouped[1])
    return None


def essence(label: str) -> str:
    """What a reader sees of it, without case, spacing and stray markup."""
    text = _MARKUP.sub("", unicodedata.normalize("NFKC", html.unescape(label)).casefold())
    return " ".join(text.split()).strip(" ._'\"“”\u2018\u2019") or label


def plain(name: str) -> str:
    """A column's name, without what people vary in typing it."""
    return " ".join(name.casefold().replace("_", " ").split()).removeprefix("'")
