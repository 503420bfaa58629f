"""Checks, before a certificate, that a run of a user's simulator depends on its `rng` alone.

A certificate is about runs in worker processes. It holds for the user's own calls only if those
runs are independent of each other, and if the user's own process, the *caller*, would have played
them alike. Each check replays some of the search's runs with the same seeds, and raises
`InputError` if it finds a fault.

A run's *score* goes from 0 for a failure to 1 for a success. A *tally* sums up the runs on one
scenario. A *point*, or *candidate*, is one set of values for the simulator's parameters.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tuner.algorithms import Configuration
from tuner.core.arrays import Floats
from tuner.errors import InputError, SimulationError
from tuner.simulation.calls import HOW_TO_SEED
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.processes import close_processes
from tuner.simulation.runner import Batch, Simulator
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.space.sending import mentions_a_seed
from tuner.study.budgeted import play
from tuner.study.proposals.cube import Cube
from tuner.study.proposals.points import leader
from tuner.study.result import Candidate, Result, measured
from tuner.study.stages.searching import STAGE

# With fewer trials than this, the simulator is not suspected of setting a constant seed.
_FEWEST_TO_SUSPECT = 10
# This share of a certification's runs is replayed to compare the workers with the caller, and at
# least this many runs.
_SHARE_COMPARED, _FEWEST_COMPARED = 0.005, 20
_ROUNDING = 1e-6  # the relative difference that another machine's arithmetic may make
_BEYOND_CHANCE = 4.5  # Two rates differ if they are this many standard errors apart.
# A *cliff* is a place where a small change of the parameters takes the success rate from 0 to 1.
# The search for its edge halves its interval this many times, with this many runs each time.
_HALVINGS, _RUNS_AT_A_CLIFF = 20, 20

_DIFFERS = (
    "Workers are new processes, so they lack what your script changed in a library, such as a "
    "setting or a registered function, and they order sets of texts differently. Make such changes "
    "inside the simulator, or in a module that it imports."
)


class _Sample(NamedTuple):
    """The outcomes of some replayed runs. Both arrays have a row for each scenario."""

    scores: Floats  # each run's score, from 0 for a failure to 1 for a success
    costs: Floats  # the mean cost and its standard error


def refuse_if_changed(space: Space, simulator: Simulator, trials: Sequence[Result]) -> None:
    """Refuse to resume if the simulator no longer gives the results of its stored trials.

    The study has a hash of the simulator's code, but the hash does not cover the files that the
    code reads or the libraries that it calls.
    """
    stored = _most_telling(trials)

    def replay() -> list[Tally]:
        return [
            play(space, simulator, candidate.configuration(space), STAGE, {s: tally.runs}).tallies[
                s
            ]
            for candidate, s, tally in stored
        ]

    # Refuse only if three replays agree with each other. A simulator that never repeats its results
    # cannot be judged in this way, and its user has been warned of that.
    if (again := replay()) != [x[2] for x in stored] and replay() == again == replay():
        raise InputError(
            "The simulator no longer gives the results that this study stored, so its data or a "
            "library has changed. Undo the change to resume, or start a new study with --out."
        )


def refuse_if_not_random(space: Space, simulator: Simulator, trials: Sequence[Result]) -> None:
    """Refuse a simulator whose runs are not independent, or differ between workers and caller.

    Workers and caller are compared with the parameters of the best trial, and with those of a trial
    that had both successes and failures, if there is one. A difference shows most clearly there.
    """
    _refuse_one_repeated_run(space, simulator, measured(trials))
    runs = max(round(_SHARE_COMPARED * space.scenarios[0].runs), _FEWEST_COMPARED)
    best = leader(space, trials)
    _compare(space, simulator, best.candidate, dict.fromkeys(range(len(space.scenarios)), runs))
    for candidate, s, tally in _most_telling(trials)[:1]:
        _compare(space, simulator, candidate, {s: max(min(runs, tally.runs), _FEWEST_COMPARED)})


def refuse_own_generator(space: Space) -> None:
    """Refuse a simulator that holds a random generator of its own.

    Call this only after it has given two different results for one seed, since a generator that it
    never uses does no harm.
    """
    if space.simulator and space.simulator.fingerprint.holds_generator:
        raise InputError(
            "The simulator gives another result with the same seed, and holds a random generator "
            f"of its own. {HOW_TO_SEED}, or with SciPy's `random_state=rng`."
        )


def _compare(space: Space, simulator: Simulator, point: Candidate, runs: dict[int, int]) -> None:
    """Play the same `runs` of `point` in the workers and in the caller, and refuse a difference.

    `there` holds the outcomes from the workers, and `here` those from the caller.
    """
    assert space.simulator
    usual = point.configuration(space)
    own = Configuration(
        dataclasses.replace(space.simulator, plays_in_caller=True), usual.parameters
    )

    def in_order(batches: Sequence[Batch]) -> list[Outcomes]:
        return simulator([dataclasses.replace(batch, is_whole=True) for batch in batches])

    def in_the_caller() -> _Sample:
        try:
            return _sample(space, in_order, own, runs)
        except SimulationError as error:
            raise InputError(
                f"The simulator fails in this process, on runs that a worker finished. {_DIFFERS}"
                f"\n{error}"
            ) from None

    try:
        there = _sample(space, simulator, usual, runs)
        if all(map(_is_same, there, here := in_the_caller())):
            return
        again = _sample(space, simulator, usual, runs)
        if not all(map(_is_same, there, again)):
            refuse_own_generator(space)
            _refuse_memory(functools.partial(_sample, space, in_order, usual, runs))
    except SimulationError:
        return  # A certification will meet the same error, and report it.
    if _always_differ((there, again), (here, in_the_caller())) or _differ_in_rate(there, here):
        raise InputError(
            "The simulator gives other results in this process than in a worker, with the same "
            f"seeds, so a certificate would not hold for your own calls. {_DIFFERS}"
        )


def _refuse_memory(sample: Callable[[], _Sample]) -> None:
    """Refuse a simulator whose result depends on the runs that its process played before.

    The same runs are played twice in a new worker, and then twice in another. If the simulator has
    a memory, the two workers agree on the first pass and agree on the second, but the first pass
    differs from the second. Harmless noise from outside, such as a clock, differs all four times.
    """
    first, later = [], []
    for _ in range(2):
        close_processes()
        first.append(sample())
        later.append(sample())
    if _always_differ(first, later):
        raise InputError(
            "A run's result depends on the runs before it, so workers would repeat each other. "
            "Keep nothing between runs, such as a counter or a generator that is seeded once. "
            f"{HOW_TO_SEED}."
        )


def _refuse_one_repeated_run(space: Space, simulator: Simulator, trials: Sequence[Result]) -> None:
    """Refuse a simulator that sets a constant seed, and so plays the same run every time.

    The sign of it is that each trial either always or never succeeded, at a constant cost. A
    correctly seeded simulator shows that too if its success rate jumps from 0 to 1 at a *cliff* in
    its parameters. But on the very edge of the cliff, its runs vary.
    """
    assert space.simulator
    tallies = [tally for trial in trials for tally in trial.tallies.values()]
    has_both = {tally.accuracy for tally in tallies} == {0, 1}
    is_constant = all(tally.mean_samples_se <= 1e-12 * abs(tally.mean_samples) for tally in tallies)
    is_suspect = has_both and is_constant and len(trials) >= _FEWEST_TO_SUSPECT
    if (
        is_suspect
        and mentions_a_seed(space.simulator.function)
        and not _varies_on_the_edge(space, simulator, trials)
    ):
        raise InputError(
            "In every trial, all runs had the same result: the simulator seems to repeat one run, "
            f"which certifies nothing. {HOW_TO_SEED}."
        )


def _varies_on_the_edge(space: Space, simulator: Simulator, trials: Sequence[Result]) -> bool:
    """Say whether some parameters give both successes and failures.

    They are sought by bisection between a trial that always failed and one that never did.
    """
    (entry,) = space.entries.values()
    cube, failing = Cube(entry), min(trials, key=lambda trial: trial.accuracy)
    s = failing.worst_scenario
    passing = [trial for trial in trials if s in trial.tallies and trial.tallies[s].accuracy]
    ends = [cube.position(trial.candidate.values) for trial in [failing, *passing[:1]]]
    for _ in range(_HALVINGS if passing else 0):
        middle = (ends[0] + ends[1]) / 2
        if not cube.allows(middle):
            break
        configuration = entry.configuration(cube.values(middle))
        try:
            rate = _sample(space, simulator, configuration, {s: _RUNS_AT_A_CLIFF}).scores.mean()
        except SimulationError:
            rate = 0
        if 0 < rate < 1:
            return True
        ends[int(rate)] = middle
    return False


def _most_telling(trials: Sequence[Result]) -> list[tuple[Candidate, int, Tally]]:
    """Return the two stored tallies whose replay would best show a change in the simulator.

    Tallies rank by the smaller of their numbers of successes and of failures, counted up to 5.
    Among equals, the one with fewer runs comes first, as it is quicker to replay. Each comes with
    its candidate and its scenario's index.
    """
    stored = [(trial.candidate, s, tally) for trial in trials for s, tally in trial.tallies.items()]
    return sorted(stored, key=lambda x: (-min(x[2].correct, x[2].failures, 5), x[2].runs))[:2]


def _sample(
    space: Space, simulator: Simulator, configuration: Configuration, runs: dict[int, int]
) -> _Sample:
    """Replay the search's first `runs[s]` runs of each scenario `s` in `runs`."""
    evidence = play(space, simulator, configuration, STAGE, runs)
    costs = [(evidence.tallies[s].mean_samples, evidence.tallies[s].mean_samples_se) for s in runs]
    return _Sample(np.array([evidence.ledgers[s].scores for s in runs], float), np.array(costs))


def _is_same(one: Floats, other: Floats) -> bool:
    """Say whether two arrays are equal but for rounding."""
    return np.allclose(one, other, 0, _ROUNDING * np.abs(one).max(axis=1, keepdims=True))


def _always_differ(ones: Sequence[_Sample], others: Sequence[_Sample]) -> bool:
    """Say whether two pairs of replays differ in a way that repeats.

    They do if the two `ones` agree, and the two `others` agree, but the ones disagree with the
    others. Scores and costs are judged separately, since a cost may be a measured time that never
    repeats.
    """
    return any(
        _is_same(one, one_again) and _is_same(other, other_again) and not _is_same(one, other)
        for one, one_again, other, other_again in zip(*ones, *others, strict=True)
    )


def _differ_in_rate(one: _Sample, other: _Sample) -> bool:
    """Say whether the mean scores differ by more than chance explains.

    This is the only comparison that works for a simulator that never repeats its results.
    """
    noise = np.hstack([one.scores, other.scores]).std(axis=1) * math.sqrt(2 / one.scores.shape[1])
    gaps = np.abs(one.scores.mean(axis=1) - other.scores.mean(axis=1))
    return bool((gaps > _BEYOND_CHANCE * noise + _ROUNDING).any())
