"""How a study ended, in sentences that the terminal and the report share."""

import math
from collections.abc import Iterator

from tuner.views.account import Account, Row
from tuner.views.measurements import did_not_finish
from tuner.views.terminal import amount, counted, level, percent

CAVEAT = "This is simulation evidence for these scenarios, and says nothing of others."

_MOSTLY = 0.8
_OBJECTIVES = {
    "geometric_mean": "geometric mean over scenarios",
    "mean": "mean over scenarios",
    "worst": "in the costliest scenario",
}


def headline(study: Account) -> str:
    target = level(study.target)
    if study.best and study.subject:
        return (
            f"CERTIFIED{', BUT VACUOUS' * is_vacuous(study)}: {study.subject.point['label']} is "
            f"right at least {target} of the time, with {level(study.confidence)} confidence."
        )
    if study.ending:
        trials = counted(study.ending["trials"], "trial")
        return f"NOT CERTIFIED: nothing in {trials} was shown to be right {target} of the time."
    return f"UNFINISHED: nothing is certified yet, after {counted(len(study.trials), 'trial')}."


def is_vacuous(study: Account) -> bool:
    return bool(study.best and study.vacuity and not study.best["certificate"].get("guard"))


def meaning_of_right(study: Account) -> str:
    reference = f"the best {study.top}" if study.top > 1 else "the best"
    near = f"within {study.tolerance:g} of " if study.tolerance else "nothing less than "
    incumbent = ", and the control unless an arm truly beats it" * study.has_control
    return f'"Right" is {near}{reference}{incumbent}.'


def promise(study: Account) -> str | None:
    """Which promise was made: on average, or whatever the means."""
    if not (study.best and study.tolerance):
        return None
    certificate, right = study.best["certificate"], meaning_of_right(study)
    average = "The promise holds on average, not whatever the means"
    if not (worst := certificate.get("worst_case")):
        return f"{right} {average}."
    found = f"it is right {worst_accuracy(study, worst)} of the time"
    if certificate["guard"]:
        guarded = "The promise holds whatever the means, for these arms and this noise"
        return f"{right} {guarded}: on the worst found, {found}."
    advice = " `guard: true` would rule that out, for more samples." * breaks_its_target(study)
    return f"{right} {average}: on the worst found ({worst['scenario']}), {found}.{advice}"


def of_an_export(config: Row, usual_target: float) -> str:
    """What a certificate that an export has just earned does and does not promise."""
    certificate, target = config["certificate"], 1 - config["delta"]
    reach = " whatever the means" if certificate.get("guard") else " on average"
    words = [f"Certified: right at least {percent(target, 1)} of the time{reach}."]
    if target < usual_target - 1e-9:
        words.append(f"That is less than the study's {level(usual_target)}.")
    if (worst := certificate.get("worst_case")) and worst["accuracy"] < target:
        words.append(f"On the worst means found, it is right {percent(worst['accuracy'], 0)}.")
    if (blind := certificate.get("blind_accuracy") or 0) > _MOSTLY and config["tolerance"]:
        words.append(f"Even a blind pick is right {blind:.0%} of the time.")
    return " ".join(words)


def worst_accuracy(study: Account, worst: Row) -> str:
    return percent(worst["accuracy"], 0 if breaks_its_target(study) else 1)


def errors_of_a_test(study: Account) -> str | None:
    certificate = study.best["certificate"] if study.best else {}
    if "power" not in certificate:
        return None
    most = f"{math.ceil(certificate['false_positive_rate'] * 1000) / 1000:.1%}"
    return (
        f"The false-positive rate when nothing differs is at most {most}, and the power at the "
        f"tolerance is at least {percent(certificate['power'], 1)}."
    )


def costliest(study: Account) -> tuple[Row, int]:
    """The winner on the costliest of the file's scenarios, and any table's number of cells."""
    assert study.subject
    s, m = max(enumerate(study.subject.own), key=lambda pair: pair[1]["mean_samples"])
    cover = study.covered[s] if study.covered else {}
    return m, cover["items"] * cover["arms"][1] if "items" in cover else 0


def plan(study: Account) -> str | None:
    """How long a run in rounds takes."""
    if not (study.best and (name := study.round_name)):
        return None
    m, cells = costliest(study)
    it = (
        f"In the costliest problem ({m['scenario']}), it"
        if study.subject and study.subject.own[1:]
        else "It"
    )
    if cells:
        return (
            f"{it} takes {amount(m['mean_samples'])} of the table's {cells:,} calls on average "
            f"({m['mean_samples'] / cells:.0%}), and at most {amount(m['p95_samples'])} "
            f"({m['p95_samples'] / cells:.0%}) in 95% of runs."
        )
    return (
        f"{it} usually takes {counted(round(m['median_rounds']), name)} ({m['mean_rounds']:.1f} "
        f"on average). The 95th percentile is {m['p95_rounds']:,.0f}, and the longest of "
        f"{counted(m['runs'], 'run')} took {m['most_rounds']:,.0f}. {when_nothing_differs(study)}"
    ).strip()


def when_nothing_differs(study: Account) -> str:
    measurements = study.subject.measurements if study.subject else []
    equal = [m["mean_rounds"] for m in measurements if m.get("role") == "false positives"]
    return f"When nothing differs, it takes {max(equal):.1f} on average." if equal else ""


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
        how = f" ({_OBJECTIVES[study.objective]})" * (len(study.subject.own) > 1)
        return f"Cost: {amount(point['cost'])} samples{how}."
    worst = min(measurements, key=lambda m: m["accuracy"])
    if did_not_finish(worst):
        return f"Closest miss: {point['label']}, which did not finish on {worst['scenario']}."
    return (
        f"Closest miss: {point['label']}, right in {percent(worst['accuracy'], 1)} of "
        f"{counted(worst['runs'], 'run')} on {worst['scenario']}."
    )


def notes(study: Account) -> Iterator[str]:
    if not (ending := study.ending):
        return
    if ending["reason"] == "timeout":
        yield f"The timeout ended the search after {counted(ending['trials'], 'trial')}."
    if study.best and ending["attempt"] != (number := study.best["certificate"]["attempt"]):
        yield f"The new trials gave nothing cheaper, so attempt {number} stands."
    if study.error_bound > 1.5 * (1 - study.confidence):
        yield (
            f"This study has made {len(study.plans)} attempts at certification. The chance that "
            f"any of them certified falsely is at most {level(study.error_bound)}."
        )
    yield from ending["advice"]
