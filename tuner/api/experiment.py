"""`tuner.Experiment`, which runs a tuned rule on real results.

An experiment's whole state is its log and a seed. A log holds one of three kinds of data: single
pulls, each round's totals (counts and sums for each arm), or scores on shared items. The class
checks the caller's arguments and hands them to an engine, an object from `tuner.live` for that kind
of data. The engine holds the log's data, and runs the rule on them from the start. The engine is
built again whenever another process has changed the log.
"""

import contextlib
import functools
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from tuner.api.reading_logs import Engine, open_engine
from tuner.api.showing import showable, with_names
from tuner.decision import Decision
from tuner.errors import InputError
from tuner.files import locked_beside
from tuner.live.arguments import Context, listed, number, whole
from tuner.live.checks import checked, warn, with_remedies
from tuner.live.decider import Position
from tuner.live.log import Log
from tuner.live.pulls.contextual import features_of, read_context
from tuner.live.pulls.data import Pull
from tuner.live.pulls.engine import PullsEngine
from tuner.live.running import ScoringRun
from tuner.live.scores.engine import ScoresEngine
from tuner.live.setup import ItemTerms, Setup
from tuner.live.totals.engine import TotalsEngine
from tuner.naming import bare_name
from tuner.space.config_file import ConfigSource, load_tuned
from tuner.tables.formats import TableSource, path_of, read
from tuner.tables.reading import ColumnOptions, given_columns
from tuner.views.live.page import check_page, write_page
from tuner.views.live.progress import showing_progress
from tuner.views.live.scoring import wording_for
from tuner.views.terminal import console

_MOST_AT_ONCE = 10_000_000  # A batch has at most so many pulls.


