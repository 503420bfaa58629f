"""An experiment that has left its certificate is simulated at the conditions that it really met."""

import math
from typing import Any, NamedTuple

import numpy as np

from tuner.live import checks
from tuner.live.rounds.played import Played
from tuner.problems import schema_of
from tuner.problems.direction import oriented
from tuner.sampling import SETTINGS
from tuner.sampling.hard_cases import JUST_OVER
from tuner.sampling.tuned import Tuned
from tuner.simulation.scenario import Scenario

_MARGIN = 1.1  # by which a variance may pass the certified one unchecked
_RUNS_PER_FAILURE, _FEWEST_RUNS, _MOST_PAIRS = 200, 200, 400_000  # the last in all runs
_CLEARLY = 2.5  # standard errors
_LONGEST = 3000  # rounds


class Conditions(NamedTuple):
    arms: int
    traffic: float  # a round's samples, in all or for each arm as in `rounds`
    noise: float
    rate: float | None = None  # if the rewards are 0 or 1

    @property
    def variance(self) -> float:
        """Of a round. The larger it is, the more rounds a rule has in which to err."""
        return self.noise**2 / self.traffic


def check_the_answer(tuned: Tuned, played: Played) -> None:
    """Of a rule on totals. Adds a note or a doubt."""
    if played.run.status != "done" or not played.run.rounds:
        return
    assert tuned.rounds
    counts, means = played.counts, played.sums / played.samples
    if not played.variance and not np.ptp(played.means[counts > 0]):
        played.doubts.update(checks.blank_doubts(played.run.spent))
        return
    sizes = counts.sum(axis=1) / ((counts > 0).sum(axis=1) if tuned.rounds.per_arm else 1)
    rate = float(np.average(means, weights=played.samples)) if played.are_rates else None
    met = Conditions(len(means), float(sizes.mean()), (played.variance / 2) ** 0.5, rate)
    if found := recheck(tuned, met, tuned.tolerance or float(np.ptp(means))):
        holds, words = found
        if holds:
            played.notes.append(words)
        else:
            played.doubts["conditions"] = words


def recheck(tuned: Tuned, met: Conditions, gap: float) -> tuple[bool, str] | None:
    """Whether the rule still resolves `gap`, and that in words. None if the certificate covers it.

    An unguarded rule need only do as well on the hard cases as it did where it was certified.
    """
    scenarios = tuned.covers.scenarios if tuned.covers else []
    covered = [Conditions(max(s.arms), s.traffic, s.noise) for s in scenarios if s.traffic]
    if not (covered and gap and met.noise) or any(_lies_within(met, x) for x in covered):
        return None
    nearest = max(covered, key=lambda x: (min(x.arms, met.arms), x.variance))
    (errors, runs), bearable = _errors(tuned, gap, met), tuned.delta
    if errors > bearable:
        bearable = max(bearable, _errors(tuned, gap, nearest)[0])
    holds = errors <= bearable + _CLEARLY * math.sqrt(bearable * (1 - bearable) / runs)

    def described(x: Conditions) -> str:
        assert tuned.rounds
        each = " for each" if tuned.rounds.per_arm else ""
        traffic = f"{x.traffic:,.0f} samples a {tuned.rounds.name}{each}"
        return f"{x.arms:,} arms, {traffic} and noise {x.noise:.3g}"

    words = (
        f"The experiment had {described(met)}, and the certificate reaches to "
        f"{described(nearest)}. Simulated anew, the rule is right in {1 - errors:.0%} of "
        f"{runs:,} close races"
    )
    if not holds:
        return False, f"{words}, which is too few."
    return True, f"{words}{', as it is there' if bearable > tuned.delta else ''}."


def _lies_within(met: Conditions, covered: Conditions) -> bool:
    return (
        met.arms <= covered.arms
        and met.variance <= _MARGIN * covered.variance
        and met.noise**2 <= _MARGIN * covered.noise**2
    )


def _errors(tuned: Tuned, gap: float, at: Conditions) -> tuple[float, int]:
    """The share of wrong answers in the worse of two hard cases, and the runs of each."""
    terms, configuration, delta = tuned.terms, tuned.configuration, tuned.delta
    assert terms.rounds
    runs = max(int(min(_RUNS_PER_FAILURE / delta, _MOST_PAIRS / at.arms**2)), _FEWEST_RUNS)
    level, lead = oriented(at.rate or 0.0, terms.direction), JUST_OVER * gap
    rewards: dict[str, Any] = {"rewards": "gaussian", "sigma": at.noise}
    if at.rate is not None and lead < min(level, 1 - level):
        rewards = {"rewards": "bernoulli"}
    cases = [[level - lead / 2] * (at.arms - terms.top) + [level + lead / 2] * terms.top]
    if terms.control:
        cases.append([level] * at.arms)
    planned = terms.rounds.total or terms.rounds.per_arm or 1
    traffic = max(at.traffic, at.arms if terms.rounds.total else 1) / planned
    cap = int(_LONGEST * traffic * planned * (1 if terms.rounds.total else at.arms))
    setting, worst = SETTINGS["rounds"], 0.0
    for seen in cases:
        means = [oriented(mean, terms.direction) for mean in seen]
        content = {"family": "means", "means": means, "traffic": traffic, **rewards}
        problem = schema_of("means", content).read(content)
        origin = problem.distribution(terms)
        source = problem.posed(origin, terms)
        scenario = Scenario("", content, source, origin, setting, terms, cap, runs)
        outcomes = setting.simulate(configuration, scenario, 0, range(runs), np.array([cap]))
        worst = max(worst, float(np.mean((outcomes.scores == 0) & ~outcomes.capped)))
    return worst, runs
