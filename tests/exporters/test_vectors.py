"""A right port passes the exported vectors, and one with any of these mistakes fails."""

import functools
import inspect
import json

import numpy as np
import pytest

import tuner
from tests.algorithms.rounds import plain as in_rounds
from tests.algorithms.sequential import plain as sequential
from tests.live.rounds.rules import certified
from tests.support import whole_config
from tuner.exporters.vectors import as_vectors
from tuner.problems.terms import Rounds
from tuner.space.config_file import load_tuned

# A mistake is a piece of the plain port's source, and what stands in its place.
LAST_OF_EQUALS = (
    "for i in among or range(self.n) if",
    "for i in [*(among or range(self.n))][::-1] if",
)
NO_TAIL_STOP = ('return p["tail_stop"] and min', "return False and min")
LAST_RIVAL = ("but=first)\n        c1", "but=first, among=range(b.n)[::-1])\n        c1")
HEURISTIC = {
    "no dynamic tail stop": ('p["dynamic_tail"] and', "False and"),
    "no gap stop": ("if b.m(first) - gap(p, b.T[first])", "if -inf - gap(p, b.T[first])"),
    "no short tail stop": NO_TAIL_STOP,
    "counters start at 1": ("min(c1, c2) > needed", "min(c1, c2) + 1 > needed"),
    "counters restart at 1": ("old_second else 0", "old_second else int(old_second is not None)"),
    "second is not watched": ("min(c1, c2)", "c1"),
    "ties go last": LAST_OF_EQUALS,
    "tied rivals go last": LAST_RIVAL,
    "a tie needs no pulls": ("if D > 0 else inf", "if D > 0 else 0"),
    "first never rests": ('p["demand_sampling"] and', "False and"),
    "second is the rival": ("b.pull(rival)", "b.pull(second)"),
    "the tail asks only first": ("min(b.T[first], b.T[second])", "b.T[first]"),
    "need is 1% off": ('return p["tail_scale"] *', 'return 1.01 * p["tail_scale"] *'),
}
WINNER = (
    "heuristic: {gap_exponent: 0.8101, gap_scale: 5.298, tail_exponent: 1.412, tail_scale: 7.072,"
    " warmup: 7}"
)
SEQUENTIAL = {
    WINNER: HEURISTIC,
    "lil_ucb: {lambda: 9, ls_stop: true, tail_stop: true, tail_scale: 9}": {
        "no count rule": ("1 + ratio * (sum", "inf + ratio * (sum"),
        "the count rule lacks its 1": ("1 + ratio * (sum", "ratio * (sum"),
        "no bound stop": ('p["ls_stop"] and', "False and"),
        "no tail stop": NO_TAIL_STOP,
        "no union bound": ("radius(first, 2 * b.n)", "radius(first)"),
        "ties go last": LAST_OF_EQUALS,
    },
    "lucb: {gap_scale: 0.4, tail_stop: true, tail_scale: 6}": {
        "no gap stop": ("if b.m(first) - radius(first) +", "if -inf +"),
        "no tail stop": NO_TAIL_STOP,
        "rounds start at 2": ("    r = 0\n", "    r = 1\n"),
        "the rival goes first": ("[first, rival]", "[rival, first]"),
        "ties go last": LAST_OF_EQUALS,
    },
    "successive_elimination: {gap_scale: 0.3, tail_stop: true, tail_scale: 4, survivors: 2}": {
        "no tail stop": NO_TAIL_STOP,
        "goes on to one arm": ('<= p["survivors"]', "<= 1"),
        "a radius 1% off": ("< 2 * alpha", "< 2.02 * alpha"),
        "ties go last": LAST_OF_EQUALS,
    },
    "top_two: {warmup: 2}": {
        "no penalty": ("W[j] + log(b.T[j])", "W[j]"),
        "a count starts at 1": ("leader_rounds = 0", "leader_rounds = 1"),
        "tied challengers go last": ("10), j) for j in W)[1]", "10), -j, j) for j in W)[2]"),
        "a threshold 1% off": ('return p["threshold_scale"]', 'return 1.01 * p["threshold_scale"]'),
    },
    "track_and_stop: {threshold_scale: 0.6}": {
        "no forced exploration": ("sqrt(t) - b.n / 2", "0"),
        "ties go last": LAST_OF_EQUALS,
    },
    "kl_lucb: {threshold_scale: 0.4}": {
        "the rival goes first": ("[first, rival]", "[rival, first]"),
        "ties go last": LAST_OF_EQUALS,
    },
    "kl_racing: {threshold_scale: 0.4}": {
        "a threshold 5% off": ('return p["threshold_scale"]', 'return 1.05 * p["threshold_scale"]'),
        "ties go last": LAST_OF_EQUALS,
    },
    "uniform: {pulls: 20}": {"ties go last": LAST_OF_EQUALS},
    "median_elimination: {sample_scale: 0.0002, epsilon: 0.1}": {
        "the half is rounded down": ("ceil(len(survivors) / 2)", "len(survivors) // 2"),
        "ties go last": ("lambda i: -means[i]", "lambda i: (-means[i], -i)"),
    },
    "exponential_gap: {sample_scale: 0.00003}": {
        "drops all behind": ("means[reference] - u * e", "means[reference]"),
        "ties go last": ("lambda i: -means[i]", "lambda i: (-means[i], -i)"),
    },
}
# Low caps keep the test quick. The winner's gap stop acts only in long runs.
CAPS = {"track_and_stop": 60, "kl_lucb": 60, "kl_racing": 150, "exponential_gap": 1000}
WITH_A_TOLERANCE = {
    "heuristic: {tail_scale: 3}": {
        "the gap stop ignores it": ("b.T[first]) + b.tau >", "b.T[first]) >"),
        "the tail ignores it": ("b.m(second) + b.tau)", "b.m(second))"),
    },
    "exponential_gap: {sample_scale: 0.00003}": {"no early stop": (" or u * e <= b.tau / 2", "")},
}
TIES_IN_ROUNDS = {"ties go last": ("(-self.mean(i), i)", "(-self.mean(i), -i)")}
ROUNDS = [
    (
        "racing",
        {"warmup": 2, "budget": 900},
        {"direction": "minimize", "control": True},
        {
            "no warm-up": ('race.rounds >= p["warmup"]', "True"),
            "no budget": ('self.p["budget"] or 10**18', "10**18"),
            "no head start": (" + head_start\n", "\n"),
            "the whole tolerance": ("race.leeway(leader, i)", "race.tau"),
            "endless items": (" * (1 - race.each / race.items)", ""),
            "a radius 1% off": ('d > p["gap_scale"]', 'd > 1.01 * p["gap_scale"]'),
        },
    ),
    (
        "racing",
        {},
        {"rounds": {"per_arm": 8, "min_rounds": 3, "keep_control": True}, "control": True},
        {
            "drops at once": ("self.terms.min_rounds", "1"),
            "drops the control": ("self.terms.keep_control", "False"),
        },
    ),
    ("racing", {"gap_scale": 2}, {"top": 2}, {"the best leads": ("[race.top - 1]", "[0]")}),
    (
        "kn",
        {"sigma": 0.3},
        {},
        {
            "variances go on": ("if s2 is None:", "if True:"),
            "no cut at the warm-up": ('race.play(p["warmup"])', "race.play()"),
            "no end to the triangle": ("if not any(margin", "if False and not any(margin"),
        },
    ),
    ("even_split", {"rounds": 3}, {}, TIES_IN_ROUNDS | {"one more": ("rounds < r", "rounds <= r")}),
    ("successive_halving", {"budget": 300}, {}, TIES_IN_ROUNDS),
    ("successive_rejects", {"budget": 310}, {}, TIES_IN_ROUNDS),
]


