"""Assembles the `tune` command from its subcommands, each with an example for its --help.

The subcommands import numba, pandas and the like only when they run, which keeps --help quick.
"""

from collections.abc import Callable

import typer

from tuner.cli import deciding, exporting, inspecting, live, measuring, picking, starting, tuning
from tuner.cli.repeats import GroupWithoutRepeats

app = typer.Typer(
    cls=GroupWithoutRepeats,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
# The first word of each example is also the subcommand's name.
_EXAMPLES: dict[Callable[..., None], str] = {
    deciding.decide: "decide export.csv --control A --tolerance 5% --counted once",
    picking.pick: "pick logs/ --tolerance 0.01",
    picking.check: "check logs/ --baseline main --margin 0.03",
    starting.init: "init --from pilot.csv --tolerance 0.01 --output buttons.yaml",
    measuring.algorithms: "algorithms lil_ucb",
    measuring.evaluate: "evaluate --space all.yaml --config studies/heuristic/best.json",
    measuring.sweep: "sweep --space lil_ucb.yaml --parameter delta --values 0.1,0.01",
    inspecting.front: "front studies/heuristic --output front.png",
    inspecting.curve: "curve studies/heuristic --deltas 0.1,0.01 --output curve.pdf",
    inspecting.stress: "stress studies/heuristic",
    inspecting.report: "report studies/heuristic",
    inspecting.dashboard: "dashboard studies/heuristic",
    exporting.export: "export studies/heuristic --accuracy 0.99 --output rule.json",
    live.next_pulls: "next rule.json log.csv --arms A,B,C --batch 100",
}


def _epilog(example: str) -> str:
    """Return the end of a command's help. The leading \\b tells Typer not to wrap the example."""
    return f"\b\nExample:\n  tune {example}"


app.callback(invoke_without_command=True, epilog=_epilog("--space heuristic.yaml"))(tuning.tune)
for command, example in _EXAMPLES.items():
    app.command(example.split()[0], epilog=_epilog(example))(command)
