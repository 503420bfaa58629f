"""A configuration as JSON, YAML, TOML or a Hydra config."""

import io
import re
from collections.abc import Callable
from typing import Any

import tomli_w
from ruamel.yaml import YAML

from tuner.files import as_json

Config = dict[str, Any]


def as_yaml(config: Config) -> str:
    # Spelt as YAML 1.1 needs it (1.0e-07, a quoted 'no'), which 1.2 reads the same way.
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.version, yaml.default_flow_style = (1, 1), False
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(config, stream)
    return _heading(config) + stream.getvalue().partition("---\n")[2]


def as_toml(config: Config) -> str:
    return _heading(config) + tomli_w.dumps(_without_nulls(config))


def as_hydra(config: Config) -> str:
    rule = dict(config)
    if certificate := rule["certificate"]:
        # Enough of it to notice that an override has changed the rule.
        measured = {"algorithm": rule["algorithm"], "parameters": {**rule["parameters"]}}
        # An experiment's intervals are tightest after as many rounds as it is expected to take.
        measured |= {k: x for k, x in certificate["scenarios"][0].items() if k == "mean_rounds"}
        rule["certificate"] = certificate | {"scenarios": [measured]}
    arms = (config.get("contexts") or {}).get("arms", "???")
    target = {"_target_": "tuner.Experiment", "_recursive_": False, "_convert_": "all"}
    call = {"config": rule, "log": None, "arms": arms, "seed": 0}
    if "rounds" in config:
        call |= {"arms": None, "control": None, "items": None}  # the log may name the arms
    return _heading(config) + as_yaml(target | _without_interpolation(call))


WRITERS: dict[str, Callable[[Config], str]] = {
    "json": as_json,
    "yaml": as_yaml,
    "toml": as_toml,
    "hydra": as_hydra,
}


def _heading(config: Config) -> str:
    is_uncertified = config.get("certified") is False
    return "# NOT CERTIFIED: a single trial, whose accuracy was never tested.\n" * is_uncertified


def _without_nulls(value: Any) -> Any:
    """TOML has none. A parameter that is left out gets its default, which is then null."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _without_interpolation(value: Any) -> Any:
    """Hydra would expand ${…} in a user's name. `instantiate` undoes an escape twice over."""
    if isinstance(value, dict):
        return {key: _without_interpolation(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_interpolation(item) for item in value]
    return _escaped(_escaped(value)) if isinstance(value, str) else value


def _escaped(text: str) -> str:
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
