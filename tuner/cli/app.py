"""The commands. Heavy modules load inside each, to keep --help quick."""

import typer

from tuner.cli import (
    deciding,
    exporting,
    inspecting,
    live,
    measuring,
    picking,
    starting,
    sweeping,
    tuning,
)
from tuner.cli.repeats import GroupWithoutRepeats

app = typer.Typer(
    cls=GroupWithoutRepeats,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback(invoke_without_command=True)(tuning.tune)
for command in (
    deciding.decide,
    picking.pick,
    starting.init,
    measuring.algorithms,
    measuring.evaluate,
    sweeping.sweep,
    inspecting.front,
    inspecting.curve,
    inspecting.stress,
    inspecting.report,
    inspecting.dashboard,
    exporting.export,
):
    app.command()(command)
app.command("next")(live.next_pulls)
