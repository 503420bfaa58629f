"""A look inside the runs that `evaluate` counts."""

import numpy as np
import pandas as pd

from tuner.api.options import Options
from tuner.errors import InputError
from tuner.problems.direction import oriented
from tuner.sampling.base import MOST_ROWS
from tuner.simulation.evaluation import STAGE
from tuner.simulation.runner import stream_key
from tuner.space.config_file import ConfigSource
from tuner.space.contenders import contenders
from tuner.space.loading import SpaceSource


def instances(space: SpaceSource, *, runs: int = 1, seed: int | None = None) -> pd.DataFrame:
    """The true means that the first `runs` of each scenario draw.

    The columns are `scenario`, `run`, `arm`, `mean` and `gap`. Arms are numbered from the best.
    """
    options = Options.of(runs=runs, seed=seed)
    loaded = options.load(space)
    if runs * sum(s.distribution.arms for s in loaded.scenarios) > MOST_ROWS:
        raise InputError(f"That would be more than {MOST_ROWS:,} rows. Ask for fewer runs.")
    frames = []
    for scenario in loaded.scenarios:
        key = stream_key(loaded.seed, STAGE, scenario)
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
    """One run of `config`, or else of the file's first entry, with a row for each pull.

    `scenario` is a position or a name. The columns are `pull` (from 1), `arm`, `reward`, and the
    arms with the two largest means after it, `first` and `second`. Arms are numbered from the
    best, as in `instances`. `attrs` holds the `answer`, and whether the run was `capped`.
    A contextual run has no `first`, `second` or `attrs`, and numbers its arms as the problem does.
    One in rounds has a row for each survivor and `round`, with the mean `reward` of its `samples`.
    """
    options = Options.of(run=run, seed=seed)
    loaded = options.load(space)
    configuration = contenders(loaded, config, allow_code)[0].configuration
    known = dict(enumerate(loaded.scenarios)) | {s.name: s for s in loaded.scenarios}
    if scenario not in known:
        names = "; ".join(s.name for s in loaded.scenarios)
        raise InputError(f"There is no scenario {scenario}. Choose from: {names}.")
    chosen = known[scenario]
    key = stream_key(loaded.seed, STAGE, chosen)
    traced = loaded.setting.trace(configuration, chosen, key, run)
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
