"""Requests pulls and logs their results, for `Experiment.ask` and `Experiment.tell`.

A pull is one try of an arm, and is pending from its request until its reward is passed to `tell`. A
decider runs the rule on the pulls so far, to find its answer or its next pulls. Which decider is
used depends on how the rule takes samples: one at a time, one at a time with a context, or in
rounds.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any

from tuner.errors import InputError
from tuner.live.log import Log
from tuner.live.pulls.contextual import ContextualDecider
from tuner.live.pulls.data import Pull, PullColumns, Pulls
from tuner.live.pulls.decider import PullDecider
from tuner.live.pulls.in_rounds import InRoundsDecider
from tuner.live.pulls.sequential import SequentialDecider
from tuner.live.setup import Setup
from tuner.sampling.tuned import Tuned
from tuner.tables.table import Table

_DECIDERS: dict[str, type[PullDecider]] = {
    "sequential": SequentialDecider,
    "contextual": ContextualDecider,
    "rounds": InRoundsDecider,
}


class PullsEngine:
    """Keeps the log, the `Pulls` and the decider in step.

    Methods that write must be called inside `Log.locked`.
    """

    def __init__(
        self, tuned: Tuned, setup: Setup, log: Log, table: Table | None, columns: PullColumns
    ) -> None:
        self._log, self._columns, self.setup = log, columns, setup
        self.pulls = Pulls(setup, table, columns, log)
        self.decider = _DECIDERS[tuned.configuration.algorithm.setting](tuned, setup, self.pulls)
        why = "Its log has a row for each pull" if tuned.rounds else "It does not run in rounds"
        self.how_to_go_on = f"{why}, so go on with ask and tell."

    def ask(self, requests: int, features: Sequence[float] = ()) -> list[Pull]:
        """Return up to `requests` pulls that the rule wants next, and log them as pending."""
        if self._columns.features and not features:
            raise InputError(
                "This rule needs the context of each pull. Use ask and tell, with context=."
            )
        log, arms = self._log, self.decider.position(requests, features).pulls
        log.append([self._columns.row(log, self.setup.arms[k], None, features, None) for k in arms])
        self.decider.changed()
        return [self._pull(self.pulls.request(arm, features)) for arm in arms]

    def tell(self, told: Sequence[object], rewards: Sequence[float]) -> None:
        """Log a reward for each of `told`, which are `Pull`s or plain names of arms."""
        log, pulls, width = self._log, self.pulls, len(self._columns.features)
        self.decider.check([("A reward", end(rewards, default=0)) for end in (min, max)])
        arms = [*map(self.setup.place_of, told)]
        places = self._places_of(told, arms)
        if width and None in places:
            raise InputError("That arm has no pending pull. Call ask(context=…) first.")
        results = [*zip(arms, places, rewards, strict=True)]
        contexts = (pulls.contexts[(k or 0) * width : ((k or 0) + 1) * width] for k in places)
        lines = log.append(
            [
                self._columns.row(log, self.setup.arms[arm], reward, context, place)
                for (arm, place, reward), context in zip(results, contexts, strict=True)
            ]
        )
        for (arm, place, reward), line in zip(results, lines, strict=True):
            pulls.receive(pulls.request(arm) if place is None else place, reward, log.place(line))
        self.decider.changed()

    def pending(self) -> list[Pull]:
        return [*map(self._pull, self.pulls.pending)]

    # `ScoringRun`, which calls the user's `score` function until the rule stops, uses the next four
    # methods. Each `call` here is a `Pull`.

    def next_calls(self, jobs: int, busy: Sequence[Any]) -> list[Pull]:
        """Return up to `jobs` pulls to make, or none while earlier ones are under way (`busy`).

        Pulls that were left pending come before new ones.
        """
        if busy:
            return []
        if (pulls := self.pending()) and not self._columns.features:
            return pulls[:jobs] if self.decider.position().status == "continue" else []
        return self.ask(jobs)

    def arguments(self, call: Any) -> tuple[Any, ...]:
        return (call,)

    def record(self, call: Any, reward: float) -> None:
        self.tell([call], [reward])

    def go_on_without(self, call: Any, error: Exception) -> bool:
        """Raise `error` to end the run, since leaving out failed pulls would bias their arm."""
        raise error

    def _pull(self, place: int) -> Pull:
        pull = Pull(self.setup.arms[self.pulls.arms[place]])
        pull.place = place
        return pull

    def _places_of(self, told: Sequence[object], arms: list[int]) -> list[int | None]:
        """Return the place (index) of the pending pull that each result belongs to.

        A `Pull` knows its place. A plain name takes its arm's oldest pending pull that is left, and
        gets None if there is none, which makes it a new pull.
        """
        pending = {place: self.pulls.arms[place] for place in self.pulls.pending}
        for pull, arm in zip(told, arms, strict=True):
            if isinstance(pull, Pull) and pending.pop(pull.place, None) != arm:
                raise InputError(f"That pull of {pull} is not pending. Was it reported already?")
        queues: dict[int, deque[int]] = defaultdict(deque)
        for place, arm in pending.items():
            queues[arm].append(place)
        return [
            pull.place if isinstance(pull, Pull) else queues[arm].popleft() if queues[arm] else None
            for pull, arm in zip(told, arms, strict=True)
        ]