def vectors_of(config, noise=0.5):
    return json.loads(as_vectors(config, load_tuned(config, False), noise))


def port(module, right="", wrong=""):
    source, names = inspect.getsource(module), {}
    assert right in source
    exec(source.replace(right, wrong), names)
    return names


def passes_pulls(names, exported, case):
    tapes = [iter(tape) for tape in case["rewards"]]
    terms = case["arms"], case["tolerance"], case["max_samples"]
    bandit = names["Bandit"](*terms, lambda i: next(tapes[i], 0.0), None)
    ported = names["run"](exported["algorithm"], bandit, exported["parameters"])
    return ported == (case["pulls"], case["answer"])


def passes_drops(names, exported, case):
    if case["answer"] is None:  # the plain rules have no cap
        return True
    table = np.array(case["scores"])
    table = 1 - table if exported.get("direction") == "minimize" else table
    race = names["Race"](
        *(exported["parameters"], case["arms"], exported["tolerance"]),
        *(lambda i, a, b: table[i, a:b], Rounds(**exported["rounds"]), table.shape[1]),
        top=exported.get("top", 1),
        control=case["control"],
    )
    return names[exported["algorithm"]](race)[:2] == (case["answer"], case["dropped_in"])


def check(module, passes, exported, mistakes):
    def passes_all(*mistake):
        return all(
            map(functools.partial(passes, port(module, *mistake), exported), exported["cases"])
        )

    assert not any("{" in formula for formula in exported["formulas"])
    assert passes_all()
    assert [name for name, mistake in mistakes.items() if passes_all(*mistake)] == []


