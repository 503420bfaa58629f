"""A space for rules that choose every pull."""

from pathlib import Path

from tuner.starter.pilot import Pilot
from tuner.starter.pointers import to_minimize, to_rounds
from tuner.starter.tolerance import rounded, share_of
from tuner.starter.wishes import Wishes, raised
from tuner.starter.writing import path_from, written
from tuner.tables.understanding import Understanding

_MOST_ARMS_TO_SCAN = 200
_CERTIFICATION_WORK = 6e8  # in pulls


def from_nothing(wishes: Wishes) -> str:
    return written("starter", wishes, guard=wishes.guard)


def from_pilot(found: Understanding, wishes: Wishes, folder: Path) -> str:
    """A space file that is to lie in `folder`. Its doubts are also raised as warnings."""
    pilot, columns = Pilot(found, found.rows, wishes), found.columns
    source, noise, rate = pilot.source, pilot.noise, pilot.rare_rate
    tolerance, reason, doubt = pilot.tolerance_below_the_gaps()
    per_arm = max((noise / tolerance) ** 2, 10)  # the pulls that bring an arm's error down to that
    runs = _CERTIFICATION_WORK / (2 * per_arm * source.arms)
    return written(
        "pilot",
        wishes,
        **pilot.account(),
        path=path_from(folder, found.rows.table.path),
        is_added_up=columns.is_totalled
        and not columns.cumulative
        and len(source.population.means) < len(found.rows.arms),
        doubts=raised(*found.doubts, to_rounds(found), to_minimize(pilot.measures, wishes), doubt),
        guard=wishes.guard,
        arms=source.arms,
        sigma=rounded(noise, 2),
        rate=rate and rounded(rate, 2),
        warmup=rate and round(rounded(3 / rate, 2)),
        tolerance=tolerance,
        share=share_of(pilot.mean, tolerance),
        reason=reason,
        max_samples=min(round(rounded(100 * per_arm * source.arms, 1)), 10**12),
        runs=round(rounded(min(max(runs, 1000), 20_000), 1)),
        per_arm=min(round(rounded(per_arm, 1)), 10**10),
        can_scan=source.arms <= _MOST_ARMS_TO_SCAN,
    )
