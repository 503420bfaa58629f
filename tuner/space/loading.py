"""Finds a space file, checks it, and turns it into the `Space` that a study works from.

A space has *scenarios*, which are the kinds of problem to simulate, and *entries*, which are the
rules under `search` with the ranges of their parameters. Its *setting* is the way in which samples
arrive, such as one at a time or in rounds. A space that tunes a user's simulator has that simulator
as its only entry.
"""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tuner.algorithms import Algorithm
from tuner.algorithms.own.simulator import SIMULATOR, SimulatorAlgorithm
from tuner.algorithms.parameters import Context
from tuner.errors import InputError
from tuner.problems.direction import Direction
from tuner.problems.problem import MOST_RUNS
from tuner.problems.terms import Terms
from tuner.sampling import SETTINGS, Setting
from tuner.schema import Location, Mistake
from tuner.simulation.betting import fewest_runs
from tuner.simulation.costing import Costing, Objective
from tuner.simulation.scenario import Scenario
from tuner.space.document import Document, read_document
from tuner.space.entries import Entry, read_entry
from tuner.space.fit import check_fit
from tuner.space.formats import upgrade
from tuner.space.naming import ReadCode, file_name, read_source, with_rules_as_files
from tuner.space.promises import required_cases
from tuner.space.scenarios import read_scenarios, unused_name
from tuner.space.simulators import read_simulator, read_simulator_scenarios
from tuner.space.top_level import RuleKeys, SimulatorKeys

SpaceSource = str | Path | Mapping[str, Any]

# Content that was passed as a dict has this in place of a file's name.
FROM_PYTHON = "space"

_MOST_ENTRIES = 100


@dataclass(frozen=True)
class Space:
    """The checked content of a space file."""

    path: Path
    # This is the file's content as it was parsed, upgraded to today's format.
    content: Any
    # This holds δ, the noise and the tolerance, which some parameters take as their defaults. It
    # has nothing to do with the contexts that a rule may see before a pull.
    context: Context
    delta: float
    confidence: float
    objective: Objective
    trials: int
    seed: int
    sampler: str
    guard: bool
    scenarios: list[Scenario]
    # The entries are in the file's order, under their labels.
    entries: dict[str, Entry]
    warnings: list[str]

    @property
    def target(self) -> float:
        """The accuracy that every scenario must reach."""
        return 1 - self.delta

    @cached_property
    def deltas(self) -> list[float]:
        """The δ of each scenario, which is how far below 1 its accuracy may lie.

        A simulator's constraint is turned into a score from 0 to 1 for each run. The mean of that
        score then takes the place of the accuracy.
        """
        return [s.constraint.delta if s.constraint else self.delta for s in self.scenarios]

    @property
    def has_named_constraints(self) -> bool:
        """Whether a simulator has its own `constraints`, in place of one required accuracy.

        If so, `delta` only sets how many runs the search and the certification plan.
        """
        return self.scenarios[0].constraint is not None

    @property
    def algorithms(self) -> dict[str, Algorithm]:
        return {entry.algorithm.name: entry.algorithm for entry in self.entries.values()}

    @property
    def setting(self) -> Setting:
        return SETTINGS[self.scenarios[0].distribution.setting]

    @property
    def simulator(self) -> SimulatorAlgorithm | None:
        """The user's simulator, or None if this space tunes rules."""
        algorithm = self.algorithms.get(SIMULATOR)
        return algorithm if isinstance(algorithm, SimulatorAlgorithm) else None

    @property
    def states_its_runs(self) -> bool:
        """Whether the user set `certify.runs`, so that a timeout must not lower it."""
        return bool((self.content.get("certify") or {}).get("runs"))

    def with_runs(self, runs: int) -> "Space":
        """Return a copy whose certification takes at most so many runs in each scenario."""
        return replace(self, scenarios=[replace(s, runs=runs) for s in self.scenarios])

    @cached_property
    def costing(self) -> Costing:
        return Costing(self.objective, [scenario.weight for scenario in self.scenarios])

    def with_scenarios(self, more: Iterable[Scenario]) -> "Space":
        """Return a copy with the scenarios of `more` added, except any that were added before.

        An added scenario has a `role`, and two scenarios with the same `task` pose the same
        problem.
        """
        scenarios = list(self.scenarios)
        for new in more:
            if not any(s.role and s.task == new.task for s in scenarios):
                name = unused_name(new.name, {scenario.name for scenario in scenarios})
                scenarios.append(replace(new, name=name))
        return replace(self, scenarios=scenarios)

    def with_rounds(self, defaults: Mapping[str, Any]) -> "Space":
        """Return a copy whose scenarios are read again, with other `defaults` under `rounds`.

        A study that an older release began resumes with the defaults of that release.
        """
        if not (defaults and self.terms.rounds):
            return self
        document = Document(str(self.path), self.content, {})
        anew = read_space(document, self.path, self.read_code, True, defaults)
        return replace(self, scenarios=anew.scenarios)

    def read_code(self, file: str) -> str:
        """Return the text of one of the user's source files, as it was when it was loaded."""
        codes = [algorithm.code for algorithm in self.algorithms.values() if algorithm.code]
        return next(code.text for code in codes if code.file == file_name(file))

    @property
    def terms(self) -> Terms:
        return self.scenarios[0].terms

    @property
    def direction(self) -> Direction:
        return self.scenarios[0].direction

    @property
    def encoding(self) -> dict[str, Any] | None:
        return self.scenarios[0].distribution.encoding


