"""Reads from a study's stored record what it was asked to do, and how to repeat it."""

from tuner.sampling import SETTINGS
from tuner.study.store.record import StudyRecord
from tuner.verdict import Goal, Origin


def goal_of(record: StudyRecord) -> Goal:
    """Return what counts as a right answer in this study, and what it minimises."""
    given = record.definition
    # A simulator's scenario is stored once for each of its constraints. Only the first copy carries
    # the scenario's weight in the study's cost. Going backwards lets that copy overwrite the
    # others.
    entries = zip(record.scenarios, given.get("weights", []), strict=False)
    weights = {label.name: weight for label, weight in reversed(list(entries)) if not label.role}
    return Goal(
        arms=record.arms,
        top=given.get("top", 1),
        tolerance=given["tolerance"],
        has_rates=all(scenario.rewards == [0, 1] for scenario in record.scenarios),
        has_contexts=not SETTINGS[record.setting].has_fixed_means,
        has_control=bool(given.get("control")),
        is_guarded=bool(given.get("guard")),
        is_traffic_per_arm=bool(given.get("rounds", {}).get("per_arm")),
        is_weighted=len(set(weights.values())) > 1,
        has_named_constraints="constraints" in given,
        objective=given["objective"],
    )


def origin_of(record: StudyRecord) -> Origin:
    """Return the space file, the seed and the versions that the study's result depends on."""
    borrowed = f"its first {len(record.warm_start)} trials came from another study"
    scenarios = {s.name: s.problem["scenario"] for s in record.scenarios if "scenario" in s.problem}
    return Origin(
        file=record.space.name if record.space.was_a_file else None,
        space=record.space.content,
        seed=record.definition["seed"],
        runs_code=bool(record.code),
        scenarios=scenarios,
        fingerprints={
            **({} if scenarios else {"Reward streams": f"version {record.definition['streams']}"}),
            **{f"Seeds of attempt {n}": x.plan for n, x in enumerate(record.attempts, 1)},
            **{f"SHA-256 of {file}": digest for file, digest in record.code.items()},
            **({"Warm start": borrowed} if record.warm_start else {}),
            **(record.ending.versions if record.ending else {}),
        },
    )
