"""Converts a study's stored results into `Case` and `Check` records, in the user's own unit.

A `Case` holds a rule's figures in one scenario, as they are shown to the user. A `Check` holds how
a user's simulator did on one constraint, such as "the mean wait is at most 2". The unit of cost may
be samples, calls to a model, or rounds such as days.

The study stores a tally (counts and sums over all runs) for each rule in each scenario, and counts
costs in samples. A measurement is a tally written out as a dict. A simulator's scenario is stored
once for each constraint that applies to it.
"""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from tuner.sampling import SETTINGS
from tuner.simulation.constraints import Constraint
from tuner.simulation.measurement import bound_on
from tuner.simulation.measures import SUCCESS
from tuner.simulation.scenario import Scenario
from tuner.simulation.tally import PERCENTILES, Tally
from tuner.study.result import Result
from tuner.study.store.record import ScenarioLabel, StudyRecord
from tuner.verdict import Case, Check, Vocabulary


def vocabulary_of(record: StudyRecord, results: Sequence[Result]) -> Vocabulary:
    """Choose the words and the unit of cost in which to show these `results`."""
    if not SETTINGS[record.setting].has_arms:
        return Vocabulary(unit=record.definition.get("cost", "cost"), has_arms=False)
    if not (name := record.round_name):
        return Vocabulary()
    if record.has_items:
        return Vocabulary(unit="call", arm="candidate")
    name = "day" if name.casefold() == "days" else name
    sizes = [
        tally.mean_samples / max(tally.mean_rounds or 0, 1)
        for result in results
        for tally in record.own_tallies(result)
    ]
    # Rounds of one size (within 1%) can serve as the unit of cost. Otherwise samples must.
    if sizes and max(sizes) < 1.01 * min(sizes):
        return Vocabulary(unit=name, samples_in_a_unit=sizes[0], round=name)
    return Vocabulary(round=name)


def case_of(
    measurement: Mapping[str, Any],
    words: Vocabulary,
    label: ScenarioLabel | None = None,
    percentiles: Sequence[float] = (),
) -> Case:
    """Return a measurement as a `Case`.

    `label` is what the study stored of the scenario. `percentiles` has the percentiles of the
    number of samples in a run, for the percentages in `PERCENTILES`. It may be empty.
    """
    m, covered = measurement, label.coverage if label else {}
    counted = "rounds" if words.round else "samples"
    # A scenario that the study added may have another number of samples in a round than the user's
    # own. So convert by this measurement's own ratio, and not by `words.samples_in_a_unit`.
    units_in_a_sample = m["mean_rounds"] / m["mean_samples"] if words.unit == words.round else 1
    return Case(
        name=m["scenario"],
        role=m.get("role"),
        runs=m["runs"],
        capped=m["capped"],
        accuracy=_share(m["accuracy"]),
        low=_share(m["accuracy_low"]),
        high=_share(m["accuracy_high"]),
        cost=m["mean_rounds" if words.unit == words.round else "mean_samples"],
        cost_se=m["mean_samples_se"] * units_in_a_sample,
        length=m[f"mean_{counted}"],
        p95_length=m[f"p95_{counted}"],
        regret=m.get("mean_regret"),
        traffic=covered.get("traffic"),
        table_size=covered["items"] * label.arms[1] if label and "items" in covered else None,
        stopping_times=[
            (level / 100, samples * units_in_a_sample)
            for level, samples in zip(PERCENTILES, percentiles, strict=False)
        ],
    )


def _share(given: float | None) -> float:
    """Return an accuracy, or NaN for a simulator's constraint on a mean, which has none."""
    return math.nan if given is None else given


def checks_of(record: StudyRecord, result: Result) -> dict[int, Check]:
    """Return a simulator's checks, by their index in `record.scenarios`.

    If the user named no constraints, each scenario has one check, on the simulator's rate of
    success. A study of best-arm rules has no checks.
    """
    if SETTINGS[record.setting].has_arms:
        return {}
    success = Constraint(SUCCESS, record.target, is_upper=False)
    return {
        s: check_of(label.name, label.constraint or success, result.tallies[s], record.confidence)
        for s, label in enumerate(record.scenarios)
        if s in result.tallies and not (label.constraint or success).is_always_met
    }


def with_subjects(
    measurements: Sequence[dict[str, Any]], scenarios: Sequence[Scenario]
) -> list[dict[str, Any]]:
    """Add to each measurement of a constraint its `subject`: the name of what is limited.

    The measurements must be in the order of the `scenarios`, once for each configuration.
    """
    return [
        row | {"subject": s.constraint.subject} if s.constraint and row["constraint"] else row
        for row, s in zip(measurements, itertools.cycle(scenarios))
    ]


def check_of(scenario: str, constraint: Constraint, tally: Tally, confidence: float) -> Check:
    """Return how the runs in the `tally` did on one constraint."""
    return Check(
        scenario=scenario,
        subject=constraint.subject,
        limit=constraint.limit,
        is_upper=constraint.is_upper,
        value=tally.accuracy if tally.value is None else tally.value,
        bound=bound_on(constraint, tally, confidence),
        runs=tally.runs,
        is_rate=constraint.bounds == (0, 1) and constraint.quantile is None,
        is_approximate=constraint.is_normal,
        shortfall=dataclasses.replace(tally, delta=constraint.delta).shortfall,
    )
