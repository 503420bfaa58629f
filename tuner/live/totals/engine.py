"""Takes the totals that a caller passes to `Experiment.tell_round`, and appends them to the log.

Totals sum up each arm's results in one round, as a count, a mean and a variance. The log is the
experiment's CSV file, if it has one. The engine checks a new round before anything is written,
since this package never edits a row afterwards. It also adds the round to the totals in memory, on
which its `TotalsDecider` runs the rule.
"""

import contextlib
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError
from tuner.live.arguments import number
from tuner.live.log import Log
from tuner.live.totals.data import NO_LINE, RoundTotals
from tuner.live.totals.decider import TotalsDecider
from tuner.live.totals.moments import Moments
from tuner.naming import bare_name
from tuner.sampling.rounds.feed import COUNT, MEAN
from tuner.sampling.tuned import Tuned
from tuner.tables.column import Column
from tuner.tables.reading import RESULT_KEYS, columns_in
from tuner.tables.table import Table
from tuner.tables.timeline import Timeline, is_date, timeline

# A round of this many samples is unlikely to repeat the last round's totals by chance.
_MANY_SAMPLES = 100
# A round's label is its name, such as a date. This many of the latest labels are enough to show how
# the log spells them.
_LAST_ROUNDS = 3


class TotalsEngine:
    how_to_go_on = (
        "This rule samples its arms together, in rounds. Its log has rounds, so split the next as "
        "peek() says, and call tell_round."
    )

    def __init__(
        self, tuned: Tuned, totals: RoundTotals, log: Log, columns: Mapping[str, Any]
    ) -> None:
        """Start from the `totals` so far.

        `columns` says which column of the log holds what, as in {"arm": "variant"}.
        """
        self.totals, self.setup, self._log, self._columns = totals, totals.setup, log, {**columns}
        self.decider = TotalsDecider(tuned, totals)

    def tell_round(self, results: Mapping[Any, Any], label: object) -> None:
        """Add one round's results, which are by arm. The caller must hold the log's lock."""
        run, totals, setup = self.decider.played().run, self.totals, self.setup
        name = totals.rounds.name
        if run.status != "continue":
            raise InputError(f"The experiment has ended, so it needs no other {name}. See peek().")
        told = {
            setup.place_of(arm): _figures_of(arm, result)
            for arm, result in results.items()
            if bare_name(arm) not in setup.withdrawn
        }
        if lacking := sorted(setup.arms[arm] for arm in run.survivors if arm not in told):
            raise InputError(
                f"This {name} lacks {', '.join(lacking[:10])}. It needs every arm in `share`."
            )
        new, lines = np.zeros((len(setup.arms), 3)), np.full(len(setup.arms), NO_LINE)
        new[[*told]] = [(x["count"], x["mean"], x["variance"]) for x in told.values()]
        text = self._next_label(new) if label is None else str(label).strip()
        latest = self._timeline([*totals.labels[-_LAST_ROUNDS:], text])
        is_in_order = latest.places[-1] == len(latest.labels) - 1
        # The new round is not the latest in time, so check it against all earlier labels for a
        # duplicate.
        if not is_in_order:
            self._timeline([*totals.labels, text])
        starts = self._log.append(self._rows(told, text))
        if self._log.path:
            lines[[*told]], totals.source = starts, self._log.path
            if not is_in_order:  # The next call then reads the file again, which sorts its rounds.
                self._log.forget()
        if len(latest.labels) - 1 in latest.after_gaps:
            totals.after_gaps.append(len(totals.labels))
        totals.labels.append(latest.labels[latest.places[-1]])
        totals.metric = Moments(np.vstack([totals.metric.plain, new[None]]))
        totals.lines, totals.complete = np.vstack([totals.lines, lines]), len(totals.labels)
        self.decider.changed()

    def _rows(self, told: Mapping[int, dict[str, float]], label: str) -> list[dict[str, Any]]:
        """Return a row for each arm, in the log's own columns.

        A new log gets the columns successes and trials if every arm's results came in that form,
        and otherwise count, mean and sd.
        """
        names = self._columns
        if not self._log.path:
            return [{} for _ in told]
        if names.keys().isdisjoint(RESULT_KEYS):
            are_rates = all("successes" in figures for figures in told.values())
            names |= {x: x for x in ("successes trials" if are_rates else "count mean sd").split()}
        keys = [key for key in RESULT_KEYS if key in names]
        fits = all(figures.keys() >= {*keys} for figures in told.values())
        if names.get("cumulative") or not fits:
            held = "running totals" if fits else " and ".join(columns_in(names, keys))
            raise InputError(
                f"{self._log.path} holds {held}, and these results cannot be written that way. "
                "Add its rows yourself."
            )
        return [
            {names.get("round", "round"): label, names.get("arm", "arm"): self.setup.arms[arm]}
            | {names[key]: figures[key] for key in keys}
            for arm, figures in told.items()
        ]

    def _next_label(self, new: Floats) -> str:
        """Return the next number, as the label of a round that came without one.

        Refuse totals that equal those of the last round, since the call is then probably a retry.
        """
        totals, name, is_told = self.totals, self.totals.rounds.name, new[:, COUNT] > 0
        if not totals.labels:
            return "1"
        last, sums = totals.labels[-1], new[:, COUNT] * new[:, MEAN]
        # Small whole numbers, such as 1 success in 2 trials, may well come twice in a row.
        may_repeat = new[:, COUNT].sum() < _MANY_SAMPLES and np.allclose(sums, sums.round())
        if not may_repeat and np.allclose(new[is_told], totals.metric.plain[-1, is_told], 1e-9, 0):
            raise InputError(
                f"These are the very totals of {name} {last}, as from a retry, so they were not "
                f"added. If they are of a new {name}, name it with round=."
            )
        if not last.isdecimal() or is_date(last):
            raise InputError(f"The last {name} is called {last}. Name this one with round=.")
        return str(int(last) + 1)

    def _timeline(self, labels: list[str]) -> Timeline:
        """Sort the labels by time. Refuse the last if it is a repeat or is unlike the others."""
        name = self.totals.rounds.name
        refusal = f"{name.capitalize()} {labels[-1]!r} was not added"
        found = timeline_of(labels, by_day=name.casefold() == "day")
        if not found:
            raise InputError(f"{refusal}. Spell it like the others, such as {labels[0]}.")
        if len(found.labels) < len(labels):
            raise InputError(f"{refusal}: the log has it already. Each needs a name of its own.")
        return found


