"""Which decider runs a configuration, and which options it has a use for."""

from pathlib import Path

from tuner.algorithms.rounds.challenge import CHALLENGE
from tuner.errors import InputError
from tuner.live.contextual import ContextualDecider
from tuner.live.decider import Decider
from tuner.live.rounds.challenge import ChallengeDecider
from tuner.live.rounds.items import ItemsDecider
from tuner.live.rounds.served import ServedDecider
from tuner.live.rounds.totals import TotalsDecider
from tuner.live.sequential import SequentialDecider
from tuner.live.setup import Setup
from tuner.sampling.tuned import Tuned
from tuner.tables.formats import column_names
from tuner.tables.vocabulary import role_of

_OF_PULLS = {"arm", "reward", "unit"}


def decider_for(tuned: Tuned, setup: Setup) -> Decider:
    algorithm = tuned.configuration.algorithm
    if algorithm.setting != "rounds":
        _refuse_all_but(_OF_PULLS, setup, "A rule that does not run in rounds")
        is_contextual = algorithm.setting == "contextual"
        return (ContextualDecider if is_contextual else SequentialDecider)(tuned, setup)
    assert tuned.rounds
    scenarios = tuned.covers.scenarios if tuned.covers else []
    if setup.items is not None:
        if tuned.rounds.total or (scenarios and all(scenario.traffic for scenario in scenarios)):
            raise InputError(
                "This rule was tuned for each round's totals, not for shared items. Leave the "
                "items out, or tune for them: `tune init --arms 30 --items 500 --tolerance 0.01`."
            )
        allowed = {"arm", "item", "reward", "control", "items"}
        _refuse_all_but(allowed, setup, "A log of shared items")
        return (ChallengeDecider if algorithm is CHALLENGE else ItemsDecider)(tuned, setup)
    if algorithm is CHALLENGE or (scenarios and all(scenario.items for scenario in scenarios)):
        raise InputError(
            "This rule was tuned for shared items. List them all with --items-file FILE (in "
            "Python, items=[…])."
        )
    if _holds_pulls(setup, if_blank=False):
        return _served(tuned, setup)
    _refuse_all_but({"control", *setup.columns} - {"item"}, setup, "A log of totals")
    return TotalsDecider(tuned, setup)


def for_pulls(decider: Decider, is_asked: bool) -> Decider:
    """A log that has no totals yet may turn out to hold single pulls, or be asked for its first."""
    is_open = isinstance(decider, TotalsDecider) and not decider.log.labels
    if is_open and _holds_pulls(decider.setup, if_blank=is_asked):
        return _served(decider.tuned, decider.setup)
    return decider


def _served(tuned: Tuned, setup: Setup) -> Decider:
    _refuse_all_but({*_OF_PULLS, "control"}, setup, "A log without rounds")
    return ServedDecider(tuned, setup)


def _holds_pulls(setup: Setup, if_blank: bool) -> bool:
    """Whether the log has arms and rewards, and does not say which round each row is of."""
    if setup.columns.keys() - {*_OF_PULLS, "combine"}:
        return False
    if isinstance(setup.log, Path):
        columns = column_names(setup.log, [*setup.columns.values()], setup.sheet)
    else:
        columns = list(setup.log.columns) if setup.log else []
    if not columns:
        return if_blank
    needed = {setup.column(key).casefold() for key in ("arm", "reward")}
    return needed <= {*map(str.casefold, columns)} and "round" not in map(role_of, columns)


def _refuse_all_but(allowed: set[str], setup: Setup, rule: str) -> None:
    said = {**setup.columns, "control": setup.control, "items": setup.items}
    for option in sorted({key for key, x in said.items() if x is not None} - allowed):
        flag = "items-file" if option == "items" else option.replace("_", "-")
        raise InputError(f"{rule} has no use for --{flag} (in Python, {option}=).")
