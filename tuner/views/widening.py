"""Writes a space file that adds the problems on which a study's winner fell short.

A space file lists the problems that a study tunes for. After a stress test has found others on
which the winner is not accurate enough, `tune stress` and the report print this wider file, so
that the user can tune again and cover those too.
"""

import io
import sys
from typing import NamedTuple

from ruamel.yaml import YAML

from tuner.shell import command
from tuner.verdict import Verdict


class WiderSpace(NamedTuple):
    """The `text` of the new file, `advice` on how to save it, and the `command` that runs it."""

    advice: str
    text: str
    command: str


def wider_space(verdict: Verdict) -> WiderSpace | None:
    """Return the wider space, or None if the stress test found nothing to add.

    The text is a whole file. If it were only the lines to add, they would have to match the user's
    indentation, and could not be added to a space that is bundled with the package. The file gets a
    new name, and so its study gets a new folder, because the old folder would refuse a changed
    space.
    """
    if not (added := [step.problem for axis in verdict.stress for step in axis.falls]):
        return None
    space, file = verdict.origin.space, f"{verdict.path.resolve().name}-wider.yaml"
    problems = space["problems"] if isinstance(space["problems"], list) else [space["problems"]]
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    # Keep each line whole, and the keys in the user's order.
    yaml.width, yaml.representer.sort_base_mapping_type_on_output = sys.maxsize, False
    # Two problems may share a list. Write it out twice, and not as an alias such as *id001.
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(space | {"problems": problems + added}, stream)
    advice = (
        f"To cover these too, save this space as {file}, and run the command below it. "
        "Keep it beside any data or code that it names."
    )
    return WiderSpace(advice, stream.getvalue().rstrip(), command(space=file))
