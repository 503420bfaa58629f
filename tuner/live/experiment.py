"""A real experiment, whose whole state is its log and a seed."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tuner.errors import InputError, InputWarning
from tuner.live.arguments import Context, number, whole
from tuner.live.contextual import ContextualDecider
from tuner.live.decider import Decider, Decision, Pull
from tuner.live.sequential import SequentialDecider
from tuner.space.config_file import ConfigSource, load_tuned

_DECIDERS: dict[str, type[Decider]] = {
    "sequential": SequentialDecider,
    "contextual": ContextualDecider,
}
_MOST_AT_ONCE = 10_000_000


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
        tuned, path = load_tuned(config, allow_code), None if log is None else Path(log)
        decider = _DECIDERS[tuned.configuration.algorithm.setting]
        self._decider = decider(tuned, path, arms, whole("seed", seed, 0, 2**63 - 1))
        self._arms = self._decider.arms
        self._warnings: dict[str, str] = {}

    def ask(self, n: int = 1, *, context: Context | None = None) -> list[Pull]:
        """The names of up to `n` arms to pull, which are logged as pending.

        There are fewer if the rule may stop before it needs more, and none once it has. A
        contextual rule needs the `context` of the pull, as raw features in order or by name.
        """
        self._warn()
        return self._decider.ask(whole("batch", n, 1, _MOST_AT_ONCE), context)

    def tell(self, arm: str | Sequence[str], reward: float | Iterable[float]) -> None:
        """Log the `reward` of a pull from `ask`, or the rewards of a list of them.

        A plain name stands for that arm's oldest pending pull, or else for a new one.
        """
        is_one = isinstance(arm, str) or not isinstance(arm, Iterable)
        pulls: list[Any] = [arm] if is_one else list(arm)
        rewards = [
            number("reward", x) for x in (reward if isinstance(reward, Iterable) else [reward])
        ]
        if len(pulls) != len(rewards):
            raise InputError(f"There are {len(pulls)} pull(s), but {len(rewards)} reward(s).")
        self._decider.tell(pulls, rewards)

    def peek(self, n: int = 1, *, context: Context | None = None) -> dict[str, Any]:
        """What `tune next` prints: the status, and what `ask` would pull. It logs nothing."""
        decision = self._decide(n, context)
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
        if self.status != "done" or (best := self._decide(1, context).best) is None:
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
        return self._decider.pending()

    def _decide(self, n: int, context: Context | None) -> Decision:
        self._warn()
        return self._decider.decide(whole("batch", n, 1, _MOST_AT_ONCE), context)

    def _warn(self) -> None:
        """Of each doubt once, when it arises."""
        current = self._decider.doubts()
        for kind in current.keys() - self._warnings.keys():
            warnings.warn(current[kind], InputWarning, stacklevel=4)
        self._warnings = current
