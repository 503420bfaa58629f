"""Turns a user's `Rule` class into an algorithm that can be tuned like a built-in one.

The class's file is run, and its method `run` is compiled with numba, unless the class says
`compiled = False`. Whatever goes wrong is reported with the line of the user's file.
`space/naming.py` calls this for a name such as `my_rule.py:MyRule`.
"""

import dataclasses
import functools
import re
import sys
import traceback
import types
from typing import Any

import numba

from tuner.algorithms.base import Code
from tuner.algorithms.own import randomness
from tuner.algorithms.own.plain import as_plain_loop
from tuner.algorithms.own.sealed import SEALED, naming, seal
from tuner.algorithms.own.toolkit import Rule
from tuner.algorithms.parameters import Derived, Parameter
from tuner.algorithms.sequential.base import LOOP_SIGNATURE, Loop, SequentialAlgorithm
from tuner.core.arms import Arms, arm_count, best_mean, is_over, rewind
from tuner.core.arrays import Floats
from tuner.core.compiling import checked, entry_point
from tuner.errors import InputError, suggest

# A rule may ask for at most this many rows of working memory, each with a float for every arm.
_MOST_SCRATCH = 100
# When a study estimates the time of its runs, it takes a rule in plain Python to be this many times
# slower than a compiled one.
_SLOWNESS_OF_PYTHON = 300
_PLAIN = "To run it as plain Python, with any library, add `compiled = False` to the class."


@functools.cache
def compile_rule(code: Code) -> SequentialAlgorithm:
    """Run the user's file, and return the algorithm for the class that `code` names."""
    names = _run_file(code)
    randomness.refuse_drawn_constants(code, names, lambda: _run_file(code))
    rule = _rule_in(code, names)
    parameters, rows = _declarations(code, rule)
    if is_compiled := bool(rule.compiled):
        loop = _compiled_loop(code, names, rule, parameters)
    else:
        loop = as_plain_loop(rule.run, parameters)
    return SequentialAlgorithm(
        name=f"{code.file}:{code.class_name}",
        source="your own",
        parameters=parameters,
        steps=lambda _: [f"As {code.class_name} says, in the file with SHA-256 {code.sha256}."],
        code=code,
        is_compiled=is_compiled,
        # These two functions of `tuner.rule` are the only randomness that a rule may use.
        draws_at_random=bool(re.search(r"\b(uniform|normal)\(", code.text)),
        work_per_pull=lambda n, _: (1 if is_compiled else _SLOWNESS_OF_PYTHON) * (1 + n / 10),
        loop=loop,
        scratch=lambda n: (rows, n),
    )


def _compiled_loop(
    code: Code, names: dict[str, Any], rule: type[Rule], parameters: tuple[Parameter, ...]
) -> Loop:
    """Compile the rule, and refuse it if that fails or if it draws its own random numbers."""
    draws, first_line = randomness.drawing_lines(code, names), rule.run.__code__.co_firstlineno
    try:
        run = checked(rule.run)
        loop = _as_loop(run, parameters)
        entry_point(loop, LOOP_SIGNATURE)
    except Exception as error:  # numba's errors have many types.
        place = getattr(error, "loc", None)
        report = f'{error} File "{place.filename}", line {place.line}' if place else str(error)
        line = int(_line_in(code, report) or first_line)
        if line in draws or "RandomGenerator" in report:
            raise randomness.refusal(code, line) from None
        words = (
            f"{code.file}, line {line}: cannot be compiled. {_gist(error, code, names)} {_PLAIN}"
        )
        raise InputError(words) from None
    if randomness.is_drawing(run):
        raise randomness.refusal(code, draws[-1] if draws else first_line)
    return loop


def _run_file(code: Code) -> dict[str, Any]:
    """Run the user's file as a new module, and return the names that it defines."""
    module = types.ModuleType(f"_tuner_rule_{code.sha256[:16]}")
    sys.modules[module.__name__] = module  # numba finds a function's module by its name.
    try:
        exec(compile(code.text, code.file, "exec"), module.__dict__)
    except SyntaxError as error:
        raise InputError(f"{code.file}, line {error.lineno}: {error.msg}.") from None
    except (Exception, SystemExit) as error:
        line = _line_in(code, "".join(traceback.format_tb(error.__traceback__)))
        raise InputError(f"{code.file}, line {line}: {type(error).__name__}: {error}") from None
    return vars(module)


