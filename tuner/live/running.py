"""Runs an experiment to its end by calling the user's `score` function, for `Experiment.run`.

Each call may cost money, so no result must be lost. Python delivers Ctrl-C only to the main thread,
so results are logged in another thread, where the logging cannot be interrupted. After an exception
or Ctrl-C no further call starts, and the calls that are under way are awaited and logged. In this
module, a run is one call of `Experiment.run`, and not a simulation.
"""

import contextlib
import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from contextvars import copy_context
from dataclasses import replace
from typing import Any

from tuner.decision import Decision
from tuner.errors import InputError
from tuner.live.arguments import number, whole
from tuner.live.calling import CallResult, call_score, in_words, redacted_cause
from tuner.live.pulls.engine import PullsEngine
from tuner.live.scores.engine import ScoresEngine
from tuner.redaction import redacted_error

# A run stops after so many calls in a row have failed. It gives up sooner if there is no score at
# all yet, since the fault is then likely to lie in `score` itself.
_FAILURES_AT_THE_START = 4
_FAILURES_LATER = 20
_MOST_JOBS, _MOST_RETRIES, _MOST_CALLS = 1000, 1000, 10**15
_LONGEST_ERROR = 500  # An error's message is cut to this many characters.

Engine = PullsEngine | ScoresEngine
# A call stands for one pull of an arm (a `Pull`), or for one arm on one test item (a `Cell`).
Call = Any


