"""Provides `tuner.instances` and `tuner.trace`, which look inside single simulated runs.

A run is one simulated experiment. It draws the arms' true means from its scenario, and a rule then
pulls arms until it names the best. With the same seed, these are the very runs that
`tuner.evaluate` counts.
"""

import numpy as np
import pandas as pd

from tuner.api.options import SharedOptions
from tuner.errors import InputError
from tuner.problems.direction import oriented
from tuner.sampling.base import MOST_ROWS
from tuner.simulation.evaluation import STAGE
from tuner.simulation.runner import stream_key
from tuner.space.config_file import ConfigSource
from tuner.space.contenders import contenders
from tuner.space.loading import SpaceSource


def instances(space: SpaceSource, *, runs: int = 1, seed: int | None = None) -> pd.DataFrame:
    """Return the true means that the runs of `evaluate` draw.

    Args:
        space: A space file, the name of one that comes with the package, or a file's content as a
            dict.
        runs: How many runs of each scenario to show, from the first.
        seed: Replaces the space's seed.

    Returns:
        A row for each `scenario`, `run` and `arm`, with its `mean` and its `gap` to the best. Arms
        are numbered from the best.

    Raises:
        InputError: The space cannot be used, or there would be too many rows.

    Examples:
        >>> tuner.instances(space)[["arm", "mean", "gap"]]
           arm  mean  gap
        0    0   0.9  0.0
        1    1   0.4  0.5
    """
    options = SharedOptions.of(runs=runs, seed=seed)
    loaded = options.load(space)
    if runs * sum(s.distribution.arms for s in loaded.scenarios) > MOST_ROWS:
        raise InputError(f"That would be more than {MOST_ROWS:,} rows. Ask for fewer runs.")
    frames = []
    for scenario in loaded.scenarios:
        key = stream_key(loaded.seed, STAGE, scenario)
        # Rules always maximise, so the best arm comes first. `oriented` then gives the means back
        # in the user's own direction, if smaller is better.
        drawn = [
            -np.sort(-means) for means in loaded.setting.true_means(scenario, key, range(runs))
        ]
        columns = {
            "scenario": scenario.name,
            "run": np.repeat(range(runs), [len(means) for means in drawn]),
            "arm": np.concatenate([np.arange(len(means)) for means in drawn]),
            "mean": oriented(np.concatenate(drawn), loaded.direction),
            "gap": np.concatenate([means[0] - means for means in drawn]),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def trace(
    space: SpaceSource,
    *,
    config: ConfigSource | None = None,
    scenario: int | str = 0,
    run: int = 0,
    seed: int | None = None,
    allow_code: bool = False,
) -> pd.DataFrame:
    """Return one simulated run, pull by pull.

    Some runs have other columns than those below. A run with contexts has no `first`, `second` or
    `attrs`, and numbers its arms as the problem does. A run in rounds has a row for each `round`
    and each arm that is still in it, with the mean `reward` of its `samples` and their `variance`.
    A run of `challenge`, the rule for shared items, has a row for each `arm` and `item` that was
    scored.

    Args:
        space: A space file, the name of one that comes with the package, or a file's content as a
            dict.
        config: The rule: a file such as best.json, or a dict with `algorithm` and `parameters`. The
            default is the first rule under `search`.
        scenario: The scenario's name, or its position from 0.
        run: The number of the run, from 0.
        seed: Replaces the space's seed.
        allow_code: Whether to run the Python file that a stored custom rule or simulator names.
            Allow this only for files that you trust.

    Returns:
        A row for each `pull`, from 1, with its `arm` and `reward`. `first` and `second` are the
        arms with the two largest average rewards after that pull. Arms are numbered from the best.
        The frame's `attrs` hold the `answer`, and whether the run was `capped`.

    Raises:
        InputError: The space or the rule cannot be used, or there is no such scenario.

    Examples:
        >>> list(tuner.trace(space).columns)
        ['pull', 'arm', 'reward', 'first', 'second']
    """
    options = SharedOptions.of(run=run, seed=seed)
    loaded = options.load(space)
    configuration = contenders(loaded, config, allow_code)[0].configuration
    known = dict(enumerate(loaded.scenarios)) | {s.name: s for s in loaded.scenarios}
    if scenario not in known:
        names = "; ".join(s.name for s in loaded.scenarios)
        raise InputError(f"There is no scenario {scenario}. Choose from: {names}.")
    chosen = known[scenario]
    key = stream_key(loaded.seed, STAGE, chosen)
    traced = loaded.setting.trace(configuration, chosen, key, run)
    # A column of arm numbers may have missing values. pandas's nullable integers keep it from
    # turning into floats.
    frame = pd.DataFrame(
        {
            name: pd.arrays.IntegerArray(x.data, np.ma.getmaskarray(x))
            if np.ma.isMaskedArray(x)
            else x
            for name, x in traced.columns.items()
        }
    )
    frame["reward"] = oriented(frame["reward"].to_numpy(), loaded.direction)
    frame.attrs.update(traced.outcome)
    return frame
