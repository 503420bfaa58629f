"""Puts a study's `Verdict` into sentences, for the terminal, the report and JSON errors.

A `Verdict` holds all the results of a study. A study searches for the cheapest rule that picks the
best arm (option) often enough in every scenario (kind of problem). The rule that passes the final
test is the winner. It is compared with rivals, which are the other rules tuned in the same way, and
with defaults, which are rules with their untuned parameters. A stress test then tries it on
problems that it was not tuned for. In these sentences, a "close race" is a problem whose arms are
arranged so that the rule errs most. The winner *holds* on a problem of the stress test if it still
reaches the target accuracy there, and otherwise it *falls short*. Each such problem is a *step*.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tuner.shell import command
from tuner.verdict import Case, Comparison, Point, StressAxis, StressStep, Verdict
from tuner.views.points import simulating
from tuner.views.terminal import accuracy, counted, figure, level, percent, settings

# `tune export` warns if an arm that is picked at random is right more often than this share.
_HIGH_BLIND_ACCURACY = 0.8
_FEW_RUNS = 100  # An accuracy from fewer runs is rough, so a sentence gives their number too.
# A list with at least two names more than this is cut after this many, as in "a, b, c and 5 more".
_MOST_LISTED = 3
# This algorithm is the classic A/B test, the "even split", which gives all arms equally many
# samples.
_EVEN_SPLIT = "even_split"
_OBJECTIVES = {
    "geometric_mean": "across {} scenarios (averaged as ratios)",
    "mean": "on average over {} scenarios",
    "worst": "in the costliest of {} scenarios",
}
# These are the words for a step of the stress test, by what the step changes. x is the size of the
# step, such as 20 arms or a factor of 1.25. For a factor, `more` is x − 1 and `less` is 1 − x.
_CHANGES = {
    "fewer arms": "{x:,.0f} {arm}s",
    "more arms": "{x:,.0f} {arm}s",
    "smaller gaps": "the {arm}s {x:g} times closer together",
    "one close rival": "a runner-up {x:g} behind the best",
    "more noise": "{more:.0%} more noise",
    "drift": "all means at {x:.0%} on 2 {round}s in 7",
    "less traffic": "{x:.0%} of the traffic",
    "more traffic": "{x:g} times the traffic",
    "lower rates": "rates {less:.0%} lower",
    "higher rates": "rates {x:g} times as high",
    "less correlation": "{x:.0%} of the correlation",
}


@dataclass(frozen=True)
class Statement:
    """A labelled line of the summary, such as "Cost: 70.3 samples on average."

    There, the `label` is "Cost", the `figure` is "70.3 samples" and the `words` are "on average."
    The report shows a figure in large type. Many statements have none.
    """

    label: str
    words: str
    figure: str = ""

    def __str__(self) -> str:
        return f"{self.figure} {self.words}".strip()


class Wording:
    """Holds every sentence about one study of best-arm rules, so that all views say the same."""

    prices_heading = "What a certified rule costs at each accuracy, and the command that gives it:"
    _TOO_GOOD = "The search is unfinished and favours lucky trials, so these figures are too good."

    def __init__(self, verdict: Verdict) -> None:
        self.verdict, self._words, self._goal = verdict, verdict.words, verdict.goal
        self._trials = counted(verdict.trials, "trial")

    @property
    def _rule(self) -> Point:
        """Return the winner, or the rule that came closest if none was certified."""
        assert self.verdict.rule, "nothing is said of an unfinished study's rule"
        return self.verdict.rule

    @property
    def headline(self) -> str:
        """Return the first line. It includes any caveat, since many readers read no further."""
        if self.verdict.outcome == "unfinished":
            return f"UNFINISHED: nothing is certified yet, after {self._trials}."
        return self._finished_headline()

    def _finished_headline(self) -> str:
        verdict = self.verdict
        if verdict.outcome == "vacuous":
            return "VACUOUS: the test is too easy to show that any rule is good."
        promise = f"right at least {level(verdict.target)} of the time"
        if verdict.outcome == "not certified":
            return f"NOT CERTIFIED: nothing in {self._trials} was shown to be {promise}."
        promise, count = f"{self._rule.label} is {promise}", len(verdict.scenarios)
        if verdict.outcome == "on average" and verdict.worst_case:
            worst = f"only {accuracy(verdict.worst_case.accuracy)} in the closest race found"
            return f"CERTIFIED ON AVERAGE: {promise} on the simulated problems, but {worst}."
        if bounds := verdict.proven_for:
            tables = f"any table of scores from {bounds[0]:g} to {bounds[1]:g}"
            return f"CERTIFIED: {promise}, and that is proven for {tables}."
        if verdict.goal.is_guarded:
            return f"CERTIFIED: {promise}, even in close races."
        where = {1: "its scenario", 2: "both scenarios"}.get(count, f"all {count} scenarios")
        return f"CERTIFIED: {promise} in {where}."

    def answer(self) -> Iterator[Statement]:
        """Yield the lines below the headline."""
        match self.verdict.outcome:
            case "unfinished":
                yield Statement("Next", "Run the same `tune` command again to go on.")
            case "vacuous":
                yield Statement("Why", self.verdict.vacuity or "")
            case "not certified":
                yield from self._closest_miss()
            case _:
                yield from self._winner()

    def _closest_miss(self) -> Iterator[Statement]:
        """Describe the rule that came closest, in a study that certified none."""
        worst = min(self.verdict.cases, key=lambda case: case.accuracy)
        how = "did not finish" if worst.did_not_finish else f"was {_right_in(worst)}"
        yield Statement("Closest", f"{self._rule.label}, which {how} on {worst.name}.")

    def _winner(self) -> Iterator[Statement]:
        """Say what the winner promises, what it costs and saves, and where it stops holding."""
        yield from (
            self._what_is_right(),
            self._mean_cost(),
            self._plan(),
            *self._savings(),
            Statement("Rule", self._parameters),
            self._limit(),
        )

    @property
    def _parameters(self) -> str:
        """Format the parameters that the search chose, or all of them if it chose none."""
        return settings(self._rule.searched or self._rule.parameters)

    def _what_is_right(self) -> Statement:
        """Say which answers count as right, and how many options there are to pick from."""
        goal = self._goal
        options = "options (arms)" if self._words.arm == "arm" else "candidates"
        best = f"the best {goal.top}" if goal.top > 1 else "the best"
        pick = f"{best} of its {_span(goal.arms)} {options}"
        if goal.tolerance:
            pick = f"within {self._tolerance} of {pick}"
        if goal.has_contexts:
            pick += " for a new context"
        if goal.has_control:
            pick += ", and keeps the control unless another truly beats it"
        return Statement("Right", f"A run is right if it picks {pick}.")

    @property
    def _tolerance(self) -> str:
        """Format the distance from the best mean within which a pick still counts as right."""
        tolerance = self._goal.tolerance
        if not self._goal.has_rates:
            return f"{tolerance:g} in mean reward"
        return f"{100 * tolerance:.10g} percentage {'point' if tolerance == 0.01 else 'points'}"

    def _mean_cost(self) -> Statement:
        """Give the mean length of a run, in the quickest scenario and in the slowest.

        A length is counted in rounds if the user named them, as days for example, and otherwise in
        samples. The one cost that the search minimised may be a geometric mean, which does not say
        how long any run takes.
        """
        cases = sorted(self.verdict.scenarios, key=lambda case: case.length)
        means = [*dict.fromkeys(figure(case.length, self._words) for case in (cases[0], cases[-1]))]
        words = "on average, by scenario" if means[1:] else "on average"
        if traffic := [case.traffic for case in cases if case.traffic]:
            words += f", {self._at_traffic(f'{_span(traffic)} samples')}"
        elif (size := cases[0].table_size) and not cases[1:]:
            words += f", of the {size:,} in the whole table"
        return Statement("Cost", f"{words}.", f"{' to '.join(means)} {self._words.length_unit}s")

    def _plan(self) -> Statement:
        """Give the length to budget for, which 95% of runs stay within in the slowest scenario."""
        # A real test may be one in which all arms are equal, so those runs count too.
        cases, equal_arms = self.verdict.scenarios, self.verdict.no_difference
        slowest = max([*cases, *equal_arms], key=lambda case: case.p95_length)
        words = "will do in 95% of runs" + (" of the slowest scenario" if cases[1:] else "")
        if slowest.traffic:
            words += " " + self._at_traffic(f"{slowest.traffic:,}")
        if equal_arms:
            words += ", even if nothing differs"
        length = counted(math.ceil(slowest.p95_length), self._words.length_unit)
        return Statement("Plan", f"{words}.", length)

    def _at_traffic(self, samples: str) -> str:
        """Return words such as "at 3,000 samples a day"."""
        each = " for each arm" if self._goal.is_traffic_per_arm else ""
        return f"at {samples} a {self._words.length_unit}{each}"

    def _savings(self) -> Iterator[Statement]:
        """Compare the winner with its best rival, and with the even split if that is a rival.

        Rivals whose costs cannot be told from the winner's are named together, as "level". Without
        any rival, the winner is compared with the cheapest default that is accurate enough.
        """
        rivals = self.verdict.rivals
        if level_with := [_name(rival) for rival in rivals if rival.standing == "level"]:
            words = f"with {listed(level_with)}: too close to say which is cheaper."
            yield Statement("Saving", words, figure="Level")
        even_split = next((x for x in rivals if x.point.algorithm == _EVEN_SPLIT), None)
        for rival in rivals:
            if rival.standing != "level" and (rival is rivals[0] or rival is even_split):
                yield self._against(rival)
        if not rivals and (default := self._cheapest_default):
            yield self._against_default(default)

    @property
    def _cheapest_default(self) -> Comparison | None:
        """Return the cheapest untuned rule that is accurate enough, if there is one."""
        passing = (default for default in self.verdict.defaults if default.saving is not None)
        return min(passing, key=lambda default: default.point.cost, default=None)

    def _against(self, rival: Comparison) -> Statement:
        """Give the saving over a tuned rival, or say why there is none."""
        name, figures = _name(rival), self._both_figures(rival)
        if rival.standing == "did not finish":
            return Statement("Saving", f"{name} did not finish.", figure="Unknown:")
        if rival.saving is None:
            words = f"{name} was right only {accuracy(rival.point.accuracy)} of the time."
            return Statement("Saving", words, figure="Unknown:")
        if rival.standing == "cheaper":
            words = f"{name} looks cheaper, but is not certified{figures}."
            return Statement("Saving", words, figure="None:")
        how = "" if rival.point.algorithm == _EVEN_SPLIT else ", tuned in the same way"
        words = f"than {name}{how} (95% interval {interval(rival)}){figures}."
        if (runs := rival.point.runs) < _FEW_RUNS:
            words += f" That rival had only {runs} runs, so its accuracy is rough."
        elif rival.is_much_safer:
            words += " Part of that is accuracy given up."
        return Statement("Saving", words, f"{percent(rival.saving, 0)} fewer {self._words.units}")

    def _against_default(self, default: Comparison) -> Statement:
        """Give the saving over an untuned rule. A saving below 1% counts as none."""
        label = default.point.label
        if default.point.is_winner:
            return Statement("Saving", f"the rule is {label} with its defaults.", figure="None:")
        words = f"untuned {label}, the cheapest default that passes{self._both_figures(default)}."
        if abs(saving := default.saving or 0) < 0.01:
            return Statement("Saving", f"on {words}", figure="None")
        size = f"{percent(saving, 0)} fewer" if saving > 0 else f"{-saving:.0%} more"
        return Statement("Saving", f"than {words}", figure=f"{size} {self._words.units}")

    def _both_figures(self, comparison: Comparison) -> str:
        """Return the clause that ends a saving, with the accuracies of both rules.

        A rule can always be made cheaper by being wrong more often, so a saving means little
        without them.
        """
        points = self._rule, comparison.point
        costs = " against ".join(figure(point.cost, self._words) for point in points)
        shares = " against ".join(accuracy(point.accuracy) for point in points)
        right = f"right {shares} of the time"
        return f", {self.objective}; {right}" if self.objective else f": {costs}, {right}"

    @property
    def objective(self) -> str:
        """Say how the costs of several scenarios become one. With one scenario, return ""."""
        return self._across(len(self.verdict.scenarios))

    def _across(self, scenarios: int) -> str:
        return _OBJECTIVES[self._goal.objective].format(scenarios) if scenarios > 1 else ""

    def _limit(self) -> Statement:
        """Name the nearest problems of the stress test on which the winner falls short."""
        sentences = [self._fall(step) for step in self.verdict.limits]
        # This counts the steps marked "holds", and those marked "may hold" for lack of runs.
        count = sum("hold" in step.verdict for axis in self.verdict.stress for step in axis.steps)
        if not sentences and self.verdict.proven_for:
            sentences = ["The proof needs only those bounds. Other tables may cost more."]
        elif not sentences and count:
            sentences = [f"It was not seen to fall short on {counted(count, 'nearby problem')}."]
        if self.verdict.outcome == "on average":
            sentences[1:] = ["To cover close races, use `guard: true` and a new --out."]
        return Statement(
            "Limit", " ".join(sentences) or "It is certified only for these scenarios."
        )

    def change(self, step: StressStep) -> str:
        """Say what a step of the stress test changes, in words that can follow "with"."""
        x, words = step.size, self._words
        if x is None or not (pattern := _CHANGES.get(step.axis)):
            return step.change
        return pattern.format(x=x, more=x - 1, less=1 - x, arm=words.arm, round=words.round)

    def _fall(self, step: StressStep) -> str:
        """Say how the winner falls short on one step of the stress test."""
        case, given = step.winner, f"With {self.change(step)}"
        if case.did_not_finish:
            return f"{given} it does not finish within `max_samples`."
        cause = ", as runs reach `max_samples`" if case.fails_by_the_cap else ""
        if step.verdict == "may break" or case.runs < _FEW_RUNS:
            verb = "may fall" if step.verdict == "may break" else "falls"
            return f"{given} it {verb} short: {_right_in(case)}{cause}."
        return f"{given} it is right only {accuracy(case.accuracy)} of the time{cause}."

    def along(self, axis: StressAxis) -> str:
        """Say how far the winner holds as one thing is changed step by step, and where it fails."""
        sentences = [self._fall(step) for step in axis.falls]
        if reach := axis.reach:
            sentences.insert(0, f"It holds with {self.change(reach)}.")
        unsure = [step for step in axis.steps if step.verdict in ("may hold", "may break")]
        if unsure and not axis.falls:
            sentences.append(f"With {self.change(unsure[0])} the runs cannot tell.")
        return " ".join(sentences)

    @property
    def stress_method(self) -> str:
        """Say how the stress test was made."""
        starts = "; ".join(dict.fromkeys(axis.start for axis in self.verdict.stress))
        words = f'Each step changes one thing in: {starts}. "May" means that the runs cannot tell.'
        if not (untuned := self.verdict.stress_rival):
            further = simulating("stress", self.verdict)
            return f"{words} This is the quick check; `{further}` goes further."
        return (
            f"{words} The untuned rule is {untuned}, which is told each step's noise. A "
            "rule that meets more noise than it assumes stops too early, and so may cost less."
        )

    @property
    def front_method(self) -> str:
        """Say how the points of the front, the cheapest rules for each accuracy, were measured."""
        words = "Accuracy is that of the worst scenario"
        if self.objective:
            words += f", and costs are compared {self.objective}"
        if not self.verdict.ending:
            return f"{words}. {self._TOO_GOOD}"
        if self.verdict.outcome == "vacuous":
            return f"{words}. The test is vacuous, so no point is certified."
        return (
            f"{words}. Each point was measured on seeds that the search never saw. Parameters that "
            "all points of an entry share are left out. `--point` exports that very point, "
            "certified at the accuracy that new runs show. `--accuracy` tunes a rule for its value."
        )

    def test_errors(self) -> Iterator[Statement]:
        """Yield the false positive rate and the power, if the study has a control arm."""
        if self.verdict.test_errors:
            false_positive_rate, power = self.verdict.test_errors
            yield Statement(
                "Errors",
                "If nothing differs, it names a false winner at most "
                f"{math.ceil(false_positive_rate * 1000) / 1000:.1%} of the time. If an "
                f"arm leads by just over {self._tolerance}, it finds it at least "
                f"{accuracy(power)} of the time.",
            )

    def evidence(self) -> Iterator[str]:
        """Yield the sentences that say how far the certificate can be trusted."""
        verdict = self.verdict
        if verdict.is_certified:
            yield self._risk(f"a rule that misses {level(verdict.target)} in one of them")
            if not (verdict.goal.is_guarded or verdict.proven_for):
                yield "A scenario that draws its means at random is solved on average over them."

    def _risk(self, mistake: str) -> str:
        """Give the chance of a false certificate. `mistake` says what that would have certified."""
        return (
            "This is evidence from simulation about these scenarios, and no others. The chance "
            f"that the study certified {mistake} is at most {level(self.verdict.error_bound)}."
        )

    def notes(self) -> Iterator[str]:
        """Yield warnings and advice, the most urgent first, as a brief summary shows just one."""
        verdict, words = self.verdict, self._words
        if verdict.ending == "timeout":
            yield f"The timeout ended the search after {self._trials}."
        yield from verdict.advice
        if not verdict.is_certified:
            return
        if verdict.vacuity:
            yield f"The file's own problems are too easy to judge a cost by. {verdict.vacuity}"
        if words.has_arms and not (verdict.rivals or self._rule.algorithm == _EVEN_SPLIT):
            yield "No rival was tuned. For a fair saving, give another entry ranges to tune."
        # A saving over all scenarios together can hide a loss in one of them.
        for other in filter(None, [*verdict.rivals[:1], self._cheapest_default]):
            losses = [
                f"{own.name} ({more} against {less})"
                for own, theirs in other.losses
                if (more := figure(own.cost, words)) != (less := figure(theirs.cost, words))
            ]
            if losses and other.standing in ("dearer", "passes", "probably passes"):
                name = _name(other) if other.interval else f"untuned {other.point.label}"
                yield f"It costs more than {name} on {listed(losses)}."

    @property
    def next_command(self) -> str:
        """Return the command to suggest after a certified study.

        That is the report, unless a rival looks cheaper. The user should then try to certify it.
        """
        verdict = self.verdict
        if verdict.rivals and verdict.rivals[0].standing == "cheaper":
            return simulating("export", verdict, algorithm=verdict.rivals[0].point.label)
        # The report on best-arm rules runs new simulations, which may run the user's code. The
        # report on a user's simulator runs none, and so needs no --allow-code.
        runs_code = verdict.origin.runs_code and self._words.has_arms
        return command("report", verdict.path, allow_code=runs_code or None)

    @property
    def closing(self) -> str:
        """Return the summary's last line, which says what was written and how much was run."""
        verdict = self.verdict
        done = f"Wrote {verdict.path / 'best.json'}" if verdict.is_certified else "The study ended"
        return f"{done} after {verdict.runs:,} simulated runs." if verdict.runs else f"{done}."

    @property
    def refusal(self) -> str:
        """Say in one paragraph why nothing was certified, as the message of a JSON error."""
        return " ".join([self.headline, *(f"{x.label}: {x}" for x in self.answer()), *self.notes()])


