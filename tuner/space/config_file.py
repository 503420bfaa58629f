"""Reads a configuration, such as best.json."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from tuner.algorithms import Configuration, configure
from tuner.algorithms.parameters import Context
from tuner.space.document import Document, read_document
from tuner.space.entries import find_algorithm, find_parameters, read_value
from tuner.space.settings import Versioned


class _ConfigFile(Versioned):
    model_config = ConfigDict(extra="ignore")  # a certificate, and whatever other tools add

    algorithm: str
    parameters: dict[str, Any]


def load_configuration(source: str | Path | Mapping[str, Any], context: Context) -> Configuration:
    """The configuration in a JSON or YAML file, or in a mapping. Defaults fill any gaps."""
    if isinstance(source, Mapping):
        document = Document("config", dict(source), {})
    else:
        document = read_document(Path(source))
    with document.pointing_at_mistakes():
        content = _ConfigFile.read(document.value)
        algorithm = find_algorithm(content.algorithm, ("algorithm",))
        given = {
            parameter.name: read_value(parameter, value, ("parameters", parameter.name))
            for parameter in find_parameters(algorithm, content.parameters, ("parameters",))
            if (value := content.parameters[parameter.name]) is not None
        }
    return configure(algorithm, given, context)
