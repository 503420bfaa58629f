"""Provides `tuner.curve`, which tunes a study's rules again for several error rates δ.

The result shows how many more samples each rule needs as fewer errors are allowed.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tuner.api.options import SharedOptions
from tuner.api.study import StudySource, opened
from tuner.api.sweeping import sweep_chart
from tuner.errors import InputWarning, NotCertifiedError
from tuner.simulation.measurement import measurement
from tuner.space import Space
from tuner.study.result import Result
from tuner.study.retuning import along_delta, results_of
from tuner.views.saving import check_outputs, save

_DELTAS = (0.2, 0.1, 0.05, 0.02, 0.01)


def curve(
    study: StudySource,
    *,
    deltas: Sequence[float] | None = None,
    output: str | Path | Sequence[str | Path] = (),
    jobs: int | None = None,
    allow_code: bool = False,
    progress: bool = False,
) -> pd.DataFrame:
    """Tune a study's rules again for several error rates, and measure what each one costs.

    Only those rules under `search` in the space file that have a range for some parameter are
    tuned. The results are not certified, and the study is left as it is.

    Args:
        study: A `Study`, or the path of its folder.
        deltas: The error rates. The default is 0.2, 0.1, 0.05, 0.02 and 0.01.
        output: One file or several to save the result in, as .csv, .png, .svg or .pdf.
        jobs: The number of cores to use, all by default. It never changes the result.
        allow_code: Whether to run the Python file that a stored custom rule or simulator names.
            Allow this only for files that you trust.
        progress: Whether to show progress on standard error.

    Returns:
        A row for each rule, error rate and scenario. It has the rule's `accuracy` and
        `mean_samples`, and the `lower_bound` that theory puts on the samples.

    Raises:
        InputError: The folder holds no study, or an argument cannot be used.
        NotCertifiedError: No rule became accurate enough for any of the `deltas`.

    Examples:
        >>> tuner.curve("studies/small", deltas=[0.02])["delta"].tolist()
        [0.02]
    """
    options = SharedOptions.of(deltas=list(_DELTAS if deltas is None else deltas), jobs=jobs)
    files, loaded = check_outputs(output), opened(study)
    known, rows = results_of(loaded._record, loaded._trials), []
    with loaded._simulating(options, allow_code, progress) as (space, simulator, shown):
        for terms, rival in along_delta(space, simulator, known, options.deltas or (), shown):
            if rival.is_accurate:
                rows += _rows(terms, rival.result)
            else:
                warnings.warn(
                    f"{rival.result.candidate.label} does not reach delta {terms.delta:g}, "
                    "and is left out there.",
                    InputWarning,
                    stacklevel=2,
                )
    if not rows:
        raise NotCertifiedError("No rule was accurate enough. Widen the ranges, or ask for less.")
    frame = pd.DataFrame(sorted(rows, key=lambda row: [*space.entries].index(row["label"])))
    save(frame, lambda: sweep_chart(frame), files)
    return frame


def _rows(space: Space, result: Result) -> list[dict[str, Any]]:
    """Return a row for each of the user's scenarios, with the columns of `tuner.sweep` over δ."""
    rule = result.candidate
    return [
        {"delta": space.delta, "label": rule.label}
        | measurement(rule.algorithm, rule.parameters, s.name, s.problem, tally, space.confidence)
        | space.setting.sample_bound(s, space.delta)
        | {"target": space.target, "tuning": "tuned", "tuned_for_delta": space.delta}
        for s, tally in zip(space.scenarios, result.tallies.values(), strict=True)
        if not s.role
    ]
