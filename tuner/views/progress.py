"""Progress on standard error: live bars in a terminal, a line for each stage in a log."""

import contextlib
import time
from collections.abc import Iterator

import rich.progress
from rich.table import Column

from tuner.progress import Advance, Progress
from tuner.views.terminal import console, text

_SECONDS_BETWEEN_LINES = 15
_LEAST_PERCENT = 5  # an earlier estimate would mostly measure compiling


@contextlib.contextmanager
def progress_bars() -> Iterator[Progress]:
    errors = console(stderr=True)
    bars = rich.progress.Progress(
        rich.progress.TextColumn("{task.description}"),
        rich.progress.BarColumn(bar_width=16),
        rich.progress.TimeElapsedColumn(),
        rich.progress.TimeRemainingColumn(compact=True),
        rich.progress.TextColumn(
            "left  {task.fields[note]}", markup=False, table_column=Column(no_wrap=True)
        ),
        console=errors,
        transient=True,
        speed_estimate_period=600,  # trials differ widely in cost
        disable=not errors.is_interactive,
    )

    def start(title: str, total: float) -> Advance:
        for finished in bars.tasks:
            bars.update(finished.id, completed=finished.total, note="")
        task = bars.add_task(title, total=total, note="")
        bars.advance(task, 0)  # or the estimate would leave out the first step
        last_line = time.monotonic()
        if bars.disable:
            errors.print(f"{title}...")

        def advance(amount: float, note: str) -> None:
            nonlocal last_line
            bars.update(task, advance=amount, note=text(note).plain)
            if bars.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                errors.print(
                    text(f"  {_outlook(bars.tasks[-1])}; {note}".rstrip("; ")), soft_wrap=True
                )

        return advance

    with contextlib.nullcontext() if bars.disable else bars:
        yield start


def _outlook(task: rich.progress.Task) -> str:
    if task.percentage < _LEAST_PERCENT or not task.time_remaining:
        return f"{task.percentage:.0f}% done"
    return f"about {task.time_remaining:.0f} s left in this stage"


def remark(words: str) -> None:
    """For whoever watches the progress."""
    console(stderr=True).print(text(words), soft_wrap=True)
