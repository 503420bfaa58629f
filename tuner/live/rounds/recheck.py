"""Simulates a rule again when a real experiment is harder than any that it was certified for.

A rule's certificate covers certain numbers of arms, amounts of traffic and levels of noise. Traffic
is the number of samples in a round. Before a live experiment gives an answer, the conditions that
it really had are passed to `recheck`. If the certificate does not cover them, and the rule errs too
often there, the answer is withheld.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tuner.live import checks
from tuner.live.rounds.played import Played
from tuner.problems import schema_of
from tuner.problems.direction import oriented
from tuner.problems.terms import Rounds
from tuner.sampling import SETTINGS
from tuner.sampling.hard_cases import JUST_OVER
from tuner.sampling.tuned import Tuned
from tuner.simulation.scenario import Scenario

_ALLOWED_EXCESS = 1.1  # A variance of up to this many times the certified one counts as covered.
# Enough runs are simulated that a rule with the error rate δ is expected to make this many errors,
# within the next two limits.
_EXPECTED_ERRORS = 200
_MOST_PAIRS = 400_000  # A run's work grows with its arms squared, so runs × arms² is capped.
_FEWEST_RUNS = 200
_CLEARLY = 2.5  # An error rate is too high if it is this many standard errors above the limit.
_MOST_ROUNDS = 3000  # A simulated run is cut off after this many rounds.


class Conditions(NamedTuple):
    """These conditions make an experiment easy or hard for a rule, whatever the arms' means."""

    arms: int
    # A round has this many samples: for each arm if the rule states its rounds by `per_arm`, and
    # otherwise for all arms together.
    traffic: float
    noise: float  # This is the standard deviation of one reward.
    rate: float | None = None  # This is the mean reward if all rewards are 0 or 1.

    @property
    def variance(self) -> float:
        """Return the variance of a round's mean.

        The larger it is, the more rounds a test takes, and each is a chance to drop the best arm.
        """
        return self.noise**2 / self.traffic

    def covers(self, other: "Conditions") -> bool:
        """Tell whether a certificate for these conditions also holds for the `other` ones."""
        return (
            other.arms <= self.arms
            and other.variance <= _ALLOWED_EXCESS * self.variance
            and other.noise**2 <= _ALLOWED_EXCESS * self.noise**2
        )

    def in_words(self, rounds: Rounds) -> str:
        traffic = (
            f"{self.traffic:,.0f} samples a {rounds.name}{' for each' if rounds.per_arm else ''}"
        )
        return f"{self.arms:,} arms, {traffic} and noise {self.noise:.3g}"


def check_the_answer(tuned: Tuned, played: Played) -> None:
    """Recheck the conditions of an experiment that has an answer, and store the finding.

    It goes into the warnings of `played` if the rule errs too often, and otherwise into its notes.
    An experiment in which all rewards were equal gets a warning without any simulation.
    """
    if played.run.status != "done" or not played.run.rounds:
        return
    assert tuned.rounds
    counts, means = played.counts, played.sums / played.samples
    if not played.variance and not np.ptp(played.means[counts > 0]):
        played.failed_checks.update(checks.blank_warnings(played.run.spent))
        return
    sizes = counts.sum(axis=1) / ((counts > 0).sum(axis=1) if tuned.rounds.per_arm else 1)
    rate = float(np.average(means, weights=played.samples)) if played.are_rates else None
    met = Conditions(len(means), float(sizes.mean()), (played.variance / 2) ** 0.5, rate)
    holds, finding = recheck(tuned, met, tuned.tolerance or float(np.ptp(means)))
    if not holds:
        played.failed_checks["conditions"] = finding
    elif finding:
        played.notes.append(finding)


def recheck(tuned: Tuned, met: Conditions, gap: float) -> tuple[bool, str]:
    """Tell whether the rule still finds a lead of `gap` often enough in the conditions it `met`.

    The second value describes the simulation. It is empty if nothing was simulated, because the
    certificate covers these conditions, or there is no certified traffic, no gap or no noise to go
    by.
    """
    scenarios = tuned.covers.scenarios if tuned.covers else []
    covered = [Conditions(max(s.arms), s.traffic, s.noise) for s in scenarios if s.traffic]
    if not (tuned.rounds and covered and gap and met.noise) or any(x.covers(met) for x in covered):
        return True, ""
    nearest = max(covered, key=lambda x: (min(x.arms, met.arms), x.variance))
    (errors, runs), limit = _error_rate(tuned, gap, met), tuned.delta
    if errors > limit:
        # A rule that was certified only on typical problems may exceed δ on the hardest ones even
        # in its own conditions. It then need only do no worse in the experiment's conditions than
        # in the nearest certified ones.
        limit = max(limit, _error_rate(tuned, gap, nearest)[0])
    finding = (
        f"The experiment had {met.in_words(tuned.rounds)}, and the certificate reaches to "
        f"{nearest.in_words(tuned.rounds)}. Simulated anew, the rule is right in {1 - errors:.0%} "
        f"of {runs:,} close races"
    )
    if errors > limit + _CLEARLY * math.sqrt(limit * (1 - limit) / runs):
        return False, f"{finding}, which is too few."
    comparison = ", which is about as often as under the certificate's conditions"
    return True, f"{finding}{comparison if limit > tuned.delta else ''}."


def _error_rate(tuned: Tuned, gap: float, at: Conditions) -> tuple[float, int]:
    """Return the share of wrong answers in the worse of two hard cases, and the runs per case.

    In the first case, the best arms lead all others by just over `gap`. The second is only for a
    rule with a control: all arms are equal, so that any switch is wrong.
    """
    terms = tuned.terms
    assert terms.rounds
    runs = max(int(min(_EXPECTED_ERRORS / tuned.delta, _MOST_PAIRS / at.arms**2)), _FEWEST_RUNS)
    level, lead = oriented(at.rate or 0.0, terms.direction), JUST_OVER * gap
    rewards: dict[str, Any] = {"rewards": "gaussian", "sigma": at.noise}
    if at.rate is not None and lead < min(level, 1 - level):
        rewards = {"rewards": "bernoulli"}
    cases = [[level - lead / 2] * (at.arms - terms.top) + [level + lead / 2] * terms.top]
    if terms.control:
        cases.append([level] * at.arms)
    # A problem states its traffic as a multiple of the traffic that the rule was planned for.
    planned = terms.rounds.total or terms.rounds.per_arm or 1
    traffic = max(at.traffic, at.arms if terms.rounds.total else 1) / planned
    cap = int(_MOST_ROUNDS * traffic * planned * (1 if terms.rounds.total else at.arms))
    setting, worst = SETTINGS["rounds"], 0.0
    for case in cases:
        means = [oriented(mean, terms.direction) for mean in case]
        content = {"family": "means", "means": means, "traffic": traffic, **rewards}
        problem = schema_of("means", content).read(content)
        origin = problem.distribution(terms)
        source = problem.posed(origin, terms)
        scenario = Scenario("", content, source, origin, setting, terms, cap, runs)
        outcomes = setting.simulate(tuned.configuration, scenario, 0, range(runs), np.array([cap]))
        worst = max(worst, float(np.mean((outcomes.scores == 0) & ~outcomes.capped)))
    return worst, runs
