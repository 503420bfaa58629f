"""Provides `tuner.front`, `tuner.stress` and `tuner.report`, which look at a stored study.

Each of them may need further simulations. It stores their results in the study's folder, so that
later calls need not repeat them. None of them changes the winner, the rule that the study
certified.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from tuner.api.options import SharedOptions
from tuner.api.study import NOT_A_PARAMETER, Study, StudySource, opened
from tuner.errors import InputError, InputWarning, NotCertifiedError
from tuner.files import write_text
from tuner.sampling import SETTINGS
from tuner.study.diagnostics.ablation import ablate
from tuner.study.diagnostics.rivals import other_fronts
from tuner.study.diagnostics.stress import FULL, stress_test
from tuner.study.result import measured
from tuner.study.store.record import Fronts
from tuner.views.saving import check_outputs, save


def front(
    study: StudySource,
    *,
    all: bool = False,
    output: str | Path | Sequence[str | Path] = (),
    jobs: int | None = None,
    allow_code: bool = False,
    progress: bool = False,
) -> pd.DataFrame:
    """Return a study's Pareto front: the cheapest configuration found for each accuracy.

    Args:
        study: A `Study`, or the path of its folder.
        all: Give each rule under `search` a front of its own, told apart by `label`. These fronts
            are simulated the first time, and then stored with the study.
        output: One file or several to save the result in, as .csv, .png, .svg or .pdf.
        jobs: The number of cores to use, all by default. It never changes the result.
        allow_code: Whether to run the Python file that a stored custom rule or simulator names.
            Allow this only for files that you trust.
        progress: Whether to show progress on standard error.

    Returns:
        A row for each point, cheapest first, with the columns `point` (its name), `trial`, `label`,
        `algorithm`, `parameters`, `cost`, `accuracy`, `accuracy_low` (a lower confidence bound),
        `runs` and `stage`. The stage is "remeasured" once the points have been measured on fresh
        seeds. By chance, one of them may then look both costlier and less accurate than another. In
        an unfinished study the stage is "search", and the figures are too good, since the search
        favours lucky trials.

    Raises:
        InputError: The folder holds no study, or `all` is asked of an unfinished one.

    Examples:
        >>> tuner.front("studies/small")["cost"].is_monotonic_increasing
        True
    """
    options, files, loaded = SharedOptions.of(jobs=jobs), check_outputs(output), opened(study)
    if all:
        _trace_all_fronts(loaded, options, allow_code, progress)
    frame = loaded._front(loaded._findings.fronts) if all else loaded.front
    chart = "fronts" if all else "front"
    save(frame.filter(regex=NOT_A_PARAMETER), lambda: loaded.chart(chart), files)
    return frame


def _trace_all_fronts(
    study: Study, options: SharedOptions, allow_code: bool, progress: bool
) -> None:
    """Measure and store a Pareto front for each rule under `search`, unless they exist already."""
    findings = study._findings
    if not ((ending := findings.ending) and findings.rule):
        raise InputError(f"{study.path} is unfinished. Run its `tune` command again first.")
    if not findings.fronts:
        with study._simulating(options, allow_code, progress) as (space, simulator, shown):
            trials = measured(study._trials)
            found = other_fronts(space, simulator, trials, ending, findings.rule, shown)
        study._folder.save_fronts(study._record, Fronts(ending.trials, found))


def stress(
    study: StudySource,
    *,
    jobs: int | None = None,
    allow_code: bool = False,
    dask: str | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Simulate a study's winner on problems that it was not tuned for, beside an untuned rule.

    The result is stored with the study, so a second call simulates nothing.

    The test starts from the scenario where the winner is least accurate. To try fewer or more arms,
    it starts from the scenario with the fewest or the most.
    It changes one thing at a time: the number of arms, all gaps, the runner-up's gap alone, or the
    noise. For rules in rounds it may also change the drift, the samples in a round, the rate of
    success, the number of items, and how strongly the arms' scores on an item are correlated. The
    untuned rule is told the true noise of each changed problem, and the winner is not.

    Args:
        study: A `Study`, or the path of its folder.
        jobs: The number of cores to use, all by default. It never changes the result.
        allow_code: Whether to run the Python file that a stored custom rule or simulator names.
            Allow this only for files that you trust.
        dask: The address of a Dask scheduler to simulate on, such as "tcp://HOST:8786".
        progress: Whether to show progress on standard error.

    Returns:
        A row for each rule on each problem, with the accuracy and samples as in `evaluate`. `axis`
        says what was changed, and `change` by how much. `role` is "winner" or "untuned". `verdict`
        says whether the rule still reaches the study's accuracy: "holds", "may hold", "may break"
        or "breaks".

    Raises:
        InputError: The folder holds no study, or an argument cannot be used.
        NotCertifiedError: The study has no winner.

    Examples:
        >>> sorted(set(tuner.stress("studies/small")["role"]))
        ['untuned', 'winner']
    """
    options, loaded = SharedOptions.of(jobs=jobs), opened(study)
    if (winner := loaded._record.winner) is None:
        raise NotCertifiedError(
            f"{loaded.path} has certified nothing, so it has no winner to test."
        )
    rows = loaded._folder.read_finding("stress", winner)
    if rows is None:
        with loaded._simulating(options, allow_code, progress, dask) as (space, simulator, shown):
            rows = stress_test(space, simulator, winner, FULL, shown)
        loaded._folder.save_finding("stress", winner, rows)
    return pd.DataFrame(rows)


def report(
    study: StudySource,
    *,
    output: str | Path | None = None,
    jobs: int | None = None,
    allow_code: bool = False,
    progress: bool = False,
) -> Path:
    """Write one HTML page on a study, which needs no network to be read.

    Two parts are simulated the first time: the Pareto front of each rule under `search`, and the
    ablation, which shows what each tuned parameter contributes. They need a finished study with a
    winner. If they cannot be simulated for another reason, a warning says why they are missing.

    Args:
        study: A `Study`, or the path of its folder.
        output: The file to write. The default is report.html in the study's folder.
        jobs: The number of cores to use, all by default. It never changes the result.
        allow_code: Whether to run the Python file that a stored custom rule or simulator names.
            Allow this only for files that you trust.
        progress: Whether to show progress on standard error.

    Returns:
        The path of the page.

    Raises:
        InputError: The folder holds no study, or an argument cannot be used.

    Examples:
        >>> tuner.report("studies/small").name
        'report.html'
    """
    from tuner.views.report import render_report

    options, loaded = SharedOptions.of(jobs=jobs), opened(study)
    path = loaded.path / "report.html" if output is None else Path(output)
    loaded._folder.check_output(path)
    try:
        _trace_ablation(loaded, options, allow_code, progress)
        if loaded._findings.ending:
            _trace_all_fronts(loaded, options, allow_code, progress)
    except InputError as error:
        words = f"The report leaves out what needs new simulations. {error}"
        warnings.warn(words, InputWarning, stacklevel=2)
    write_text(path, render_report(loaded.verdict))
    return path


def _trace_ablation(study: Study, options: SharedOptions, allow_code: bool, progress: bool) -> None:
    """Measure and store the ablation, unless that was done before.

    It goes from the default parameters to the winner's, and changes one parameter in each step.
    """
    has_defaults = SETTINGS[study._record.setting].has_arms
    if (winner := study._record.winner) and has_defaults and study.ablation.empty:
        with study._simulating(options, allow_code, progress) as (space, simulator, shown):
            rows = ablate(space, simulator, winner, shown)
        study._folder.save_finding("ablation", winner, rows)
