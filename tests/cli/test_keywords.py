import inspect

import pytest
import typer

import tuner
from tuner.cli.app import app
from tuner.tables.reading import ColumnOptions

GROUP = typer.main.get_command(app)
ONLY_OF_COMMANDS = {"as_json", "dry_run", "verbose", "version", "folder"}


@pytest.mark.parametrize(
    "name", ["tune", "init", "evaluate", "sweep", "front", "curve", "stress", "report", "export"]
)
def test_every_option_is_a_keyword_of_the_function(name):
    keywords = {*inspect.signature(getattr(tuner, name)).parameters}
    if "columns" in keywords:
        keywords |= {*ColumnOptions.__annotations__}
    options = {option.name for option in GROUP.commands.get(name, GROUP).params}
    assert options - ONLY_OF_COMMANDS <= keywords
