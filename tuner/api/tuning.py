"""Provides `tuner.tune`, `tuner.tune_simulator` and `tuner.estimate`, which run or plan a study.

A study searches a space (the problems to simulate, and the rules or parameters to try) for the
cheapest configuration that is accurate enough. It then certifies that one by a statistical test on
fresh seeds, which are random numbers that the search never used. This file checks the arguments,
and `tuner.study` does the work.
"""

import dataclasses
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from optuna.samplers import BaseSampler

from tuner.api.options import SharedOptions
from tuner.api.study import Study, describe
from tuner.errors import InputError, InputWarning
from tuner.simulation.calls import Simulate
from tuner.simulation.costing import Objective
from tuner.simulation.measures import COST
from tuner.simulation.processes import RUN_TIMEOUT
from tuner.space import Space
from tuner.space.loading import SpaceSource, bundled_folder
from tuner.space.simulators import name_of
from tuner.study import rehearsal
from tuner.study.proposals.warm_start import carried_over
from tuner.study.result import Candidate
from tuner.study.running import one_blas_thread, run_study
from tuner.study.stages.timing import Stopwatch
from tuner.study.store.folder import Folder
from tuner.study.store.stored_space import with_stored_runs
from tuner.views.progress import remark
from tuner.views.summary import summary
from tuner.views.terminal import amount, duration, lay_out


def tune(
    space: SpaceSource,
    *,
    out: str | Path | None = None,
    trials: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    sampler: str | BaseSampler | None = None,
    warm_start: str | Path | None = None,
    timeout: float | str | None = None,
    dask: str | None = None,
    progress: bool = False,
) -> Study:
    """Search a space for its cheapest accurate rule, and certify that rule on fresh seeds.

    The study is stored as it goes, and the winner is written to best.json in its folder. The same
    call resumes an interrupted study.

    With the samplers "surrogate", "tpe" and "random", a resumed study gives the same result as an
    uninterrupted one, unless a `timeout` cut the search short. If a release changes a space file
    that comes with the package, a study that began with the old one goes on with its own copy. Only
    one call can work in a folder at a time, but other commands can read it meanwhile. A study gives
    up if ten trials in a row raise an error.

    Besides best.json, the folder holds study.db with the trials, and study.json with the space, the
    attempts to certify, the baselines and the front. Later commands add their results as
    stress.json, fronts.json, ablation.json and report.html. A file that the space names, such as a
    pilot, is stored by its path relative to this folder, so move the two together. If it is not
    there, it is looked for in the working folder.

    Args:
        space: A space file, the name of one that comes with the package, or a file's content as a
            dict.
        out: The study's folder. The default is studies/NAME for a space file NAME.yaml.
        trials: Replaces the space's total number of trials, which all rules under `search` share. A
            rule whose cost is still falling at the end is searched further, up to that many trials
            of its own.
        seed: Replaces the space's seed.
        jobs: The number of cores to use, all by default. Without a `timeout`, it does not change
            the result. Nor does the choice of joblib's backend, as in
            `joblib.parallel_config(backend="loky", n_jobs=8)`.
        sampler: What proposes the trials: "surrogate", "tpe", "random", "qmc", "nsga2" or any
            Optuna sampler. An Optuna sampler first chooses the parameter `algorithm`, which is an
            entry under `search`. It then chooses that entry's parameters, which it sees as
            LABEL.NAME.
        warm_start: The folder of an earlier study, whose best configurations are tried first.
        timeout: Ends the search early enough to certify within this time: seconds, or a text such
            as "10m".
        dask: The address of a Dask scheduler to simulate on, such as "tcp://HOST:8786". Its workers
            need the same version of this package, but none of your files. One run is never split
            among workers, and small batches of runs stay on this machine, so a cluster helps mainly
            with long runs and certification.
        progress: Whether to show progress on standard error.

    Returns:
        The study. If no rule passed, its `certified` is False and its `best` is None.

    Raises:
        InputError: The space or an argument cannot be used, or `out` holds a study of another
            space.

    Examples:
        >>> space = {
        ...     "problems": [{"family": "means", "means": [0.9, 0.4]}],
        ...     "search": {"lil_ucb": {"lambda": {"low": 1, "high": 30, "log": True}}},
        ...     "certify": {"runs": 1000},
        ... }
        >>> study = tuner.tune(space, out="studies/small", trials=6)
        >>> study.certified, study.best["algorithm"]
        (True, 'lil_ucb')
    """
    own = sampler if isinstance(sampler, BaseSampler) else None
    options = SharedOptions.of(
        trials=trials, seed=seed, jobs=jobs, sampler=None if own else sampler
    )
    seconds = _seconds(timeout)
    loaded = options.load(space, to_certify=True)
    folder = Folder(Path("studies", loaded.path.stem) if out is None else Path(out))
    loaded = _as_stored(loaded, folder) if folder.is_study else loaded
    first = [] if warm_start is None else _first_trials(loaded, Folder(Path(warm_start)))
    with options.simulating(loaded, progress, dask) as (simulator, report):
        stopwatch = Stopwatch(simulator, seconds)
        if loaded.simulator:
            _rehearse(loaded, stopwatch, folder, options, progress)
        return Study(folder, *run_study(loaded, simulator, folder, report, first, stopwatch, own))