class Experiment:
    """Runs a tuned rule on real results.

    Its results are all in the log, so an `Experiment` with the same log and seed goes on where the
    last one stopped.

    **The log.** New rows follow the columns of an existing log. Each pull that `ask` requests is a
    row with an empty reward, and its result comes in a later row, whose column `result_of` says
    which request it answers. If the log has no such column, the arm's cell says that, as in `b
    (result of pull 2)`. You may supply a lost result with `tell`, or by filling in its empty reward
    cell. In a log of scores, a failed call is a row without a score, and the first of two scores
    for one arm and item counts. A write that fails, as on a full disk, is undone.

    **Shared items.** The items' names and the seed decide the order in which they are scored. With
    any rule, a control stays unless another arm's lead is clear enough to hold on new items. (With
    `fixed_scores`, any lead will do.) If the lead is not yet that clear when the rule stops, the
    rule's choice and the control are scored on every item. The cost that a study reports leaves out
    those extra calls. If the rule's limit on samples (`budget` or `max_samples`) does not allow
    them, the status is "inconclusive", and `leader` names the arm that is ahead.

    The answer of a certified rule comes with an approximate `worst_gap`, the most by which another
    arm may beat it on new items. The result's `estimates` give each arm's difference with an
    interval. Under the rule `challenge`, which `tuner.pick` uses, that interval is for new items of
    the same kind. Under any other rule it is for the listed items only.

    Args:
        config: The rule: a study's best.json, a file from `tuner.export`, or the content of either
            as a dict. If you edit its parameters, set `certified` to false, or the answer is
            withheld.
        log: A CSV file of the results. It need not exist yet, and rows are only ever added to it.
            Without it, the log is kept in memory.
        arms: The names of the arms, in any order. They may be left out if the log holds totals or
            scores, and names the arms.
        seed: Fixes the random order in which the rule sees the arms. Keep it the same throughout
            the experiment.
        allow_code: Whether to run the Python file that a stored custom rule or simulator names.
            Allow this only for files that you trust.
        withdrawn: Arms that you have taken out of the experiment. Their rows in the log are
            skipped. A rule with contexts cannot do that, and needs a new log.
        control: For a rule in rounds, the arm that stays unless it is beaten.
        items: The test items that all arms share. `items` and `arms` may be dicts from names to
            contents, such as the texts of prompts. `score` then gets the names. If a content
            differs from what it was when the log's scores were made, those scores are made again.
        fixed_scores: Whether only these items matter and their scores never vary. A candidate then
            beats the control by any lead on these items, however small.
        uneven_split: Whether you chose to split the traffic unevenly.
        **columns: Which column of the log holds what, such as `arm="variant"`. Columns that you do
            not name are recognised by their headers and values.

    Raises:
        InputError: The rule, the log or an argument cannot be used.

    Examples:
        >>> rewards = {"old": iter([0.3, 0.5] * 500), "new": iter([0.8, 1.0] * 500)}
        >>> experiment = tuner.Experiment("studies/small/best.json", arms=["old", "new"])
        >>> while pulls := experiment.ask():
        ...     experiment.tell(pulls, [next(rewards[arm]) for arm in pulls])
        >>> experiment.status, experiment.best
        ('done', 'new')
    """

    # These options say, for example, which items belong together. `pick` and `check` use a subclass
    # that replaces them.
    _item_terms = ItemTerms()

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
        fixed_scores: bool = False,
        uneven_split: bool = False,
        **columns: Unpack[ColumnOptions],
    ) -> None:
        self._tuned, self._given = load_tuned(config, allow_code), given_columns(columns)
        if self._given.get("maximize") and self._tuned.direction == "minimize":
            raise InputError("This rule was tuned to minimize, so it has no use for --maximize.")
        gone = listed("withdrawn", [withdrawn] if isinstance(withdrawn, str) else withdrawn)
        named = listed("arms", arms)
        setup = Setup(
            withdrawn=[*map(bare_name, gone or [])],
            seed=whole("seed", seed, 0, 2**63 - 1),
            control=None if control is None else bare_name(control),
            items=listed("items", items),
            originals={bare_name(arm): arm for arm in named or []},
            uneven_split=uneven_split,
            arm_values=_values(arms),
            item_values=_values(items),
            item_terms=replace(self._item_terms, fixed_scores=fixed_scores),
        )
        self._setup = setup if named is None else setup.with_arms(named)
        source = None if log is None else path_of(log) or read(log)
        self._log = Log(source, self._given.pop("sheet", None))
        self._current()
        self._warned: set[str] = set()

    def ask(self, n: int = 1, *, context: Context | None = None) -> list[Pull]:
        """Say which arms to pull next, and log those pulls as pending.

        Args:
            n: The most pulls to request.
            context: For a contextual rule, the features of the next pull, unscaled. Give a list in
                the order that the rule was tuned with, or a dict by name. Such a rule requests one
                pull at a time.

        Returns:
            The names of the arms. There are fewer than `n` if the rule may stop before it needs
            more, and none once it has stopped.

        Raises:
            InputError: The log holds totals or scores, and not single pulls, or an argument cannot
                be used.
        """
        requests, features = whole("batch", n, 1, _MOST_AT_ONCE), read_context(self._tuned, context)
        with self._writing(PullsEngine) as engine:
            self._warn(engine.decider.failed_checks())
            pulls: list[Pull] = engine.ask(requests, features)
        return pulls

    def tell(self, arm: str | Sequence[str], reward: float | Iterable[float]) -> None:
        """Log the results of pulls.

        Args:
            arm: A pull from `ask`, or a list of them. A plain name stands for that arm's oldest
                pending pull, or else for a new one.
            reward: The result, or one for each pull.

        Raises:
            InputError: An arm is unknown, a reward is no number, or their counts differ.
        """
        is_one = isinstance(arm, str) or not isinstance(arm, Iterable)
        pulls: list[Any] = [arm] if is_one else list(arm)
        given = [reward] if isinstance(reward, str) or not isinstance(reward, Iterable) else reward
        rewards = [number("reward", x) for x in given]
        if len(pulls) != len(rewards):
            raise InputError(f"There are {len(pulls)} pull(s), but {len(rewards)} reward(s).")
        with self._writing(PullsEngine) as engine:
            engine.tell(pulls, rewards)

    def tell_round(self, results: Mapping[str, Any], *, round: object = None) -> None:
        """Log what each remaining arm gave in one round.

        It cannot add to a log that holds rates in place of counts, running totals (in which each
        row includes the earlier ones), or a row for each user.

        Args:
            results: A dict with an entry for each arm, which is {"successes": 131, "trials": 3000},
                {"count": 3000, "mean": 1.2, "sd": 8.5} or a list of rewards. With shared items the
                entry is {item: score}, for all the scores that you have. A `variance` may take the
                place of `sd`.
            round: A name for the round, such as its date. Without it, totals that equal those of
                the last round are refused, since the call is probably a retry.

        Raises:
            InputError: The rule does not run in rounds, or the results cannot be used.
        """
        if not isinstance(results, Mapping) or not results:
            raise InputError("tell_round needs a dict with each surviving arm's results.")
        with self._writing(TotalsEngine, ScoresEngine) as engine:
            engine.tell_round(results, round)
        # Totals that were given here cover one round each. Do not take them for running totals when
        # the log is read again.
        if isinstance(engine, TotalsEngine):
            self._given["cumulative"] = False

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
    ) -> Decision:
        """Call `score` for each result that the rule needs, until it stops.

        Each result is logged as it arrives. After an exception or Ctrl-C, run it again to resume.

        Args:
            score: A plain or async function `score(arm)`, or `score(arm, item)` with shared items.
                It returns a number, or {"score": …, "cost": …}.
            jobs: How many calls run at once. That never changes the answer, but some calls may turn
                out not to be needed.
            retries: How many more tries a call gets if it raises. If it still fails and the rule
                cannot go on without it, its exception is raised. Only the rule `challenge`, which
                `tuner.pick` uses, can go on with a score missing.
            max_calls: End as "inconclusive" after so many calls.
            max_cost: End as "inconclusive" once the calls have cost so much.
            report: An .html or .md file to write the answer to.
            progress: Whether to show progress on standard error.

        Returns:
            What `peek` returns, with this run's `calls`, `cost` and `failures`.

        Raises:
            InputError: An argument or a score cannot be used, or another run is using the log.
        """
        writing = functools.partial(self._writing, PullsEngine, ScoresEngine)
        run = ScoringRun(writing, score, jobs, retries, max_calls, max_cost)
        engine = self._current(is_asked=True)
        if report is not None:  # A page that cannot be made is refused before anything is paid for.
            check_page(Path(report))
            engine.decider.course()
        if isinstance(engine, ScoresEngine):
            engine.restart()
        output = console(stderr=True)
        output.quiet = not progress
        # An experiment that has ended makes no calls, so its log may be read-only. `run` does not
        # support totals or contexts. Such experiments enter this branch only so that it raises the
        # error that says so.
        if (
            self.status == "continue"
            or isinstance(engine, TotalsEngine)
            or features_of(self._tuned)
        ):
            with (
                self._alone(),
                showing_progress(output, lambda: run.with_spending(self._decision())) as show,
            ):
                has_scores = isinstance(engine, ScoresEngine) and bool(engine.scores.extremes)
                run.to_the_end(
                    has_scores, lambda: self._warn(self._engine.decider.failed_checks()), show
                )
        decision = run.ending(self._decision())
        output.print("\n".join(wording_for(decision).summary), soft_wrap=True)
        if report is not None:
            write_page(Path(report), decision, self._engine.decider.course())
        return self._for_the_user(decision)

    def peek(self, n: int = 1, *, context: Context | None = None) -> Decision:
        """Say where the experiment stands, without logging anything.

        `Experiment.decision` is another name for this method.

        Args:
            n: The most pulls to list as next.
            context: For a contextual rule, the features of the next pull, unscaled. Give a list in
                the order that the rule was tuned with, or a dict by name.

        Returns:
            The `Decision`, whose `pull` is what `ask` would request.
        """
        return self._for_the_user(self._decision(whole("batch", n, 1, _MOST_AT_ONCE), context))

    decision = peek

    def report(self, output: str | Path) -> Path:
        """Write one HTML page on an experiment in rounds, which needs no network to be read.

        Args:
            output: The file to write.

        Returns:
            The path of the page.

        Raises:
            InputError: The rule does not run in rounds, or the file cannot be written.
        """
        write_page(Path(output), self._decision(), self._engine.decider.course())
        return Path(output)

    def recommend(self, context: Context) -> str:
        """Name the best arm for a new context, once a contextual rule has made all its pulls.

        Args:
            context: The features, unscaled, as a list in the order that the rule was tuned with or
                as a dict by name.

        Returns:
            The name of the arm.

        Raises:
            InputError: The budget is not spent yet, or the data failed a check.
        """
        position, failed_checks = self._position()
        if position.status != "done":
            raise InputError("The experiment has not spent its budget yet. Go on with ask().")
        if failed_checks:
            raise InputError(f"No arm is recommended. {' '.join(failed_checks)}")
        features = read_context(self._tuned, context)
        return self._setup.arms[self._engine.decider.position(1, features).chosen[0]]

    @property
    def status(self) -> str:
        """The status is "continue", "done", "inconclusive" (out of samples) or "withheld"."""
        position, failed_checks = self._position()
        return "withheld" if failed_checks and position.status == "done" else position.status

    @property
    def best(self) -> str | None:
        """The chosen arm, or None if there is no answer yet or it is withheld."""
        position, failed_checks = self._position()
        is_named = position.chosen and not failed_checks
        return self._as_given(self._setup.arms[position.chosen[0]]) if is_named else None

    @property
    def pending(self) -> list[Pull]:
        """The pulls that were requested and have no reward yet."""
        engine = self._current()
        return engine.pending() if isinstance(engine, PullsEngine) else []

    def _current(self, is_asked: bool = False) -> Engine:
        """Return the engine for what the log holds now, which other processes may have added to.

        `is_asked` says that the caller wants single pulls, so that an empty log is opened as a log
        of pulls.
        """
        log, tuned = self._log, self._tuned
        # Until it has a row, the log of a rule in rounds may be for single pulls or for totals.
        if log.has_changed() or (tuned.rounds and self._setup.items is None and not log.rows):
            try:
                self._engine: Engine = open_engine(tuned, self._setup, log, self._given, is_asked)
            except BaseException:
                log.forget()  # The next call must raise too, and not use an outdated engine.
                raise
            self._setup = self._engine.setup
        return self._engine

    @contextlib.contextmanager
    def _writing(self, *kinds: type[Engine]) -> Iterator[Any]:
        """Lock the log and give its engine, or refuse if that is not of one of these `kinds`."""
        with self._log.locked():
            if not isinstance(engine := self._current(is_asked=PullsEngine in kinds), kinds):
                raise InputError(engine.how_to_go_on)
            yield engine

    def _alone(self) -> contextlib.AbstractContextManager[None]:
        """Keep a second `run` off this log, since both would pay for the same calls."""
        busy = f"Another run is scoring into {self._log.path}. Wait for it, or raise its `jobs`."
        path = self._log.path
        return locked_beside(path, busy, purpose="run") if path else contextlib.nullcontext()

    def _decision(self, requests: int = 1, context: Context | None = None) -> Decision:
        position, failed_checks = self._position(requests, context)
        return checked(self._engine.decider.decision(position), failed_checks)

    def _position(
        self, requests: int = 1, context: Context | None = None
    ) -> tuple[Position, list[str]]:
        """Return how far the rule gets, and the warnings that would withhold its answer."""
        decider = self._current(is_asked=requests > 1).decider
        position = decider.position(requests, read_context(self._tuned, context))
        return position, self._warn(decider.failed_checks() | position.failed_checks)

    def _for_the_user(self, decision: Decision) -> Decision:
        """Return `decision` with the user's own objects for arms, and ready for a notebook."""
        return with_names(showable(decision), self._as_given, lambda item: item)

    def _as_given(self, name: Any) -> Any:
        """Return an arm as the user gave it. A number stays a string, as when the log names it."""
        given = self._setup.originals.get(name, name) if isinstance(name, str) else name
        return name if isinstance(given, numbers.Number) else given

    def _warn(self, failed_checks: dict[str, str]) -> list[str]:
        """Return the warnings, with any advice on tuning anew. Issue each kind only once."""
        pilot = {"from": self._log.path or "DATA.csv", "control": self._setup.control}
        failed_checks = with_remedies(failed_checks, self._tuned, **pilot, **self._given)
        for kind, warning in failed_checks.items():
            if kind not in self._warned:
                warn(warning)
                self._warned.add(kind)
        return list(failed_checks.values())


def _values(given: object) -> dict[str, object] | None:
    """Return a dict's values by the names of its keys, or None for anything but a dict."""
    return {bare_name(key): x for key, x in given.items()} if isinstance(given, Mapping) else None
