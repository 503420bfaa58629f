"""Writes out a tuned rule for the report, without the parts that do not apply to its study.

For example, the steps that concern a control arm are left out if the study has no control.
"""

import re

from tuner.algorithms import ALGORITHMS
from tuner.algorithms.parameters import Value
from tuner.algorithms.rounds.base import HEAD_START
from tuner.exporters.formulas import steps_of
from tuner.sampling import SETTINGS
from tuner.study.result import Candidate
from tuner.study.store.record import StudyRecord
from tuner.verdict import Definition


def in_effect(record: StudyRecord, rule: Candidate) -> dict[str, Value]:
    """Return the rule's parameters, without those that have no effect in this study."""
    if not (algorithm := ALGORITHMS.get(rule.algorithm)):  # The rule is the user's own code.
        return dict(rule.parameters)
    idle = {p.name for p in algorithm.parameters if not p.matters(rule.parameters)}
    if not record.definition.get("control"):
        idle.add(HEAD_START.name)
    return {name: value for name, value in rule.parameters.items() if name not in idle}


def definition_in(record: StudyRecord, rule: Candidate) -> Definition | None:
    """Return the rule's parameters and steps, or None if it is the user's own code."""
    if not (algorithm := ALGORITHMS.get(rule.algorithm)):
        return None
    given, rounds = record.definition, record.definition.get("rounds", {})
    # In the rules' descriptions, a sentence that applies only under some condition begins with one
    # of these openings. It is left out if this study does not meet the condition.
    cases = {
        "With a control,": given.get("control"),
        "Without a tolerance,": not given["tolerance"],
        "On shared items,": record.has_items,
        "From totals,": not record.has_items,
        "With `per_arm`,": rounds.get("per_arm"),
        "With `swings`,": rounds.get("swings") and not record.has_items,
        "With `keep_control`,": rounds.get("keep_control"),
    }
    absent = tuple(opening for opening, applies in cases.items() if not applies)

    def for_this_study(words: str) -> str:
        return " ".join(s for s in re.split(r"(?<=\.) ", words) if not s.startswith(absent))

    steps = steps_of(algorithm, rule.parameters, u="(2 · `sigma`)")
    values = in_effect(record, rule)
    parameters = [
        (p.name, values[p.name], p.meaning)
        for p in algorithm.parameters
        if values.get(p.name) is not None
    ]
    terms = {"τ": given["tolerance"]}
    if rounds:
        terms |= {
            "k": given.get("top", 1),
            "`multiple_of`": rounds.get("multiple_of", 1),
            "`min_rounds`": rounds.get("min_rounds", 1),
        }
    here = ", ".join(f"{name} = {value:g}" for name, value in terms.items())
    notation = f"{for_this_study(SETTINGS[record.setting].notation)} Here {here}."
    return Definition(parameters, notation, list(filter(None, map(for_this_study, steps))))
