"""Certifies another configuration than a study's winner, for `tune export`.

Each *attempt*, a statistical test for a certificate, is stored in study.json, so that asking again
gives the same answer. best.json is left alone. A request uses only what the study itself measured,
so its answer does not depend on which exports were asked for before.

A *candidate* is a configuration that the study considers. The *space* is the loaded space file.
*Terms* are a copy of the space with the target accuracy, the confidence and the runs of one
attempt.
"""

import dataclasses
import functools
import math
from typing import Any

from tuner.errors import InputError, NotCertifiedError
from tuner.hashing import digest
from tuner.progress import Progress
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.study.result import Candidate, Result, measured
from tuner.study.retuning import at_delta, only, results_of, retune
from tuner.study.stages.attempts import certify_cheapest, closest_miss
from tuner.study.stages.certification import make_attempt, plan_attempt
from tuner.study.stages.worst_case import worst_case
from tuner.study.store.folder import Folder
from tuner.study.store.record import Attempt, cheapest_of

LEAST_ACCURACY = 0.5  # Nothing is certified at a lower accuracy than this.


class ExportRequest:
    """Makes and stores the attempts that one request for an export needs.

    `words` describe the request, such as "point p3fa2c1". They go into the attempts' seeds, and
    tell which stored attempts belong to this request. The `folder` must be locked.
    """

    def __init__(
        self, words: str, folder: Folder, simulator: Simulator, progress: Progress
    ) -> None:
        self._words, self._folder = words, folder
        self._simulator, self._progress = simulator, progress
        self.record, self.trials = folder.read_record(), folder.read_trials()

    def attempt(self, terms: Space, candidate: Candidate, space: Space | None = None) -> Attempt:
        """Test `candidate` on these `terms`, or return the stored outcome of that very test.

        If the terms have a lower target than the study, pass the study's `space` too. The test then
        takes all its runs, to give the highest bound on the accuracy that it can. The search for
        the rule's least favourable means still uses the study's δ.
        """
        series = f"{self._words}, after {len(self.trials)} trials"
        plan = plan_attempt(terms, digest(self.record.definition, self._words), candidate, series)
        save = functools.partial(self._folder.save, self.record)
        return make_attempt(
            space or terms, self._simulator, plan, self.record.export_attempts, save, self._progress
        )

    def configuration(self, passed: Attempt) -> dict[str, Any]:
        """Return the configuration that the attempt `passed` certified, as in best.json."""
        own = [a for a in self.record.export_attempts if a.series.startswith(f"{self._words}, ")]
        return self.record.certified(own[: own.index(passed) + 1])

    def bound_accuracy(self, space: Space, known: Result) -> dict[str, Any] | None:
        """Certify the candidate of `known` at whatever accuracy fresh runs can show.

        Return its configuration, whose `delta` is the upper confidence bound on its error rate.
        Return None if the runs cannot show even `LEAST_ACCURACY`.
        """
        if space.guard:
            space = space.with_scenarios([worst_case(space, self._simulator, known)[0]])
        lenient = dataclasses.replace(space, delta=1 - LEAST_ACCURACY)
        attempt = self.attempt(lenient, known.candidate, space)
        if not attempt.cheapest:
            return None
        bound = attempt.cheapest.accuracy_low(space.confidence)
        return self.configuration(attempt) | {"delta": math.ceil((1 - bound) * 1e6) / 1e6}


def certify_retuned(
    space: Space,
    simulator: Simulator,
    folder: Folder,
    accuracy: float | None,
    name: str | None,
    progress: Progress,
) -> dict[str, Any]:
    """Tune again, and return the cheapest configuration that is certified at `accuracy`.

    `name` limits the search to one rule. An `accuracy` of None is the study's own. If nothing
    passes, this raises `NotCertifiedError`.
    """
    space = only(space if accuracy is None else at_delta(space, round(1 - accuracy, 15)), name)
    words = f"{' or '.join(sorted(space.entries))} at {space.target:.10g}"
    request = ExportRequest(words, folder, simulator, progress)
    known = results_of(request.record, request.trials)
    contenders = retune(space, simulator, known, accuracy is not None, progress)
    _, attempts = certify_cheapest(space, simulator, contenders, request.attempt, progress)
    if passed := cheapest_of(attempts):
        return request.configuration(passed)
    closest = closest_miss(attempts, [p for c in contenders for p in measured(c.probes)])
    raise NotCertifiedError(
        f"Nothing {f'of {name} ' if name else ''}was certified at accuracy {space.target:.10g}. "
        f"The closest was right in {closest.accuracy:.2%} of {closest.runs:,} runs. Ask for less, "
        "or tune with wider ranges."
    )


def certify_point(
    space: Space, simulator: Simulator, folder: Folder, name: str, progress: Progress
) -> dict[str, Any]:
    """Certify the front's point with this `name`, at whatever accuracy fresh runs can show."""
    if space.has_named_constraints:
        raise InputError(
            "Only the winner of named constraints is certified. Tune for other limits."
        )
    request = ExportRequest(f"point {name}", folder, simulator, progress)
    record = request.record
    fronts = folder.read_fronts(record)
    points = [*(record.ending.front if record.ending else []), *(fronts.points if fronts else [])]
    point = next((p for p in points if p.candidate.name == name), None)
    if point is None:
        raise InputError(
            f"{folder.path} has no point {name}. `tune front` lists those that it has: they change "
            "when trials are added."
        )
    # A very accurate point needs more runs, or its lower confidence bound would lie far below its
    # accuracy. So the runs are planned as if δ were the point's own error rate, kept between a
    # fiftieth of the study's δ and the whole of it.
    delta = min(max(1 - point.accuracy, space.delta / 50), space.delta)
    space = dataclasses.replace(at_delta(space, delta), delta=space.delta)
    if config := request.bound_accuracy(space, point):
        return config
    raise NotCertifiedError(f"Point {name} was not shown to be right even half of the time.")
