"""Reads a stored *configuration*, which is a rule with a value for each parameter, as in best.json.

`load_configuration` reads just the rule, to measure it on the problems of a space. `load_tuned`
reads everything that a live experiment or an export needs, and checks that the certificate in the
file is still about this configuration.

A user's own rule is a class in a Python file. Loading it runs that file, which needs `allow_code`.
"""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from tuner.algorithms import Algorithm, Configuration, configure
from tuner.algorithms.own.simulator import SIMULATOR
from tuner.algorithms.parameters import SIGMA, Context
from tuner.algorithms.rounds.base import RoundsAlgorithm
from tuner.errors import InputError
from tuner.hashing import text_digest
from tuner.problems.direction import Direction
from tuner.problems.problem import SampleCount
from tuner.problems.terms import Rounds
from tuner.sampling.tuned import Encoding, Tuned
from tuner.schema import LENIENT, Mistake, Real, Schema, Whole
from tuner.space.coverage import Certificate
from tuner.space.document import Document, read_document
from tuner.space.fit import check_fit
from tuner.space.formats import upgrade
from tuner.space.loading import Space
from tuner.space.naming import (
    CODE_FOLDER,
    find_algorithm,
    read_source,
    read_values,
    refuse_code,
)

ConfigSource = str | Path | Mapping[str, Any]


class _CodeKeys(Schema):
    """The hash of the source file of a user's own rule, as it was when it was tuned."""

    model_config = LENIENT
    sha256: str


_ROUNDING = 1e-6  # A stored bound on the accuracy may lie this far below the level that it passed.


class _ConfigKeys(Schema):
    """The keys that every configuration has. Unknown keys are ignored."""

    model_config = LENIENT
    algorithm: str
    parameters: dict[str, Any]
    code: _CodeKeys | None = None


class _TunedKeys(_ConfigKeys):
    """The keys that a study writes to best.json, and that it takes to use the rule elsewhere."""

    delta: Annotated[Real, Field(gt=0, lt=1)]
    tolerance: Annotated[Real, Field(ge=0)]
    max_samples: SampleCount
    certified: bool = False
    certificate: Certificate | None = None
    contexts: Encoding | None = None
    direction: Direction = "maximize"
    rounds: Rounds | None = None
    control: bool = False
    top: Annotated[Whole, Field(ge=1)] = 1


def load_configuration(source: ConfigSource, space: Space, allow_code: bool) -> Configuration:
    """Read a configuration to run on the problems of `space`.

    A parameter that it leaves out gets the default that it would have in that space.
    """
    document, folders = _open(source)
    with document.pointing_at_mistakes():
        content = _ConfigKeys.read(upgrade("configuration", document.value))
        if space.simulator and content.algorithm == space.simulator.name:
            (entry,) = space.entries.values()
            algorithm, fixed = entry.algorithm, entry.fixed
        else:
            algorithm, fixed = _algorithm(content, [*folders, space.path.parent], allow_code), {}
        given = fixed | read_values(algorithm, content.parameters, ("parameters",))
        configuration = configure(algorithm, given, space.context)
        check_fit(configuration, space.scenarios, ("algorithm",))
    return configuration