def _rule_in(code: Code, names: dict[str, Any]) -> type[Rule]:
    rules = {
        name: value
        for name, value in names.items()
        if isinstance(value, type) and issubclass(value, Rule) and value.run is not Rule.run
    }
    if code.class_name not in rules:
        advice = suggest(code.class_name, rules) if rules else "Give it a static method `run`."
        raise InputError(f"{code.file} has no tuner.rule.Rule called {code.class_name}. {advice}")
    return rules[code.class_name]


def _declarations(code: Code, rule: type[Rule]) -> tuple[tuple[Parameter, ...], int]:
    """Check and return the rule's parameters, and its number of rows of working memory."""
    where = f"{code.file}: {code.class_name}"
    declared = rule.parameters
    if not isinstance(declared, list | tuple) or not all(
        isinstance(p, Parameter) for p in declared
    ):
        raise InputError(f"{where}.parameters must be a list of number(…) and switch(…).")
    if not isinstance(rule.scratch, int) or not 0 <= rule.scratch <= _MOST_SCRATCH:
        raise InputError(f"{where}.scratch must be a number of rows, from 0 to {_MOST_SCRATCH}.")
    parameters = []
    for p in declared:
        if p.name == "algorithm" or p.default is None:
            raise InputError(
                f"{where}: {p.name} needs a default, and a name other than `algorithm`."
            )
        try:
            default = p.default if isinstance(p.default, Derived) else p.parse(p.default)
        except ValueError as error:
            raise InputError(f"{where}: the default of {p.name} {error}") from None
        parameters.append(dataclasses.replace(p, default=default))
    return tuple(parameters), rule.scratch


def _as_loop(run: Any, parameters: tuple[Parameter, ...]) -> Loop:
    """Wrap the user's compiled `run` in a function with the signature of a built-in rule."""
    named, by_name = naming(parameters)
    run.compile((SEALED, named, numba.float64[:, :]))
    if not isinstance(run.nopython_signatures[0].return_type, numba.types.Integer):
        raise TypeError("`run` must return an arm, as a whole number, on every path")

    @checked
    def from_the_start(arms: Arms, packed: Floats, scratch: Floats) -> int:
        # If the working memory were not cleared, one run could pass something to the next. A
        # certificate needs independent runs.
        scratch[:, :] = 0
        answer: int = run(seal(arms), by_name(packed), scratch[:, : arm_count(arms)])
        if not 0 <= answer < arm_count(arms):
            raise ValueError("it answered an arm that does not exist")
        return answer

    def loop(arms: Arms, packed: Floats, scratch: Floats, memo: Floats) -> int:
        try:
            return from_the_start(arms, packed, scratch)
        except Exception:
            # An exception is normal if the run may take no more pulls, since the `pull` that the
            # rule calls then raises one. It is also excused if the rule has been given made-up
            # rewards, which it may not be written to handle. A live experiment makes up rewards
            # that have not arrived yet, to plan several pulls ahead.
            if is_over(arms) or arms.run[0]["first_guess"] >= 0:
                return best_mean(arms)
        # This is a real error, but numba cannot raise a caught exception again. So the run is
        # replayed without the `try`, and meets the same error.
        rewind(arms)
        return from_the_start(arms, packed, scratch)

    return loop


def _line_in(code: Code, report: str) -> str | None:
    """Return the last line number of the user's file in a traceback or in numba's `report`."""
    lines = re.findall(rf'File "(?:[^"]*[/\\])?{re.escape(code.file)}", line (\d+)', report)
    return lines[-1] if lines else None


def _gist(error: Exception, code: Code, names: dict[str, Any]) -> str:
    """Reduce numba's long error message to one sentence that says what to change."""
    # This removes the terminal's colour codes.
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    lines = (line.strip() for line in text.splitlines())
    first = next((line for line in lines if line and not line.startswith("Failed in")), "")
    # NRT is numba's memory management, which is switched off for speed.
    if "NRT" in text:
        return "A compiled rule cannot create arrays, lists or strings, but it has its scratch."
    if unknown := re.search(r"Untyped global name '(\w+)'", text):
        function = getattr(names.get(name := unknown[1]), "__code__", None)
        if function and function.co_filename == code.file:
            return f"Mark {name} with @helper."
        return f"numba does not know {name}."
    return f"{first.rstrip('.:')}."
