"""Shows the progress of `pick` or `Experiment.run`: the calls, their cost and the arms left.

A *call* is one call of the user's function that scores an arm. There is no progress bar, because
nobody knows beforehand how many calls the rule will need.
"""

import contextlib
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.text import Text

from tuner.decision import Decision
from tuner.naming import short
from tuner.views.live.formats import listed
from tuner.views.live.wording import spending

# A terminal or notebook redraws one line. Any other output, such as a CI log, gets new lines.
_SECONDS_BETWEEN_UPDATES, _SECONDS_BETWEEN_LINES = 0.1, 15


@contextlib.contextmanager
def showing_progress(
    console: Console, so_far: Callable[[], Decision]
) -> Iterator[Callable[[], None]]:
    """Give a function to call after each result. It calls `so_far` only when an update is due."""
    is_live = not console.quiet and (console.is_interactive or console.is_jupyter)
    pause = _SECONDS_BETWEEN_UPDATES if is_live else _SECONDS_BETWEEN_LINES
    start = shown_at = time.monotonic()

    def show() -> None:
        nonlocal shown_at
        if (now := time.monotonic()) - shown_at > pause:
            shown_at, words = now, Text(progress_in_words(so_far(), now - start))
            (status.update if is_live else console.print)(words)

    status = console.status("Scoring")
    with status if is_live else contextlib.nullcontext():
        yield show


def progress_in_words(so_far: Decision, seconds: float) -> str:
    """Return a line such as "Scored with 120 calls in 30 s. Left: A and B."."""
    failed = f", {len(so_far.failures):,} failed" if so_far.failures else ""
    words = f"{spending(so_far)} in {seconds:,.0f} s{failed}."
    left = [row.arm for row in so_far.estimates if so_far.round and not row.dropped_in]
    if len(left) > 3:
        return f"{words} {len(left):,} are left, led by {short(left[0])}."
    return f"{words} Left: {listed(left)}." if left else words
