"""A real experiment, whose whole state is its log and a seed."""

import numbers
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from rich.console import Console

from tuner.errors import InputError, InputWarning
from tuner.live.arguments import Context, listed, number, whole
from tuner.live.checks import with_remedies
from tuner.live.contextual import ContextualDecider
from tuner.live.decider import Decider, Position, Pull
from tuner.live.decision import Decision, with_names
from tuner.live.naming import name_of
from tuner.live.progress import showing_progress
from tuner.live.rounds import decider_of_rounds
from tuner.live.rounds.page import check_page_name, write_page
from tuner.live.running import Limits, Run, alone_on
from tuner.live.sequential import SequentialDecider
from tuner.live.setup import Setup
from tuner.live.wording import Wording
from tuner.sampling.tuned import Tuned
from tuner.space.config_file import ConfigSource, load_tuned
from tuner.tables.formats import TableSource, path_of, read
from tuner.tables.reading import ColumnOptions, given_columns

_DECIDERS: dict[str, Callable[[Tuned, Setup], Decider]] = {
    "sequential": SequentialDecider,
    "contextual": ContextualDecider,
    "rounds": decider_of_rounds,
}
_MOST_AT_ONCE = 10_000_000


class Experiment:
    """Runs a tuned configuration on real rewards.

    `config` is a best.json, an export, or its content. `log` is a CSV file with the columns `arm`
    and `reward`, which may not exist yet; without it, the log is kept in memory. `arms` are names,
    in any order. Keep `seed` the same throughout: it shuffles them. `arm` and `reward` give those
    columns other names. The rule goes on without the `withdrawn` arms, and skips their rows.

    In rounds, `control` names the incumbent, and `items` lists the shared test items. If
    either is a dict, `score` gets its keys, and a score is paid for anew once its value is edited.
    `uneven_split` says that you chose to split the traffic unevenly. The log's columns are
    recognised, and it may name the arms. The other keywords name columns as in `init`.
    """

    def __init__(
        self,
        config: ConfigSource,
        log: "TableSource | None" = None,
        arms: Iterable[str] | None = None,
        *,
        seed: int = 0,
        allow_code: bool = False,
        withdrawn: Iterable[str] | None = None,
        control: str | None = None,
        items: Iterable[object] | None = None,
        uneven_split: bool = False,
        **columns: Unpack[ColumnOptions],
    ) -> None:
        tuned, given = load_tuned(config, allow_code), given_columns(columns)
        sheet, maximize = given.pop("sheet", None), given.pop("maximize", False)
        if maximize and tuned.direction == "minimize":
            raise InputError("This rule was tuned to minimize, so it has no use for --maximize.")
        seed = whole("seed", seed, 0, 2**63 - 1)
        left_out = [withdrawn] if isinstance(withdrawn, str) else withdrawn
        gone = [] if left_out is None else [_name(arm) for arm in left_out]
        named = listed("arms", arms)
        setup = Setup(
            None if log is None else path_of(log) or read(log),
            [],
            gone,
            seed,
            given,
            None if control is None else _name(control),
            listed("items", items),
            {_name(arm): arm for arm in named or []},
            uneven_split,
            sheet,
            tuned.reading,
            maximize or tuned.direction == "minimize",
            arm_values=_values(arms),
            item_values=_values(items),
        )
        names = [*map(_name, named or [])]
        decider = _DECIDERS[tuned.configuration.algorithm.setting]
        self._decider = decider(tuned, setup if named is None else setup.with_arms(names))
        setup.check_withdrawn()
        self._arms = self._decider.arms
        self._log, self._originals = setup.log, setup.originals or {}
        self._warned: set[str] = set()

    def ask(self, n: int = 1, *, context: Context | None = None) -> list[Pull]:
        """The names of up to `n` arms to pull, which are logged as pending.

        There are fewer if the rule may stop before it needs more, and none once it has. A
        contextual rule needs the `context` of the pull, as raw features in order or by name.
        """
        self._decider = self._decider.for_pulls(is_asked=True)
        self._warn(self._decider.doubts())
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
        self._decider = self._decider.for_pulls(is_asked=True)
        self._decider.tell(pulls, rewards)

    def tell_round(self, results: Mapping[str, Any], *, round: object = None) -> None:
        """Log what each surviving arm gave in a round, which `round` may name, as by its date.

        An arm has {"successes": 131, "trials": 3000}, {"count": 3000, "mean": 1.2, "sd": 8.5} or a
        list of rewards. With shared items it has {item: score}, for as many as are at hand.
        """
        if not isinstance(results, Mapping) or not results:
            raise InputError("tell_round needs a dict with each surviving arm's results.")
        self._decider.tell_round(results, round)

    def run(
        self,
        score: Callable[..., Any],
        *,
        jobs: int = 1,
        retries: int = 3,
        max_calls: int | None = None,
        max_cost: float | None = None,
        report: str | Path | None = None,
        progress: bool = True,
    ) -> dict[str, Any]:
        """Call `score(arm)` for each reward until the rule stops. With shared items it is
        `score(arm, item)`. It is plain or async, and returns a number or {"score": …, "cost": …}.

        `jobs` calls run at once. That never changes the answer, but some may be spare. A call that
        raises gets `retries` more tries. At `max_calls` or `max_cost` it ends as inconclusive.
        Each result is logged as it arrives. After an exception or Ctrl-C, run it again to resume.

        It returns what `peek` does, with this run's `calls`, `cost` and `failures`. `report` names
        a page to write.
        """
        limits = Limits.of(jobs, retries, max_calls, max_cost)
        if not callable(score):
            raise InputError(f"score must be a function that returns a reward, not {score!r}.")
        if report is not None:
            check_page_name(Path(report))
        decider = self._decider = self._decider.for_pulls(is_asked=True)
        console = Console(stderr=True, quiet=not progress, highlight=False, markup=False)
        decider.begin_run()
        with alone_on(self._log), showing_progress(console, decider.left) as show:
            run = Run(decider, score, limits, lambda: self._warn(decider.doubts()), show)
            run.to_the_end()
        decision = run.ending(self._decision(1, None))
        console.print("\n".join(Wording(decision).summary), soft_wrap=True)
        if report is not None:
            write_page(Path(report), decision, decider.course())
        return self._state(decision)

    def peek(self, n: int = 1, *, context: Context | None = None) -> dict[str, Any]:
        """What `tune next --json` prints: the status, and what `ask` would pull."""
        return self._state(self._decision(n, context))

    def decision(self, n: int = 1, *, context: Context | None = None) -> Decision:
        """The same as a typed record. Neither logs anything."""
        return self._decision(n, context)

    def report(self, output: str | Path) -> Path:
        """Write one offline HTML page on an experiment in rounds, and return its path."""
        path, course = Path(output), self._decider.course()
        write_page(path, self._decision(1, None), course)
        return path

    def recommend(self, context: Context) -> str:
        """The best arm for a new `context`, once a contextual rule has spent its budget."""
        position, doubts = self._position(self._decider)
        if position.status != "done":
            raise InputError("The experiment has not spent its budget yet. Go on with ask().")
        if doubts:
            raise InputError(f"No arm is recommended. {' '.join(doubts)}")
        return self._arms[self._decider.position(1, context).chosen[0]]

    @property
    def status(self) -> str:
        """One of "continue", "done", "inconclusive" at max_samples, or "withheld": see `peek`."""
        position, doubts = self._position(self._decider)
        return "withheld" if doubts and position.status == "done" else position.status

    @property
    def best(self) -> str | None:
        """The answer, once it is done."""
        position, doubts = self._position(self._decider)
        is_named = position.chosen and not doubts
        return self._as_given(self._arms[position.chosen[0]]) if is_named else None

    @property
    def pending(self) -> list[Pull]:
        """The pulls that were requested and have no reward yet."""
        return self._decider.pending()

    def _state(self, decision: Decision) -> dict[str, Any]:
        return with_names(decision.state(), self._as_given, lambda item: item)

    def _as_given(self, name: Any) -> Any:
        """Numbers stay names, as they are where the log lists the arms."""
        given = self._originals.get(name, name) if isinstance(name, str) else name
        return name if isinstance(given, numbers.Number) else given

    def _decision(self, n: int, context: Context | None) -> Decision:
        decider = self._decider.for_pulls(is_asked=whole("batch", n, 1, _MOST_AT_ONCE) > 1)
        position, doubts = self._position(decider, n, context, depth=5)
        return decider.decision(position).checked(doubts)

    def _position(
        self, decider: Decider, n: int = 1, context: Context | None = None, depth: int = 4
    ) -> tuple[Position, list[str]]:
        decider = decider.for_pulls(is_asked=False)
        position = decider.position(n, context)
        doubts = decider.doubts() | position.doubts
        return position, self._warn(doubts, depth)

    def _warn(self, doubts: dict[str, str], depth: int = 3) -> list[str]:
        """Of each kind once, when it arises. The user's line lies `depth` calls up."""
        doubts = with_remedies(doubts, self._decider.tuned, self._decider.setup)
        for kind, doubt in doubts.items():
            if kind not in self._warned:
                warnings.warn(doubt, InputWarning, stacklevel=depth)
                self._warned.add(kind)
        return list(doubts.values())


def _name(value: object) -> str:
    return name_of(value).strip()


def _values(given: object) -> dict[str, object] | None:
    return {_name(key): x for key, x in given.items()} if isinstance(given, Mapping) else None
