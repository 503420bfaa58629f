"""How samples arrive. A new setting is a folder here and a line in `SETTINGS`."""

from tuner.sampling.base import Setting
from tuner.sampling.contextual.setting import Contextual
from tuner.sampling.rounds.setting import InRounds
from tuner.sampling.sequential.setting import Sequential
from tuner.sampling.simulator.setting import Argument, OwnSimulator

SETTINGS: dict[str, Setting] = {
    setting.name: setting for setting in (Sequential(), Contextual(), InRounds(), OwnSimulator())
}

__all__ = ["SETTINGS", "Argument", "Setting"]
