"""A study's answer as Python shows it: as text at the prompt, and as HTML in a notebook."""

from tuner.templates import render
from tuner.views.terminal import text
from tuner.views.wording import Wording


def as_text(wording: Wording) -> str:
    """Return the headline and labelled lines such as "Cost: …", for `repr(study)`."""
    lines = (f"{label}: {words}" for label, words in _rows(wording))
    return text("\n".join([wording.headline, *lines])).plain


def as_html(wording: Wording) -> str:
    """Return the same lines as `as_text`, as an HTML table."""
    return render("views/notebook.html.jinja", wording=wording, rows=_rows(wording))


def _rows(wording: Wording) -> list[tuple[str, str]]:
    return [
        *((x.label, str(x)) for x in (*wording.answer(), *wording.test_errors())),
        *(("Note", note) for note in wording.notes()),
        ("Folder", str(wording.verdict.path)),
    ]