def load_space(source: SpaceSource, to_certify: bool = False) -> Space:
    """Read a space from a file, from the bundled space of that name, or from a dict.

    With `to_certify`, the space must have enough runs for a certificate, and gains further
    scenarios. `guard: true` adds close races, and `control: true` adds problems that test for false
    positives and for power.
    """
    files: dict[str, str] = {}
    if isinstance(source, Mapping):
        content, files = with_rules_as_files(source)
        path, document = Path(FROM_PYTHON), Document(FROM_PYTHON, content, {})
    else:
        path = _find(Path(source))
        document = read_document(path)
    return read_space(
        document, path, lambda file: files.get(file) or read_source(path.parent / file), to_certify
    )


def read_space(
    document: Document,
    path: Path,
    read_code: ReadCode,
    to_certify: bool,
    rounds: Mapping[str, Any] | None = None,
) -> Space:
    """Turn a parsed space file into a `Space`.

    Data files are looked for beside `path`. `rounds` replaces the defaults for the keys of the
    file's `rounds`, so that a stored study keeps those that it began with.
    """
    with document.pointing_at_mistakes():
        content = upgrade("space", document.value)
        is_simulator = isinstance(content, dict) and SIMULATOR in content
        top = SimulatorKeys.read(content) if is_simulator else RuleKeys.read(content)
        warnings: list[Mistake] = []
        if isinstance(top, SimulatorKeys):
            scenarios, delta = read_simulator_scenarios(top)
            context = Context(delta, 0.0, 0.0)
            entry = read_simulator(top, path.parent, context, read_code)
            entries = {entry.label: entry}
            # A function that was passed in Python, and its scenarios, may hold private data. They
            # are left out of the content, which a study stores.
            if not entry.algorithm.code:
                content = {"format": content["format"], "certify": content.get("certify")}
        else:
            if rounds and top.rounds:
                top = RuleKeys.read(content | {"rounds": {**rounds, **content["rounds"]}})
            scenarios = read_scenarios(top, path.parent, warnings)
            sigma = max(scenario.distribution.sigma for scenario in scenarios)
            context = Context(top.delta, sigma, top.tolerance)
            entries = _read_entries(top.search, context, list(scenarios), read_code)
        space = Space(
            path=path,
            content=content,
            context=context,
            delta=context.delta,
            confidence=top.certify.confidence,
            objective=top.objective,
            trials=top.trials,
            seed=top.seed,
            sampler=top.sampler,
            guard=isinstance(top, RuleKeys) and top.guard,
            scenarios=list(scenarios),
            entries=entries,
            warnings=[document.point_at(warning) for warning in warnings],
        )
        if to_certify:
            _check_certifiable(space, scenarios)
            space = space.with_scenarios(
                required_cases(space.setting, space.scenarios, space.guard)
            )
    return space


def _find(path: Path) -> Path:
    """Return `path` if it exists, or else the bundled space file of that name."""
    # The system may reject the name outright, for example if it is too long.
    with contextlib.suppress(OSError):
        if path.exists():
            return path
    bundled = sorted(bundled_folder().glob("*.yaml"))
    for candidate in bundled:
        if str(path) in (candidate.name, candidate.stem):
            return candidate
    names = ", ".join(candidate.name for candidate in bundled)
    raise InputError(f"There is no file {path}. The bundled spaces are: {names}.")


def bundled_folder() -> Path:
    """Return the folder of the bundled spaces: in the package, or beside it in a checkout."""
    package = Path(__file__).parents[1]
    return next(f for p in (package, package.parent) if (f := p / "search_spaces").is_dir())


def _read_entries(
    search: object, context: Context, scenarios: list[Scenario], read_code: ReadCode
) -> dict[str, Entry]:
    if not isinstance(search, dict) or not 1 <= len(search) <= _MOST_ENTRIES:
        message = f"must name 1 to {_MOST_ENTRIES} algorithms, such as {{heuristic: {{}}}}."
        raise Mistake(("search",), message)
    entries: dict[str, Entry] = {}
    by_file: dict[str, str] = {}
    for label, body in search.items():
        entry = entries[str(label)] = read_entry(str(label), body, context, read_code)
        for configuration in entry.extremes():
            check_fit(configuration, scenarios, ("search", label))
        # A study stores all source files in one folder, so their names must differ.
        if (code := entry.algorithm.code) and by_file.setdefault(code.file, code.text) != code.text:
            raise Mistake(("search", label), f"names a second file called {code.file}. Rename one.")
    return entries


def _check_certifiable(space: Space, scenarios: dict[Scenario, Location]) -> None:
    """Refuse a space that could not get a certificate, even if none of its runs failed."""
    if any(scenario.distribution.encoding != space.encoding for scenario in scenarios):
        raise Mistake(
            ("problems",),
            "has contexts with different features or data, and a configuration can store only one "
            "standardisation. Tune each in a file of its own.",
        )
    for (scenario, location), delta in zip(scenarios.items(), space.deltas, strict=True):
        fewest = fewest_runs(delta, space.confidence)
        if fewest > MOST_RUNS:
            message = f"would need {fewest:,} runs to certify, past the limit of {MOST_RUNS:,}."
            raise Mistake(
                ("constraints" if scenario.constraint else "delta",), f"{message} Ask for less."
            )
        if scenario.runs < fewest:
            what = f"the limit on {c.measure}" if (c := scenario.constraint) else f"delta {delta:g}"
            # The default number of runs is enough, so the user must have set this one, either in
            # the problem or under `certify`.
            has_own_runs = not space.simulator and space.content["problems"][location[1]].get(
                "runs"
            )
            raise Mistake(
                (*location, "runs") if has_own_runs else ("certify", "runs"),
                f"is too few: {scenario.runs} runs cannot certify {what} at "
                f"confidence {space.confidence:g}. That takes at least {fewest} runs, if none of "
                f"them fails. Use {space.setting.scoring.default_runs(space.delta)}, or remove "
                "the key.",
            )
