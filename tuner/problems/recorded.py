"""Problems with `family: data`, whose simulated rewards are modelled on a table of the user's.

The table is called a *pilot*: data from one or more earlier experiments, with a row for each reward
or with totals for each arm, such as its visitors and its conversions. `tables/` reads it, this file
checks it, and `resampling.py` turns it into a distribution.
"""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import numpy as np

from tuner.errors import InputWarning, suggest
from tuner.problems.direction import Direction, oriented
from tuner.problems.distribution import Distribution
from tuner.problems.problem import MOST_ARMS, Problem, ProblemInFile
from tuner.problems.resampling import Histogram, resampling, summarised
from tuner.problems.terms import Terms
from tuner.schema import Mistake, Text, shown
from tuner.tables.applying import apply
from tuner.tables.cells import essence, plain
from tuner.tables.codes import codes_of, combined, first_rows
from tuner.tables.formats import read_as
from tuner.tables.observations import Amounts, Observations
from tuner.tables.pilot_rounds import PilotRounds
from tuner.tables.reading import Reading
from tuner.tables.suggesting import totals

_TOTAL_ROWS = {"total", "totals", "grand total", "sum"}
_LEAVE_OUT = "Delete it, or list it under `skip`."


class Recorded(Reading, ProblemInFile):
    """The keys of the family `data`. Those that say how to read the table come from `Reading`."""

    single_values: ClassVar[set[str]] = {*Problem.single_values, "rewards", "distinct"}

    # If this is false, the observed means count as the true ones. Otherwise each run draws its true
    # means from their Bayesian posterior, which allows for the noise in the observed ones.
    uncertainty: bool = True
    control: Text | None = None

    def from_file(self, file: Path, terms: Terms) -> Distribution:
        reading = self.without_denials()
        reading.check()
        pilot = apply(read_as(file, reading), reading)
        # If the arms' shares of the traffic changed between rounds, a good round would favour the
        # arms that had most of it. So only a comparison within rounds is fair.
        fair = PilotRounds.of(pilot).comparable if self.round and terms.rounds else pilot
        distribution = self.distribution_of(fair, terms)
        for warning in self._warnings(pilot):
            warnings.warn(warning, InputWarning, stacklevel=2)
        return distribution

    def distribution_of(self, pilot: Observations, terms: Terms) -> Distribution:
        """Turn a pilot that has been read into a distribution, or refuse an arm that is unfit."""
        # Each key is the pair of an experiment's name and an arm's name.
        keys, amounts = pilot.by_arm
        experiments: dict[str, list[int]] = defaultdict(list)
        for place, (group, _) in enumerate(keys):
            experiments[group].append(place)
        for places in experiments.values():
            everything = amounts.size[places].sum()
            for place in places:
                if flaw := _flaw(keys[place][1], amounts.size[place], len(places), everything):
                    row = pilot.rows[np.argmax(pilot.series == place)]
                    raise pilot.table.error(row, self.arm or keys[place][1], flaw)
        controls = [
            place
            for group, places in experiments.items()
            for place in control_among([keys[k][1] for k in places], self.control, terms, group)
        ]
        if pilot.outcomes:
            seen = _histograms(pilot, terms.direction)
            histograms = [[seen[place] for place in places] for places in experiments.values()]
            return resampling(histograms, self.uncertainty, terms.tolerance, controls)
        amounts = amounts._replace(mean=oriented(amounts.mean, terms.direction))
        summaries = [Amounts(*(x[places] for x in amounts)) for places in experiments.values()]
        return summarised(summaries, self.uncertainty, terms.tolerance, controls)

    def _warnings(self, pilot: Observations) -> Iterator[str]:
        """Yield a warning for each sign that the keys do not describe the table as was meant.

        The table is still read as the keys say, because the user chose them.
        """

        def about(name: str, problem: str) -> str:
            row = pilot.rows[pilot.arms.first_row(name)]
            return str(pilot.table.error(row, self.arm or name, f"{shown(name)} {problem}"))

        # Two names that differ only in details, such as their case, may mean the same arm.
        firsts: dict[str, str] = {}
        twins = [(x, firsts.setdefault(essence(x), x)) for x in pilot.arms.names if self.arm]
        for name, other in [pair for pair in twins if pair[0] != pair[1]][:1]:
            yield about(name, f"counts as different from {shown(other)}. If not, spell them alike.")
        if not (self.arm and self.is_totalled):
            return
        if self.skip is None:
            for name in totals.summed_totals(pilot.table, self, [self.arm]).get(self.arm, ()):
                yield about(name, f"counts as an arm, but is the sum of the others. {_LEAVE_OUT}")
        if self.cumulative is None and totals.only_grow(pilot, pilot.series):
            problem = "has rows that only grow, and were added up. Say `cumulative: true` if they"
            yield about(pilot.arms.names[0], f"{problem} are running totals, and `false` if not.")


def _histograms(pilot: Observations, direction: Direction) -> list[Histogram]:
    """Count how often each arm gave each reward. The arms are in the order of `pilot.by_arm`."""
    histograms: list[Histogram] = [Counter() for _ in pilot.by_arm[0]]
    for rewards, times in pilot.outcomes:
        cells = combined([pilot.series, codes_of(rewards)])
        rows = first_rows(cells)
        seen = pilot.series[rows], oriented(rewards[rows], direction), np.bincount(cells, times)
        # Sorting makes the rounding of later sums independent of the order of the rows.
        order = np.argsort(rewards[rows])
        for place, reward, n in zip(*(x[order].tolist() for x in seen), strict=True):
            histograms[place][reward] += n
    return histograms


def control_among(arms: list[str], name: str | None, terms: Terms, group: str = "") -> list[int]:
    """Return the position of the control `name` among the `arms`, in a list of one.

    The list is empty if the problem names no control, or if the space file does not ask for one.
    `group` is the experiment's name, for the message if the arm is not found.
    """
    if name is None:
        return []
    alike = [k for k, arm in enumerate(arms) if plain(arm) == plain(name)]
    if name not in arms and len(alike) != 1:
        where = f" of {shown(group)}" if group else ""
        advice = suggest(name, arms[:50])
        raise Mistake(("control",), f"{shown(name)} is not one of the arms{where}. {advice}")
    if not terms.control:
        problem = f"The control {shown(name)} counts as any other arm without `control: true`."
        warnings.warn(problem, InputWarning, stacklevel=2)
        return []
    return [arms.index(name)] if name in arms else alike


def _flaw(arm: str, size: float, arms: int, everything: float) -> str | None:
    """Return the reason why an arm cannot be used, or None if it can.

    The arm has `size` observations. Its experiment has `arms` arms, which have `everything`
    observations together. So an unnamed arm with exactly half of those is probably a row of totals.
    """
    if not size:
        return f"{arm!r} has no observations. Delete its row."
    if not 2 <= arms <= MOST_ARMS:
        return f"its experiment has {arms} arm(s), and needs 2 to {MOST_ARMS:,}."
    if arm.casefold() in _TOTAL_ROWS or (not arm and 2 * size == everything):
        return f"{arm!r} looks like a sum of the other rows. {_LEAVE_OUT}"
    return None
