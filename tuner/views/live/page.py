"""Writes an experiment's `Decision` as an HTML page or as Markdown, and renders it for a notebook.

A `Decision` records where a real experiment stands. The page is what `--report` writes. It has no
scripts and loads nothing, so it can be mailed and read offline. The Markdown is meant for a comment
on a pull request.
"""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from tuner.decision import Decision
from tuner.errors import InputError
from tuner.files import explaining, refuse_read_only, write_text
from tuner.templates import render
from tuner.views.live.briefing import Briefing
from tuner.views.live.scoring import wording_for
from tuner.views.live.wording import DecisionWording

_MARKUP = re.compile(r"[\\`*_\[\]<>|#&~$!]")


def check_page(path: Path) -> None:
    """Refuse a path at which the report could not be written.

    Callers check this first, so that the user does not pay for calls to a model in vain.
    """
    # Checking the suffix also keeps a mistyped path from overwriting the user's log or other data.
    if path.suffix.casefold() not in (".html", ".htm", ".md") or path.is_dir():
        raise InputError(
            f"Cannot write the report to {path}. Name a file that ends in .html or .md."
        )
    with explaining("write", path):
        refuse_read_only(path)
        tempfile.TemporaryFile(dir=path.resolve().parent).close()


def write_page(path: Path, decision: Decision, course: Sequence[dict[str, Any]]) -> None:
    """Write the report. `course` has each arm's figures after each round, for the charts."""
    check_page(path)
    words = (wording_for if decision.kind == "scores" else Briefing)(decision)
    if path.suffix.casefold() == ".md":
        write_text(path, _markdown(words))
        return
    import vl_convert  # This and the charts take a second to load, so only a page loads them.

    from tuner.views.live import charts

    def drawn(name: str, narrow: bool) -> Markup:
        spec = getattr(charts, name)(words, course, narrow).to_dict(validate=False)
        picture = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
        # SVG inside HTML needs no namespaces. Without them, the page holds no URL at all.
        return Markup(re.sub(r' xmlns(:xlink)?="[^"]*"', "", picture, count=2))

    values = {"decision": decision, "words": words, "course": course, "drawn": drawn}
    write_text(path, render("views/live/page.html.jinja", **values))


def _markdown(words: DecisionWording) -> str:
    def escaped(text: str) -> str:
        """Keep a user's text from acting as Markdown, or from notifying anybody with an @name."""
        return _MARKUP.sub(r"\\\g<0>", " ".join(text.split())).replace("@", "@&#8203;")

    parts = [f"### {escaped(words.headline)}"]
    parts += [escaped(line) for line in words.lines if line and line != words.headline]
    for header, *rows in (cells for cells in words.tables if cells[1:]):
        table = [header, ["---"] * len(header), *rows]
        parts.append("\n".join(f"| {' | '.join(map(escaped, row))} |" for row in table))
    return "\n\n".join([*parts, escaped(words.caption)]).strip() + "\n"


def notebook_html(decision: Decision) -> str:
    words = (Briefing if decision.kind == "totals" else wording_for)(decision)
    return render("views/live/notebook.html.jinja", decision=decision, words=words)
