"""Provides `tuner.evaluate` and `tuner.list_algorithms`, which tune nothing.

`evaluate` simulates given configurations (algorithms with their parameters) on the scenarios, or
kinds of problem, that a space file lists.
"""

import dataclasses
from pathlib import Path

import pandas as pd

from tuner.algorithms import ALGORITHMS, Algorithm, Configuration
from tuner.algorithms.parameters import Derived, Option
from tuner.api.options import SharedOptions
from tuner.api.study import Study, opened
from tuner.errors import InputError, suggest
from tuner.exporters.formulas import formulas
from tuner.simulation.evaluation import evaluate_configurations
from tuner.space import Space
from tuner.space.contenders import ConfigSources, contenders
from tuner.space.loading import SpaceSource
from tuner.study.describing.cases import with_subjects
from tuner.study.store.folder import Folder
from tuner.views.progress import remark


def evaluate(
    space: SpaceSource | Study,
    *,
    config: ConfigSources = None,
    runs: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    batch: int = 1,
    allow_code: bool = False,
    dask: str | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Measure the accuracy and the cost of given rules by simulation. Nothing is tuned.

    Only the file's own problems are measured, and not the harder ones that a study adds if the file
    sets `guard` or `control`. Each row of the result is a *measurement*, with these columns:

    - `label`, `algorithm`, `parameters`, `scenario` and `problem` say what was measured.
    - `runs`, `correct`, `wrong` and `capped` count runs. A capped run reached `max_samples`.
    - `accuracy` is the share of right answers. Its bounds `accuracy_low` and `accuracy_high` each
      hold with the chance `confidence`, for this row alone.
    - `mean_samples`, `median_samples` and `p95_samples` count the pulls of a run, and
      `mean_samples_se` is the standard error of the mean.
    - `mean_rounds`, `median_rounds`, `p95_rounds` and `most_rounds` count the rounds of a run, for
      a rule in rounds.
    - `mean_regret` says, for a rule with contexts, how far the recommended arm's mean lies below
      the best. `mean_regret_se` is its standard error.
    - `lower_bound` is the fewest samples for a rule that is this accurate on every problem. It is
      proportional to `characteristic_time`, a measure of how hard the problem is. `optimal_weights`
      are the shares of the pulls that the arms get under an ideal rule. These three columns need
      Gaussian or Bernoulli rewards, and exactly one right answer.

    Args:
        space: A space file, the name of one that comes with the package, or a file's content as a
            dict. It may also be a study or its folder, whose winner is then measured on fresh
            seeds.
        config: The rules to measure: a file such as a study's best.json, a dict with `algorithm`
            and `parameters`, or a list of these. Without it, each rule under `search` runs with its
            fixed parameters, and defaults for the rest.
        runs: The number of runs for each scenario. The default is at most 2,000.
        seed: Replaces the space's seed.
        jobs: The number of cores to use, all by default. It never changes the result.
        batch: Request so many pulls at a time, as a live experiment may. Pulls that the rule turns
            out not to need count as samples too.
        allow_code: Whether to run the Python file that a stored custom rule or simulator names.
            Allow this only for files that you trust.
        dask: The address of a Dask scheduler to simulate on, such as "tcp://HOST:8786".
        progress: Whether to show progress on standard error.

    Returns:
        A row for each configuration and scenario, with its `accuracy` and `mean_samples`. A user's
        simulator has a row for each `constraint`, with the name of what is limited (`subject`), its
        measured `value`, and a confidence `bound` on that.

    Raises:
        InputError: The space or an argument cannot be used.

    Examples:
        >>> tuner.evaluate(space, runs=200)[["algorithm", "runs"]]
          algorithm  runs
        0   lil_ucb   200
    """
    options = SharedOptions.of(runs=runs, seed=seed, jobs=jobs, batch=batch)
    if isinstance(space, Study) or (isinstance(space, str | Path) and Folder(Path(space)).is_study):
        loaded, configurations = _of_a_study(opened(space), options, config, allow_code)
    else:
        loaded = options.load(space)
        configurations = _labelled(loaded, config, allow_code)
        remark_on_hard_cases(loaded, progress)
    scenarios = [loaded.setting.in_batches(s, options.batch) for s in loaded.scenarios]
    with options.simulating(loaded, progress, dask) as (simulator, report):
        rows = evaluate_configurations(
            simulator, configurations, scenarios, options.runs, loaded.confidence, report
        )
    rows = with_subjects(rows, scenarios)
    bounds = [loaded.setting.sample_bound(s, loaded.delta) for s in scenarios] * len(configurations)
    shared = {"target": loaded.target, "batch": options.batch}
    return pd.DataFrame([row | shared | bound for row, bound in zip(rows, bounds, strict=True)])


def _labelled(
    space: Space, config: ConfigSources, allow_code: bool
) -> list[tuple[str, Configuration]]:
    """Return the configurations to measure, each with the label that its rows will have."""
    return [(c.label, c.configuration) for c in contenders(space, config, allow_code)]


def _of_a_study(
    study: Study, options: SharedOptions, config: ConfigSources, allow_code: bool
) -> tuple[Space, list[tuple[str, Configuration]]]:
    """Return a study's stored space, and the given configurations or else the study's winner."""
    space = study._folder.read_space(study._record, allow_code)
    if options.seed is not None:
        space = dataclasses.replace(space, seed=options.seed)
    if config:
        return space, _labelled(space, config, allow_code)
    if not (winner := study._record.winner):
        raise InputError(f"{study.path} has no winner. Say what to measure with --config.")
    return space, [(winner.candidate.label, winner.candidate.configuration(space))]


def list_algorithms(name: str | None = None) -> pd.DataFrame:
    """Describe the built-in algorithms.

    The result explains every parameter. The following ones occur in several algorithms, or are easy
    to misread:

    - `sigma` is the noise that a rule assumes. By default it is the largest noise among the space
      file's problems, or half the range of bounded rewards.
    - `delta` is only the δ in a rule's formulas. Searching it does not change the accuracy that a
      study requires. The rule `top_two_thompson` stops once its posterior chance of being wrong is
      below `delta`, which does not bound its true error rate.
    - `gap_function` sets how the lead that a rule demands shrinks as the pulls grow. It is
      "polynomial", "elimination", "iterated_log" or "exponential". `tail_stop` also stops the rule
      once the two leading arms have enough pulls for the gap between them. Both come from
      `heuristic`, and `successive_elimination`, `lil_ucb` and `lucb` can use them too.
    - `threshold` chooses the formula for how much evidence `top_two`, `track_and_stop`, `kl_lucb`
      and `kl_racing` demand. The default, "customary", is that of published experiments. Only with
      "proven" is the error rate proven to be at most `delta`.
    - `leader_share` is the leader's share of the pulls in `top_two`.
    - `sample_scale` multiplies a rule's pulls. Unless it is small, `median_elimination` and
      `exponential_gap` need more than the default `max_samples`.
    - All rules in rounds but `challenge` take a `budget`, the most samples in all, and a
      `head_start`, which adds so many times the tolerance to the control's mean. `racing` and `kn`
      also take `prior`: when they estimate a variance, `sigma` counts as that many samples. In
      `racing`, `slack` adds so many times the tolerance to a lead, so that arms are dropped sooner.
    - The rules with contexts predict rewards by kernel ridge regression. Its kernel is the function
      exp(−`gamma`·distance²), and `regularization` is the ridge penalty.

    Args:
        name: Describe only this algorithm, and add its `steps`, the `notation` that they use, and
            `variants`, which say how other parameter values change the steps.

    Returns:
        A row for each algorithm, with its `source`, its `parameters` and the `guarantee` that is
        proven for it.

    Raises:
        InputError: No algorithm has that name.

    Examples:
        >>> tuner.list_algorithms("heuristic")["source"][0]
        'Hu 2018, Algorithm 6'
    """
    if name is not None and name not in ALGORITHMS:
        raise InputError(f"There is no algorithm {name!r}. {suggest(name, ALGORITHMS)}")
    if name is None:
        return pd.DataFrame([_description(algorithm) for algorithm in ALGORITHMS.values()])
    return pd.DataFrame([_description(ALGORITHMS[name]) | formulas(ALGORITHMS[name])])


def _description(algorithm: Algorithm) -> dict[str, object]:
    """Return the algorithm's row in `list_algorithms`."""
    return {
        "algorithm": algorithm.name,
        "source": algorithm.source,
        "proven": bool(algorithm.proven),
        "guarantee": algorithm.proven,
        "parameters": [
            {
                "name": p.name,
                "default": p.default.in_words if isinstance(p.default, Derived) else p.default,
                "meaning": p.meaning,
                "options": list(p.options) if isinstance(p, Option) else None,
            }
            for p in algorithm.parameters
        ],
    }


def remark_on_hard_cases(space: Space, progress: bool) -> None:
    """Warn if a study of this space would add harder problems, which are not measured here."""
    if progress and (space.guard or space.terms.control):
        remark(
            "This measures the file's own problems, and not the hard cases that a study adds for "
            "`guard` or `control`. Accuracy on those can be far lower: see `tune stress`."
        )
