"""Makes one call of the user's `score` function and reads what it returns.

That function gives the reward of an arm, perhaps on a test item, and may be plain or async. If it
raises, it can be tried again after a pause that tends to grow. `ScoringRun`, in `running.py`,
chooses which calls are made.
"""

import asyncio
import functools
import inspect
import math
import os
import re
import threading
import traceback
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

import tenacity

from tuner.errors import InputError
from tuner.live.arguments import number
from tuner.naming import log_name, name_of
from tuner.redaction import redacted_error

# The pauses between tries are random, and last up to 1, 2, 4, … and at most 60 seconds.
BACKOFF = tenacity.wait_random_exponential(multiplier=1, max=60)
# This matches the errors that asyncio and aiohttp raise when an object is used outside the event
# loop that it belongs to.
_OTHER_LOOP = re.compile(r"RuntimeError: .*(a different (event )?loop|be used inside a task)")
_STARTING = threading.Lock()  # This keeps two threads from each starting an event loop.

Arguments = tuple[Any, ...]


class CallResult(NamedTuple):
    """What a call gave: a score, or else the error that says why there is none."""

    score: float | None
    cost: float | None = None
    error: Exception | None = None


def call_score(
    score: Callable[..., Any],
    arguments: Arguments,
    candidate: object,
    may_retry: Callable[[int], bool],
    stop: threading.Event,
) -> CallResult:
    """Call `score(*arguments)`, and try again while it raises and `may_retry` allows that.

    `may_retry` gets the number of tries so far. Setting `stop` ends the pause before a retry, and
    the call then counts as failed. `candidate` is the arm as the user gave it. Any secrets in it,
    such as an API key, are hidden in the errors that are raised here.
    """

    def pause(seconds: float) -> None:
        if stop.wait(seconds):
            raise InterruptedError

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_worth_retrying),
        stop=lambda state: not may_retry(state.attempt_number),
        wait=BACKOFF,
        sleep=pause,
        reraise=True,
    )
    try:
        returned = retrying(_invoked, score, arguments)
    except Exception as error:
        if _is_worth_retrying(error):
            return CallResult(None, error=error)
        raise InputError(
            f"{in_words(arguments)} uses a client, session or lock that is bound to another event "
            "loop, such as a notebook's. Async calls run on a loop of their own, as yours is busy "
            "until they end. Make a new one and leave its first use to `score`, or open it in "
            "`score`."
        ) from redacted_cause(error, candidate)
    return _read(returned, arguments)


def in_words(arguments: Arguments) -> str:
    """Return the text that stands for a call in a message, as in `score('Be brief.', '17')`."""
    return f"score({', '.join(repr(log_name(name_of(x))) for x in arguments)})"


def redacted_cause(error: Exception, candidate: object) -> Exception:
    """Return a stand-in for the user's `error`, to be chained to an error of ours.

    A traceback prints every chained error, and the error of an API client often quotes its API key.
    The stand-in has the text of the whole traceback, without the secrets.
    """
    text = "".join(traceback.format_exception(error))
    return RuntimeError(f"score failed:\n{redacted_error(text, candidate)}")


def _is_worth_retrying(error: BaseException) -> bool:
    """Return False for an error that no retry can mend: an exit, or a wrong event loop.

    API clients wrap errors in their own, so the chain of causes is searched too.
    """
    causes = "".join(traceback.format_exception(error, limit=0))
    return isinstance(error, Exception) and not _OTHER_LOOP.search(causes)


def _invoked(score: Callable[..., Any], arguments: Arguments) -> Any:
    """Call `score` once. If it is async, wait until our event loop has run it."""
    returned = score(*arguments)
    if not inspect.isawaitable(returned):
        return returned
    with _STARTING:
        loop = _event_loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(_awaited(returned), loop)
    try:
        value, error = future.result()
    except KeyboardInterrupt:
        future.cancel()
        raise
    if error:
        raise error
    return value


async def _awaited(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    """Return the awaited value and None, or else None and an exception that asks to exit.

    If such an exception were raised inside the event loop, it would end the loop's thread.
    """
    try:
        return await awaitable, None
    except (KeyboardInterrupt, SystemExit) as error:
        return None, error


@functools.cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """Return this process's event loop for async calls, and start it on first use.

    All experiments share it, since an API client stays bound to the loop in which it was first
    used. The loop has a thread of its own, because a notebook's loop is busy with the cell that
    called us. `process` is the key of the cache, so that a forked process starts a new loop.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="tuner-async", daemon=True).start()
    return loop


def _read(returned: Any, arguments: Arguments) -> CallResult:
    """Read a number, or a dict with a score and a cost. None and NaN count as failures."""
    score, cost = returned, None
    if isinstance(returned, Mapping):
        if "score" not in returned:
            raise InputError(f"{in_words(arguments)} returned a dict without the key 'score'.")
        score, cost = returned["score"], returned.get("cost")
    try:
        cost = None if cost is None else number("The cost of a call", cost)
        if score is None or (isinstance(score, float) and math.isnan(score)):
            return CallResult(None, cost, InputError(f"{in_words(arguments)} returned {score}."))
        return CallResult(number("its score", score), cost)
    except InputError as error:
        raise InputError(f"{in_words(arguments)} cannot be used: {error}") from None
