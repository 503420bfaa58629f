"""A study's `Verdict` in sentences. The terminal, the report and JSON errors only lay them out."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tuner.shell import command
from tuner.verdict import Case, Comparison, Point, StressAxis, StressStep, Verdict
from tuner.views.points import simulating
from tuner.views.terminal import accuracy, counted, figure, level, percent, settings

_MOSTLY = 0.8  # a blind pick that is right more often than this is worth a mention
_FEW_RUNS = 100  # an accuracy from fewer runs is told with their number
_MOST_LISTED = 3  # names in a sentence, before "and 5 more"
_EVEN_SPLIT = "even_split"  # the algorithm that people use today
_OBJECTIVES = {
    "geometric_mean": "across {} scenarios (averaged as ratios)",
    "mean": "on average over {} scenarios",
    "worst": "in the costliest of {} scenarios",
}
# By axis of the stress test, with x for the size of a step.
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
    """One sentence, which a page may begin with its `figure` in large type."""

    label: str
    figure: str
    rest: str

    def __str__(self) -> str:
        return f"{self.figure} {self.rest}".strip()


class Wording:
    prices_heading = "What a certified rule costs at each accuracy, and the command that gives it:"

    def __init__(self, verdict: Verdict) -> None:
        self.verdict, self._words, self._goal = verdict, verdict.words, verdict.goal
        self._target = level(verdict.target)

    @property
    def _rule(self) -> Point:
        assert self.verdict.rule, "nothing is said of an unfinished study's rule"
        return self.verdict.rule

    @property
    def headline(self) -> str:
        """All that is shown, so that nothing below it has to take it back."""
        verdict, trials = self.verdict, counted(self.verdict.trials, "trial")
        if verdict.outcome == "unfinished":
            return f"UNFINISHED: nothing is certified yet, after {trials}."
        if verdict.outcome == "vacuous":
            return "VACUOUS: the test is too easy to show that any rule is good."
        promise = f"{self._words.right} at least {self._target} of the time"
        if verdict.outcome == "not certified":
            return f"NOT CERTIFIED: nothing in {trials} was shown to be {promise}."
        promise, count = f"{self._rule.label} is {promise}", len(verdict.scenarios)
        if verdict.outcome == "on average" and verdict.worst_case:
            worst = f"only {accuracy(verdict.worst_case.accuracy)} in the closest race found"
            return f"CERTIFIED ON AVERAGE: {promise} on the simulated problems, but {worst}."
        if bounds := verdict.proven_for:
            tables = f"any table of scores from {bounds[0]:g} to {bounds[1]:g}"
            return f"CERTIFIED: {promise}, and that is proven for {tables}."
        if verdict.goal.is_guarded:
            return f"CERTIFIED: {promise}, even in close races."
        where = {1: "in its scenario", 2: "in both scenarios"}.get(
            count, f"in all {count} scenarios"
        )
        return f"CERTIFIED: {promise} {where}."

    def answer(self) -> Iterator[Statement]:
        """What follows the headline: can I trust it, what does it cost, and what does it save?"""
        if self.verdict.outcome == "unfinished":
            yield Statement("Next", "", "Run the same `tune` command again to go on.")
        elif self.verdict.outcome == "vacuous":
            yield Statement("Why", "", self.verdict.vacuity or "")
        elif self.verdict.outcome == "not certified":
            worst = min(self.verdict.cases, key=lambda case: case.accuracy)
            how = "did not finish" if worst.did_not_finish else f"was {self._right_in(worst)}"
            yield Statement("Closest", "", f"{self._rule.label}, which {how} on {worst.name}.")
        else:
            yield self._what_is_right()
            yield from self._cost()
            yield from self._savings()
            yield Statement("Rule", "", settings(self._rule.searched or self._rule.parameters))
            yield from self._limit()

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
        return Statement("Right", "", f"A run is right if it picks {pick}.")

    @property
    def _tolerance(self) -> str:
        tolerance = self._goal.tolerance
        if not self._goal.has_rates:
            return f"{tolerance:g} in mean reward"
        return f"{100 * tolerance:.10g} percentage {'point' if tolerance == 0.01 else 'points'}"

    def _cost(self) -> Iterator[Statement]:
        """Plain means, which a budget can use."""
        cases = sorted(self.verdict.scenarios, key=lambda case: case.length)
        noun = self._words.round or self._words.unit
        means = [*dict.fromkeys(figure(case.length, self._words) for case in (cases[0], cases[-1]))]
        words = "on average, by scenario" if means[1:] else "on average"
        traffic = sorted({case.traffic for case in cases if case.traffic})
        if traffic:
            sizes = " to ".join(f"{n:,}" for n in dict.fromkeys([traffic[0], traffic[-1]]))
            words += f", {self._at_traffic(f'{sizes} samples')}"
        elif (size := cases[0].table_size) and not cases[1:]:
            words += f", of the {size:,} in the whole table"
        yield Statement("Cost", f"{' to '.join(means)} {noun}s", f"{words}.")

        # Any real test may be one in which nothing differs.
        slowest = max([*cases, *self.verdict.no_difference], key=lambda case: case.p95_length)
        words, most = "will do in 95% of runs", counted(math.ceil(slowest.p95_length), noun)
        if cases[1:]:
            words += " of the slowest scenario"
        if slowest.traffic:
            words += " " + self._at_traffic(f"{slowest.traffic:,}")
        if self.verdict.no_difference:
            words += ", even if nothing differs"
        yield Statement("Plan", most, f"{words}.")

    def _at_traffic(self, sizes: str) -> str:
        each = " for each arm" if self._goal.is_traffic_per_arm else ""
        return f"at {sizes} a {self._words.round or self._words.unit}{each}"

    def _savings(self) -> Iterator[Statement]:
        rivals = self.verdict.rivals
        if level_with := [self._name(rival) for rival in rivals if rival.standing == "level"]:
            words = f"with {listed(level_with)}: too close to say which is cheaper."
            yield Statement("Saving", "Level", words)
        even_split = next((x for x in rivals if x.point.algorithm == _EVEN_SPLIT), None)
        for rival in rivals:  # the best, and what people do today
            if rival.standing != "level" and (rival is rivals[0] or rival is even_split):
                yield self._against(rival)
        if not rivals and (default := self._cheapest_default):
            yield self._against_default(default)

    @property
    def _cheapest_default(self) -> Comparison | None:
        passing = (default for default in self.verdict.defaults if default.saving is not None)
        return min(passing, key=lambda default: default.point.cost, default=None)

    def _against(self, rival: Comparison) -> Statement:
        name, figures = self._name(rival), self._beside(rival)
        if rival.standing == "did not finish":
            return Statement("Saving", "Unknown:", f"{name} did not finish.")
        if rival.saving is None:
            right = f"{self._words.right} only {accuracy(rival.point.accuracy)} of the time"
            return Statement("Saving", "Unknown:", f"{name} was {right}.")
        if rival.standing == "cheaper":
            words = f"{name} looks cheaper, but is not certified{figures}."
            return Statement("Saving", "None:", words)
        how = "" if rival.point.algorithm == _EVEN_SPLIT else ", tuned in the same way"
        words = f"than {name}{how} (95% interval {interval(rival)}){figures}."
        if (runs := rival.point.runs) < _FEW_RUNS:
            words += f" That rival had only {runs} runs, so its accuracy is rough."
        elif rival.is_much_safer:
            words += " Part of that is accuracy given up."
        return Statement("Saving", f"{percent(rival.saving, 0)} fewer {self._words.units}", words)

    def _against_default(self, default: Comparison) -> Statement:
        label = default.point.label
        if default.point.is_winner:
            return Statement("Saving", "None:", f"the rule is {label} with its defaults.")
        words = f"untuned {label}, the cheapest default that passes{self._beside(default)}."
        if abs(saving := default.saving or 0) < 0.01:
            return Statement("Saving", "None", f"on {words}")
        size = f"{percent(saving, 0)} fewer" if saving > 0 else f"{-saving:.0%} more"
        return Statement("Saving", f"{size} {self._words.units}", f"than {words}")

    def _name(self, rival: Comparison) -> str:
        is_even_split = rival.point.algorithm == _EVEN_SPLIT
        return "the best even split" if is_even_split else f"the rival rule {rival.point.label}"

    def _beside(self, comparison: Comparison) -> str:
        """The end of a sentence: no saving comes without both accuracies."""
        points = self._rule, comparison.point
        costs = " against ".join(figure(point.cost, self._words) for point in points)
        shares = " against ".join(accuracy(point.accuracy) for point in points)
        right = f"{self._words.right} {shares} of the time"
        return f", {self.objective}; {right}" if self.objective else f": {costs}, {right}"

    @property
    def objective(self) -> str:
        """How several scenarios give one cost."""
        count = len(self.verdict.scenarios)
        return self._across(count) if count > 1 else ""

    def _across(self, scenarios: int) -> str:
        return _OBJECTIVES[self._goal.objective].format(scenarios)

    def _limit(self) -> Iterator[Statement]:
        sentences = [self.fall(step) for step in self.verdict.limits]
        count = sum("hold" in step.verdict for axis in self.verdict.stress for step in axis.steps)
        if not sentences and self.verdict.proven_for:
            sentences = ["The proof needs only those bounds. Other tables may cost more."]
        elif not sentences and count:
            sentences = [f"It was not seen to fall short on {counted(count, 'nearby problem')}."]
        if self.verdict.outcome == "on average":
            sentences[1:] = ["To cover close races, use `guard: true` and a new --out."]
        yield Statement("Limit", "", " ".join(sentences) or "No other problem was shown to hold.")

    def change(self, step: StressStep) -> str:
        """What a step of the stress test changes, in words that can follow "with"."""
        x, words = step.size, self._words
        if x is None or not (pattern := _CHANGES.get(step.axis)):
            return step.change
        return pattern.format(x=x, more=x - 1, less=1 - x, arm=words.arm, round=words.round)

    def fall(self, step: StressStep) -> str:
        case, given = step.winner, f"With {self.change(step)}"
        if case.did_not_finish:
            return f"{given} it does not finish within `max_samples`."
        cause = ", as runs reach `max_samples`" if case.fails_by_the_cap else ""
        if step.verdict == "may break" or case.runs < _FEW_RUNS:
            verb = "may fall" if step.verdict == "may break" else "falls"
            return f"{given} it {verb} short: {self._right_in(case)}{cause}."
        return (
            f"{given} it is {self._words.right} only {accuracy(case.accuracy)} of the time{cause}."
        )

    def along(self, axis: StressAxis) -> str:
        """How far the rule is shown to hold, and where it stops."""
        sentences = [self.fall(step) for step in axis.falls]
        if reach := axis.reach:
            sentences.insert(0, f"It holds with {self.change(reach)}.")
        unsure = [step for step in axis.steps if step.verdict in ("may hold", "may break")]
        if unsure and not axis.falls:
            sentences.append(f"With {self.change(unsure[0])} the runs cannot tell.")
        return " ".join(sentences)

    @property
    def stress_method(self) -> str:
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
        words = "Accuracy is that of the worst scenario"
        if self.objective:
            words += f", and costs are compared {self.objective}"
        if not self.verdict.ending:
            return f"{words}. These are an unfinished search's figures, which flatter."
        if self.verdict.outcome == "vacuous":
            return f"{words}. The test is vacuous, so no point is certified."
        return (
            f"{words}. Each point was measured on seeds that the search never saw. Parameters that "
            "all points of an entry share are left out. `--point` exports that very point, "
            "certified at the accuracy that new runs show. `--accuracy` tunes a rule for its value."
        )

    def _right_in(self, case: Case) -> str:
        return f"{self._words.right} in {accuracy(case.accuracy)} of {counted(case.runs, 'run')}"

    def test_errors(self) -> Iterator[Statement]:
        if self.verdict.test_errors:
            false_positive_rate, power = self.verdict.test_errors
            words = (
                "If nothing differs, it names a false winner at most "
                f"{math.ceil(false_positive_rate * 1000) / 1000:.1%} of the time. If an "
                f"arm leads by just over {self._tolerance}, it finds it at least "
                f"{accuracy(power)} of the time."
            )
            yield Statement("Errors", "", words)

    def evidence(self) -> Iterator[str]:
        """What the certificate stands on."""
        verdict = self.verdict
        if not verdict.is_certified:
            return
        yield (
            "This is evidence from simulation about these scenarios, and no others. The chance "
            f"that the study certified a rule that misses {self._target} in one of them is at most "
            f"{level(verdict.error_bound)}."
        )
        if not (verdict.goal.is_guarded or verdict.proven_for):
            yield "A scenario that draws its means at random is solved on average over them."

    def notes(self) -> Iterator[str]:
        """The most pressing first."""
        verdict, words = self.verdict, self._words
        if verdict.ending == "timeout":
            yield f"The timeout ended the search after {counted(verdict.trials, 'trial')}."
        yield from verdict.advice
        if not verdict.is_certified:
            return
        if verdict.vacuity:
            yield f"The file's own problems are too easy to judge a cost by. {verdict.vacuity}"
        if self._words.has_arms and not (verdict.rivals or self._rule.algorithm == _EVEN_SPLIT):
            yield "No rival was tuned. For a fair saving, give another entry ranges to tune."
        for other in filter(None, [*verdict.rivals[:1], self._cheapest_default]):
            losses = [
                f"{own.name} ({more} against {less})"
                for own, theirs in other.losses
                if (more := figure(own.cost, words)) != (less := figure(theirs.cost, words))
            ]
            if losses and other.standing in ("dearer", "passes", "probably passes"):
                name = self._name(other) if other.interval else f"untuned {other.point.label}"
                yield f"It costs more than {name} on {listed(losses)}."

    @property
    def next_command(self) -> str:
        """For a certified study."""
        verdict = self.verdict
        if verdict.rivals and verdict.rivals[0].standing == "cheaper":
            return simulating("export", verdict, algorithm=verdict.rivals[0].point.label)
        runs_code = verdict.origin.runs_code and self._words.has_arms
        return command("report", verdict.path, allow_code=runs_code or None)

    @property
    def closing(self) -> str:
        verdict = self.verdict
        done = f"Wrote {verdict.path / 'best.json'}" if verdict.is_certified else "The study ended"
        return f"{done} after {verdict.runs:,} simulated runs." if verdict.runs else f"{done}."

    @property
    def refusal(self) -> str:
        """Why nothing was certified, for the message of a JSON error."""
        return " ".join([self.headline, *(f"{x.label}: {x}" for x in self.answer()), *self.notes()])


def interval(rival: Comparison) -> str:
    assert rival.interval
    return f"{math.floor(100 * rival.interval[0])} to {math.ceil(100 * rival.interval[1])}%"


def of_an_export(config: Mapping[str, Any], usual_target: float) -> str:
    """What a certificate that an export has just earned does and does not promise."""
    certificate, target = config["certificate"], 1 - config["delta"]
    reach = ", even in close races" if certificate.get("guard") else " on average"
    if (worst := certificate.get("worst_case")) and worst["accuracy"] < target:
        reach += f", but only {accuracy(worst['accuracy'])} in the closest race found"
    words = [f"Certified: right at least {accuracy(target)} of the time{reach}."]
    if target < usual_target - 1e-9:
        words.append(f"That is less than the study's {level(usual_target)}.")
    if (blind := certificate.get("blind_accuracy") or 0) > _MOSTLY and config["tolerance"]:
        words.append(f"Even a blind pick is right {blind:.0%} of the time.")
    return " ".join(words)


def listed(names: list[str]) -> str:
    if len(names) > _MOST_LISTED + 1:
        names = [*names[:_MOST_LISTED], f"{len(names) - _MOST_LISTED} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _span(numbers: list[int]) -> str:
    """Return the range of the numbers, such as "2 to 10", or "5" if they are all 5."""
    return " to ".join(f"{n:,}" for n in sorted({min(numbers), max(numbers)}))