def interval(rival: Comparison) -> str:
    """Format the 95% interval of the saving over a rival, rounded outwards: "23 to 37%"."""
    assert rival.interval
    return f"{math.floor(100 * rival.interval[0])} to {math.ceil(100 * rival.interval[1])}%"


def of_an_export(config: Mapping[str, Any], usual_target: float) -> str:
    """Say what `tune export` has just certified of a rule, and what that does not promise.

    `config` is the exported configuration, and `usual_target` the accuracy of the study itself.
    """
    certificate, target = config["certificate"], 1 - config["delta"]
    reach = ", even in close races" if certificate.get("guard") else " on average"
    if (worst := certificate.get("worst_case")) and worst["accuracy"] < target:
        reach += f", but only {accuracy(worst['accuracy'])} in the closest race found"
    words = f"Certified: right at least {accuracy(target)} of the time{reach}."
    words += lowered_target(target, usual_target)
    blind = certificate.get("blind_accuracy") or 0
    if blind > _HIGH_BLIND_ACCURACY and config["tolerance"]:
        words += f" Even a blind pick is right {blind:.0%} of the time."
    return words


def lowered_target(target: float, usual_target: float) -> str:
    """Return a sentence to append if an export promises less than its study did, or else ""."""
    is_lower = target < usual_target - 1e-9  # A smaller difference is floating-point error.
    return f" That is less than the study's {level(usual_target)}." if is_lower else ""


def listed(names: list[str]) -> str:
    """Join names as in "a, b and c". A long list becomes "a, b, c and 5 more"."""
    if len(names) > _MOST_LISTED + 1:
        names = [*names[:_MOST_LISTED], f"{len(names) - _MOST_LISTED} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _span(numbers: list[int]) -> str:
    """Return the range of the numbers, such as "2 to 10", or "5" if they are all 5."""
    return " to ".join(f"{n:,}" for n in sorted({min(numbers), max(numbers)}))


def _name(rival: Comparison) -> str:
    is_even_split = rival.point.algorithm == _EVEN_SPLIT
    return "the best even split" if is_even_split else f"the rival rule {rival.point.label}"


def _right_in(case: Case) -> str:
    return f"right in {accuracy(case.accuracy)} of {counted(case.runs, 'run')}"
