"""How samples arrive. A new setting is a folder here and a line in `SETTINGS`."""

from tuner.settings.base import Setting
from tuner.settings.contextual.setting import Contextual
from tuner.settings.rounds.setting import InRounds
from tuner.settings.sequential.setting import Sequential

SETTINGS: dict[str, Setting] = {
    setting.name: setting for setting in (Sequential(), Contextual(), InRounds())
}

__all__ = ["SETTINGS", "Setting"]
