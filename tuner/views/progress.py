"""Shows the progress of a long job on standard error.

A terminal gets a moving bar for each stage of the job, such as the search or the certification. If
standard error goes to a file, as in CI, it gets a line when a stage starts, and another from time
to time while the stage lasts.
"""

import contextlib
import time
from collections.abc import Iterator

import rich.progress
from rich.table import Column

from tuner.progress import Advance, Progress
from tuner.views.terminal import console, text

_SECONDS_BETWEEN_LINES = 15
# A printed line gives the time left only once this percentage of a stage is done. Before that, most
# of the time went into compiling the rules, and the estimate would be far too long.
_LEAST_PERCENT = 5


@contextlib.contextmanager
def progress_bars() -> Iterator[Progress]:
    """Yield the function with which a job starts each of its stages."""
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
        # The steps of a stage differ widely in how long they take, so the speed is averaged over
        # ten minutes.
        speed_estimate_period=600,
        disable=not errors.is_interactive,
    )

    def start(title: str, total: float) -> Advance:
        for finished in bars.tasks:
            bars.update(finished.id, completed=finished.total, note="")
        task = bars.add_task(title, total=total, note="")
        # rich measures the speed between calls of `advance`, so it is called at the start too.
        bars.advance(task, 0)
        last_line = time.monotonic()
        if bars.disable:
            errors.print(f"{title}...")

        def advance(amount: float, note: str) -> None:
            nonlocal last_line
            bars.update(task, advance=amount, note=text(note).plain)
            if bars.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                remark(f"  {_outlook(bars.tasks[-1])}; {note}".rstrip("; "))

        return advance

    with contextlib.nullcontext() if bars.disable else bars:
        yield start


def _outlook(task: rich.progress.Task) -> str:
    """Say how long the stage will still take, or how much is done if that is not yet known."""
    if task.percentage < _LEAST_PERCENT or not task.time_remaining:
        return f"{task.percentage:.0f}% done"
    return f"about {task.time_remaining:.0f} s left in this stage"


def remark(words: str) -> None:
    """Print a line on standard error, where it cannot get mixed into a command's result."""
    console(stderr=True).print(text(words), soft_wrap=True)
