"""Deciders for rules in rounds: for totals, for single pulls, and for shared items."""

from tuner.algorithms.rounds.challenge import CHALLENGE
from tuner.errors import InputError
from tuner.live.decider import Decider
from tuner.live.rounds.challenge import ChallengeDecider
from tuner.live.rounds.items import ItemsDecider
from tuner.live.rounds.served import ServedDecider, has_rounds
from tuner.live.rounds.totals import TotalsDecider
from tuner.live.setup import Setup
from tuner.sampling.tuned import Tuned


def decider_of_rounds(tuned: Tuned, setup: Setup) -> Decider:
    assert tuned.rounds
    scenarios = tuned.covers.scenarios if tuned.covers else []
    is_challenge = tuned.configuration.algorithm is CHALLENGE
    if setup.items is None:
        if is_challenge or (scenarios and all(scenario.items for scenario in scenarios)):
            raise InputError(
                "This rule was tuned for shared items. List them all with --items-file FILE (in "
                "Python, items=[…])."
            )
        return (ServedDecider if has_rounds(setup) is False else TotalsDecider)(tuned, setup)
    if tuned.rounds.total or (scenarios and all(scenario.traffic for scenario in scenarios)):
        raise InputError(
            "This rule was tuned for each round's totals, not for shared items. Leave the items "
            "out, or tune for them: `tune init --arms 30 --items 500 --tolerance 0.01`."
        )
    return (ChallengeDecider if is_challenge else ItemsDecider)(tuned, setup)
