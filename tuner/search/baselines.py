"""Each searched algorithm at its published defaults: what the user would have without tuning."""

from tuner.progress import Progress
from tuner.search.budgeted import measure_within
from tuner.search.result import Candidate, Result
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.space.entries import Entry

_WORK = 100_000_000  # in pulls, for each algorithm
_SHARE_OF_RUNS = 0.1


def measure_baselines(space: Space, simulator: Simulator, progress: Progress) -> list[Result]:
    algorithms = {entry.algorithm.name: entry.algorithm for entry in space.entries.values()}
    advance = progress("Measuring defaults", len(algorithms))
    baselines = []
    for name, algorithm in algorithms.items():
        candidate = Candidate.of(Entry(name, algorithm, {}, {}, space.context), {})
        baselines.append(
            measure_within(space, simulator, candidate, "baseline", _WORK, _SHARE_OF_RUNS)
        )
        advance(1, name)
    return baselines
