"""Runs an experiment to its end, with several calls at once, and loses no result that was paid for.

Workers take calls and log their results under one lock, in threads that Ctrl-C cannot reach. After
an exception or Ctrl-C no call starts, and those under way are awaited and logged.
"""

import contextlib
import contextvars
import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tuner.errors import InputError
from tuner.files import locked
from tuner.live.arguments import number, whole
from tuner.live.calling import Result, call_score, in_words
from tuner.live.decider import Call, Decider
from tuner.live.decision import Decision, Spending

# Calls that fail one after another, for the first time, before it stops.
_FAILURES_AT_THE_START, _FAILURES_LATER = 4, 20
_MOST_JOBS, _MOST_RETRIES = 1000, 1000


@dataclass(frozen=True)
class Limits:
    jobs: int
    retries: int
    max_calls: float
    max_cost: float

    @staticmethod
    def of(jobs: object, retries: object, max_calls: object, max_cost: object) -> "Limits":
        if max_cost is not None and not number("max_cost", max_cost) > 0:
            raise InputError(f"max_cost must be above 0, not {max_cost!r}.")
        return Limits(
            whole("jobs", jobs, 1, _MOST_JOBS),
            whole("retries", retries, 0, _MOST_RETRIES),
            math.inf if max_calls is None else whole("max_calls", max_calls, 0, 10**15),
            math.inf if max_cost is None else number("max_cost", max_cost),
        )


@contextlib.contextmanager
def alone_on(log: object) -> Iterator[None]:
    """Two runs on one log would pay for the same calls."""
    with contextlib.ExitStack() as stack:
        if isinstance(log, Path):
            lock = log.resolve().with_name(f".{log.resolve().name}.run")
            busy = f"Another run is scoring into {log}. Wait for it, or raise its `jobs`."
            with contextlib.suppress(OSError):  # where no lock can be made, no row can be written
                stack.enter_context(locked(lock, busy))
        yield


class Run:
    """`on_batch` is called whenever the rule is asked with no call under way."""

    def __init__(
        self,
        decider: Decider,
        score: Callable[..., Any],
        limits: Limits,
        on_batch: Callable[[], object],
        on_result: Callable[[Spending], None],
    ) -> None:
        self._decider, self._score, self._limits = decider, score, limits
        self._on_batch, self._on_result = on_batch, on_result
        self._queue: deque[Call] = deque()
        self._busy: dict[int, Call] = {}
        self._turn, self._stop = threading.Condition(), threading.Event()
        self._dearest: float | None = None
        self._failures_in_a_row = 0
        self.spending = Spending()
        self.reason: str | None = None  # why it stopped before the rule did

    def to_the_end(self) -> None:
        jobs, starting = self._limits.jobs, threading.Event()

        def work() -> None:
            starting.wait()  # a pool forgets to await a thread if Ctrl-C meets its creation
            try:
                call = self._next()
                while call:
                    call = self._keep_and_go_on(call, self._call(call))
            except BaseException:
                self._halt()
                raise

        with ThreadPoolExecutor(jobs) as pool:
            try:
                if jobs == 1:  # in the caller's thread, to which its connections may be bound
                    pool.submit(starting.set).result()
                    call = self._next()
                    while call:
                        kept = pool.submit(self._keep, call, self._call(call))
                        call = kept.result() or self._next()
                else:
                    futures = [
                        pool.submit(contextvars.copy_context().run, work) for _ in range(jobs)
                    ]
                    starting.set()
                    for future in futures:
                        future.result()
            finally:
                self._halt()
                starting.set()

    def ending(self, decision: Decision) -> Decision:
        """The rule's `decision`, with what this run has to add."""
        decision = replace(decision, spending=self.spending)
        if decision.status != "continue":
            return decision
        left = [row.arm for row in decision.estimates if not row.dropped_in]
        return replace(decision, status="inconclusive", shortlist=left, reason=self.reason)

    def _call(self, call: Call) -> Result:
        def may_retry(tries: int) -> bool:
            with self._turn:
                if tries > self._limits.retries or self.spending.calls >= self._limits.max_calls:
                    return False
                self.spending.calls += 1
                return True

        return call_score(self._score, call, may_retry, self._stop)

    def _halt(self) -> None:
        self._stop.set()
        with self._turn:
            self._turn.notify_all()

    def _keep_and_go_on(self, call: Call, result: Result) -> Call | None:
        with self._turn:
            try:
                self._keep(call, result)
            except BaseException:
                self._stop.set()  # before another worker can start a call
                raise
            return self._next()

    def _next(self) -> Call | None:
        with self._turn:
            while not self._stop.is_set():
                if not self._queue and self._busy:
                    self._queue += self._decider.more_calls(self._limits.jobs, self._busy.values())
                elif not self._queue:
                    self._queue += self._decider.next_calls(self._limits.jobs)
                    self._on_batch()
                limit = self._limit_reached() if self._queue else None
                if self._queue and not limit:
                    call = self._queue.popleft()
                    self._busy[id(call)] = call
                    self.spending.calls += 1
                    if self._queue:
                        self._turn.notify()
                    return call
                if self._busy:
                    self._turn.wait()
                else:
                    self.reason = limit
                    self._halt()
            return None

    def _limit_reached(self) -> str | None:
        limits, spending = self._limits, self.spending
        if spending.calls >= limits.max_calls:
            return f"It stopped at max_calls, {limits.max_calls:,}. Raise that to go on."
        # Each call is expected to cost what the dearest did. The first goes alone, to learn that.
        if limits.max_cost < math.inf and self._dearest is None and self._busy:
            return "waiting"
        expected = spending.cost + (self._dearest or 0) * (len(self._busy) + 1)
        if expected > limits.max_cost and not math.isclose(expected, limits.max_cost):
            return f"It stopped at max_cost, {limits.max_cost:,g}. Raise that to go on."
        return None

    def _keep(self, call: Call, result: Result) -> None:
        with self._turn:
            del self._busy[id(call)]
            if result.cost is not None:
                self.spending.cost += result.cost
                self._dearest = max(self._dearest or 0, result.cost)
            if result.score is None:
                self._give_up(call, result)
            else:
                self._failures_in_a_row = 0
                self._decider.record(call, result.score)
                if self._dearest is None and self._limits.max_cost < math.inf:
                    raise InputError('With max_cost, score must return {"score": …, "cost": …}.')
            self._on_result(self.spending)

    def _give_up(self, call: Call, result: Result) -> None:
        assert result.error
        if self._stop.is_set():  # its tries were cut short
            return
        error = f"{type(result.error).__name__}: {result.error}"[:500]
        self.spending.failures.append(dict(zip(("arm", "item"), call, strict=False), error=error))
        if (is_new := self._decider.go_on_without(call)) is None:
            raise result.error
        self._queue.clear()  # the rule may have given up on others too
        self._failures_in_a_row += is_new
        count = self._failures_in_a_row
        if count >= _FAILURES_AT_THE_START and not self._decider.has_results():
            raise InputError(
                f"All of the first {count} calls failed, so it stopped. The last was "
                f"{in_words(call)}, with {error}"
            ) from result.error
        if count >= _FAILURES_LATER:
            self.reason = f"It stopped as {count} calls in a row failed. Run it again to go on."
            self._halt()
