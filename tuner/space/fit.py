"""Checks whether a configuration can run on a scenario, and says why if it cannot.

A *configuration* is a rule with its parameters, and a *scenario* is one kind of problem. They must
have the same *setting*, which is the way in which samples arrive: a rule for rounds cannot pull one
arm at a time. Each setting adds checks of its own.
"""

from collections.abc import Iterable
from typing import NamedTuple

from tuner.algorithms import Configuration
from tuner.sampling import SETTINGS
from tuner.schema import Location, Mistake
from tuner.simulation.scenario import Scenario


class Misfit(NamedTuple):
    """The name of a scenario on which a configuration cannot run, and the reason."""

    scenario: str
    reason: str


def misfit(configuration: Configuration, scenarios: Iterable[Scenario]) -> Misfit | None:
    """Return the first of the `scenarios` on which the configuration cannot run, and why."""
    found = (Misfit(s.name, reason) for s in scenarios if (reason := _reason(configuration, s)))
    return next(found, None)


def check_fit(
    configuration: Configuration, scenarios: Iterable[Scenario], location: Location
) -> None:
    """Raise a `Mistake` at `location` if the configuration cannot run on all the `scenarios`."""
    if unfit := misfit(configuration, scenarios):
        raise Mistake(location, f"cannot run on {unfit.scenario}: {unfit.reason}")


def _reason(configuration: Configuration, scenario: Scenario) -> str | None:
    needed = SETTINGS[configuration.algorithm.setting]
    given = SETTINGS[scenario.distribution.setting]
    if needed is not given:
        return (
            f"it needs {needed.samples}, and that problem has {given.samples}. Use "
            f"{needed.how_to_pose}, or an algorithm such as {given.rival}."
        )
    return given.misfit(configuration, scenario)
