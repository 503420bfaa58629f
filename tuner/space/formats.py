"""Upgrades the files that older releases stored to today's format, in memory.

Every stored file has a format number. Whatever reads such a file calls `upgrade` first, so no other
code needs to know about older formats. Where an old certificate would not be granted today, the
upgrade withdraws it.

The format number also covers the way in which a seed becomes simulated rewards. Resuming a study
rewrites its *record*, the file study.json, in today's format. A *finding* is a file in which a
later command stored what it measured of a study, such as stress.json.
"""

import contextlib
import copy
from collections.abc import Callable
from typing import Any, Literal

from tuner.errors import InputError
from tuner.sampling import SETTINGS
from tuner.schema import Mistake, Schema, Whole
from tuner.simulation.bounds import lower_bound
from tuner.simulation.scenario import Scenario
from tuner.space.promises import blind_accuracy, is_near, vacuity

FORMAT = 3

Kind = Literal["space", "configuration", "study", "trial", "finding"]
Content = dict[str, Any]
ScenariosOf = Callable[[Content], list[Scenario]]

# Format 1 had none of these keys under `rounds`, and behaved as if they had these values.
_ROUNDS_IN_FORMAT_1 = {
    "min_rounds": 1,
    "swings": False,
    "keep_control": False,
    "guard_traffic": 1,
    "guard_rate": 1,
}


class _Numbered(Schema):
    format: Whole


def upgrade(kind: Kind, content: Any, scenarios_of: ScenariosOf | None = None) -> Any:
    """Return `content`, the parsed value of a stored file of this `kind`, in today's format.

    A file without a format number was written by hand, and is taken to be in today's format. Only
    trials were once stored without one. `scenarios_of` loads the scenarios of an upgraded study, to
    compute figures that its release did not store. A format that this version cannot read raises
    `Mistake`.
    """
    if not isinstance(content, dict):
        return content  # The schema refuses it later, with a better message.
    unnumbered = 1 if kind == "trial" else FORMAT
    number = _Numbered.read({"format": content.get("format", unnumbered)}).format
    if not 1 <= number <= FORMAT:
        advice = "Upgrade best-arm-tuner." if number > FORMAT else f"Write {FORMAT}."
        raise Mistake(("format",), f"is {number}, but this version reads 1 to {FORMAT}. {advice}")
    # Spaces, trials and findings have only gained optional keys, so they need no upgrade.
    if number == 1 and kind == "configuration":
        content = copy.deepcopy(content)  # The caller's dict must not change.
        with contextlib.suppress(LookupError, TypeError, ValueError, AttributeError):
            # If the content is malformed, its schema will say where.
            _upgrade_configuration(content)
    elif number < FORMAT and kind == "study":
        _upgrade_stored_space(content["space"])
        _upgrade_looks(content, content["definition"]["certify"]["confidence"])
        if number == 1:
            _upgrade_study(content, scenarios_of)
    return content | {"format": FORMAT}


def _upgrade_configuration(configuration: Content) -> None:
    """Fill in what a certificate of format 1 covers, and withdraw it if it cannot be trusted.

    Its key `covers` describes the problems that were simulated, such as their arms and their noise.
    """
    certificate = configuration["certificate"]
    covers, blind = certificate["covers"], certificate.get("blind_accuracy", 0)
    problems = [m.get("problem", {}) for m in certificate.get("scenarios", [])]
    # A certificate is vacuous if the tolerance is so wide that a random pick would nearly pass.
    may_be_vacuous = covers["tolerance"] and not certificate.get("guard")
    if may_be_vacuous and is_near(blind, 1 - configuration["delta"]):
        configuration["certified"] = False
    if not covers.get("contexts"):
        contexts = covers["contexts"] = configuration.get("contexts")
        features = [problem["features"] for problem in problems if problem.get("features")]
        if features and (contexts or {}).get("features") not in features:
            configuration["certified"] = False  # The features differ from the certified ones.
    if not covers.get("scenarios"):
        covers["scenarios"] = [_covered(problem, covers) for problem in problems or [{}]]


def _covered(problem: Content, covers: Content) -> Content:
    """Return the arms, the noise and the range of rewards of one certified `problem`.

    Where it does not state its arms or its noise, they come from `covers`, which describes all the
    certificate's problems together.
    """
    arms = len(problem["means"]) if problem.get("means") else problem.get("arms")
    noise = covers["noise"] if problem.get("sigma") is None else problem["sigma"]
    return {
        "arms": [arms] if arms else covers["arms"],
        "noise": min(covers["noise"], 0.5) if _is_binary(problem) else noise,
        "rewards": _reward_limits(problem),
    }


