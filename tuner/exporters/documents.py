"""Writes a configuration as JSON, YAML, TOML or a Hydra config.

A configuration is the content of a study's best.json: an algorithm, its parameters, and the
certificate that says how accurate it was shown to be.
"""

import io
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

import tomli_w
from ruamel.yaml import YAML

from tuner.algorithms.own.simulator import SIMULATOR
from tuner.files import as_json

Config = dict[str, Any]

_HYDRA_CALL = """\
# hydra.utils.instantiate(config, arms=[...], _execution_whitelist_="tuner.*")
# Before Hydra 1.4, leave out _execution_whitelist_.
"""


def as_yaml(config: Config) -> str:
    return _heading(config) + _yaml(config)


def as_toml(config: Config) -> str:
    return _heading(config) + tomli_w.dumps(_without_nulls(config))


def as_hydra(config: Config) -> str:
    """Return a config from which `hydra.utils.instantiate` makes a `tuner.Experiment`."""
    if config["algorithm"] == SIMULATOR:  # A simulator has no `Experiment`, so give its parameters.
        return _heading(config) + _yaml(_without_interpolation(config["parameters"]))
    rule = dict(config)
    if certificate := rule["certificate"]:
        # Of the certificate's long list of scenarios, keep only what an `Experiment` reads. It
        # compares the algorithm and the parameters with its own, to notice a Hydra override.
        measured = {"algorithm": rule["algorithm"], "parameters": {**rule["parameters"]}}
        # The lowest certified accuracy reveals an override that lowers `delta`.
        measured["accuracy_low"] = min(x.get("accuracy_low", 1) for x in certificate["scenarios"])
        # An `Experiment` makes its confidence intervals narrowest near `mean_rounds`, the expected
        # number of rounds. It reads its log in the same way as the pilot data, whose columns
        # `problem` describes.
        first = certificate["scenarios"][0]
        measured |= {key: first[key] for key in ("mean_rounds", "problem") if key in first}
        rule["certificate"] = certificate | {"scenarios": [measured]}
    arms = (config.get("contexts") or {}).get("arms", "???")  # To Hydra, ??? means "required".
    call = {"config": rule, "log": None, "arms": arms, "seed": 0}
    if "rounds" in config:
        call |= {"arms": None, "control": None, "items": None}  # The log may name the arms.
    safe = _without_interpolation(call)
    # Hydra must build the nested calls to `literal`, if there are any, and so needs `_recursive_`.
    target = {"_target_": "tuner.Experiment", "_recursive_": safe != call, "_convert_": "all"}
    return _heading(config) + _HYDRA_CALL + _yaml(target | safe)


def literal(quoted: str) -> str:
    """Decode a text that was percent-encoded so that Hydra would not expand ${…} in it.

    Exported configs call this function, so keep its name.
    """
    return unquote(quoted)


WRITERS: dict[str, Callable[[Config], str]] = {
    "json": as_json,
    "yaml": as_yaml,
    "toml": as_toml,
    "hydra": as_hydra,
}


def why_uncertified(config: Config) -> str | None:
    """Return a warning that says why the configuration is not certified, or None if it is."""
    if config["certified"]:
        return None
    if certificate := config["certificate"]:
        return f"NOT CERTIFIED: the test was vacuous. {certificate['vacuous']}"
    return "NOT CERTIFIED: a single trial, whose accuracy was never tested."


def _heading(config: Config) -> str:
    """Return a comment for the top of a file that says why the rule is not certified, or ""."""
    return f"# {reason}\n" if (reason := why_uncertified(config)) else ""


def _yaml(content: Config) -> str:
    """Return YAML that readers of versions 1.1 and 1.2 both understand in the same way.

    Version 1.1 is the more demanding: it reads `1e-07` as a text unless it is written `1.0e-07`,
    and the word `no` as false unless it is quoted.
    """
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.version, yaml.default_flow_style = (1, 1), False
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(content, stream)
    # Drop the "%YAML 1.1" header, which ends with this line of dashes.
    return stream.getvalue().partition("---\n")[2]


def _without_nulls(value: Any) -> Any:
    """Leave out null values, which TOML lacks. Reading the file back restores them as defaults."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _without_interpolation(value: Any) -> Any:
    """Replace each text that contains ${ by a call to `literal`, which gives the text back.

    Hydra would expand ${…} in the name of an arm or a scenario. Escaping it does not work, because
    Hydra 1.3 and 1.4 read the escapes differently.
    """
    if isinstance(value, dict):
        return {key: _without_interpolation(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_interpolation(item) for item in value]
    if isinstance(value, str) and "${" in value:
        return {"_target_": f"{__name__}.literal", "quoted": quote(value)}
    return value
