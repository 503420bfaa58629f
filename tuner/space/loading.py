"""Finds a space file and turns it into a `Space`."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from tuner.algorithms.parameters import Context
from tuner.errors import InputError
from tuner.problems.problem import MOST_RUNS
from tuner.problems.scenario import Scenario
from tuner.schema import Location, Mistake
from tuner.simulation.bounds import fewest_runs
from tuner.simulation.tally import Objective
from tuner.space.document import Document, read_document
from tuner.space.entries import Entry, read_entry
from tuner.space.scenarios import read_scenarios
from tuner.space.settings import Certify, Settings, Versioned, default_runs

_MOST_ENTRIES = 100


@dataclass(frozen=True)
class Space:
    path: Path
    context: Context
    confidence: float
    objective: Objective
    trials: int
    seed: int
    scenarios: list[Scenario]
    entries: dict[str, Entry]  # by label, in the file's order
    warnings: list[str]

    @property
    def target(self) -> float:
        """The accuracy that every scenario must reach."""
        return 1 - self.context.delta


def load_space(name: str | Path, to_certify: bool = False) -> Space:
    """Read the file `name`, or else the bundled space of that name."""
    path = _find(Path(name))
    document = read_document(path)
    with document.pointing_at_mistakes():
        return _read(document, path, to_certify)


def _find(path: Path) -> Path:
    with contextlib.suppress(OSError):  # a name that no file can have
        if path.exists():
            return path
    package = Path(__file__).parents[1]
    # Inside the package once installed, and beside it in a checkout.
    folder = next(f for f in (package, package.parent) if (f / "search_spaces").is_dir())
    bundled = sorted((folder / "search_spaces").glob("*.yaml"))
    for candidate in bundled:
        if str(path) in (candidate.name, candidate.stem):
            return candidate
    names = ", ".join(candidate.name for candidate in bundled)
    raise InputError(f"There is no file {path}. The bundled spaces are: {names}.")


def _read(document: Document, path: Path, to_certify: bool) -> Space:
    if isinstance(document.value, dict) and "format" in document.value:
        Versioned.read({"format": document.value["format"]})  # before any key that is too new
    settings = Settings.read(document.value)
    certify = Certify.read({} if settings.certify is None else settings.certify, ("certify",))
    warnings: list[Mistake] = []
    runs = certify.runs or default_runs(settings.delta)
    scenarios = read_scenarios(settings, runs, path.parent, warnings)
    if to_certify:
        for scenario, location in scenarios.items():
            keys = [(*location, "runs"), ("certify", "runs"), ("delta",), location]
            culprit = next(key for key in keys if key in document.lines)
            _check_runs(scenario.runs, settings.delta, certify.confidence, culprit)

    sigma = max(scenario.distribution.sigma for scenario in scenarios)
    context = Context(settings.delta, sigma, settings.tolerance)
    if not isinstance(settings.search, dict) or not 1 <= len(settings.search) <= _MOST_ENTRIES:
        message = f"must name 1 to {_MOST_ENTRIES} algorithms, such as {{heuristic: {{}}}}."
        raise Mistake(("search",), message)
    return Space(
        path=path,
        context=context,
        confidence=certify.confidence,
        objective=settings.objective,
        trials=settings.trials,
        seed=settings.seed,
        scenarios=list(scenarios),
        entries={
            label: read_entry(label, body, context) for label, body in settings.search.items()
        },
        warnings=[document.point_at(warning) for warning in warnings],
    )


def _check_runs(runs: int, delta: float, confidence: float, location: Location) -> None:
    fewest = fewest_runs(delta, confidence)
    if fewest > MOST_RUNS:
        message = f"would need {fewest:,} runs to certify, past the limit of {MOST_RUNS:,}."
        raise Mistake(("delta",), f"{message} Raise it.")
    if runs < fewest:
        raise Mistake(
            location,
            f"is too few: {runs} runs cannot certify delta {delta:g} at confidence "
            f"{confidence:g}. That takes at least {fewest} runs, if none of them fails. "
            f"Use {default_runs(delta)}, or remove the key.",
        )
