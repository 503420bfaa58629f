"""Provides `tuner.export`, which hands a study's tuned rule to other programs.

This file chooses the configuration (an algorithm with its parameters), and has it certified if it
is not the study's winner. `tuner.exporters` writes the formats.
"""

from pathlib import Path
from typing import Any

from tuner.api.options import SharedOptions
from tuner.api.study import NOT_A_PARAMETER, Study, StudySource, opened
from tuner.errors import InputError, NotCertifiedError, suggest
from tuner.exporters import best_arm, documents, vectors
from tuner.files import as_json, write_text
from tuner.space import Space
from tuner.space.config_file import load_tuned
from tuner.space.naming import CODE_FOLDER
from tuner.study.describing.cases import with_subjects
from tuner.study.other_points import certify_point, certify_retuned
from tuner.study.within_budget import certify_within_budget
from tuner.tables.spreadsheet import as_csv
from tuner.verdict import Check
from tuner.views.progress import remark
from tuner.views.simulator import of_a_simulators_export
from tuner.views.wording import of_an_export

FORMATS = ("json", "yaml", "toml", "hydra", "csv", "vectors", "best-arm")


def export(
    study: StudySource,
    format: str = "json",
    *,
    accuracy: float | None = None,
    algorithm: str | None = None,
    budget: int | None = None,
    point: str | None = None,
    trial: int | None = None,
    arms: int | None = None,
    output: str | Path | None = None,
    jobs: int | None = None,
    allow_code: bool = False,
    progress: bool = False,
) -> str:
    """Write a study's winner, or another of its rules, in a form that other programs read.

    A rule that is chosen by `accuracy`, `algorithm`, `budget` or `point` is first certified on
    fresh seeds. Asking again gives the same verdict.

    **The format "vectors"** has the rule's steps as `formulas`, and test `cases`. Each case has
    `rewards`, and the `pulls` and the `answer` that they must lead to. For a rule in rounds, a case
    has each round's `totals` or the items' `scores` in place of rewards. It then has `dropped_in`,
    the round in which each arm must be dropped, in place of pulls. No case is longer than 200,000
    pulls. A rule that pulls at random cannot be exported in this format.

    **The format "best-arm"** is for the Python package of that name, which also implements the rule
    `lil_ucb`. It turns the parameters `epsilon`, `beta`, `delta` and `lambda` into that package's
    arguments. It refuses a rule that uses `ls_stop`, `tail_stop` or `gap_function`, since the
    package lacks those parameters. If you minimize, the object that supplies rewards to that
    package must return 1 − x for each reward x.

    Args:
        study: A `Study`, or the path of its folder.
        format: "json", "yaml", "toml" or "hydra" for the configuration, "vectors" for test cases
            with which to check your own implementation, "best-arm" for the package of that name, or
            "csv" for all trials.
        accuracy: Tune a rule for this accuracy, in place of the study's.
        algorithm: Take the best configuration of the rule that has this name under `search`, even
            if it did not win.
        budget: Take the most accurate rule that never spends more than so many samples. The study
            must be of rules in rounds or with contexts. A live experiment that gets each round's
            totals starts a round if the planned traffic fits the budget, so a round that is busier
            than planned can exceed it.
        point: Take the point of a Pareto front that has this name, as `front` lists it.
        trial: Take the configuration of the trial with this number, without certifying it.
        arms: The number of arms, which only "best-arm" needs.
        output: A file to write the text to.
        jobs: The number of cores to use, all by default. It never changes the result.
        allow_code: Whether to run the Python file that a stored custom rule or simulator names.
            Allow this only for files that you trust.
        progress: Whether to show progress on standard error.

    Returns:
        The exported text.

    Raises:
        InputError: The folder holds no study, or the arguments cannot be used together.
        NotCertifiedError: The rule that was asked for could not be certified.

    Examples:
        >>> import tomllib
        >>> tomllib.loads(tuner.export("studies/small", "toml"))["certified"]
        True
    """
    options = SharedOptions.of(accuracy=accuracy, budget=budget, trial=trial, arms=arms, jobs=jobs)
    kind, loaded = format.casefold().replace("_", "-"), opened(study)
    if kind not in FORMATS:
        raise InputError(f"There is no format {format}. {suggest(format, FORMATS)}")
    is_other_point = accuracy is not None or algorithm is not None or budget is not None
    if accuracy is not None and budget is not None:
        raise InputError("Choose one of --accuracy and --budget: each decides the other.")
    if (trial is not None) + (point is not None) + is_other_point + (kind == "csv") > 1:
        raise InputError(
            "Choose one of --point, --trial, --accuracy, --budget or --algorithm, and --format csv."
        )
    if output is not None:
        loaded._folder.check_output(Path(output))

    if kind == "csv":
        text = as_csv(loaded.trials.filter(regex=NOT_A_PARAMETER))
    else:
        config = _chosen(loaded, options, algorithm, point, allow_code, progress)
        if progress and (reason := documents.why_uncertified(config)):
            remark(reason)
        text = _formatted(loaded, config, kind, options.arms, allow_code)
    if output is not None:
        write_text(Path(output), text)
    return text


