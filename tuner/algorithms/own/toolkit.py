"""The base class of a user's own rule, and the functions that such a rule may call.

Users import these from `tuner.rule`. A *rule* pulls arms, each of which gives a noisy reward, until
it can name the arm with the best mean. Each function works both in compiled code and in plain
Python.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar, cast

from tuner.algorithms.own.sealed import unseal
from tuner.algorithms.parameters import Number, Parameter, Switch
from tuner.core import arms as _arms
from tuner.core import streams
from tuner.core.compiling import compiled_as, inlined

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Arms:
    """The arms of one run. A rule passes this object to the functions of `tuner.rule`."""


class Rule:
    """The base class of your own rule, which must define the static method `run`.

    Its `parameters` may include `SIGMA` and `DELTA` from `tuner.rule`. By default, `SIGMA` is the
    largest noise among the space file's scenarios, and `DELTA` is that file's δ.
    """

    parameters: ClassVar[Sequence[Parameter]] = ()
    # The rule gets this many rows of working memory, each with a float for every arm.
    scratch: ClassVar[int] = 0
    # If this is false, the rule runs as plain Python, which is slow but may use any library.
    compiled: ClassVar[bool] = True

    @staticmethod
    def run(arms: Arms, p: Any, scratch: Any) -> int:
        """Pull arms until the best is known well enough, and return its number.

        `p` has the parameters as attributes. `scratch` is the working memory, which starts as
        zeros.
        """
        raise NotImplementedError


def number(
    name: str, default: float, *, whole: bool = False, at_least: float = 0, at_most: float = 1e15
) -> Parameter:
    """Declare a number that a space file can fix or search. A `whole` one arrives as an int."""
    return Number(name, default, whole=whole, at_least=at_least, at_most=at_most)


def switch(name: str, default: bool) -> Parameter:
    """Declare a parameter that is true or false."""
    return Switch(name, default)


def helper(function: _Function) -> _Function:
    """Mark a function so that a compiled `run` can call it. Use this as a decorator."""
    return compiled_as(function, function, boundscheck=True)


def _tool(function: _Function) -> _Function:
    """Let a rule call `function`, whether the rule is compiled or plain Python.

    Compiled code runs the body of `function`. In plain Python, the rule's `arms` are a `PlainArms`
    object, and its method of the same name is called instead.
    """
    name = function.__name__

    @functools.wraps(function)
    def plain(arms: Arms, *arguments: Any) -> Any:
        return getattr(arms, name)(*arguments)

    return compiled_as(cast(_Function, plain), function, forceinline=True)


@_tool
def pull(arms: Arms, i: int) -> float:
    """Pull arm `i`, and return its reward. If no more pulls can be had, the run ends here."""
    if not _arms.pull(_holding(arms, i), i):
        raise StopIteration
    return _arms.last_reward(unseal(arms))


@_tool
def count(arms: Arms, i: int) -> int:
    """Return how often arm `i` has been pulled."""
    return _arms.count(_holding(arms, i), i)


@_tool
def mean(arms: Arms, i: int) -> float:
    """Return the mean reward of arm `i` so far, or −∞ before its first pull."""
    return _arms.mean(_holding(arms, i), i)


@_tool
def best_mean(arms: Arms) -> int:
    """Return the arm with the largest mean so far. A tie goes to the lowest number."""
    return _arms.best_mean(unseal(arms))


@_tool
def arm_count(arms: Arms) -> int:
    """Return the number of arms, n. They are numbered from 0 to n − 1, in random order."""
    return _arms.arm_count(unseal(arms))


@_tool
def total_pulls(arms: Arms) -> int:
    """Return the number of pulls so far, of all arms together."""
    return _arms.total_pulls(unseal(arms))


@_tool
def tolerance(arms: Arms) -> float:
    """Return how far an arm's true mean may lie below the best, and still be a correct answer."""
    return _arms.tolerance(unseal(arms))


@_tool
def uniform(arms: Arms) -> float:
    """Return a random number strictly between 0 and 1.

    A live experiment reruns the rule on its logged rewards, and each rerun gets the same numbers.
    """
    return streams.uniform(_arms.own_stream(unseal(arms)), 0)


@_tool
def normal(arms: Arms) -> float:
    """Return a standard normal random number.

    A live experiment reruns the rule on its logged rewards, and each rerun gets the same numbers.
    """
    return streams.normal(_arms.own_stream(unseal(arms)), 0)


@inlined
def _holding(arms: Arms, i: int) -> _arms.Arms:
    """Return the run's state, which `arms` hides from the rule, or raise if there is no arm `i`."""
    inside: _arms.Arms = unseal(arms)
    if not 0 <= i < _arms.arm_count(inside) or i != int(i):
        raise IndexError("there is no such arm")
    return inside
