"""Checks whether a live experiment still resembles what its rule was certified for.

A certificate is a statistical test of the rule's accuracy on simulated scenarios. The argument
`covers` describes those scenarios: their numbers of arms, their noise and so on. A check that fails
gives a word for its kind, such as "noise", and a warning. Any warning withholds the answer, so it
must also say what the user can do. A note only informs the user.
"""

import math
import sys
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import itemgetter

import numpy as np
from scipy.special import chdtri

from tuner.core.arrays import Floats, Integers
from tuner.decision import Decision
from tuner.errors import InputWarning, for_the_caller
from tuner.problems.direction import Direction, oriented
from tuner.sampling.tuned import Covered, Tuned
from tuner.shell import command

FailedChecks = Iterator[tuple[str, str]]
# These are the least and the largest reward. Each is paired with its place in the log, as in
# ("log.csv, line 7", 85.0).
Extremes = list[tuple[str, float]]

# With fewer rewards than this, the standard error of their estimated variance is unreliable.
_FEWEST_REWARDS = 20
# With fewer rewards than this, that standard error is so large that much extra noise would go
# unnoticed, so a chi-squared bound on the variance is tried too.
_FEW_REWARDS = 200
# This is the significance level of the chi-squared bound. As the noise is also allowed to exceed
# the certified noise by the factor `_NOISIER`, under 1% of sound logs get a false alarm.
_CHI_SQUARED_LEVEL = 0.02
# A warning needs the rewards' variance to exceed its limit by this many standard errors. The check
# is repeated after every batch, so a lower bar would often be passed by chance.
_CLEARLY = 3.0
_LONGEST_SCALE = 10  # Whole numbers that span at most this are taken for a scale of ratings.
# Without a warning, an experiment may have 1.25 times the most arms that were certified, half the
# fewest arms, 1.2 times the noise and 3 times the items.
_MORE_ARMS, _FEWER_ARMS, _NOISIER, _MORE_ITEMS = 1.25, 2, 1.2, 3

# Some warnings advise tuning a new rule for the data at hand. For each such kind of warning, this
# says what the user should then do with the new rule.
_REMEDIES = {
    **dict.fromkeys(["arms", "noise", "range", "items", "conditions"], "give it the same log"),
    **dict.fromkeys(["order", "drift"], "start a new log with it"),
}