@pytest.mark.parametrize(
    ("search", "tolerance"), [*((x, 0) for x in SEQUENTIAL), *((x, 0.1) for x in WITH_A_TOLERANCE)]
)
def test_only_a_right_sequential_port_passes(search, tolerance):
    rates = "{family: means, means: [0.6, 0.4], rewards: bernoulli}"
    cap = 40_000 if search == WINNER else CAPS.get(search.partition(":")[0], 400)
    exported = vectors_of(whole_config(search, tolerance, cap, rates))
    mistakes = WITH_A_TOLERANCE if tolerance else SEQUENTIAL
    check(sequential, passes_pulls, exported, mistakes[search])


@pytest.mark.parametrize(("algorithm", "parameters", "terms", "mistakes"), ROUNDS)
def test_only_a_right_port_for_shared_items_passes(algorithm, parameters, terms, mistakes):
    scenario = {"arms": [2, 9], "noise": 0.3, "items": 300}
    terms = {"rounds": {"per_arm": 8}, "tolerance": 0.05} | terms
    config = certified(parameters, terms, scenario, 9, algorithm)
    config["parameters"] = load_tuned(config, False).configuration.parameters
    check(in_rounds, passes_drops, vectors_of(config, 0.3), mistakes)


def port_with_contexts(exported, case, largest):
    p, seen = exported["parameters"], [([], []) for _ in range(case["arms"])]

    def posterior(x):
        for contexts, rewards in seen:
            points = np.array([*contexts, x])
            kernel = np.exp(-p["gamma"] * ((points[:, None] - points) ** 2).sum(axis=2))
            ridge = kernel[:-1, :-1] + p["regularization"] * np.eye(len(rewards))
            weights = np.linalg.solve(ridge, kernel[:-1, -1])
            yield weights @ rewards, np.sqrt(1 - weights @ kernel[:-1, -1])

    pulls = []
    for t, (x, reward) in enumerate(zip(case["contexts"], case["rewards"], strict=True)):
        bounds = [f + p["alpha"] * s for f, s in posterior(x)]
        pulls.append(t if t < case["arms"] else largest(bounds))
        seen[pulls[-1]][0].append(x)
        seen[pulls[-1]][1].append(reward)
    return pulls, [largest([f for f, _ in posterior(x)]) for x in case["queries"]]


def test_only_a_port_with_the_right_ties_passes_with_contexts():
    exported = vectors_of(
        whole_config("kernel_ucb: {budget: 40}", problem="{family: sine, arms: 4}")
    )
    (case,) = exported["cases"]
    assert port_with_contexts(exported, case, np.argmax) == (case["pulls"], case["answers"])
    pulls, answers = port_with_contexts(exported, case, lambda x: len(x) - 1 - np.argmax(x[::-1]))
    assert (pulls != case["pulls"], answers != case["answers"]) == (True, True)


def test_a_rule_that_draws_at_random_has_no_vectors():
    with pytest.raises(tuner.InputError, match="pulls at random"):
        vectors_of(whole_config("top_two_thompson: {}"))
