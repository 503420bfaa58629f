"""This module has the `Setting` in which a user's own function, a simulator, plays each run.

A `Setting` is the interface to one way in which samples arrive. The simulator is called with
parameters, a scenario and a random generator. It has no arms that we know of, so whatever concerns
arms is switched off or refused here.
"""

import functools
import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from tuner.algorithms import Configuration
from tuner.algorithms.own.simulator import SIMULATOR, SimulatorAlgorithm
from tuner.algorithms.parameters import Number
from tuner.core.arrays import Integers
from tuner.errors import InputError, SimulationError
from tuner.problems.source import Source
from tuner.problems.terms import Terms
from tuner.problems.variation import Vary
from tuner.sampling.base import Axis, Setting, Trace
from tuner.sampling.tuned import Tuned
from tuner.schema import Mistake
from tuner.simulation import calls
from tuner.simulation.measures import Wanted
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.processes import in_a_process, in_the_caller
from tuner.simulation.scenario import Scenario
from tuner.simulation.scoring import Sparing
from tuner.simulation.worker import NO_RUN, RunFailure

# A study budgets its stages in units of work, where one unit is the time of a fast rule's pull. We
# do not know how long a simulator's run takes, and timing it would make results depend on the
# machine. But the number of runs that the user chose for a certification shows what they can
# afford. So those runs together count as this much work.
_WORK_OF_A_CERTIFICATION = 2e9
_LONGEST_SCENARIO = (
    500  # An error message shows a scenario in full only up to this many characters.
)
# A scenario's strings may be secrets, so they are removed from error messages. Those with fewer
# characters than this stay, since they are likely to match parts of ordinary words.
_SHORTEST_SECRET = 4


@dataclass(frozen=True)
class Argument:
    """The `scenario` that a simulator is called with.

    It has the interface of a `Source`, the object from which other scenarios draw their arms and
    rewards, so that the same code can handle both.
    """

    key: str  # This hash identifies the scenario.
    pickled: bytes
    wanted: Wanted  # This says which of the numbers that a run returns the study needs.

    setting: ClassVar[str] = SIMULATOR
    # A `Source` must have these attributes, which mean nothing for a simulator.
    arms = fewest_arms = 1
    sigma = reward_deviation = 0.0
    reward_limits = plain_rewards = noisiest_means = encoding = None

    def varied(self, vary: Vary, terms: Terms) -> Source:
        raise Mistake(("vary",), "cannot change a simulator's scenario.")

    def warnings(self, tolerance: float) -> Iterator[str]:
        return iter(())


def _texts(value: object) -> set[str]:
    """Return a scenario's strings, which an error may quote and a study must not store."""
    if isinstance(value, Mapping | list | tuple):
        return set().union(*map(_texts, value.values() if isinstance(value, Mapping) else value))
    return {value} if isinstance(value, str) and len(value) >= _SHORTEST_SECRET else set()


class OwnSimulator(Setting):
    name = SIMULATOR
    scoring = Sparing()
    samples = "a simulator's runs"
    how_to_pose = "`simulator`"
    rival = SIMULATOR
    has_arms = has_fixed_means = has_stopping_times = False
    notation = use_of_vectors = ""

    def prepare(self, configuration: Configuration) -> None:
        """Do nothing, because a simulator is not compiled."""

    def simulate(
        self, configuration: Configuration, scenario: Scenario, key: int, runs: range, cap: Integers
    ) -> Outcomes:
        simulator, argument = configuration.algorithm, scenario.distribution
        assert isinstance(simulator, SimulatorAlgorithm)
        assert isinstance(argument, Argument)
        player = functools.partial(
            calls.player, configuration.parameters, argument.pickled, argument.wanted, key
        )
        try:
            if simulator.plays_in_caller:
                return in_the_caller(simulator.function, player, runs, simulator.run_timeout)
            return in_a_process(simulator.pickled, player, runs, cap, simulator.run_timeout)
        except RunFailure as failure:
            name, trace = simulator.function_name, failure.traceback()
            if failure.run == NO_RUN:
                words = f"A worker process failed to load {name}, with {failure.cause}."
                raise InputError("\n".join([words, *trace])) from None
            content, stored = pickle.loads(argument.pickled), scenario.problem["scenario"]
            # This message is stored with the study. It shows the scenario only if the study stores
            # that in full anyway, and so it reveals nothing more.
            is_shown = repr(content) == repr(stored) and len(repr(stored)) <= _LONGEST_SCENARIO
            given = repr(stored) if is_shown else f"<{scenario.name}>"
            rng = f"numpy.random.default_rng({calls.seed_of(key, failure.run)})"
            again = f"To repeat it: {name}({configuration.parameters}, {given}, {rng})"
            cause = failure.cause
            for text in sorted(_texts(content) - {scenario.name}, key=len, reverse=True):
                cause = cause.replace(text, "<text>")
            words = f"{name} failed, with {cause}."
            raise SimulationError("\n".join([words, *trace, again])) from None

    def work_of_a_run(self, configuration: Configuration, scenario: Scenario, cost: float) -> float:
        return _WORK_OF_A_CERTIFICATION / scenario.runs

    def misfit(self, configuration: Configuration, scenario: Scenario) -> str | None:
        for parameter in configuration.algorithm.parameters:
            if isinstance(parameter, Number) and configuration.parameters[parameter.name] is None:
                return f"{parameter.name} has no default. Give it a value, or use --config."
        return None

    def neighbours(self, weakest_first: Sequence[Scenario]) -> dict[str, Axis]:
        return {}

    def blind_accuracy(self, scenario: Scenario) -> float:
        return 0.0

    def trace(self, configuration: Configuration, scenario: Scenario, key: int, run: int) -> Trace:
        raise InputError("A simulator's runs have no pulls to trace. Call the function itself.")

    def vectors(self, tuned: Tuned, noise: float) -> list[dict[str, Any]]:
        raise InputError("A simulator has no test vectors.")
