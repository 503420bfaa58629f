"""Whether an algorithm can run on a problem."""

from collections.abc import Iterable

from tuner.algorithms import Configuration
from tuner.problems.contexts import Contexts
from tuner.problems.scenario import Scenario
from tuner.schema import Location, Mistake


def check_fit(
    configuration: Configuration, scenarios: Iterable[Scenario], location: Location
) -> None:
    for scenario in scenarios:
        if reason := misfit(configuration, scenario):
            raise Mistake(location, f"cannot run on {scenario.name}: {reason}")


def misfit(configuration: Configuration, scenario: Scenario) -> str | None:
    source, budget = scenario.distribution, configuration.budget
    if not isinstance(source, Contexts):
        if budget:
            return "it needs contexts. Use the family `sine`, or `data` with `features`."
        if configuration.algorithm.needs_unit_rewards(configuration.parameters):
            advice = "its Bernoulli divergence needs rewards from 0 to 1, as `rewards: bernoulli`."
            return None if source.has_unit_rewards else advice
        return None
    if not budget:
        return "that problem has contexts. Use a contextual algorithm, such as contextual_gap."
    if budget > scenario.max_samples:
        return f"a budget of {budget:,} is above max_samples. Raise that, or lower the budget."
    if budget > source.largest_budget:
        return (
            f"a budget of {budget:,} is more than the {source.largest_budget:,} rows that are left "
            f"beside {source.tests:,} test contexts. Lower it."
        )
    return None