def warn(warning: str) -> None:
    """Issue a warning that points at the user's own line, however many calls up that lies."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("tuner."):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, InputWarning, stacklevel=level)


def checked(decision: Decision, failed_checks: Iterable[str], at_once: bool = False) -> Decision:
    """Return `decision` with these warnings, and without its answer if there are any.

    An experiment that is still running keeps its status, unless `at_once` is set.
    """
    notes, found = ([*map(for_the_caller, texts)] for texts in (decision.notes, failed_checks))
    decision = replace(decision, notes=notes, warnings=found)
    if found and (at_once or decision.status == "done"):
        return replace(
            decision, status="withheld", chosen=[], tied=[], worst_gap=None, reason=" ".join(found)
        )
    return decision


def with_remedies(failed_checks: dict[str, str], tuned: Tuned, **reading: object) -> dict[str, str]:
    """Append the commands that tune a new rule to each warning that such a rule would resolve.

    `reading` has the options with which `tune init` can read this experiment's log.
    """
    if failed_checks.keys().isdisjoint(_REMEDIES):
        return failed_checks
    options = {
        **reading,
        "tolerance": tuned.tolerance or None,
        "top": tuned.top if tuned.top > 1 else None,
        "minimize": tuned.direction == "minimize" or None,
    }
    init = command("init", **options, output="again.yaml")
    tune = f"To tune a rule for such data, run `{init}` and `{command(space='again.yaml')}`, and"
    return {
        kind: f"{warning} {tune} {_REMEDIES[kind]}." if kind in _REMEDIES else warning
        for kind, warning in failed_checks.items()
    }


def of_certificate(tuned: Tuned, arms: int | None) -> tuple[list[str], dict[str, str]]:
    """Return the notes and the warnings that follow from the certificate alone, without any data.

    `arms` is the number of arms, or None if that is not to be checked.
    """
    notes, failed_checks = [], {}
    if tuned.is_unbacked:
        failed_checks["certificate"] = (
            "This configuration says that it is certified, but it has been edited since, or its "
            "certificate is missing. Get the study's own with `tune export`. To run it as a rule "
            "of your own, with no claim of accuracy, set `certified` to false."
        )
    elif not tuned.certified:
        notes.append("This rule is not certified, so no accuracy is claimed for its answer.")
    if tuned.covers and arms:
        fewest, most = min(tuned.covers.arms), max(tuned.covers.arms)
        covered = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
        fact = f"There are {arms:,} arms, but the certificate is for {covered}."
        # A rule that samples in rounds compares pairs of arms, so fewer arms only make it err less.
        # Other rules may fail with too few arms as well as with too many.
        if not (2 if tuned.rounds else fewest / _FEWER_ARMS) <= arms <= _MORE_ARMS * most:
            failed_checks["arms"] = fact
        elif not fewest <= arms <= most:
            notes.append(fact)
    return notes, failed_checks


def item_warnings(covers: Covered | None, items: int) -> FailedChecks:
    """Warn of far more items than were certified. Fewer items only give fewer chances to err."""
    covered = max(scenario.items or 0 for scenario in covers.scenarios) if covers else 0
    if 0 < _MORE_ITEMS * covered < items:
        yield "items", f"There are {items:,} items, but the certificate is for {covered:,.0f}."


def extremes_of(rewards: Extremes) -> Extremes:
    """Return the least and the largest of these rewards, each with its place."""
    return [end(rewards, key=itemgetter(1)) for end in (min, max)]


def range_warnings(covers: Covered | None, seen: Extremes) -> FailedChecks:
    """Warn of a reward that lies far outside the range of the certified scenarios."""
    if not (covers and all(scenario.rewards for scenario in covers.scenarios)):
        return
    ends = [end for scenario in covers.scenarios for end in scenario.rewards or ()]
    least, largest = min(ends), max(ends)
    # A scale such as 1 to 5 has firm ends. Any other range is only the extremes of a small pilot
    # experiment, which a longer experiment will exceed. So it is widened by its own length on each
    # side, though not to below 0 if it had no negative reward.
    is_scale = least.is_integer() and largest.is_integer() and largest - least <= _LONGEST_SCALE
    margin = 0 if is_scale else largest - least
    for place, reward in seen:
        if not least - margin <= reward <= largest + margin or reward < 0 <= least:
            yield (
                "range",
                f"{place}: the reward {reward:g} lies outside the certified range, {least:g} "
                f"to {largest:g}. It could decide the experiment. Correct it, if it is wrong.",
            )


def noise_warnings(
    covers: Covered, arm_count: int, arms: Integers, rewards: Floats
) -> FailedChecks:
    """Warn if the rewards are clearly noisier than the certified scenarios with as many arms.

    `arms` has the arm that gave each reward.
    """
    squares = _squared_deviations(arms, rewards)
    if not len(squares):
        return
    # If no scenario has this number of arms, go by those that have more arms, or failing that, by
    # the certificate's overall noise.
    enough = [s for s in covers.scenarios if arm_count <= max(s.arms)]
    fitting = [s for s in enough if min(s.arms) <= arm_count] or enough
    covered = max((scenario.noise for scenario in fitting), default=covers.noise)
    least = 0.0  # This is a lower confidence bound on the rewards' variance.
    if len(squares) >= _FEWEST_REWARDS:
        least = squares.mean() - _CLEARLY * squares.std() / math.sqrt(len(squares))
    # A rule that meets more noise than it assumes stops early, often after too few rewards for the
    # bound above. Where the certificate is for Gaussian rewards, a bound from the chi-squared
    # distribution is valid even with few rewards.
    if len(squares) < _FEW_REWARDS and not any(s.rewards for s in covers.scenarios):
        freedom = len(arms) - len(np.unique(arms))
        least = max(least, squares.mean() * freedom / chdtri(freedom, _CHI_SQUARED_LEVEL))
    if least > (_NOISIER * covered) ** 2:
        fact = f"The rewards have noise {math.sqrt(squares.mean()):.3g}, but"
        limit = f"the certificate is for at most {covered:.3g}"
        if least <= (_NOISIER * covers.noise) ** 2:
            limit = f"no scenario covers both that and {arm_count:,} arms: with those, {limit}"
        yield "noise", f"{fact} {limit}."


def blank_warnings(used: int) -> FailedChecks:
    """Give the warning for an experiment in which all rewards were equal."""
    yield (
        "tie",
        f"No reward differed in the {used:,} samples used, so the arms are tied and any answer "
        "would be arbitrary. Check that rewards are being recorded.",
    )


def shortlist(arms: Integers, rewards: Floats, direction: Direction) -> list[int]:
    """Return the arms whose mean is within two standard errors of the leader's, best first."""
    squares, counts = _squared_deviations(arms, rewards), np.bincount(arms)
    noise = math.sqrt(squares.mean()) if len(squares) else math.inf
    pulled = np.flatnonzero(counts)
    means = oriented(np.bincount(arms, rewards)[pulled] / counts[pulled], direction)
    order = np.argsort(-means, kind="stable")
    errors = noise * np.sqrt(1 / counts[pulled[order[0]]] + 1 / counts[pulled[order]])
    return [int(arm) for arm in pulled[order][means.max() - means[order] <= 2 * errors]]


def _squared_deviations(arms: Integers, rewards: Floats) -> Floats:
    """Return each reward's squared deviation from its arm's mean.

    Each is scaled by n / (n − 1), which makes it an unbiased estimate of the variance. Arms with a
    single reward are left out.
    """
    counts = np.bincount(arms)[arms]
    squares = (rewards - np.bincount(arms, rewards)[arms] / counts) ** 2
    return np.asarray((squares * counts)[counts > 1] / (counts[counts > 1] - 1))
