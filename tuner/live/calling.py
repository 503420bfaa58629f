"""One call of a user's costly function: plain or async, tried again if it raises."""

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
from tuner.live.decider import Call
from tuner.live.naming import name_of, short

BACKOFF = tenacity.wait_random_exponential(multiplier=1, max=60)  # up to 1, 2, 4, … seconds
# What asyncio and aiohttp say of an object that is used outside its own loop.
_OTHER_LOOP = re.compile(r"RuntimeError: .*(a different (event )?loop|be used inside a task)")


class Result(NamedTuple):
    score: float | None
    cost: float | None = None
    error: Exception | None = None  # why there is no score


def call_score(
    score: Callable[..., Any], call: Call, may_retry: Callable[[int], bool], stop: threading.Event
) -> Result:
    """`may_retry` gets the number of tries so far. `stop` cuts a wait short."""
    try:
        returned = _invoked(score, call)
    except Exception as first:
        _refuse_another_loop(first, call)
        # Only now, as setting up a retry takes longer than all else that a call needs.
        errors = [first]

        def again() -> Any:
            if errors:
                raise errors.pop()
            return _invoked(score, call)

        retrying = tenacity.Retrying(
            stop=lambda state: not may_retry(state.attempt_number),
            retry=tenacity.retry_if_exception_type(Exception),
            wait=BACKOFF,
            sleep=functools.partial(_pause, stop, first),
            reraise=True,
        )
        try:
            returned = retrying(again)
        except Exception as last:
            _refuse_another_loop(last, call)
            return Result(None, error=last)
    return _read(returned, call)


def in_words(call: Call) -> str:
    return f"score({', '.join(repr(short(name_of(x))) for x in call)})"


def _refuse_another_loop(error: Exception, call: Call) -> None:
    """No retry would help. Clients wrap that error in their own, so its causes are read too."""
    if _OTHER_LOOP.search("".join(traceback.format_exception(error, limit=0))):
        raise InputError(
            f"{in_words(call)} uses a client, session or lock that is bound to another event loop, "
            "such as a notebook's. Async calls run on a loop of their own, as yours is busy until "
            "they end. Make a new one and leave its first use to `score`, or open it in `score`."
        ) from error


def _pause(stop: threading.Event, error: Exception, seconds: float) -> None:
    if stop.wait(seconds):
        raise error


def _invoked(score: Callable[..., Any], call: Call) -> Any:
    returned = score(*call)
    if not inspect.isawaitable(returned):
        return returned
    future = asyncio.run_coroutine_threadsafe(_awaited(returned), _event_loop(os.getpid()))
    try:
        value, error = future.result()
    except KeyboardInterrupt:
        future.cancel()
        raise
    if error:
        raise error
    return value


async def _awaited(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await awaitable, None
    except (KeyboardInterrupt, SystemExit) as error:  # these would end the loop's thread
        return None, error


_STARTING = threading.Lock()


def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for the process, since clients stay bound to the loop in which they were first used. It
    has a thread of its own, as a notebook's is busy with the cell that called us."""
    with _STARTING:
        return _started_loop(process)


@functools.cache
def _started_loop(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="tuner-async", daemon=True).start()
    return loop


def _read(returned: Any, call: Call) -> Result:
    score, cost = returned, None
    if isinstance(returned, Mapping):
        if "score" not in returned:
            raise InputError(f"{in_words(call)} returned a dict without the key 'score'.")
        score, cost = returned["score"], returned.get("cost")
    try:
        cost = None if cost is None else number("The cost of a call", cost)
        if score is None or (isinstance(score, float) and math.isnan(score)):
            return Result(None, cost, InputError(f"{in_words(call)} returned {score}."))
        return Result(number("its score", score), cost)
    except InputError as error:
        raise InputError(f"{in_words(call)} cannot be used: {error}") from None
