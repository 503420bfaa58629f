import json
import math
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from omegaconf import OmegaConf

import tuner
from tests.exporters.hydra_call import instantiate
from tests.exporters.test_exports import SCHEMA
from tests.live.rounds.rules import ab_test, prompts
from tuner.exporters import documents, vectors
from tuner.space.config_file import load_tuned


def vectors_of(config):
    return json.loads(vectors.as_vectors(config, load_tuned(config, False), 0.3))


def after_a_day(experiment):
    experiment.tell_round({arm: {"successes": 135, "trials": 3000} for arm in "AB"})
    return experiment.peek()


@pytest.mark.parametrize("kind", documents.WRITERS)
def test_every_document_runs_the_same_certified_rule(kind):
    text, options = documents.WRITERS[kind](ab_test()), {"arms": ["A", "B"], "control": "A"}
    if kind == "hydra":
        experiment = instantiate(OmegaConf.create(text), **options)
    else:
        Path(f"rule.{kind}").write_text(text)
        experiment = tuner.Experiment(f"rule.{kind}", **options)
    assert after_a_day(experiment) == after_a_day(tuner.Experiment(ab_test(), **options))


def test_hydra_takes_items():
    config = OmegaConf.create(documents.as_hydra(prompts(2, 40)))
    experiment = instantiate(config, arms=["a", "b"], items=[*range(40)])
    assert experiment.run(lambda arm, _: arm == "b", progress=False)["chosen"] == ["b"]


def test_the_schema_knows_rounds():
    config = ab_test() | {"certified": False, "certificate": None}
    jsonschema.validate(config, SCHEMA)
    for broken in ({"rounds": {}}, {"rounds": {"total": 1, "per_arm": 1}}, {"top": 0}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(config | broken, SCHEMA)


def race_on_totals(exported, case):
    """`racing` as the export's own notation and formulas describe it."""
    p, tau, control, n = (
        exported["parameters"],
        exported["tolerance"],
        case["control"],
        case["arms"],
    )
    sums, left, dropped_in = np.zeros((n, n, 3)), [*range(n)], [0] * n
    start = p["head_start"] * tau * (np.arange(n) == control)
    for r, totals in enumerate(case["totals"], 1):
        for i in left:
            for j in left:
                (a, m, v), (b, k, w) = totals[i], totals[j]
                h = 2 * a * b / (a + b)
                sums[i, j] += h, h * (m - k), h * (m - k) ** 2 + h * (h - 1) * (v / a + w / b)
        left.sort(key=lambda i, j=left[0]: (-sums[i, j, 1] / sums[i, j, 0] - start[i], i))
        for i in left[1:]:
            count, total, squares = sums[left[0], i]
            squares += p["prior"] * 2 * p["sigma"] ** 2 - total**2 / count
            se = math.sqrt(squares / (count - 1 + p["prior"]) / count)
            d = (
                total / count
                + start[left[0]]
                - start[i]
                + p["slack"] * (start[left[0]] or tau - start[i])
            )
            if d > p["gap_scale"] * tau * (se / tau) ** (2 * p["gap_exponent"]):
                left.remove(i)
                dropped_in[i] = r
    return left if len(left) == 1 else None, dropped_in


def test_a_port_reproduces_the_vectors_of_totals():
    exported = vectors_of(ab_test())
    assert exported["rounds"]["total"] == 6000
    assert {case["answer"] is None for case in exported["cases"]} == {True, False}
    for case in exported["cases"]:
        assert race_on_totals(exported, case) == (case["answer"], case["dropped_in"])
