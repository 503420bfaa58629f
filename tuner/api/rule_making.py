"""Tunes and certifies the rules with which `tuner.decide` judges an A/B/n test.

Rules for the common kinds of test ship with the package, and `python -m tuner.api.rule_making`
makes all of those again. For any other kind, `decide` calls `make_rule` when it needs one.
"""

import functools
import json
import tempfile
from pathlib import Path

from tuner.api.options import SharedOptions
from tuner.errors import NotCertifiedError
from tuner.files import write_text
from tuner.space.daily_rules import SHIPPED, Config, space_of
from tuner.space.loading import SpaceSource, load_space
from tuner.study.running import run_study
from tuner.study.store.folder import Folder

# A rule ships for each of these numbers of arms. The key has the error rate δ, and says whether one
# of the arms is a control.
KINDS = {
    (0.01, True): [2],
    (0.01, False): [2],
    (0.05, True): [2, 3, 4, 5, 7, 9, 12, 20],
    (0.05, False): [2, 3, 4, 7, 12, 20],
    (0.1, True): [2, 4],
    (0.1, False): [2, 4],
}


@functools.cache
def make_rule(arms: int, delta: float, has_control: bool, progress: bool = False) -> Config:
    """Return a certified rule for a test with so many arms and the error rate `delta`."""
    return certified_rule(space_of(arms, delta, has_control), progress)


def certified_rule(source: SpaceSource, progress: bool = False) -> Config:
    """Run a study of this space in a temporary folder, and return the content of its best.json."""
    space = load_space(source, to_certify=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        SharedOptions.of().simulating(space, progress) as (simulator, report),
    ):
        record, _ = run_study(space, simulator, Folder(Path(folder)), report, diagnose=False)
        if rule := record.best():
            return rule
    raise NotCertifiedError(f"No rule could be certified at delta {space.delta:g}.")


if __name__ == "__main__":
    kinds = [(arms, *kind) for kind, sizes in KINDS.items() for arms in sizes]
    write_text(SHIPPED, "".join(f"{json.dumps(make_rule(*kind, True))}\n" for kind in kinds))
