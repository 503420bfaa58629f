"""A real experiment, whose whole state is its log and a seed."""

import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from rich.console import Console

from tuner.errors import InputError
from tuner.live.arguments import Context, listed, number, whole
from tuner.live.checks import warn, with_remedies
from tuner.live.decider import Position
from tuner.live.deciders import decider_for, for_pulls
from tuner.live.decision import Decision, with_names
from tuner.live.naming import bare_name
from tuner.live.progress import showing_progress
from tuner.live.pull_log import Pull
from tuner.live.rounds.page import check_page_name, write_page
from tuner.live.running import Run, alone_on
from tuner.live.setup import Setup
from tuner.live.wording import Wording
from tuner.space.config_file import ConfigSource, load_tuned
from tuner.tables.formats import TableSource, path_of, read
from tuner.tables.reading import ColumnOptions, given_columns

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
        gone = listed("withdrawn", [withdrawn] if isinstance(withdrawn, str) else withdrawn)
        named = listed("arms", arms)
        setup = Setup(
            log=None if log is None else path_of(log) or read(log),
            columns=given,
            withdrawn=[*map(bare_name, gone or [])],
            seed=whole("seed", seed, 0, 2**63 - 1),
            control=None if control is None else bare_name(control),
            items=listed("items", items),
            originals={bare_name(arm): arm for arm in named or []},
            uneven_split=uneven_split,
            sheet=sheet,
            remembered=tuned.reading,
            knows_direction=maximize or tuned.direction == "minimize",
            arm_values=_values(arms),
            item_values=_values(items),
        )
        self._decider = decider_for(tuned, setup if named is None else setup.with_arms(named))
        setup.check_withdrawn()
        self._warned: set[str] = set()

    def ask(self, n: int = 1, *, context: Context | None = None) -> list[Pull]:
        """The names of up to `n` arms to pull, which are logged as pending.

        There are fewer if the rule may stop before it needs more, and none once it has. A
        contextual rule needs the `context` of the pull, as raw features in order or by name.
        """
        decider = self._decider = for_pulls(self._decider, is_asked=True)
        self._warn(decider.doubts())
        features = [] if context is None else decider.read_context(context)
        return decider.ask(whole("batch", n, 1, _MOST_AT_ONCE), features)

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
        self._decider = for_pulls(self._decider, is_asked=True)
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
        decider = for_pulls(self._decider, is_asked=True)
        run = Run(decider, score, jobs, retries, max_calls, max_cost)
        if report is not None:  # a page that cannot be made is refused before anything is paid for
            check_page_name(Path(report))
            decider.course()
        decider.begin_run()
        self._decider = decider
        console = Console(stderr=True, quiet=not progress, highlight=False, markup=False)
        with alone_on(decider.setup.log), showing_progress(console, decider.left) as show:
            run.to_the_end(lambda: self._warn(decider.doubts()), show)
        decision = run.ending(self.decision())
        console.print("\n".join(Wording(decision).summary), soft_wrap=True)
        if report is not None:
            write_page(Path(report), decision, decider.course())
        return self._state(decision)

    def peek(self, n: int = 1, *, context: Context | None = None) -> dict[str, Any]:
        """What `tune next --json` prints: the status, and what `ask` would pull."""
        return self._state(self.decision(n, context=context))

    def decision(self, n: int = 1, *, context: Context | None = None) -> Decision:
        """The same as a typed record. Neither logs anything."""
        decider = for_pulls(self._decider, is_asked=whole("batch", n, 1, _MOST_AT_ONCE) > 1)
        position = decider.position(n, [] if context is None else decider.read_context(context))
        return decider.decision(position).checked(self._warn(decider.doubts() | position.doubts))

    def report(self, output: str | Path) -> Path:
        """Write one offline HTML page on an experiment in rounds, and return its path."""
        course = for_pulls(self._decider, is_asked=False).course()
        write_page(Path(output), self.decision(), course)
        return Path(output)

    def recommend(self, context: Context) -> str:
        """The best arm for a new `context`, once a contextual rule has spent its budget."""
        position, doubts = self._position()
        if position.status != "done":
            raise InputError("The experiment has not spent its budget yet. Go on with ask().")
        if doubts:
            raise InputError(f"No arm is recommended. {' '.join(doubts)}")
        features = self._decider.read_context(context)
        return self._decider.arms[self._decider.position(1, features).chosen[0]]

    @property
    def status(self) -> str:
        """One of "continue", "done", "inconclusive" at max_samples, or "withheld": see `peek`."""
        position, doubts = self._position()
        return "withheld" if doubts and position.status == "done" else position.status

    @property
    def best(self) -> str | None:
        """The answer, once it is done."""
        position, doubts = self._position()
        is_named = position.chosen and not doubts
        return self._as_given(self._decider.arms[position.chosen[0]]) if is_named else None

    @property
    def pending(self) -> list[Pull]:
        """The pulls that were requested and have no reward yet."""
        return self._decider.pending()

    def _state(self, decision: Decision) -> dict[str, Any]:
        return with_names(decision.state(), self._as_given, lambda item: item)

    def _as_given(self, name: Any) -> Any:
        """Numbers stay names, as they are where the log lists the arms."""
        given = self._decider.setup.originals.get(name, name) if isinstance(name, str) else name
        return name if isinstance(given, numbers.Number) else given

    def _position(self) -> tuple[Position, list[str]]:
        decider = for_pulls(self._decider, is_asked=False)
        position = decider.position()
        return position, self._warn(decider.doubts() | position.doubts)

    def _warn(self, doubts: dict[str, str]) -> list[str]:
        """Of each kind once, when it arises."""
        doubts = with_remedies(doubts, self._decider.tuned, self._decider.setup)
        for kind, doubt in doubts.items():
            if kind not in self._warned:
                warn(doubt)
                self._warned.add(kind)
        return list(doubts.values())


def _values(given: object) -> dict[str, object] | None:
    return {bare_name(key): x for key, x in given.items()} if isinstance(given, Mapping) else None