def _is_binary(problem: Content) -> bool:
    return problem.get("rewards") == "bernoulli" or bool(problem.get("successes"))


def _reward_limits(problem: Content) -> list[float] | None:
    rewards = [0.0, 1.0] if _is_binary(problem) else [*(problem.get("counts") or {}).values()]
    return [min(rewards), max(rewards)] if rewards else None


def _upgrade_stored_space(space: Content) -> None:
    """Rewrite a study's copy of its space, so that today's stricter checks accept it.

    Older releases ignored a repeated value under `sigma`, so the repeats are removed. They also
    took a `delta` in a simulator's scenario for an ordinary key. Today that needs explicit
    `constraints`, so the study's success rate is written as one.
    """
    space["content"]["format"] = FORMAT
    if "simulator" in space["content"]:
        rate = round(1 - space["content"].get("delta", 0.05), 15)
        space["content"]["constraints"] = [{"measure": "success", "at_least": rate}]
    for problem in space["content"].get("problems", []):
        if isinstance(problem.get("sigma"), list):
            problem["sigma"] = list(dict.fromkeys(problem["sigma"]))


def _upgrade_looks(part: Any, confidence: float) -> None:
    """Store the lower confidence bound on each accuracy in an older study of a simulator.

    Its certification analysed the runs a few times, called looks, and divided the allowed chance of
    a false certificate (1 − `confidence`) evenly among them. The bound is added to each *tally*,
    which is a dict that counts the runs and the right answers in one scenario. Tallies lie at many
    depths of a study's record, and are recognised by their key `p95_samples`.
    """
    if isinstance(part, dict) and "p95_samples" in part and part.get("looks", 1) > 1:
        at_each_look = 1 - (1 - confidence) / part.pop("looks")
        part["sequential_low"] = lower_bound(part["correct"], part["runs"], at_each_look)
    elif isinstance(part, dict | list):
        for inner in part.values() if isinstance(part, dict) else part:
            _upgrade_looks(inner, confidence)


def _upgrade_study(study: Content, scenarios_of: ScenariosOf | None) -> None:
    """Add the keys that a study's record of format 1 lacks, and rename those that changed."""
    labels, space = study["scenarios"], study["space"]
    has_contexts = labels[0]["problem"]["family"] == "sine" or "features" in labels[0]["problem"]
    study.setdefault("setting", "contextual" if has_contexts else "sequential")
    # Format 1's values for `rounds` are stored beside the space's content and not in it, because
    # the content must still match the user's file.
    space["rounds"] = _ROUNDS_IN_FORMAT_1
    for label in labels:
        label.setdefault("rewards", _reward_limits(label["problem"]))
    attempts = [*study["attempts"], *study["export_attempts"]]
    study["runs_after_search"] = None
    for rival in (study["ending"] or {}).get("rivals", []):
        tallies, least = rival["result"]["tallies"].values(), 1 - study["definition"]["delta"]
        rival["is_accurate"] = rival.pop("is_level") or all(
            tally["correct"] >= least * tally["runs"] for tally in tallies
        )
    for attempt in attempts:
        # Attempts of one series share one allowed chance of a false certificate. In format 1 they
        # did not, so the series is simply the attempt's own `plan`, the hash that identifies it.
        attempt["series"] = attempt["plan"]
        attempt["scenarios"] = attempt.get("scenarios") or labels
        if reach := attempt.get("reach"):
            reach["vacuity"] = reach.pop("hollowness")

    # The oldest studies did not check whether a random pick would pass, so that is done here.
    unmeasured = [attempt for attempt in attempts if attempt["passed"] and not attempt.get("reach")]
    if unmeasured and scenarios_of and study["definition"]["tolerance"]:
        # This is skipped if the study's data files are gone, or if its code may not be run.
        with contextlib.suppress(InputError):
            scenarios, setting = scenarios_of(study), SETTINGS[study["setting"]]
            for attempt in unmeasured:
                attempt["reach"] = {
                    "blind_accuracy": blind_accuracy(setting, scenarios),
                    "vacuity": vacuity(setting, scenarios, attempt["target"]),
                    "worst_case": None,
                }
