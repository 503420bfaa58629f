"""Stage 2 of a study: adjusts each entry's best configuration until it is just accurate enough.

An *entry* is one rule under `search` in the space file, with its ranges, or a user's simulator. The
search's trials all used the same random numbers, so the best trial is partly fitted to those. This
stage therefore makes *probes*: measurements that each have fresh seeds, so that their errors
average out. A surrogate model learns from both, and *guesses* the cheapest configuration that would
pass an *attempt*, the statistical test for a certificate.

A *candidate* or *point* is a configuration. It *misses* if it fails an attempt, or if its probe
shows that an attempt would be hopeless. The *limits* are the highest error rates that would pass,
one for each scenario. A *log cost* is the natural logarithm of a cost, so a difference of 0.01 is
about 1%.

A simulator gets up to 70 probes with few runs each. The model then guesses twice, cautiously and
optimistically: it assumes that the truth is one standard deviation worse than its prediction, and
then one better. While the two guesses differ by 4% or more in cost, up to two further series of
larger probes follow.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError
from tuner.hashing import seed_from
from tuner.progress import Progress
from tuner.simulation.costing import log_cost
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.study.budgeted import measure_within
from tuner.study.margins import FIRST_MARGIN, SHARES, aims, chance_to_pass, first_attempt, meets
from tuner.study.proposals.history import History
from tuner.study.proposals.points import as_the_worst, leader, merit
from tuner.study.proposals.surrogate import Kernels, Surrogate
from tuner.study.result import Candidate, Result, measured, of_entry
from tuner.study.stages.racing import Race, most_runs

EFFORT = 0.08  # a probe's most runs, as a share of a certification's
# Each rule with parameters to search gets `_FIRST_PROBES` probes, and `_MORE_PROBES` on top if it
# may win.
_FIRST_PROBES, _MORE_PROBES = 10, 13
_CONTENDING = 1.2  # An entry may win if it costs at most this many times the cheapest.
# A simulator's probes are small. It gets as many as `_SHARE_FOR_PROBES` of a certification's runs
# pays for, but at least `_FIRST_PROBES` and at most `_MOST_PROBES`.
_SHARE_FOR_PROBES, _MOST_PROBES = 0.35, 70
# Up to this many further series of probes follow, with this many probes in each. Each series
# doubles the runs of a probe.
_MOST_FURTHER_ROUNDS, _PROBES_IN_A_ROUND = 2, 18
# A further series is made if a cautious and an optimistic guess differ by this much in log cost.
_WORTH_MORE_PROBES = 0.04

# A trusted point is one that the user believes to be good, such as one listed under `start` in the
# space file, or an earlier study's winner.
_SHARE_FOR_TRUSTED = 0.15  # It is measured on this share of a certification's runs.
_WORTH_AN_ATTEMPT = 0.1  # It needs this chance to pass, to get an attempt.
_NOISE_OF_A_TRIAL = 0.1  # It is skipped if its trial's log cost is this far above the best guess.

# If the winner lies at an end of a parameter's range, the range may be too narrow. It is taken to
# be so if moving inwards by this share of the range raises the log cost by more than this much.
_STEP_FROM_THE_EDGE, _WORTH_A_WIDER_RANGE = 0.15, 0.02
# How many standard errors inside the limit a guess aims, after 0, 1, 2, … candidates have missed.
_MARGINS = (FIRST_MARGIN, 2.5, 5.0, 10.0, 20.0)
# Once a candidate has missed for each of the `_MARGINS`, the entry offers only points that it has
# measured. It gives up when this many candidates have missed in all.
_MOST_MISSES = len(_MARGINS) + 4
# The guard may add a *hard case*: a scenario with the least favourable means that it found. This
# many of the best results are then measured on it. Each gets at most `_WORK_FOR_EACH` simulated
# pulls, and at most `_RUNS_PER_FAILURE` / δ runs.
_TRIALS_TO_UPDATE, _WORK_FOR_EACH, _RUNS_PER_FAILURE = 24, 10_000_000, 40


class Guess(NamedTuple):
    """The candidate that an entry offers for an attempt."""

    candidate: Candidate
    log_cost: float  # its expected log cost, plus a penalty if it seems to err too often
    # The model's standard error for the log cost that this configuration would have if it were
    # adjusted to just pass. It is 0 for a measured point.
    log_cost_error: float


class Contender:
    """Refines an entry by probes, and offers its candidates for the attempts."""

    def __init__(
        self,
        space: Space,
        simulator: Simulator,
        results: Sequence[Result],
        leader: Result,
        trusted: Sequence[Candidate] = (),
    ) -> None:
        """Start from the entry's own `results`. `leader` is the best result of any entry.

        `trusted` are points that the user believes to be good. They get many runs, so that a few
        unlucky ones cannot rule them out.
        """
        self.label, self.space = results[0].candidate.label, space
        self.probes: list[Result] = []
        self._simulator, self.results, self._leader = simulator, list(results), leader
        self._history = History(space, self.label, results)
        self._kernels: Kernels | None = None
        self._effort = EFFORT
        # This is set once any entry has a certificate. A failed attempt then loses only its runs,
        # so guesses need not become more cautious.
        self.has_fallback = False
        self._missed: list[Candidate] = []
        self._trusted = [r for r in results if any(map(r.candidate.same_as, trusted))]
        self._well_measured: dict[str, Result] = {}  # by the name of a trusted point

    def refine(self, probes: int) -> None:
        """Make this number of `probes`, each at the parameters that the model proposes."""
        for _ in range(probes):
            model = self._model(first_attempt(self.space))
            self.probe(self._history.candidate(model.next_probe(len(self.probes), self._rng())))
            if len(self.probes) % model.probes_per_fit == 0:
                self._kernels = None

    def refine_while_it_pays(self) -> None:
        """Make series of larger probes, while the model's uncertainty affects the cost."""
        for _ in range(_MOST_FURTHER_ROUNDS):
            if self._model(first_attempt(self.space)).may_gain(self._rng()) < _WORTH_MORE_PROBES:
                return
            self._effort *= 2
            self.refine(_PROBES_IN_A_ROUND)

    def refine_after_a_miss(self) -> None:
        """Make more probes after a failed attempt, since the model's best guess was wrong."""
        if not self.has_fallback and self.space.entries[self.label].searched:
            self._kernels = None
            self.refine(_PROBES_IN_A_ROUND // 2)

    def probe(self, candidate: Candidate) -> Result:
        """Measure `candidate` on fresh seeds, and learn from the result.

        A trusted point gets many runs, and that result is reused until a hard case is added.
        """
        if known := self._well_measured.get(candidate.name):
            return known
        stage = f"select {len(self.probes)}"
        race = Race(self.space, self._simulator, stage, self._effort, share_if_behind=1.2)
        is_trusted = any(candidate.same_as(result.candidate) for result in self._trusted)
        if is_trusted:
            effort = _SHARE_FOR_TRUSTED / self.space.setting.scoring.effort
            race = dataclasses.replace(
                race, effort=effort, clearly=0.9999, share_if_behind=math.inf
            )
        result = race.run(candidate, leader(self.space, self.results), leader=self._leader)
        self.probes.append(result)
        self.learn(result)
        if is_trusted:
            self._well_measured[candidate.name] = result
        return result

    def learn(self, result: Result) -> None:
        """Add a result that was measured on fresh seeds to the model's data."""
        self._history.add(result.on_the_first(len(self.space.scenarios)), is_fresh=True)

    def miss(self, candidate: Candidate) -> None:
        """Note that `candidate` could not be certified, so that the next guess is a safer one."""
        self._missed.append(candidate)

    def fail(self, candidate: Candidate, cause: str) -> None:
        """Note that `candidate` raised an error, which counts as a failed probe and as a miss."""
        self.probes.append(result := Result(candidate, {}, 0.0, "failed", cause))
        self.learn(result)
        self.miss(candidate)

    def guess(self, terms: Space, failures: int = 0) -> Guess | None:
        """Return the cheapest candidate that should pass an attempt on these `terms`, or None.

        `terms` is the loaded space file, with that attempt's confidence and runs. `failures` is the
        number of failed attempts of all entries. Each leaves fewer attempts, and so makes the guess
        more cautious. A trusted point is offered if it is cheaper and has a fair chance.
        """
        best = self._own_guess(terms, failures)
        for trusted in sorted(self._trusted, key=lambda result: result.cost):
            is_costlier = best and log_cost(trusted.cost) > best.log_cost + _NOISE_OF_A_TRIAL
            if not (is_costlier or any(map(trusted.candidate.same_as, self._missed))):
                result = self.probe(trusted.candidate)
                is_cheaper = not best or log_cost(result.cost) < best.log_cost
                if is_cheaper and chance_to_pass(terms, result) > _WORTH_AN_ATTEMPT:
                    best = Guess(result.candidate, log_cost(result.cost), 0)
        return best

    def _own_guess(self, terms: Space, failures: int) -> Guess | None:
        """Return the model's guess, or else the best of the measured points that met the limits.

        If all attempts but the last have failed, a measured point is returned, as the model has
        then been wrong each time.
        """
        is_last = failures >= len(SHARES) - 1
        if len(self._missed) < len(_MARGINS) and not is_last:
            model = self._model(terms, failures)
            candidate = self._history.candidate(model.best_guess(self._rng()))
            if not any(map(candidate.same_as, self._missed)):
                found = model.predict(self._history.cube.position(candidate.values)[None])
                log_cost_error = found.deviations[found.projections.argmax(), 0]
                return Guess(
                    candidate, model.log_cost(found.merit()[0]), log_cost_error / model.scale
                )
        accurate = [
            result
            for result in (point.result for point in self._history.points)
            if meets(terms, result) and not any(map(result.candidate.same_as, self._missed))
        ]
        if not accurate or len(self._missed) >= _MOST_MISSES:
            return None
        if is_last:  # The cheapest of these may have been lucky, so let the model rank them.
            cube = self._history.cube
            positions = np.array([cube.position(result.candidate.values) for result in accurate])
            best = accurate[self._model(terms, failures).predict(positions).merit().argmin()]
        else:
            # The more candidates have missed, the more a high chance to pass outweighs a low cost.
            weight = 1 + len(self._missed)
            best = min(accurate, key=lambda r: log_cost(r.cost) - weight * chance_to_pass(terms, r))
        return Guess(best.candidate, log_cost(best.cost), 0)

    def presses_on(self, winner: Candidate, name: str) -> bool:
        """Say whether a wider range for the parameter `name` might make the `winner` cheaper.

        The parameter lies at an end of its range. The model optimises the others twice: with it
        there, and with it moved inwards. If moving inwards costs more, moving outwards may cost
        less.
        """
        model, cube = self._model(first_attempt(self.space)), self._history.cube
        position = cube.position(winner.values)
        is_held = np.array([key == name for key in self.space.entries[self.label].searched])
        costs = []
        for inwards in (0, _STEP_FROM_THE_EDGE):
            held = position + inwards * np.sign(0.5 - position)

            def loss(positions: Floats, held: Floats = held) -> Floats:
                return model.predict(np.where(is_held, held, positions)).merit(model.caution)

            best = cube.minimise(loss, position[None], self._rng(), finely=True)
            costs.append(loss(cube.position(best)[None])[0] / model.scale)
        return bool(costs[1] - costs[0] > _WORTH_A_WIDER_RANGE)

    def meet(self, space: Space) -> None:
        """Adopt the hard cases that `space` adds, and measure the best points so far on them."""
        known = len(self.space.scenarios)
        new = dataclasses.replace(space, scenarios=space.scenarios[known:])
        everything = [point.result for point in self._history.points]
        ranked = sorted(everything, key=lambda result: merit(self.space, result))
        ranked = list({str(r.candidate.values): r for r in ranked}.values())
        # Add some of the most accurate results. They are costly, but if the cheap ones all fail on
        # the new cases, these show the model in which direction to move.
        safest = sorted(ranked[_TRIALS_TO_UPDATE:], key=lambda result: -result.likely_low)
        self.results, runs = [], _RUNS_PER_FAILURE / space.delta
        for old in [*ranked[:_TRIALS_TO_UPDATE], *safest[: _TRIALS_TO_UPDATE // 3]]:
            more = measure_within(
                new, self._simulator, old.candidate, "search", _WORK_FOR_EACH, runs
            ) or as_the_worst(new, old, self._history.points)
            tallies = old.tallies | {known + s: tally for s, tally in more.tallies.items()}
            self.results.append(dataclasses.replace(old, tallies=tallies))
        self.space, self._kernels, self._well_measured = space, None, {}
        self._history = History(space, self.label, self.results)
        self.refine(_FIRST_PROBES)

    def _model(self, terms: Space, failures: int = 0) -> Surrogate:
        """Return the surrogate for an attempt on these `terms`.

        It aims some standard errors inside the limits. That margin grows with each miss, unless an
        entry already has a certificate.
        """
        misses = 0 if self.has_fallback else max(len(self._missed), failures)
        margin = _MARGINS[min(misses, len(_MARGINS) - 1)]
        # `History.aims` estimates from the results how noisy a run is, and aims closer to the
        # limits if the noise is low. After two misses that estimate is not trusted.
        errors = self._history.aims(terms, margin) if misses < 2 else aims(terms, margin)
        model = self._history.model(errors, self._kernels)
        self._kernels = model.kernels
        return model

    def _rng(self) -> np.random.Generator:
        key = seed_from(self.space.seed, "refine", self.label, len(self._history.points))
        return np.random.default_rng(key)


def probes_for(space: Space, label: str) -> tuple[int, int]:
    """Return how many probes the entry gets at first, and how many more if it may win."""
    if not space.entries[label].searched:
        return 1, 2
    if not space.simulator:
        return _FIRST_PROBES, _MORE_PROBES
    scenario = space.scenarios[0]
    affordable = round(_SHARE_FOR_PROBES * scenario.runs / most_runs(space, scenario, EFFORT))
    return min(max(affordable, _FIRST_PROBES), _MOST_PROBES), 0


def select(
    space: Space,
    simulator: Simulator,
    results: Sequence[Result],
    progress: Progress,
    trusted: Sequence[Candidate] = (),
) -> list[Contender]:
    """Return a contender for each entry that has `results`. Those that may win get more probes."""
    best = leader(space, results)
    labels = {result.candidate.label for result in results}
    contenders = [
        Contender(space, simulator, of_entry(label, results), best, trusted)
        for label in sorted(labels)
    ]
    advance = progress("Selecting", len(contenders) + 2)
    for contender in contenders:
        contender.refine(probes_for(space, contender.label)[0])
        advance(1, contender.label)
    if not any(measured(contender.probes) for contender in contenders):
        raise InputError(f"Every finalist failed. {contenders[-1].probes[-1].cause}")
    costs = {c: guess.log_cost for c in contenders if (guess := c.guess(first_attempt(space)))}
    close = [c for c in costs if costs[c] <= min(costs.values()) + math.log(_CONTENDING)]
    for contender in close:
        contender.refine(probes_for(space, contender.label)[1])
        contender.refine_while_it_pays()
        advance(2 / len(close), contender.label)
    return contenders