def tune_simulator(
    simulator: Simulate | str,
    search: Mapping[str, Any],
    *,
    scenarios: Sequence[Mapping[str, Any]] | None = None,
    cost: str = COST,
    constraints: Sequence[Mapping[str, Any]] | None = None,
    weights: Mapping[str, float] | None = None,
    start: Sequence[Mapping[str, Any]] | None = None,
    valid: Callable[[dict[str, Any]], object] | None = None,
    delta: float = 0.05,
    confidence: float = 0.99,
    runs: int | None = None,
    objective: Objective = "mean",
    run_timeout: float = RUN_TIMEOUT,
    out: str | Path | None = None,
    trials: int = 100,
    seed: int = 0,
    jobs: int | None = None,
    sampler: str | BaseSampler | None = None,
    warm_start: str | Path | None = None,
    timeout: float | str | None = None,
    dask: str | None = None,
    progress: bool = True,
) -> Study:
    """Find the cheapest parameters of a simulation that meet its constraints, and certify them.

    **Worker processes** play the runs, also from a notebook. They get what your script has set in
    your own modules and classes, such as `helper.SCALE = 0.05`. Workers on this machine also get
    your environment variables and working folder. Processes that a run starts are ended with the
    study, or with the run if it hangs. On Windows, or if such a process has left its process group,
    it is ended only if the run hangs.

    **Runs must be independent,** so draw every random number from `rng`. Other sources are treated
    as follows.

    - A random generator of Python or numpy that you put into a scenario starts a new stream in each
      run, from the run's seed. An iterator or another library's generator there is refused, since
      it would start over in each run.
    - A generator in a closure or a global, anything else that is kept between runs, and a library's
      setting that was changed outside the simulator are refused if the runs' results depend on
      them.
    - A constant seed that your own code sets is refused if it makes all runs of a trial alike.
    - Noise from outside, such as a clock or an unseeded `np.random`, gives a warning that the study
      cannot be repeated.

    To find these faults, 0.5% of `runs`, and at least 20, are played again before any certificate,
    both in the workers and in a fork of your process, and their results are compared. On other
    systems than Linux, your process plays them itself.

    **A trial fails** if a run raises, hangs, ends its process, lacks a measure that is needed, or
    returns a value outside its constraint's `bounds`. It also fails if it meets the constraints
    without drawing from `rng`. The study stores the error, with the folders removed from any file
    names in it.

    Args:
        simulator: A function `simulator(parameters, scenario, rng)`, or its name as
            "FILE:FUNCTION". It plays one run with the random numbers of `rng`, and returns a dict
            of named numbers, called measures, such as {"wait": 3.2, "cost": 40}. Without
            `constraints`, it may return the pair (success, cost).
        search: For each parameter a value, a list of choices, or a range such as {"low": 1, "high":
            9}, which may add `log` for a logarithmic scale, a `step` between values, or `whole`. A
            range is of real numbers unless `whole` is true.
        scenarios: The situations in which the constraints must hold. Each is a dict that the
            simulator receives, and may have a `name`. By default there is one, which is empty.
        cost: The name of the measure whose mean is minimised. It may be 0 or negative.
        constraints: A list of dicts. Each names a `measure`, and sets the limit `at_least` or
            `at_most` on its mean, or on the `quantile` that you give. For a mean, `bounds` has the
            least and the greatest value that one run can give, [0, 1] by default. If these are
            unknown, set `bounds` to "normal": the certificate then rests on a normal approximation.
            `scenarios` lists where the constraint must hold, by default everywhere, and `name` is
            what the summary calls it.
        weights: How much each scenario counts in the cost, by its name. The default is 1 for each.
        start: Sets of parameters to try first, such as those in use today. The summary reports the
            winner's saving against the first set. A set that is cheaper than the search's best is
            measured on many runs, and may then be tested for the certificate.
        valid: A function that gets a set of parameters, and returns whether it is allowed. Sets
            that are not allowed are never run. In a space file, name a function in the simulator's
            file.
        delta: Without `constraints`, the share of runs that may fail in each scenario.
        confidence: A false certificate has a chance of at most 1 − `confidence`.
        runs: The most runs that the final test takes in each scenario. The default is 40,000, and
            more if failures must be rare. A whole study takes one to three times as many runs as
            that test. In a space file, this is `certify.runs`.
        objective: How the mean costs of the scenarios become one: "mean", "geometric_mean" or
            "worst".
        run_timeout: The seconds after which a run is stopped, and its trial fails.
        out: The study's folder. The default is studies/NAME for a function NAME.
        trials: The total number of parameter settings to try.
        seed: Fixes all random numbers.
        jobs: The number of cores to use, all by default. Without a `timeout`, it does not change
            the result.
        sampler: What proposes the trials: a name, as in `tune`, or any Optuna sampler.
        warm_start: The folder of an earlier study, whose best configurations are tried first.
        timeout: Ends the search early enough to certify within roughly this time: seconds, or a
            text such as "10m". It may lower `runs` to fit. A later call without it goes on with all
            the runs.
        dask: The address of a Dask scheduler to simulate on, such as "tcp://HOST:8786".
        progress: Whether to show progress, and then the verdict, on standard error.

    Returns:
        The study. If no parameters passed, its `certified` is False and its `best` is None. In the
        certificate, each constraint has a row for each scenario, with its measured `value` and its
        certified `bound`. The mean cost is called `mean_samples` there. The frames `trials` and
        `front` have a column for each constraint. If you give `constraints`, the study has no
        single accuracy, so it cannot be used with `tuner.curve`, or with the options `accuracy` and
        `point` of `tuner.export`.

    Raises:
        InputError: The simulator or an argument cannot be used, or `out` holds another study.

    Examples:
        >>> def stock(parameters, scenario, rng):
        ...     return rng.poisson(4) <= parameters["units"], parameters["units"]
        >>> search = {"units": [2, 10, 20]}
        >>> tuner.tune_simulator(stock, search, runs=500, jobs=1, progress=False).best_params
        {'units': 10}
    """
    space = {
        "simulator": simulator,
        "search": search,
        "scenarios": scenarios,
        "cost": cost,
        "constraints": constraints,
        "weights": weights,
        "start": start,
        "valid": valid,
        "delta": delta,
        "certify": {"confidence": confidence, "runs": runs},
        "objective": objective,
        "run_timeout": run_timeout,
    }
    name = simulator.rpartition(":")[2] if isinstance(simulator, str) else name_of(simulator)
    study = tune(
        space,
        out=Path("studies", name) if out is None else out,
        trials=trials,
        seed=seed,
        jobs=jobs,
        sampler=sampler,
        warm_start=warm_start,
        timeout=timeout,
        dask=dask,
        progress=progress,
    )
    if progress:
        lay_out(summary(describe(study)), stderr=True)
    return study