def _formatted(
    study: Study, config: dict[str, Any], kind: str, arms: int | None, allow_code: bool
) -> str:
    """Return the configuration as text, in the format `kind`."""
    record = study._record
    if kind == "vectors":
        tuned = load_tuned(config, allow_code, [study.path / CODE_FOLDER])
        return vectors.as_vectors(config, tuned, max(s.noise for s in record.scenarios))
    if kind == "best-arm":
        # That package assumes a noise (sigma) of 0.5 if its source of rewards states none.
        noise = max(s.problem.get("sigma", 0.5) for s in record.scenarios)
        return as_json(best_arm.arguments(config, arms or record.arms[1], noise))
    return documents.WRITERS[kind](config)


def _chosen(
    study: Study,
    options: SharedOptions,
    algorithm: str | None,
    point: str | None,
    allow_code: bool,
    progress: bool,
) -> dict[str, Any]:
    """Return the configuration that the arguments ask for, in the form of best.json."""
    record, best = study._record, study.best
    if options.trial is not None:
        if options.trial >= len(study._trials):
            raise InputError(
                f"There is no trial {options.trial}: the study has {len(study._trials)}, from 0."
            )
        return record.uncertified(study._trials[options.trial]) | {"trial": options.trial}

    accuracy = options.accuracy
    if accuracy is not None and round(accuracy - record.target, 12) == 0:
        accuracy = None  # The study's own accuracy needs no new tuning.
    if not (options.budget or accuracy):
        # The winner is certified already, whether it is asked for by default or by name.
        winner = record.winner.candidate if record.winner else None
        if (
            best
            and winner
            and {algorithm, point} <= {None, winner.label, winner.algorithm, winner.name}
        ):
            return best
        if algorithm is None and point is None:
            raise NotCertifiedError(
                f"{study.path} has certified nothing. Finish the study, ask for less, "
                "or take a --trial as it is."
            )
    folder = study._folder
    with (
        study._simulating(options, allow_code, progress) as (space, simulator, shown),
        folder.locked(),
    ):
        if options.budget:
            config = certify_within_budget(
                space, simulator, folder, options.budget, algorithm, shown
            )
        elif point:
            config = certify_point(space, simulator, folder, point, shown)
        else:
            config = certify_retuned(space, simulator, folder, accuracy, algorithm, shown)
    if progress and config["certified"]:
        remark(_what_was_certified(config, space))
    return config


def _what_was_certified(config: dict[str, Any], space: Space) -> str:
    """Say in a sentence or two what a new certificate promises."""
    if not space.simulator:
        return of_an_export(config, space.target)
    rows = with_subjects(config["certificate"]["scenarios"], space.scenarios)
    checks = [Check.of(row) for row in rows if row.get("constraint")]
    return of_a_simulators_export(config, checks, space.target)
