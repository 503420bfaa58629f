"""Whether an algorithm can run on a problem."""

from collections.abc import Iterable

from tuner.algorithms import Configuration
from tuner.sampling import SETTINGS
from tuner.schema import Location, Mistake
from tuner.simulation.scenario import Scenario


def check_fit(
    configuration: Configuration, scenarios: Iterable[Scenario], location: Location
) -> None:
    for scenario in scenarios:
        if reason := misfit(configuration, scenario):
            raise Mistake(location, f"cannot run on {scenario.name}: {reason}")


def misfit(configuration: Configuration, scenario: Scenario) -> str | None:
    needed = SETTINGS[configuration.algorithm.setting]
    given = SETTINGS[scenario.distribution.setting]
    if needed is not given:
        return (
            f"it needs {needed.samples}, and that problem has {given.samples}. Use "
            f"{needed.how_to_pose}, or an algorithm such as {given.rival}."
        )
    return given.misfit(configuration, scenario)
