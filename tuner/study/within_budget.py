"""Finds and certifies the most accurate rule that never takes more samples than a budget.

This serves `tune export --budget`. The rules that have a parameter `budget` take part, in the
configurations that the study measured. Each gets that parameter set, and is then called a
*candidate*. The candidates compete in three heats, each with fewer candidates and more runs than
the one before.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from tuner.algorithms import ALGORITHMS
from tuner.errors import InputError, NotCertifiedError
from tuner.progress import Progress
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.space.entries import Entry
from tuner.space.fit import misfit
from tuner.study.budgeted import measure_within
from tuner.study.other_points import ExportRequest
from tuner.study.result import Candidate, Result
from tuner.study.retuning import only, results_of
from tuner.study.store.folder import Folder

# For each heat: how many of the best candidates take part, the most runs that each gets in a
# scenario, and the most work that each gets, in simulated pulls.
_ROUNDS = ((80, 1000, 1e7), (16, 4000, 4e7), (4, 16_000, 2e8))


def certify_within_budget(
    space: Space,
    simulator: Simulator,
    folder: Folder,
    budget: int,
    name: str | None,
    progress: Progress,
) -> dict[str, Any]:
    """Return the most accurate configuration within `budget`, of the rule `name` or of any rule.

    Its `delta` is the upper confidence bound on its error rate that fresh runs give.
    """
    if space.simulator:
        raise InputError("A simulator has no samples to budget. Choose a --point of its front.")
    space = only(space, name)
    request = ExportRequest(f"{name or 'any rule'} within {budget}", folder, simulator, progress)
    known = [
        result
        for result in results_of(request.record, request.trials)
        if result.candidate.label in space.entries
    ]
    if name is None:  # Every built-in rule that takes a budget competes, even if not searched.
        others = (a for a in ALGORITHMS.values() if a.setting == space.setting.name)
        added = {a.name: Entry(a.name, a, {}, {}, space.context) for a in others}
        space = dataclasses.replace(space, entries=added | space.entries)
    candidates = _candidates(space, known, budget, with_defaults=name is None)
    advance = progress("Selecting", len(_ROUNDS))
    for round_number, (kept, runs, work) in enumerate(_ROUNDS):
        stage = f"budget {round_number}"
        found = (measure_within(space, simulator, c, stage, work, runs) for c in candidates[:kept])
        results = sorted(filter(None, found), key=lambda result: (-result.accuracy, result.cost))
        if not results:
            raise InputError(f"With a budget of {budget:,}, every rule raised an error.")
        candidates = [result.candidate for result in results]
        advance(1, "")
    if config := request.bound_accuracy(space, results[0]):
        return config
    raise NotCertifiedError(
        f"With {budget:,} samples, the best rule is right only about {results[0].accuracy:.0%} of "
        "the time. Give it more."
    )


def _candidates(
    space: Space, known: Sequence[Result], budget: int, with_defaults: bool
) -> list[Candidate]:
    """Return the configurations that can take a budget, each with this `budget` set.

    If `with_defaults`, each entry's default configuration comes first. Then come the `known` ones,
    ranked by a mix of two things: a high accuracy, and a measured cost that is near the budget.
    """
    nearest = sorted(known, key=lambda r: abs(math.log(r.cost / budget)) - 3 * r.likely_low)
    defaults = [Candidate.of(entry, {}) for entry in space.entries.values() if with_defaults]
    candidates: list[Candidate] = []
    reason = "no rule of this study takes a budget. Those for `rounds` and for contexts do."
    for old in [*defaults, *(result.candidate for result in nearest)]:
        if "budget" in old.parameters and not space.algorithms[old.algorithm].code:
            limit = {"budget": budget}
            new = Candidate(old.label, old.algorithm, old.parameters | limit, old.values | limit)
            if unfit := misfit(new.configuration(space), space.scenarios):
                reason = unfit.reason
            elif not any(new.same_as(other) for other in candidates):
                candidates.append(new)
    if not candidates:
        raise InputError(f"Cannot export for a budget of {budget:,}: {reason}")
    return candidates