def estimate(
    space: SpaceSource,
    *,
    trials: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
) -> dict[str, Any]:
    """Check a space, and estimate from a few simulated trials how long its study would take here.

    Args:
        space: A space file, the name of one that comes with the package, or a file's content as a
            dict.
        trials: Replaces the space's total number of trials.
        seed: Replaces the space's seed.
        jobs: The number of cores that the study would use, all by default.

    Returns:
        A dict with the estimated `seconds` that the study takes, and the `pulls` that it simulates.
        For a simulator it has `runs` in place of `pulls`.

    Raises:
        InputError: The space or an argument cannot be used.

    Examples:
        >>> tuner.estimate(space, trials=6)["pulls"] > 1000
        True
    """
    options = SharedOptions.of(trials=trials, seed=seed, jobs=jobs)
    loaded = options.load(space, to_certify=True)
    with options.simulating(loaded, progress=False) as (simulator, _), one_blas_thread():
        return rehearsal.estimate(loaded, simulator, options.jobs)


def _rehearse(
    space: Space, stopwatch: Stopwatch, folder: Folder, options: SharedOptions, tell: bool
) -> None:
    """Time some runs of a user's simulator. With `tell`, say how long the study will take."""
    rehearsal.rehearse(space, stopwatch, options.jobs)
    trials = max(space.trials - (len(folder.read_trials()) if folder.is_study else 0), 0)
    if not trials:
        return
    space, budget = stopwatch.fitted(space), stopwatch.timeout
    # `least` is twice the time of a study without any search, to leave some room for error.
    seconds, least = stopwatch.seconds_for(space, trials), 2 * stopwatch.seconds_for(space, 0)
    if least > budget:
        words = f"The timeout seems too short to certify. This may take about {duration(least)}."
        warnings.warn(words, InputWarning, stacklevel=3)
    elif tell:
        runs = rehearsal.runs_ahead(space, trials) * min(budget / seconds, 1)
        advice = " A `timeout` makes it fit less time." if budget == math.inf else ""
        remark(
            f"The simulator does about {amount(1 / stopwatch.seconds_per_work)} runs a second "
            f"here. The study will take about {round(runs, -2):,.0f} runs and "
            f"{duration(min(seconds, budget))}.{advice}"
        )


