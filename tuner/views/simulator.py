"""Puts the result of a study of a user's own simulator into sentences.

Such a study has no arms and no accuracy. Each run of the simulator returns named numbers, called
measures. The study minimises one of them (the cost), under constraints on the others, so these
sentences use the user's names for those measures. A `Check` says how the chosen parameters did on
one constraint in one scenario. The "start" is the set of parameters that the user has today,
against which the saving is measured.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tuner.verdict import Check, Verdict
from tuner.views.checks import demand, located, measure, tightest
from tuner.views.terminal import accuracy, counted, figure, percent
from tuner.views.wording import Statement, Wording, listed, lowered_target


def wording_of(verdict: Verdict) -> Wording:
    """Return the wording that suits the study: that for best-arm rules, or that for simulators."""
    return Wording(verdict) if verdict.words.has_arms else SimulatorWording(verdict)


def of_a_simulators_export(
    config: Mapping[str, Any], checks: Sequence[Check], usual_target: float
) -> str:
    """Say what `tune export` has just certified of a simulator.

    `config` is the exported configuration, and `checks` has its result on each constraint. A study
    without constraints demands a rate of success instead. `usual_target` is the rate that the study
    itself demanded, which an export may change.
    """
    if checks:
        demands = "; ".join(f"{demand(check)} in {check.scenario}" for check in checks)
        return f"Certified{_approximation(checks)}: {demands}."
    target = 1 - config["delta"]
    words = f"Certified: success at least {accuracy(target)} of the time in every scenario."
    return words + lowered_target(target, usual_target)


def _approximation(checks: Sequence[Check]) -> str:
    """Return the clause which says that a mean was assumed to be normal, or "" if none was."""
    return ", by a normal approximation" if any(x.is_approximate for x in checks) else ""


class SimulatorWording(Wording):
    """Replaces each sentence of `Wording` that speaks of arms or accuracy."""

    prices_heading = "What each rate of success would cost, and the command that certifies it:"

    def _finished_headline(self) -> str:
        verdict = self.verdict
        demands = list(dict.fromkeys(map(demand, verdict.checks)))
        promise = {1: f"the constraint {listed(demands)}", 2: "both constraints"}.get(
            len(demands), f"all {len(demands)} constraints"
        )
        if not verdict.is_certified:
            return f"NOT CERTIFIED: nothing in {self._trials} was shown to meet {promise}."
        return f"CERTIFIED: {self._rule.label} meets {promise}{_approximation(verdict.checks)}."

    def _closest_miss(self) -> Iterator[Statement]:
        yield Statement("Closest", self._parameters)
        # A check's `shortfall` is above 0 if its measured value misses the limit. If none does, the
        # runs were too few to show that all constraints hold. The one in doubt is then the one
        # nearest to failing, which has the largest shortfall.
        misses = [check for check in self.verdict.checks if check.shortfall > 0]
        for check in misses or [max(self.verdict.checks, key=lambda check: check.shortfall)]:
            yield Statement("Misses" if misses else "Unsure", self._result(check))

    def _winner(self) -> Iterator[Statement]:
        verdict, shown = self.verdict, tightest(self.verdict)
        yield self._mean_cost()
        yield from self._savings()
        yield Statement("Best", self._parameters)
        yield from (Statement("Holds", self._result(check)) for _, check in shown)
        if others := len(verdict.checks) - len(shown):
            yield Statement("Holds", f"{counted(others, 'further check')}.")
        for check, cost in verdict.stricter:
            stricter = located(verdict, check, demand(check))
            more = f", {cost / self._rule.cost - 1:.1%} more" if self._rule.cost > 0 else ""
            yield Statement("Stricter", f"{stricter} would cost about {self._amount(cost)}{more}.")
        names = list(verdict.origin.scenarios)
        where = f"scenarios {listed(names)}" if names[1:] else "one scenario that was simulated"
        yield Statement("Limit", f"Tested only on the {where}.")

    def _amount(self, cost: float) -> str:
        """Format a cost with the name of its measure, unless that name is only "cost"."""
        unit = self._words.unit
        return figure(cost, self._words) + ("" if unit == "cost" else f" {unit}")

    def _result(self, check: Check) -> str:
        """Say what a constraint demands, and what was measured."""
        seen = f"measured {measure(check, check.value)} in {counted(check.runs, 'run')}"
        return f"{located(self.verdict, check, demand(check))}: {seen}."

    def _mean_cost(self) -> Statement:
        """Give the winner's overall cost, and its cost in each scenario if those differ."""
        costs = {case.name: figure(case.cost, self._words) for case in self.verdict.cases}
        each = listed([f"{cost} in {name}" for name, cost in costs.items()])
        words = f"{self.objective} ({each})." if len(set(costs.values())) > 1 else "on average."
        return Statement("Cost", words, figure=self._amount(self._rule.cost))

    def _savings(self) -> Iterator[Statement]:
        """Compare the winner with the start, if the user gave one."""
        for start in self.verdict.defaults:
            flaw = {"fails": " and misses a limit", "probably fails": " and may miss a limit"}
            words = (
                f"than the start, which costs {self._amount(start.point.cost)}"
                f"{flaw.get(start.standing, '')}."
            )
            gap = start.point.cost - self._rule.cost
            # There is no percentage if a cost is 0 or negative.
            size = self._amount(abs(gap)) if start.saving is None else percent(abs(start.saving), 1)
            if start.point.is_winner:
                yield Statement("Saving", "nothing cheaper than the start was certified.", "None:")
            elif gap >= 0:
                yield Statement("Saving", words, figure=f"{size} less")
            else:
                yield Statement("Saving", f"it costs {size} more {words}", figure="None:")

    @property
    def objective(self) -> str:
        """Say how the costs of several scenarios become one, and mention the user's weights."""
        across = self._across(len(self.verdict.origin.scenarios))
        return f"{across}, with your weights" if self._goal.is_weighted else across

    @property
    def front_method(self) -> str:
        """Say how the points of the Pareto front were measured."""
        fresh = "Each point was measured on fresh seeds. Only the winner is certified."
        return fresh if self.verdict.ending else self._TOO_GOOD

    def evidence(self) -> Iterator[str]:
        """Yield the sentences that say how far the certificate can be trusted."""
        if self.verdict.is_certified:
            yield self._risk("a point that misses a constraint")
        if any(check.is_approximate for check in self.verdict.checks):
            yield "Under a normal approximation it is higher, if a measure has rare extreme values."
