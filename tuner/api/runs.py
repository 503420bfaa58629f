"""A look inside the runs that `evaluate` counts."""

import numpy as np
import pandas as pd

from tuner.algorithms import Configuration
from tuner.api.measuring import configurations_of
from tuner.api.options import Options
from tuner.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.problems.contexts import Contexts
from tuner.problems.scenario import Distribution, Scenario
from tuner.simulation import inspection
from tuner.simulation.evaluation import STAGE
from tuner.simulation.exploration import play_episode
from tuner.simulation.runner import stream_key
from tuner.space.config_file import ConfigSource
from tuner.space.loading import SpaceSource

_MOST_ROWS = 20_000_000


def instances(space: SpaceSource, *, runs: int = 1, seed: int | None = None) -> pd.DataFrame:
    """The true means that the first `runs` of each scenario draw.

    The columns are `scenario`, `run`, `arm`, `mean` and `gap`. Arms are numbered from the best.
    """
    options = Options.of(runs=runs, seed=seed)
    loaded = options.load(space)
    if runs * sum(s.distribution.arms for s in loaded.scenarios) > _MOST_ROWS:
        raise InputError(f"That would be more than {_MOST_ROWS:,} rows. Ask for fewer runs.")
    frames = []
    for scenario in loaded.scenarios:
        if not isinstance(source := scenario.distribution, Distribution):
            raise InputError(f"{scenario.name} has contexts, so its arms have no fixed means.")
        key = stream_key(loaded.seed, STAGE, scenario)
        drawn = [-np.sort(-inspection.true_means(source, key, run)) for run in range(runs)]
        columns = {
            "scenario": scenario.name,
            "run": np.repeat(range(runs), [len(means) for means in drawn]),
            "arm": np.concatenate([np.arange(len(means)) for means in drawn]),
            "mean": np.concatenate(drawn),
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
    """
    options = Options.of(run=run, seed=seed)
    loaded = options.load(space)
    _, configuration = configurations_of(loaded, config, allow_code)[0]
    known = dict(enumerate(loaded.scenarios)) | {s.name: s for s in loaded.scenarios}
    if scenario not in known:
        names = "; ".join(s.name for s in loaded.scenarios)
        raise InputError(f"There is no scenario {scenario}. Choose from: {names}.")
    chosen = known[scenario]
    key = stream_key(loaded.seed, STAGE, chosen)
    if isinstance(source := chosen.distribution, Contexts):
        episode, pulls, _ = play_episode(configuration, source, key, run, np.ones(1, np.int64))
        rewards = episode.rewards[source.tests + np.arange(len(pulls)), pulls]
        return _pulls(episode.order[pulls], rewards)
    return _plain_trace(configuration, chosen, source, key, run)


def _plain_trace(
    configuration: Configuration, scenario: Scenario, source: Distribution, key: int, run: int
) -> pd.DataFrame:
    cap = min(scenario.max_samples, _MOST_ROWS)
    arms = inspection.begin(source, scenario.tolerance, cap, key, run)
    answer, log = inspection.play(configuration, arms, room=cap)
    capped = bool(arms.run[0]["halted"])
    if capped and cap < scenario.max_samples:
        raise InputError(f"That run has more than {_MOST_ROWS:,} pulls. Set a lower max_samples.")
    means = inspection.means_of(arms)
    rank = np.argsort(np.argsort(-means, kind="stable"))
    first, second = inspection.leaders(log, len(means)).T
    frame = _pulls(rank[log["arm"]], np.asarray(log["reward"])).assign(
        first=rank[first], second=pd.arrays.IntegerArray(rank[second], second < 0)
    )
    frame.attrs.update(answer=int(rank[answer]), capped=capped)
    return frame


def _pulls(arms: Integers, rewards: Floats) -> pd.DataFrame:
    return pd.DataFrame({"pull": np.arange(1, len(arms) + 1), "arm": arms, "reward": rewards})
