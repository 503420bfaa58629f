"""Reads the keys `constraints` and `weights` of a space file that tunes a user's simulator.

Each run of a simulator returns named numbers, called *measures*. A *constraint* limits the mean or
a quantile of one measure, in some or all scenarios. `space/simulators.py` calls these functions.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from tuner.errors import suggest
from tuner.schema import Location, Mistake, Real, Schema, Text
from tuner.simulation.constraints import Constraint
from tuner.simulation.measures import SUCCESS


def scenario_name(value: object) -> str:
    """Return a scenario's name as text. YAML reads `null`, a natural name for one, as None."""
    return "null" if value is None else str(value)


ScenarioName = Annotated[str, BeforeValidator(scenario_name)]


class ConstraintKeys(Schema):
    """One entry under `constraints`, as the user wrote it."""

    measure: Text
    at_least: Real | None = None
    at_most: Real | None = None
    quantile: Annotated[Real, Field(gt=0, lt=1)] | None = None
    # These are the least and the greatest value that one run can give, by default 0 and 1. "normal"
    # says that they are unknown, so the mean is tested by a normal approximation.
    bounds: tuple[Real, Real] | Literal["normal"] | None = None
    scenarios: list[ScenarioName] | None = None
    name: Text | None = None

    @field_validator("bounds", mode="before")
    @classmethod
    def _is_a_range(cls, value: object) -> object:
        if value != "normal" and not (isinstance(value, list | tuple) and len(value) == 2):
            raise ValueError('must be the least and greatest value of a run, or "normal".')
        return value

    @field_validator("scenarios", mode="before")
    @classmethod
    def _is_a_list(cls, value: Any) -> object:
        if not (names := value if isinstance(value, list | tuple) else [value]):
            raise ValueError("is empty. Leave it out to mean all of them.")
        return names

    def constraints(self, location: Location) -> list[Constraint]:
        """Return one constraint for `at_least` and one for `at_most`, where each is given."""
        given = {"at_least": self.at_least, "at_most": self.at_most}
        limits = {key: limit for key, limit in given.items() if limit is not None}
        if not limits:
            raise Mistake(location, "needs `at_least` or `at_most`.")
        if self.quantile and self.bounds:
            raise Mistake((*location, "bounds"), "are not needed for a quantile. Remove them.")
        bounds = None if self.bounds == "normal" else self.bounds or (0.0, 1.0)
        for key, limit in limits.items():
            if bounds and not self.quantile and not bounds[0] < limit < bounds[1]:
                raise Mistake(
                    (*location, key),
                    f"is {limit:g}, but must lie strictly between the `bounds` of a run, "
                    f"{bounds[0]:g} and {bounds[1]:g}. Write a rate as a share, such as 0.05. For "
                    'another measure, give its `bounds`, or `bounds: "normal"`.',
                )
        return [
            Constraint(self.measure, limit, key == "at_most", self.quantile, bounds, self.name)
            for key, limit in limits.items()
        ]


def read_constraints(
    given: Sequence[ConstraintKeys], names: Collection[str]
) -> dict[str, list[Constraint]]:
    """Return the constraints that must hold in each of the scenarios with these `names`."""
    found: dict[str, list[Constraint]] = {name: [] for name in names}
    for position, keys in enumerate(given):
        location = ("constraints", position)
        _check_names(keys.scenarios or [], names, (*location, "scenarios"))
        for name in keys.scenarios or names:
            found[name] += [c for c in keys.constraints(location) if c not in found[name]]
    return found


def as_success_rate(constraints: dict[str, list[Constraint]]) -> float | None:
    """Return the required success rate, if that is the only constraint of every scenario.

    The success rate is the mean of the measure `success`. Demanding at least 0.95 of it says the
    same as `delta: 0.05`, so the study is run as if `delta` were given. A rate below 0.5 does not
    qualify, since `delta` may be at most 0.5.
    """
    first = next(c for own in constraints.values() for c in own)
    is_plain = first == Constraint(SUCCESS, first.limit, is_upper=False) and first.limit >= 0.5
    return first.limit if is_plain and all(own == [first] for own in constraints.values()) else None


def read_weights(given: Mapping[str, float], names: Collection[str]) -> dict[str, float]:
    """Return the weight of each scenario in the cost, which is 1 unless it is `given`."""
    _check_names(given, names, ("weights",))
    weights = {name: given.get(name, 1.0) for name in names}
    if not any(weights.values()):
        raise Mistake(("weights",), "are all 0, so there is no cost. Give a scenario a weight.")
    return weights


def _check_names(given: Collection[str], names: Collection[str], location: Location) -> None:
    for name in given:
        if name not in names:
            raise Mistake(location, f"names {name}, which is no scenario. {suggest(name, names)}")