def timeline_of(labels: list[str], by_day: bool) -> Timeline | None:
    """Put the labels of rounds in order of time. Return None if they cannot be read together."""
    table = Table(Path(), np.arange(len(labels)), {"round": Column.of(labels)})
    with contextlib.suppress(InputError):
        if is_date(labels[0]) == is_date(labels[-1]):
            return timeline(table, "round", by_day)
    return None


def _figures_of(arm: str, result: object) -> dict[str, float]:
    """Check one arm's results, and return them in every form that a log may need.

    The keys are count, mean, variance and sd, and also successes and trials if those were given.
    """
    if isinstance(result, Mapping) and result.keys() == {"reward"}:
        result = result["reward"]
    if isinstance(result, Iterable) and not isinstance(result, Mapping | str):
        rewards = [number(f"A reward of {arm}", reward) for reward in result]
        result = {
            "count": len(rewards),
            "mean": math.fsum(rewards) / max(len(rewards), 1),
            "variance": np.var(rewards, ddof=1) if len(rewards) > 1 else 0,
        }
    given = result if isinstance(result, Mapping) else {}
    x = {key: number(f"{key} of {arm}", value) for key, value in given.items()}
    for key in x.keys() & {"successes", "trials", "count"}:
        if x[key] < 0 or not x[key].is_integer():
            raise InputError(f"{key} of {arm} must be a whole number, 0 or more, not {x[key]:g}.")
    if x.keys() == {"successes", "trials"}:
        if (won := x["successes"]) > (size := x["trials"]):
            raise InputError(f"{arm} has more successes than trials. Are the two swapped?")
        rate = won / max(size, 1)
        x |= {"count": size, "mean": rate, "variance": won * (1 - rate) / max(size - 1, 1)}
    elif x.keys() not in ({"count", "mean", "sd"}, {"count", "mean", "variance"}):
        raise InputError(
            f'The results of {arm} must look like {{"successes": 131, "trials": 3000}}, '
            '{"count": 3000, "mean": 1.2, "sd": 8.5}, or a list of rewards.'
        )
    if (spread := x.get("sd", x.get("variance", 0))) < 0:
        raise InputError(f"The spread of {arm} is negative, which none can be.")
    variance = (spread**2 if "sd" in x else spread) * (x["count"] > 1)
    return x | {"variance": variance, "sd": math.sqrt(variance)}
