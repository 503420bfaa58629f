"""Reads the trials that a user added to study.db with Optuna's `enqueue_trial`.

They are read when a study resumes, and the search runs these trials first. An *entry* is one rule
under `search` in the space file, and its *label* is its key there. A *candidate* is a configuration
that the study considers.
"""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import optuna
from optuna.trial import TrialState

from tuner.errors import InputWarning, suggest
from tuner.space import Space
from tuner.study.result import Candidate, Result, measured, of_entry
from tuner.study.store.trials import ENTRY, results_of


def waiting_trials(study: optuna.Study, space: Space) -> dict[int, Candidate]:
    """Return the enqueued trials by their numbers.

    A trial that cannot be run is marked as failed in the database, with a warning.
    """
    waiting: dict[int, Candidate] = {}
    trials = study.get_trials(deepcopy=False, states=[TrialState.WAITING])
    earlier = results_of(study) if trials else []
    for trial in trials:
        given = trial.system_attrs.get("fixed_params", {})
        try:
            candidate = _candidate(space, given, earlier)
            if any(map(candidate.same_as, [*waiting.values(), *(r.candidate for r in earlier)])):
                raise ValueError("The study already has that trial.")
            waiting[trial.number] = candidate
        except ValueError as error:
            # The public `Study.tell` cannot fail this trial, since it takes only running ones.
            study._storage.set_trial_state_values(trial._trial_id, TrialState.FAIL)
            words = f"The enqueued trial {given} is not run. {error}"
            warnings.warn(words, InputWarning, stacklevel=2)
    return waiting


def _candidate(space: Space, given: Mapping[str, Any], earlier: Sequence[Result]) -> Candidate:
    """Turn the enqueued parameters into a candidate, or raise `ValueError` with the reason.

    A parameter may be named as LABEL.NAME, or as NAME if the study has one entry or another key
    tells which is meant. Parameters that are not `given` take their values from the entry's best
    trial, or else from the middle of their ranges.
    """
    named = [label for label in space.entries if any(k.startswith(f"{label}.") for k in given)]
    labels = [given[ENTRY]] if given.get(ENTRY) in space.entries else named or [*space.entries]
    if len(labels) != 1:
        raise ValueError(f"Give it an `{ENTRY}`, which is one of {', '.join(space.entries)}.")
    entry = space.entries[labels[0]]
    own = of_entry(entry.label, measured(earlier))
    best = min(own, key=lambda r: (-min(r.accuracy, space.target), r.cost), default=None)
    values = {name: dimension.value(0.5) for name, dimension in entry.searched.items()}
    values |= best.candidate.values if best else {}
    for key, value in given.items():
        name = key.removeprefix(f"{entry.label}.")
        if name in entry.searched:
            if value not in entry.searched[name]:
                raise ValueError(f"{value!r} is not among the searched values of {name}.")
            values[name] = value
        elif (name, value) not in [(ENTRY, entry.label), *entry.fixed.items()]:
            raise ValueError(f"{key} is not searched. {suggest(name, entry.searched)}")
    parsers = {parameter.name: parameter.parse for parameter in entry.algorithm.parameters}
    parsed = entry.relevant({k: parsers[k](x) for k, x in values.items()})
    if not entry.allows(parsed):
        raise ValueError("`valid` is false for it.")
    return Candidate.of(entry, parsed)
