import pytest
import typer

from tuner.cli.app import app

GROUP = typer.main.get_command(app)


@pytest.mark.parametrize("name", ["", *GROUP.commands])
def test_an_option_with_one_value_cannot_be_repeated(tune, name):
    for option in GROUP.commands.get(name, GROUP).params:
        spelling = option.opts[0]
        if spelling.startswith("--") and not option.multiple:
            twice = [spelling] * 2 if option.is_flag else [spelling, "1", f"{spelling}=2"]
            run = tune(*name.split(), *twice)
            assert (run.status, spelling in run.err, "2 times" in run.err) == (2, True, True)


def test_a_value_that_looks_like_the_option_is_no_repeat(tune):
    assert "2 times" not in tune("evaluate", "--space", "--space").err