class ScoringRun:
    """The calls of one `Experiment.run`, with their limits, their cost and their failures.

    `writing()` is a context manager that locks the log and gives its engine, which is the object
    that holds the results so far and says which calls the rule wants. The other arguments are those
    of `Experiment.run`: `jobs` calls may be under way at once, each may be retried `retries` times,
    and `max_calls` and `max_cost` limit the whole run.
    """

    def __init__(
        self,
        writing: Callable[[], contextlib.AbstractContextManager[Engine]],
        score: Callable[..., Any],
        jobs: int,
        retries: int,
        max_calls: int | None,
        max_cost: float | None,
    ) -> None:
        if not callable(score):
            raise InputError(f"score must be a function that returns a reward, not {score!r}.")
        self._writing, self._score = writing, score
        self._jobs = whole("jobs", jobs, 1, _MOST_JOBS)
        self._retries = whole("retries", retries, 0, _MOST_RETRIES)
        most_calls = _MOST_CALLS if max_calls is None else max_calls
        self._max_calls = whole("max_calls", most_calls, 0, _MOST_CALLS)
        self._max_cost = math.inf if max_cost is None else number("max_cost", max_cost)
        if self._max_cost <= 0:
            raise InputError(f"max_cost must be above 0, not {max_cost!r}.")
        self._queue: deque[Call] = deque()  # The rule wants these calls, which have not started.
        self._calls_lock, self._stop = threading.Lock(), threading.Event()
        self._highest_cost: float | None = None
        # Calls wait here, in the order of their start, until `_count_failures` has counted them.
        self._started: deque[Call] = deque()
        # This holds each ended call's result by the call's id, or None if the call failed and the
        # log already records an earlier failure of the same arm on the same item.
        self._ended: dict[int, CallResult | None] = {}
        self._failures_in_a_row = 0
        self._calls, self._cost = 0, 0.0
        self._failures: list[dict[str, Any]] = []
        self._reason: str | None = None  # This says why the run stopped before the rule did.

    def to_the_end(
        self, has_scores: bool, on_batch: Callable[[], object], on_result: Callable[[], None]
    ) -> None:
        """Make calls until the rule stops, or a limit is reached.

        `has_scores` says whether the log holds a score already. `on_batch` is called whenever the
        rule is asked for calls while none is under way, and `on_result` after each call.
        """
        self._has_scores, self._on_batch, self._on_result = has_scores, on_batch, on_result
        with ThreadPoolExecutor(1) as logger:
            # Start the thread with a task that does nothing. If Ctrl-C came while the pool was
            # creating the thread, the pool would not wait for that thread's work.
            logger.submit(lambda: None).result()
            try:
                if self._jobs > 1:
                    logger.submit(copy_context().run, self._in_parallel).result()
                else:  # `score` runs in the caller's thread, to which its connections may be bound.
                    while call := self._next([]):
                        logger.submit(self._keep, call, self._call(call)).result()
            finally:
                self._stop.set()

    def with_spending(self, decision: Decision) -> Decision:
        """Return `decision` with the calls, the cost and the failures so far."""
        return replace(decision, calls=self._calls, cost=self._cost, failures=self._failures)

    def ending(self, decision: Decision) -> Decision:
        """Return the final decision, which is inconclusive if the rule wanted to go on."""
        if decision.status == "continue":
            left = [row.arm for row in decision.estimates if not row.dropped_in]
            decision = replace(decision, status="inconclusive", shortlist=left, reason=self._reason)
        return self.with_spending(decision)

    def _in_parallel(self) -> None:
        """Keep up to `jobs` calls under way, and log each result as it arrives."""
        busy: dict[Future[CallResult], Call] = {}
        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                while True:
                    while len(busy) < self._jobs and (call := self._next([*busy.values()])):
                        busy[pool.submit(copy_context().run, self._call, call)] = call
                    if not busy:
                        return
                    for future in wait(busy, return_when=FIRST_COMPLETED).done:
                        self._keep(busy.pop(future), future.result())
            finally:
                self._stop.set()
                for future in as_completed(busy):
                    with contextlib.suppress(BaseException):  # Only the first error is raised.
                        self._keep(busy[future], future.result())

    def _next(self, busy: Sequence[Call]) -> Call | None:
        """Return a call to start beside the `busy` ones, or None if none may start now."""
        if not (self._queue or self._stop.is_set()):
            with self._writing() as self._engine:
                self._queue += self._engine.next_calls(self._jobs, busy)
            if not busy:
                self._on_batch()
        if self._stop.is_set() or not self._queue:
            return None
        if not self._can_afford(len(busy) + 1):
            self._reason = f"It stopped at max_cost, {self._max_cost:,g}. Raise that to go on."
            return None
        if not self._claim_a_call():
            self._reason = f"It stopped at max_calls, {self._max_calls:,}. Raise that to go on."
            return None
        self._started.append(self._queue.popleft())
        return self._started[-1]

    def _can_afford(self, calls: int) -> bool:
        """Return whether `max_cost` allows so many more calls, each at the highest cost so far."""
        # With `max_cost`, calls are made one at a time until a cost is known.
        if self._highest_cost is None:
            return calls == 1 or self._max_cost == math.inf
        expected = self._cost + calls * self._highest_cost
        return expected <= self._max_cost or math.isclose(expected, self._max_cost)

    def _claim_a_call(self) -> bool:
        """Count one more call or retry, and return True, unless `max_calls` is reached."""
        with self._calls_lock:
            is_allowed = self._calls < self._max_calls
            self._calls += is_allowed
            return is_allowed

    def _call(self, call: Call) -> CallResult:
        return call_score(
            self._score,
            self._engine.arguments(call),
            self._candidate_of(call),
            lambda tries: tries <= self._retries and self._claim_a_call(),
            self._stop,
        )

    def _keep(self, call: Call, result: CallResult) -> None:
        """Log the result of a call, and add up its cost."""
        if result.cost is not None:
            self._cost += result.cost
            self._highest_cost = max(self._highest_cost or 0, result.cost)
        if result.score is not None:
            self._ended[id(call)] = result
            with self._writing() as engine:
                engine.record(call, result.score)
            if self._highest_cost is None and self._max_cost < math.inf:
                raise InputError('With max_cost, score must return {"score": …, "cost": …}.')
        # A call that fails after the stop may have had its retries cut short, so it is not
        # recorded.
        elif result.error and not self._stop.is_set():
            failure = dict(zip(("arm", "item"), self._engine.arguments(call), strict=False))
            self._failures.append(failure | {"error": self._message(call, result.error)})
            with self._writing() as engine:
                self._ended[id(call)] = result if engine.go_on_without(call, result.error) else None
            self._queue.clear()  # The rule may have given up on the queued calls too.
        self._count_failures()
        self._on_result()

    def _count_failures(self) -> None:
        """Stop the run if too many calls in a row have failed.

        Calls are counted in the order in which they started. Failures tend to return sooner than
        scores, so with several jobs they would otherwise all seem to come in a row. A call that
        also failed in an earlier run is not counted, so that a resumed run gets past it.
        """
        while self._started and id(self._started[0]) in self._ended and not self._stop.is_set():
            result = self._ended.pop(id(call := self._started.popleft()))
            if result and not result.error:
                self._failures_in_a_row, self._has_scores = 0, True
            elif result and result.error:
                count = self._failures_in_a_row = self._failures_in_a_row + 1
                if count >= _FAILURES_AT_THE_START and not self._has_scores:
                    raise InputError(
                        f"All of the first {count} calls failed, so it stopped. The last was "
                        f"{in_words(self._engine.arguments(call))}, with "
                        f"{self._message(call, result.error)}"
                    ) from redacted_cause(result.error, self._candidate_of(call))
                if count >= _FAILURES_LATER:
                    self._reason = (
                        f"It stopped as {count} calls in a row failed. Run it again to go on."
                    )
                    self._stop.set()

    def _candidate_of(self, call: Call) -> object:
        """Return the user's own value for the call's arm, whose secrets an error may repeat."""
        arm = self._engine.arguments(call)[0]
        return (self._engine.setup.arm_values or {}).get(str(arm), arm)

    def _message(self, call: Call, error: Exception) -> str:
        # Secrets are hidden before the text is cut to its final length, since half of a secret
        # would not be recognised.
        text = f"{type(error).__name__}: {error}"[: 4 * _LONGEST_ERROR]
        return redacted_error(text, self._candidate_of(call))[:_LONGEST_ERROR]
