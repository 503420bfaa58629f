"""Chooses and labels the configurations that `evaluate` and `sweep` measure.

A *configuration* is a rule with a value for each parameter. The user may name some with `--config`.
Otherwise each *entry* under the space file's `search` is measured, with its fixed values and with
defaults for the rest.
"""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tuner.algorithms import Configuration
from tuner.errors import InputError
from tuner.space.config_file import ConfigSource, load_configuration, load_tuned
from tuner.space.entries import Entry
from tuner.space.fit import misfit
from tuner.space.loading import Space

ConfigSources = ConfigSource | Sequence[ConfigSource] | None


@dataclass(frozen=True)
class LabelledRule:
    """A configuration to measure, with its label and the origin of its parameters."""

    label: str
    configuration: Configuration
    # "tuned" means that the configuration is certified, and "defaults" that no parameter was set.
    # "given" means that the user chose some values, and no certificate backs them.
    tuning: Literal["tuned", "defaults", "given"]
    tuned_for_delta: float | None = None


def contenders(space: Space, config: ConfigSources, allow_code: bool) -> list[LabelledRule]:
    """Return the configurations that `config` names, or else the file's entries, untuned."""
    if given := given_contenders(space, config, allow_code):
        return given
    entries = [untuned(entry) for entry in space.entries.values()]
    for entry in entries:
        if unfit := misfit(entry.configuration, space.scenarios):
            raise InputError(
                f"{entry.label} cannot run on {unfit.scenario} untuned: {unfit.reason}"
            )
    return entries


def untuned(entry: Entry) -> LabelledRule:
    """Return an entry's rule with its fixed values, and with defaults for all searched ones."""
    return LabelledRule(
        entry.label, entry.configuration({}), "given" if entry.fixed else "defaults"
    )


def given_contenders(space: Space, config: ConfigSources, allow_code: bool) -> list[LabelledRule]:
    """Return the rules that `config` names, each labelled by its algorithm.

    Where two rules share an algorithm, the label adds the file's name or its position in the list.
    """
    sources = [config] if isinstance(config, str | Path | Mapping) else list(config or ())
    configurations = [load_configuration(source, space, allow_code) for source in sources]
    names = [configuration.algorithm.name for configuration in configurations]
    found = []
    for place, (source, configuration) in enumerate(zip(sources, configurations, strict=True), 1):
        label = configuration.algorithm.name
        if names.count(label) > 1:
            is_named = not isinstance(source, Mapping) and sources.count(source) == 1
            label += f" ({source if is_named else place})"
        delta = _certified_delta(source, allow_code)
        found.append(LabelledRule(label, configuration, "tuned" if delta else "given", delta))
    return found


def _certified_delta(source: ConfigSource, allow_code: bool) -> float | None:
    """Return the δ for which a configuration is certified, or None if it is not."""
    # A configuration that has only an algorithm and its parameters makes `load_tuned` raise an
    # error. It has no certificate, so the answer is then None.
    with contextlib.suppress(InputError):
        tuned = load_tuned(source, allow_code)
        return tuned.delta if tuned.certified else None
    return None
