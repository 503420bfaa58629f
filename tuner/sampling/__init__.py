"""This package simulates and replays rules, in each of the ways in which samples can arrive.

Such a way is called a setting: one pull at a time, with contexts, in rounds, or from a user's own
simulator. To replay a rule is to run it on given results, such as those of a live experiment. To
add a setting, write a folder here with a subclass of `Setting`, and list it in `SETTINGS`.
"""

from tuner.sampling.base import Setting
from tuner.sampling.contextual.setting import Contextual
from tuner.sampling.rounds.setting import InRounds
from tuner.sampling.sequential.setting import Sequential
from tuner.sampling.simulator.setting import Argument, OwnSimulator

SETTINGS: dict[str, Setting] = {
    setting.name: setting for setting in (Sequential(), Contextual(), InRounds(), OwnSimulator())
}

__all__ = ["SETTINGS", "Argument", "Setting"]
