"""Logs the scores of an experiment in which all arms are scored on the same test items.

The engine adds each new score to the log and to the table of `Scores`. Its decider runs the rule on
that table, and says which cells of that table, each an arm and an item, are to be scored next.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from tuner.algorithms.rounds.challenge import CHALLENGE
from tuner.errors import InputError
from tuner.live.arguments import number
from tuner.live.checks import extremes_of
from tuner.live.log import Log
from tuner.live.scores.challenge import ChallengeDecider
from tuner.live.scores.data import Cell, Scores
from tuner.live.scores.gate import GateDecider
from tuner.live.scores.items import ItemsDecider
from tuner.live.setup import Setup
from tuner.naming import log_name
from tuner.sampling.tuned import Tuned
from tuner.tables.observations import Observations
from tuner.tables.reading import Reading
from tuner.tables.versions import GROUP, VERSION


class ScoresEngine:
    """Keeps the log, the table of scores and the decider in step.

    Methods that write must be called inside `Log.locked`.
    """

    how_to_go_on = (
        "This rule samples its arms together, in rounds. Call run(score), or score what peek() "
        "lists under `missing` and pass that to tell_round({arm: {item: score}})."
    )

    def __init__(
        self, tuned: Tuned, setup: Setup, log: Log, reading: Reading, found: Observations | None
    ) -> None:
        self._tuned, self.setup, self._log, self._reading = tuned, setup, log, reading
        self.scores = Scores(setup, reading, found, log)
        self.restart()

    def restart(self) -> None:
        """Run the rule again from its start, so that calls that have failed are asked for anew."""
        is_challenge = self._tuned.configuration.algorithm is CHALLENGE
        racing = ChallengeDecider if is_challenge else ItemsDecider
        kind = GateDecider if self.setup.item_terms.is_gate else racing
        self.decider: ItemsDecider | GateDecider = kind(self._tuned, self.setup, self.scores)

    def tell_round(self, results: Mapping[Any, Any], label: object) -> None:
        """Log scores that the user gives as {arm: {item: score}}. Any `label` is refused."""
        if label is not None or not all(isinstance(x, Mapping) for x in results.values()):
            raise InputError("With shared items, write tell_round({arm: {item: score}}).")
        scores = self.scores
        told = {
            (self.setup.place_of(arm), scores.place_of(item)): number(f"The score of {arm}", x)
            for arm, own in results.items()
            for item, x in own.items()
        }
        for (arm, item), score in told.items():
            if not math.isnan(old := scores.table[arm, item]) and old != score:
                raise InputError(
                    f"{self.setup.arms[arm]} has a score on {scores.items[item]} already: {old:g}."
                )
        self._add(told)
        self.restart()

    def log_reverts(self) -> None:
        """Add a row without a score for each candidate or item whose edit was undone.

        Each row has a version, which is a hash of its candidate and its item as they then were.
        `tune pick` sees only the log, and takes the version in a candidate's or item's last row for
        the current one. After an undone edit, that would be wrong without the new row.
        """
        self._append(dict.fromkeys(self.scores.reverted))
        self.scores.reverted = []

    # `ScoringRun`, which calls the user's `score` function until the rule stops, uses the next four
    # methods. Each `call` here is a `Cell`.

    def next_calls(self, jobs: int, busy: Sequence[Any]) -> list[Cell]:
        """Return cells to score besides the `busy` ones. Up to `jobs` calls can run at once."""
        self._add({})  # A log that cannot take a row is refused before a call is paid for.
        return self.decider.next_cells(jobs, busy)

    def arguments(self, call: Any) -> tuple[Any, ...]:
        """Return the arm and the item that the user's `score` gets for this cell."""
        name = self.setup.arms[call[0]]
        return self.setup.originals.get(name, name), self.scores.items[call[1]]

    def record(self, call: Any, reward: float) -> None:
        self._add({call: reward})
        self.decider.take(call)

    def go_on_without(self, call: Any, error: Exception) -> bool:
        """Let the rule go on without a cell whose call failed, or raise `error` if it cannot.

        Return whether this is the first time that the cell has failed.
        """
        if not self.decider.allows_failures:
            raise error
        self.decider.take(call)
        if is_new := not self.scores.were_tried[call]:
            self._add({call: None})
        return is_new

    def _add(self, told: Mapping[Cell, float | None]) -> None:
        """Log these scores, where None stands for a failed call. A cell keeps its first score."""
        scores = self.scores
        new = {cell: score for cell, score in told.items() if math.isnan(scores.table[cell])}
        for (cell, score), line in zip(new.items(), self._append(new), strict=True):
            scores.were_tried[cell] = True
            if score is not None:
                scores.table[cell] = score
                arm, item = map(log_name, (self.setup.arms[cell[0]], scores.names[cell[1]]))
                place = self._log.place(line) if self._log.path else f"{arm} on the item {item}"
                scores.extremes = extremes_of([*scores.extremes, (place, score)])

    def _append(self, rows: Mapping[Cell, float | None]) -> list[int]:
        """Write a row for each cell to the log, and return the line on which each starts."""
        scores, reading = self.scores, self._reading
        if self._log.path and not reading.reward:
            why = "it has no column of rewards, with a row for each score"
            raise InputError(f"Cannot write {self._log.path}: {why}. Add scores yourself.")
        groups = self.setup.item_terms.groups if self._log.may_hold(GROUP) else {}
        return self._log.append(
            [
                {
                    str(reading.arm): scores.logged_arms.get(arm) or log_name(self.setup.arms[arm]),
                    str(reading.item): scores.logged_items.get(item)
                    or log_name(scores.names[item]),
                    str(reading.reward): score,
                    **({VERSION: scores.version(arm, item)} if scores.has_versions else {}),
                    **({GROUP: groups[scores.names[item]]} if groups else {}),
                }
                for (arm, item), score in rows.items()
            ]
        )
