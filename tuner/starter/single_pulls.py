"""Writes a space file for rules that choose the arm for every single sample, or "pull".

The tolerance is how close to the best arm's mean an answer must be to count as correct, and the
noise is the standard deviation of one reward.
"""

from tuner.question import Question
from tuner.starter.options import InitOptions
from tuner.starter.pilot import Pilot
from tuner.starter.tolerance import rounded
from tuner.starter.writing import written

# The file tunes the rule `heuristic`, and lists others to compare it with. One of those is
# `top_two` for up to this many arms, and `lil_ucb` for more.
_MOST_ARMS_TO_SCAN = 200
# The number of runs for the certificate is chosen to simulate about this many pulls in all, but is
# kept from 1,000 to 20,000.
_CERTIFICATION_WORK = 6e8


def from_nothing(options: InitOptions) -> str:
    """Return a general space file with example problems, for the user to edit."""
    return written(
        "single_pulls",
        options,
        tolerance=0.02,
        mean=0,
        reason="for rates that are 0.05 apart",
        max_samples=10**6,
        runs=None,
        rate=None,
    )


def from_pilot(pilot: Pilot) -> str:
    """Return the space file for a pilot, with ranges to search that are scaled by its noise."""
    found, reading = pilot.found, pilot.found.reading
    if pilot.rounds and not reading.group and pilot.rounds.is_reversed_by_pooling():
        raise Question(
            f"The split of traffic changes with {reading.round}, and adding up the rows changes "
            "the order of the arms (Simpson's paradox). A rule that samples in rounds "
            "allows for that.",
            [{"group": reading.round}],
        )
    source, noise, rate = pilot.source, pilot.noise, pilot.rare_rate
    tolerance, reason = pilot.tolerance_below_the_gaps()
    # This many pulls bring the standard error of an arm's mean down to the tolerance.
    per_arm = max((noise / tolerance) ** 2, 10)
    runs = _CERTIFICATION_WORK / (2 * per_arm * source.arms)
    has_parts = reading.is_totalled and source.arms < len(found.rows)
    return written(
        "single_pulls",
        pilot.options,
        tolerance,
        pilot.mean,
        **pilot.account(),
        is_added_up=has_parts and not reading.cumulative,
        arms=source.arms,
        sigma=rounded(noise, 2),
        rate=rate and rounded(rate, 2),
        # After 3 / rate pulls, an arm has shown the rare outcome with a chance of 95%.
        warmup=rate and round(rounded(3 / rate, 2)),
        reason=reason,
        max_samples=min(round(rounded(100 * per_arm * source.arms, 1)), 10**12),
        runs=round(rounded(min(max(runs, 1000), 20_000), 1)),
        per_arm=min(round(rounded(per_arm, 1)), 10**10),
        can_scan=source.arms <= _MOST_ARMS_TO_SCAN,
    )
