"""Tunes the rules of a finished study again, for another error rate δ.

`tune export --accuracy` and `tune curve` use this. The search starts from the study's own results,
so it needs few new trials. An *entry* is one rule under `search` in the space file, with its
ranges.

The *space* is the loaded space file. Its *target* is the accuracy 1 − δ.
"""

import dataclasses
import math
from collections.abc import Iterator, Sequence

from tuner.errors import InputError, suggest
from tuner.problems.problem import MOST_RUNS
from tuner.progress import Progress
from tuner.simulation.betting import fewest_runs
from tuner.simulation.runner import Simulator
from tuner.simulation.scoring import Scoring
from tuner.space import Space
from tuner.study.diagnostics.rivals import measure_best
from tuner.study.result import Result, measured
from tuner.study.stages.searching import search_further
from tuner.study.stages.selection import Contender, select
from tuner.study.store.record import Rival, StudyRecord

_WORK_OF_A_POINT = 200_000_000  # the most simulated pulls for measuring one rule at one δ


def results_of(record: StudyRecord, trials: Sequence[Result]) -> list[Result]:
    """Return all that the study itself measured, without what later commands have stored."""
    ending = record.ending_of(trials)
    return [*measured(trials), *([*ending.finalists, *ending.front] if ending else [])]


def only(space: Space, name: str | None) -> Space:
    """Return the space with only the entries whose label or algorithm is `name`, if given."""
    if name is None:
        return space
    names = dict.fromkeys([*space.entries, *space.algorithms])
    name = name if name in names else name.casefold()
    if name not in names:
        raise InputError(f"The study did not search {name}. {suggest(name, names)}")
    entries = {k: e for k, e in space.entries.items() if name in (k, e.algorithm.name)}
    return dataclasses.replace(space, entries=entries)


def at_delta(space: Space, delta: float) -> Space:
    """Return the space with the error rate `delta`, and with enough runs to certify that.

    Parameters that are not searched keep their values, even if their defaults depend on δ.
    """
    if space.has_named_constraints:
        raise InputError(
            "This study has named constraints, and no one accuracy to change. Change their limits, "
            "and tune again with a new out and this study as its warm start."
        )
    fewest, scoring = fewest_runs(delta, space.confidence), space.setting.scoring
    if fewest > MOST_RUNS:
        raise InputError(f"That accuracy needs {fewest:,} runs, past the limit of {MOST_RUNS:,}.")
    scenarios = [
        dataclasses.replace(s, runs=max(runs_at_delta(scoring, s.runs, space.delta, delta), fewest))
        for s in space.scenarios
    ]
    return dataclasses.replace(space, delta=delta, scenarios=scenarios)


def retune(
    space: Space,
    simulator: Simulator,
    known: Sequence[Result],
    is_new_target: bool,
    progress: Progress,
) -> list[Contender]:
    """Search further from the `known` results, and return a `Contender` for each entry.

    A contender has refined its entry's best configuration, and offers it for certification.
    `is_new_target` says that the space has another δ than the one that the results were searched
    for.
    """
    own = [result for result in known if result.candidate.label in space.entries]
    own += search_further(space, simulator, own, progress, is_new_target)
    if not own:
        raise InputError(f"Every trial of {', '.join(space.entries)} failed.")
    return select(space, simulator, own, progress)


def along_delta(
    space: Space,
    simulator: Simulator,
    known: Sequence[Result],
    deltas: Sequence[float],
    progress: Progress,
) -> Iterator[tuple[Space, Rival]]:
    """Tune the entries once for each of the `deltas`, leaving out those with nothing to search.

    Yield the space at that δ, and the tuned rule as measured on fresh seeds.
    """
    tuned = {label: entry for label, entry in space.entries.items() if entry.searched}
    if not tuned:
        raise InputError(
            "No entry of this study has a range to tune. For untuned rules, use "
            "`tune sweep --parameter delta`."
        )
    falling = sorted(set(deltas), reverse=True)
    for terms in [at_delta(dataclasses.replace(space, entries=tuned), d) for d in falling]:
        for contender in retune(terms, simulator, known, terms.delta != space.delta, progress):
            if rival := measure_best(contender, simulator, _WORK_OF_A_POINT):
                yield terms, rival


def runs_at_delta(scoring: Scoring, runs: int, old_delta: float, delta: float) -> int:
    """Return a certification's runs at `delta`, for a study that has `runs` at `old_delta`.

    The runs are scaled so that a rule that errs at the rate δ would fail equally many of them. If
    that raises their number, it goes no higher than the default for `delta`.
    """
    return min(math.ceil(runs * old_delta / delta), max(scoring.default_runs(delta), runs))
