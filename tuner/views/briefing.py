"""The report's first screen, for a reader who decides and knows no algorithm."""

from collections.abc import Iterator
from dataclasses import dataclass

from tuner.views import comparison, verdict
from tuner.views.account import Account
from tuner.views.points import is_winner
from tuner.views.stress import first_falls
from tuner.views.terminal import amount, counted, level, percent


@dataclass(frozen=True)
class Figure:
    """A number in large type, and the words that go on from it."""

    headline: str
    words: str


def tone(study: Account) -> str:
    if not study.best:
        return "alert"
    return "caution" if study.vacuity or verdict.breaks_its_target(study) else "good"


def headline(study: Account) -> str:
    target = level(study.target)
    if verdict.is_vacuous(study):
        return "CERTIFIED, BUT VACUOUS: the test was too easy to show that this rule is any good."
    if study.best:
        limit = " on average, but not in close cases" * verdict.breaks_its_target(study)
        return f"CERTIFIED: this rule is right at least {target} of the time{limit}."
    if study.is_finished:
        return f"NOT CERTIFIED: no rule was shown to be right {target} of the time."
    return "UNFINISHED: there is no rule to rely on yet."


def scope(study: Account) -> str:
    """What the rule can be trusted for."""
    if not study.best:
        if not (study.is_finished and study.subject):
            return "The search was stopped before its end. It goes on when it is started again."
        worst = min(study.subject.measurements, key=lambda m: m["accuracy"])
        how = f"was right {percent(worst['accuracy'], 1)} of the time"
        how = "did not finish" if worst["capped"] == worst["runs"] else how
        return f"Do not rely on any rule of this study. The closest {how} in its hardest test."
    fewest, most = study.best["certificate"]["covers"]["arms"]
    arms = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    task = f"a shortlist of {study.top} from" if study.top > 1 else "among"
    verb = "It was asked" if verdict.is_vacuous(study) else "Trust it"
    return (
        f"{verb} to choose {task} {arms} options (arms) like those that were simulated, with "
        f"{level(study.confidence)} confidence. {verdict.meaning_of_right(study)}"
    )


def limits(study: Account) -> Iterator[tuple[str, bool]]:
    """Sentences, each with whether it is a warning."""
    if not study.best:
        return
    if study.vacuity:
        yield study.vacuity.replace("`", ""), True
    certificate = study.best["certificate"]
    if not (worst := certificate.get("worst_case")):
        yield "The promise holds on average, not in every close case.", False
    else:
        is_broken = verdict.breaks_its_target(study)
        reach = "however close the options are" if certificate["guard"] else "on average"
        found = f"in the worst case found, it is right {verdict.worst_accuracy(study, worst)}"
        yield f"The promise holds {reach}: {found} of the time.", is_broken
    if errors := verdict.errors_of_a_test(study):
        yield errors, False
    falls = {axis: row["verdict"] for axis, row in first_falls(study.stress).items() if row}
    for verb, wanted in (("falls", "breaks"), ("may fall", "may break")):
        if axes := [axis for axis, found in falls.items() if found == wanted]:
            listed = " or ".join(filter(None, [", ".join(axes[:-1]), axes[-1]]))
            yield (
                f"On other problems it {verb} below {level(study.target)} with {listed}.",
                False,
            )
            return


def plan(study: Account) -> Iterator[Figure]:
    if not (study.best and study.subject):
        return
    m, cells = verdict.costliest(study)
    count = len(study.subject.own)
    where = f", in the costliest of the {count} problems tested" * (count > 1)
    if study.round_name and not cells:
        usual, most = (
            counted(round(m[key]), study.round_name) for key in ("median_rounds", "p95_rounds")
        )
        longest = f" The longest of {counted(m['runs'], 'run')} took {m['most_rounds']:,.0f}."
        asides = f" {verdict.when_nothing_differs(study)}", longest
    else:
        sizes = m["median_samples"], m["p95_samples"]
        usual, most = (counted(round(x), "call" if cells else "sample") for x in sizes)
        first, second = (
            f" That is {x / cells:.0%} of the table's {amount(cells)}." if cells else ""
            for x in sizes
        )
        asides = first, second * (usual != most)
    if usual == most:
        yield Figure(usual, f"to plan for: usually, and in 95% of runs{where}.{''.join(asides)}")
    else:
        yield Figure(usual, f"usually{where}.{asides[0]}")
        yield Figure(most, f"to plan for: enough in 95% of runs.{asides[1]}")


def savings(study: Account) -> Iterator[Figure]:
    if not study.best:
        return
    for saving in (leading := comparison.leading_savings(study)):
        name = comparison.EVEN_SPLIT if saving.is_even_split else "the best rival method"
        yield Figure(saving.headline, saving.against(name))
    default = comparison.cheapest_default(study)
    if not leading and default and not is_winner(study, default.point):
        name = "the cheapest standard method that passes, untuned"
        size, words = comparison.saving_on_default(study, default, name)
        yield Figure(size, f"{words} No other method was tuned to the same accuracy.")
