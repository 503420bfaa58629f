"""How a study ended, in sentences that the terminal and the report share."""

import math
from collections.abc import Iterator

from tuner.views.account import Account, Measured
from tuner.views.terminal import amount, counted, level, percent

CAVEAT = "This is simulation evidence for these scenarios, and says nothing of others."

_OBJECTIVES = {
    "geometric_mean": "geometric mean over scenarios",
    "mean": "mean over scenarios",
    "worst": "in the costliest scenario",
}


def headline(study: Account) -> str:
    target = level(study.target)
    if study.best and study.subject:
        return (
            f"CERTIFIED{', BUT HOLLOW' * is_hollow(study)}: {study.subject.point['label']} is "
            f"right at least {target} of the time, with {level(study.confidence)} confidence."
        )
    if study.ending:
        trials = counted(study.ending["trials"], "trial")
        return f"NOT CERTIFIED: nothing in {trials} was shown to be right {target} of the time."
    return f"UNFINISHED: nothing is certified yet, after {counted(len(study.trials), 'trial')}."


def is_hollow(study: Account) -> bool:
    return bool(study.best and study.hollowness and not study.best["certificate"].get("guard"))


def promise(study: Account) -> str | None:
    """Which promise was made: on average, or whatever the means."""
    if not (study.best and study.tolerance):
        return None
    certificate = study.best["certificate"]
    reference = f"the best {study.top}" if study.top > 1 else "the best"
    incumbent = ", and the control unless an arm truly beats it" * study.has_control
    right = f'"Right" is within {study.tolerance:g} of {reference}{incumbent}.'
    average = "The promise holds on average over the scenarios' means, not whatever the means"
    if not (worst := certificate.get("worst_case")):
        return f"{right} {average}."
    found = (
        f"on the least favourable means found ({worst['scenario']}), it is right "
        f"{percent(worst['accuracy'], 0 if breaks_its_target(study) else 1)} of the time"
    )
    if certificate["guard"]:
        return (
            f"{right} The promise holds whatever the means, for these arms and this noise: {found}."
        )
    advice = " `guard: true` would rule that out, for more samples." * breaks_its_target(study)
    return f"{right} {average}: {found}.{advice}"


def errors_of_a_test(study: Account) -> str | None:
    certificate = study.best["certificate"] if study.best else {}
    if "power" not in certificate:
        return None
    most = f"{math.ceil(certificate['false_positive_rate'] * 1000) / 1000:.1%}"
    return (
        f"The false-positive rate when nothing differs is at most {most}, and the power at the "
        f"tolerance is at least {percent(certificate['power'], 1)}."
    )


def plan(study: Account) -> Iterator[str]:
    """How long a run in rounds takes, in the costliest of the file's scenarios."""
    if not (study.best and study.subject and (name := study.round_name)):
        return
    measurements = study.subject.measurements
    covered = study.best["certificate"]["covers"]["scenarios"]
    own = [pair for pair in zip(measurements, covered, strict=True) if "role" not in pair[0]]
    m, cover = max(own, key=lambda pair: pair[0]["mean_samples"])
    if items := cover.get("items"):
        cells = items * cover["arms"][1]
        yield (
            f"It takes {amount(m['mean_samples'])} of the table's {cells:,} calls on average "
            f"({m['mean_samples'] / cells:.0%}), and at most {amount(m['p95_samples'])} "
            f"({m['p95_samples'] / cells:.0%}) in 95% of runs."
        )
        return
    yield (
        f"It usually takes {counted(round(m['median_rounds']), name)} ({m['mean_rounds']:.1f} on "
        f"average). The 95th percentile is {m['p95_rounds']:,.0f}, and the longest of "
        f"{counted(m['runs'], 'run')} took {m['most_rounds']:,.0f}."
    )
    if equal := [m["mean_rounds"] for m in measurements if m.get("role") == "false positives"]:
        yield f"When nothing differs, it takes {max(equal):.1f} on average."


def breaks_its_target(study: Account) -> bool:
    """Whether the winner does so on its least favourable means."""
    worst = study.best and study.best["certificate"].get("worst_case")
    return bool(worst and worst["accuracy"] < study.target)


def detail(study: Account) -> str:
    """The winner's cost, or else the closest miss, or else how to go on."""
    if study.subject is None:
        return "Run the same `tune` command again to go on."
    point, measurements = study.subject.point, study.subject.measurements
    if study.best:
        how = (
            f" ({_OBJECTIVES[study.objective]})"
            if sum("role" not in m for m in measurements) > 1
            else ""
        )
        return f"Cost: {amount(point['cost'])} samples{how}."
    worst = min(measurements, key=lambda m: m["accuracy"])
    return (
        f"Closest miss: {point['label']}, right in {percent(worst['accuracy'], 1)} of "
        f"{counted(worst['runs'], 'run')} on {worst['scenario']}."
    )


def baseline_mark(baseline: Measured, target: float) -> str:
    if baseline.point["accuracy"] >= target:
        return "passes" if baseline.point["accuracy_low"] >= target else "probably passes"
    highest = min(m["accuracy_high"] for m in baseline.measurements)
    return "fails" if highest < target else "probably fails"


def saving(study: Account) -> Iterator[str]:
    """The saving against the cheapest baseline that passes, and then any warning about it."""
    if not (study.best and study.subject and study.baselines):
        return
    passing = [b for b in study.baselines if b.point["accuracy"] >= study.target]
    if not passing:
        yield "No default passes, so there is no saving to measure."
        return
    winner, default = study.subject, min(passing, key=lambda baseline: baseline.point["cost"])
    name, ratio = default.point["label"], winner.point["cost"] / default.point["cost"]
    if all(winner.point[key] == default.point[key] for key in ("algorithm", "parameters")):
        yield f"No saving: the winner is {name}, untuned."
        return
    if ratio < 1:
        words = f"Saving: {percent(1 - ratio, 0)} fewer samples than {name}"
    else:
        words = f"No saving: {ratio - 1:.0%} more samples than {name}"
    yield f"{words}, the cheapest default that passes."
    dearer = [
        f"{own['scenario']} ({amount(own['mean_samples'])} against {amount(other['mean_samples'])})"
        for own, other in zip(winner.measurements, default.measurements, strict=False)
        if own["mean_samples"] > other["mean_samples"] and "role" not in own
    ]
    if dearer:
        more = f"; and {len(dearer) - 3} more" if len(dearer) > 3 else ""
        yield f"It costs more than {name} on {'; '.join(dearer[:3])}{more}."


def notes(study: Account) -> Iterator[str]:
    if not (ending := study.ending):
        return
    if ending["reason"] == "timeout":
        yield f"The timeout ended the search after {counted(ending['trials'], 'trial')}."
    if study.best and ending["attempt"] != (number := study.best["certificate"]["attempt"]):
        yield f"The new trials gave nothing cheaper, so attempt {number} stands."
    if len(study.plans) > 1:
        yield (
            f"This study has made {len(study.plans)} attempts at certification. The chance that "
            f"any of them certified falsely is at most {level(study.error_bound)}."
        )
    yield from ending["advice"]
