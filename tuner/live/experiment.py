"""A real experiment, whose whole state is its log and a seed."""

import math
import numbers
import warnings
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, SupportsFloat

from tuner.errors import InputError, InputWarning, suggest
from tuner.hashing import digest
from tuner.live.checks import doubts
from tuner.live.decisions import Decision, check_reward, decide, decide_in_context, tapes_of
from tuner.live.log import Log
from tuner.problems.problem import MOST_ARMS
from tuner.space.config_file import ConfigSource, load_tuned

Context = float | Iterable[float] | Mapping[str, float]

_MOST_AT_ONCE = 10_000_000


class Pull(str):
    """An arm's name. It remembers its `row` of the log, so that results can come in any order."""

    row: int


class Experiment:
    """Runs a tuned configuration on real rewards.

    `config` is a best.json, an export, or its content. `log` is a CSV file with the columns `arm`
    and `reward`, which may not exist yet; without it, the log is kept in memory. `arms` are names,
    in any order. Keep `seed` the same throughout: it shuffles them.
    """

    def __init__(
        self,
        config: ConfigSource,
        log: str | Path | None = None,
        arms: Iterable[str] | None = None,
        *,
        seed: int = 0,
        allow_code: bool = False,
    ) -> None:
        self._tuned = tuned = load_tuned(config, allow_code)
        self._seed = _whole("seed", seed, 0, 2**63 - 1)
        names = _names(tuned.encoding.arms if arms is None and tuned.encoding else arms)
        # Left as listed, ties would favour whichever arm the user thought of first.
        self._arms = sorted(names, key=lambda name: digest(self._seed, name))
        self._places = {name: place for place, name in enumerate(self._arms)}
        self._is_contextual = bool(tuned.configuration.budget)
        self._features = tuned.encoding.features if tuned.encoding else ["x"] * self._is_contextual
        self._log = Log(None if log is None else Path(log), self._arms, self._features)
        self._warnings: dict[str, str] = {}
        self._log.refresh()

    def ask(self, n: int = 1, *, context: Context | None = None) -> list[Pull]:
        """The names of up to `n` arms to pull, which are logged as pending.

        There are fewer if the rule may stop before it needs more, and none once it has. A
        contextual rule needs the `context` of the pull, as raw features in order or by name.
        """
        if self._is_contextual and context is None:
            raise InputError("This rule needs the context of each pull: ask(context=…).")
        features = self._read_context(context)
        with self._log.changing():
            arms = self._decide(n, features).pulls
            return [self._pull(self._log.request(arm, features or ())) for arm in arms]

    def tell(self, arm: str | Sequence[str], reward: float | Iterable[float]) -> None:
        """Log the `reward` of a pull from `ask`, or the rewards of a list of them.

        A plain name stands for that arm's oldest pending pull, or else for a new one.
        """
        is_one = isinstance(arm, str) or not isinstance(arm, Iterable)
        pulls: list[Any] = [arm] if is_one else list(arm)
        rewards = [
            _number("reward", x) for x in (reward if isinstance(reward, Iterable) else [reward])
        ]
        if len(pulls) != len(rewards):
            raise InputError(f"There are {len(pulls)} pull(s), but {len(rewards)} reward(s).")
        for value in rewards:
            check_reward(self._tuned, value)
        with self._log.changing():
            rows = self._rows_of(pulls)  # all are checked before any is changed
            for pull, row, value in zip(pulls, rows, rewards, strict=True):
                self._log.fill(
                    self._log.request(self._places[str(pull)]) if row is None else row, value
                )

    def peek(self, n: int = 1, *, context: Context | None = None) -> dict[str, Any]:
        """What `tune next` prints: the status, and what `ask` would pull. It logs nothing."""
        decision = self._decide(n, self._read_context(context))
        return {
            "status": decision.status,
            "pull": dict(sorted(Counter(self._arms[arm] for arm in decision.pulls).items())),
            "best": None if decision.best is None else self._arms[decision.best],
            "samples_used": decision.used,
            "pending": len(self.pending),
            "shortlist": [self._arms[arm] for arm in decision.shortlist],
            "warnings": list(self._warnings.values()),
        }

    def recommend(self, context: Context) -> str:
        """The best arm for a new `context`, once a contextual rule has spent its budget."""
        features = self._read_context(context)
        if self.status != "done" or (best := self._decide(1, features).best) is None:
            raise InputError("The experiment has not spent its budget yet. Go on with ask().")
        return self._arms[best]

    @property
    def status(self) -> str:
        """One of "continue", "done", or "inconclusive" if it reached max_samples."""
        return self._decide(1, None).status

    @property
    def best(self) -> str | None:
        """The answer, once it is done."""
        best = self._decide(1, None).best
        return None if best is None else self._arms[best]

    @property
    def pending(self) -> list[Pull]:
        """The pulls that were requested and have no reward yet."""
        self._log.refresh()
        return [self._pull(row) for row, x in enumerate(self._log.rewards) if math.isnan(x)]

    def _decide(self, n: int, context: list[float] | None) -> Decision:
        requests = _whole("batch", n, 1, _MOST_AT_ONCE)
        if self._is_contextual and requests > 1:
            raise InputError("A pull belongs to its context, so there are no batches.")
        self._log.refresh()
        tapes = tapes_of(self._log, len(self._arms))
        current = dict(doubts(self._tuned, tapes))
        for kind in current.keys() - self._warnings.keys():
            warnings.warn(current[kind], InputWarning, stacklevel=3)
        self._warnings = current
        if self._is_contextual:
            return decide_in_context(self._tuned, self._log, len(self._arms), self._seed, context)
        return decide(self._tuned, tapes, requests)

    def _pull(self, row: int) -> Pull:
        pull = Pull(self._arms[self._log.arms[row]])
        pull.row = row
        return pull

    def _rows_of(self, pulls: list[object]) -> list[int | None]:
        pending = {pull.row: str(pull) for pull in self.pending}
        for pull in pulls:
            if str(pull) not in self._places:
                raise InputError(f"There is no arm {pull!r}. {suggest(pull, self._arms[:50])}")
            if isinstance(pull, Pull) and pending.pop(pull.row, None) != pull:
                raise InputError(f"That pull of {pull} is not pending. Was it reported already?")
        queues: dict[str, deque[int]] = defaultdict(deque)
        for row, name in pending.items():
            queues[name].append(row)
        rows = [
            p.row if isinstance(p, Pull) else queues[str(p)].popleft() if queues[str(p)] else None
            for p in pulls
        ]
        if self._is_contextual and None in rows:
            raise InputError("That arm has no pending pull. Call ask(context=…) first.")
        return rows

    def _read_context(self, context: Context | None) -> list[float] | None:
        if context is None:
            return None
        if not self._is_contextual:
            raise InputError(f"{self._tuned.configuration.algorithm.name} takes no context.")
        if hasattr(context, "keys"):  # a mapping, or a row of a data frame
            named: Any = context
            values = [named[name] for name in self._features if name in named]
        else:
            values = list(context) if isinstance(context, Iterable) else [context]
        if len(values) != len(self._features):
            wanted = ", ".join(self._features[:20]) + ", …" * (len(self._features) > 20)
            raise InputError(f"A context needs {len(self._features)} feature(s): {wanted}.")
        return [_number("A feature", value) for value in values]


def _names(arms: Iterable[object] | None) -> list[str]:
    names = [] if arms is None or isinstance(arms, str) else [str(arm).strip() for arm in arms]
    if not 2 <= len(names) <= MOST_ARMS or "" in names:
        raise InputError(f"arms must be a list of 2 to {MOST_ARMS:,} names, none of them empty.")
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(f"The arm {name!r} is listed {times} times. Give each a name of its own.")
    return names


def _whole(name: str, value: object, least: int, most: int) -> int:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def _number(name: str, value: object) -> float:
    if not isinstance(value, SupportsFloat) or not abs(float(value)) < 1e15:
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(value)