def _as_stored(space: Space, folder: Folder) -> Space:
    """Return the space with which the study in this folder began, so that it can resume.

    A newer release may have changed a default, or a space file that is bundled with the package.
    The folder would then refuse the space as changed, although the user has changed nothing.
    """
    record = folder.read_record()
    space = with_stored_runs(space, record.definition)
    is_bundled = space.path.parent == bundled_folder() and space.path.name == record.space.name
    if not is_bundled or record.space.content == space.content:
        return space.with_rounds(record.space.rounds)
    warnings.warn(
        f"{folder.path} goes on with the {space.path.name} that it stored, which differs from "
        "this version's. For the new one, use --out.",
        InputWarning,
        stacklevel=3,
    )
    asked = {key: getattr(space, key) for key in ("trials", "seed", "sampler")}
    return dataclasses.replace(folder.read_space(record, allow_code=False), **asked)


def _first_trials(space: Space, old: Folder) -> list[Candidate]:
    """Return the best configurations of an earlier study, for a warm start of this one."""
    candidates = carried_over(space, old.read_record(), old.read_trials())
    if not candidates:
        raise InputError(f"{old.path} has no trial of an algorithm that this space searches.")
    return candidates


def _seconds(timeout: float | str | None) -> float:
    """Convert a timeout such as 90, "90s" or "10m" into seconds. None means no limit."""
    if timeout is None:
        return math.inf
    text = str(timeout).casefold()
    try:
        seconds = pd.Timedelta(text if text[-1:].isalpha() else f"{text}s").total_seconds()
    except (ValueError, OverflowError):
        seconds = math.nan
    if not seconds > 0:
        raise InputError(f"timeout must be a length of time such as 90s, 10m or 2h, not {timeout}.")
    return seconds