def load_tuned(source: ConfigSource, allow_code: bool, code_folders: Sequence[Path] = ()) -> Tuned:
    """Read a configuration that a study has tuned, with what its certificate covers.

    It counts as certified only if it has a certificate, and has not been edited since. The file of
    a user's own rule is looked for in `code_folders` first.
    """
    document, folders = _open(source)
    with document.pointing_at_mistakes():
        if isinstance(document.value, dict) and document.value.get("algorithm") == SIMULATOR:
            message = "is a simulator, and no rule for arms. Pass its parameters to your own code."
            raise Mistake(("algorithm",), message)
        content = _TunedKeys.read(upgrade("configuration", document.value))
        algorithm = _algorithm(content, [*code_folders, *folders], allow_code)
        given = read_values(algorithm, content.parameters, ("parameters",))
        # The parameter `sigma` is the noise that a rule assumes. Its default is the noise of a
        # space file's problems, and here there is no space file.
        takes_sigma = any(
            p.name == "sigma" and p.default == SIGMA.default for p in algorithm.parameters
        )
        if takes_sigma and "sigma" not in given:
            raise Mistake(("parameters", "sigma"), "is missing. Use a study's best.json.")
        if isinstance(algorithm, RoundsAlgorithm) and not content.rounds:
            raise Mistake(("rounds",), "is missing. Use a study's best.json.")
    configuration = configure(algorithm, given, Context(content.delta, 0.0, content.tolerance))
    certificate = content.certificate or Certificate()
    has_evidence = bool(certificate.covers or certificate.scenarios)
    is_backed = has_evidence and not _is_edited(content, certificate, configuration)
    return Tuned(
        configuration,
        content.tolerance,
        content.max_samples,
        content.certified and is_backed,
        certificate.covers,
        content.contexts,
        content.direction,
        is_unbacked=content.certified and not is_backed,
        delta=content.delta,
        rounds=content.rounds,
        control=content.control,
        top=content.top,
        usual_rounds=certificate.usual_rounds,
        false_positive_rate=certificate.false_positive_rate if is_backed else None,
        reading=certificate.reading,
    )


def content_of(source: ConfigSource) -> dict[str, Any]:
    """Return a configuration's keys and values unchecked. Call it only after `load_tuned`."""
    content: Any = _open(source)[0].value
    return dict(content)


def _is_edited(content: _TunedKeys, certificate: Certificate, configuration: Configuration) -> bool:
    """Say whether the configuration was changed after it was certified.

    Raising `max_samples` does not count. A run that reached the limit was counted as wrong, so a
    higher limit can only raise the accuracy. Nor does raising `delta`, which claims less. Lowering
    it counts once it claims more than a scenario's certified bound on the accuracy.
    """
    covers = certificate.covers
    if covers and (
        (content.tolerance, content.direction) != (covers.tolerance, covers.direction)
        or (content.control, content.top) != (covers.control, covers.top)
        or _meaning(content.rounds) != _meaning(covers.rounds)
        or content.max_samples < covers.max_samples
        or content.contexts != covers.contexts
    ):
        return True
    return any(
        measured.algorithm != content.algorithm
        or any(configuration.parameters.get(k) != v for k, v in measured.parameters.items())
        or (measured.accuracy_low or 1) < 1 - content.delta - _ROUNDING
        for measured in certificate.scenarios
    )


def _meaning(rounds: Rounds | None) -> dict[str, int] | None:
    return rounds.meaning if rounds else None


def _open(source: ConfigSource) -> tuple[Document, list[Path]]:
    """Return the configuration's content, and the folders in which its rule's file may lie."""
    if isinstance(source, Mapping):
        return Document("config", dict(source), {}), [Path()]
    folder = Path(source).parent
    return read_document(Path(source)), [folder / CODE_FOLDER, folder, Path()]


def _algorithm(content: _ConfigKeys, folders: Sequence[Path], allow_code: bool) -> Algorithm:
    """Return the configuration's algorithm.

    For a user's own rule, take the first file of that name in the `folders` whose hash is the one
    that the configuration stores. If it stores none, take the first file of that name.
    """

    def read_code(file: str) -> str:
        texts = []
        for folder in folders:
            with contextlib.suppress(InputError):
                texts.append(read_source(folder / file))
        for text in texts:
            if not content.code or text_digest(text) == content.code.sha256:
                return text
        state = "has changed since it was tuned" if texts else "is missing"
        raise InputError(
            f"That file {state}. Put the copy from the study's `{CODE_FOLDER}` folder beside "
            "the configuration."
        )

    return find_algorithm(
        content.algorithm, ("algorithm",), read_code if allow_code else refuse_code
    )
