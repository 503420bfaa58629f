"""Expands the entries under a space file's `problems` into scenarios.

A *scenario* is one kind of problem that a study simulates. An entry's `family` names the schema
that reads its other keys. An entry with lists of values gives a scenario for each combination, so
`{family: random, arms: [2, 10]}` gives two. Each scenario gets a name of its own, by which results
are shown.
"""

import dataclasses
import itertools
import math
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from tuner.errors import suggest
from tuner.problems import FAMILIES, schema_of
from tuner.problems.problem import Problem
from tuner.problems.terms import Terms
from tuner.sampling import SETTINGS
from tuner.schema import Location, Mistake, shown
from tuner.simulation.scenario import Scenario
from tuner.space.top_level import MOST_SCENARIOS, RuleKeys

# By default a run may take a million samples, or the samples of 500 rounds if that is more.
_USUAL_CAP, _ROUNDS_IN_A_CAP = 1_000_000, 500
_SIGMAS = (
    "A list under `sigma` makes a scenario for each value, with that noise on every arm. To give "
    "each arm its own noise, write `sigmas`."
)


def read_scenarios(
    top: RuleKeys, folder: Path, warnings: list[Mistake]
) -> dict[Scenario, Location]:
    """Return the scenarios in the file's order, each with the location of its entry.

    Whatever is allowed, but was probably not meant, is appended to `warnings`.
    """
    terms = top.terms(folder)
    scenarios: dict[Scenario, Location] = {}
    for position, content in enumerate(top.problems):
        location = ("problems", position)
        try:
            problems = list(_combinations(content, MOST_SCENARIOS - len(scenarios)))
            built = [
                _scenario(problem, name, top, terms)
                for problem, name in zip(problems, _names(problems), strict=True)
            ]
        except Mistake as mistake:
            raise mistake.under(*location) from None
        warnings.extend(warning.under(*location) for warning in _warnings(content, problems, built))
        for scenario in built:
            name = unused_name(scenario.name, {other.name for other in scenarios})
            scenarios[dataclasses.replace(scenario, name=name)] = location
        if len(settings := {scenario.distribution.setting for scenario in scenarios}) > 1:
            mixed = " and ".join(sorted(settings))
            raise Mistake(location, f"mixes {mixed} problems. Give each kind a file of its own.")
    if not any(scenario.weight for scenario in scenarios):
        raise Mistake(("problems",), "all have weight 0, so there is no cost. Give one a weight.")
    return scenarios


def unused_name(name: str, taken: Container[str]) -> str:
    """Return `name` or, if that is `taken`, the first free one of "name (2)", "name (3)", …"""
    numbered = (f"{name} ({k})" for k in itertools.count(2))
    return next(x for x in itertools.chain([name], numbered) if x not in taken)


def _combinations(content: dict[str, Any], room: int) -> Iterator[Problem]:
    """Yield a problem for each combination of an entry's lists, if there are at most `room`.

    Combinations that differ only in a key without effect, such as `sigma` for Bernoulli rewards,
    are yielded once.
    """
    name = str(content.get("family", "")).casefold()
    if name not in FAMILIES:
        problem = f"cannot be {shown(content['family'])}" if name else "is missing"
        raise Mistake(("family",), f"{problem}. {suggest(name, FAMILIES)}")
    family = schema_of(name, content)
    # The lists are taken in the order in which the schema declares its keys, so that the file's
    # order of keys changes nothing.
    lists = {
        key: content[key]
        for key in family.model_fields
        if isinstance(content.get(key), list) and key not in family.single_values
    }
    for key, values in lists.items():
        if not values:
            raise Mistake((key,), "is an empty list. Give it a value.")
    if _may_be_noise_by_arm(content) and any(lists["sigma"].count(x) > 1 for x in lists["sigma"]):
        raise Mistake(("sigma",), f"repeats a value, so it looks like each arm's noise. {_SIGMAS}")
    if math.prod(map(len, lists.values())) > room:
        raise Mistake((), f"takes the file past the limit of {MOST_SCENARIOS} scenarios.")
    seen: list[dict[str, Any]] = []
    for values in itertools.product(*lists.values()):
        combination = family.read(
            {**content, **dict(zip(lists, values, strict=True)), "family": name}
        )
        meaning = combination.model_dump(exclude=combination.unused_keys())
        if meaning not in seen:
            seen.append(meaning)
            yield combination


def _may_be_noise_by_arm(content: dict[str, Any]) -> bool:
    """Say whether `sigma` has a value for each mean, as if the user had meant `sigmas`.

    The key `sigmas` gives each arm its own noise. A list under `sigma` makes several scenarios.
    """
    sigma, means = content.get("sigma"), content.get("means")
    return isinstance(sigma, list) and isinstance(means, list) and len(sigma) == len(means)


def _names(problems: list[Problem]) -> list[str]:
    """Return a different name for each of one entry's combinations.

    A problem without a `name` gets a title that describes it. Where two names coincide, the keys in
    which those problems differ are added, as in "shop, gap 0.1".
    """
    names = [problem.name or problem.title() for problem in problems]
    if len(set(names)) == len(names):
        return names
    values = [problem.model_dump() for problem in problems]
    telling = [
        key
        for key in values[0]
        if any(
            name == other_name and own[key] != other[key]
            for (name, own), (other_name, other) in itertools.combinations(
                zip(names, values, strict=True), 2
            )
        )
    ]
    return [
        ", ".join([name, *(f"{key} {_short(own[key])}" for key in telling)])
        for name, own in zip(names, values, strict=True)
    ]


def _short(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _scenario(problem: Problem, name: str, top: RuleKeys, terms: Terms) -> Scenario:
    origin = problem.distribution(terms)
    distribution = problem.posed(origin, terms)
    max_samples = problem.max_samples or top.max_samples or _default_cap(terms, distribution.arms)
    if max_samples < distribution.arms:
        raise Mistake(
            (),
            f"has {distribution.arms:,} arms, but max_samples is {max_samples:,}, too few to "
            "pull each once. Raise max_samples.",
        )
    setting = SETTINGS[distribution.setting]
    scenario = Scenario(
        name,
        problem.description(),
        distribution,
        origin,
        setting,
        terms,
        max_samples,
        problem.runs or top.certify.runs or setting.scoring.default_runs(top.delta),
        problem.weight,
    )
    if flaw := setting.flaw(scenario):
        raise Mistake((), flaw)
    return scenario


def _default_cap(terms: Terms, arms: int) -> int:
    """Return the default `max_samples`, which allows for 500 rounds even if they are large."""
    rounds = terms.rounds
    size = rounds.total or arms * (rounds.per_arm or 0) if rounds else 0
    return min(max(_USUAL_CAP, _ROUNDS_IN_A_CAP * size), 10**12)


def _warnings(
    content: dict[str, Any], problems: list[Problem], scenarios: list[Scenario]
) -> Iterator[Mistake]:
    """Yield a warning for each thing that is allowed, but probably not what was meant."""
    if _may_be_noise_by_arm(content):
        yield Mistake(("sigma",), f"has as many entries as `means`. {_SIGMAS}")
    for key in set.intersection(*(p.unused_keys() & p.model_fields_set for p in problems)):
        yield Mistake(
            (key,),
            "does not affect Bernoulli rewards. The noise that an algorithm assumes is its own "
            "`sigma`, under `search`.",
        )
    texts = (text for s in scenarios for text in s.distribution.warnings(s.tolerance))
    yield from (Mistake((), text) for text in dict.fromkeys(texts))
