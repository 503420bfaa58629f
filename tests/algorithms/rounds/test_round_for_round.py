import itertools
import json
import math

import numpy as np
import pytest

from tests.algorithms.rounds import plain
from tests.support import make_space, only_configuration
from tuner.algorithms import ALGORITHMS
from tuner.sampling.rounds.replay import replay_items, replay_totals

RULES = [
    "racing: {}",
    "racing: {gap_exponent: 0.8, gap_scale: 1.5, slack: 0.4, warmup: 3, prior: 2, head_start: 0.3}",
    "racing: {gap_scale: 9, budget: 333}",
    "kn: {warmup: 12, head_start: 0.6}",
    "even_split: {rounds: 7}",
    "successive_halving: {budget: 400}",
    "successive_rejects: {budget: 400}",
]
KINDS = [{}, {"top": 2}, {"control": 3}, {"multiple_of": 3}, {"min_rounds": 5, "swings": True}]
ARMS, PER_ARM, ITEMS, TAU = 7, 8, 150, 0.08


def test_every_rule_has_a_twin():
    names = {name for name, a in ALGORITHMS.items() if a.setting == "rounds"}
    assert names == {"challenge", *(rule.partition(":")[0] for rule in RULES)}


def posed(rule, kind):
    keys = {key: x for key, x in kind.items() if key not in ("top", "control")}
    rounds = json.dumps({"per_arm": PER_ARM, **keys})
    settings = {"top": kind.get("top", 1), "control": "control" in kind, "tolerance": TAU}
    space = make_space(f"{{family: random, arms: {ARMS}}}", rule, rounds=rounds, **settings)
    return only_configuration(space), space.terms


@pytest.mark.parametrize(("rule", "kind"), [*itertools.product(RULES, KINDS)], ids=str)
@pytest.mark.parametrize("items", [ITEMS, math.inf])
def test_the_compiled_loop_drops_as_the_definition_does(rule, kind, items):
    configuration, terms = posed(rule, kind)
    for seed in range(6):
        rng = np.random.default_rng(seed)
        table = rng.normal(0, 0.12, (ARMS, 1)) + rng.normal(0, 0.4, (ARMS, min(items, 9000)))
        table += rng.normal(0, 1, table.shape[1]) if items == ITEMS else 0
        race = plain.Race(
            configuration.parameters,
            ARMS,
            TAU,
            lambda i, a, b, t=table: t[i, a:b],
            terms.rounds,
            items,
            kind.get("top", 1),
            kind.get("control"),
        )
        expected = getattr(plain, configuration.algorithm.name)(race)
        if items == ITEMS:
            run = replay_items(configuration, terms, 10**6, table, kind.get("control"))
        else:
            log = np.zeros((race.rounds, ARMS, 3))
            for i, rounds in enumerate(race.seen):
                for r, x in enumerate(rounds):
                    log[r, i] = len(x), x.mean(), x.var() * len(x) / max(len(x) - 1, 1)
            run = replay_totals(configuration, terms, 10**6, log, kind.get("control"))
        assert (run.status, run.survivors, run.dropped_in.tolist(), run.spent) == (
            "done",
            *expected,
        )


def test_uneven_splits_are_weighted_within_rounds():
    """Pooled, arm 0 would lead: most of its visitors came on the good day."""
    configuration, terms = posed("even_split: {rounds: 2}", {})
    log = np.array(
        [[[9000, 0.20, 0.16], [1000, 0.22, 0.17]], [[1000, 0.05, 0.05], [9000, 0.07, 0.07]]]
    )
    assert replay_totals(configuration, terms, 10**6, log, None).survivors == [1]
