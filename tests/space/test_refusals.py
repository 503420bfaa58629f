import contextlib
import copy
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support import space_text
from tuner import InputError
from tuner.space import load_space


def refusal(text):
    Path("space.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError) as raised:
        load_space("space.yaml", to_certify=True)
    return str(raised.value)


@pytest.mark.parametrize(
    ("parameter", "key", "advice"),
    [
        ("tail_scale: {low: 0, high: 9, log: true}", "tail_scale.low", "needs a positive low"),
        ("tail_scale: {low: 9, high: 3}", "tail_scale", "Swap them"),
        ("tail_scale: {low: 1, high: 2, step: 0.3}", "tail_scale.step", "Set high to 1.9 or 2.2"),
        ("tail_scale: {low: 1, high: 4, step: 1, log: true}", "tail_scale", "Keep one"),
        ("tail_scale: {low: 1}", "tail_scale.high", "is missing"),
        ("tail_scale: {low: 1, hihg: 2}", "tail_scale.hihg", "Did you mean high?"),
        ("tail_scale: {low: 1, high: .inf}", "tail_scale.high", "finite"),
        ("tail_scale: .nan", "tail_scale", "must be above 0"),
        ("tail_scale: true", "tail_scale", "must be a number"),
        ("tail_scale: '0,5'", "tail_scale", "Write it like 0.5"),
        ("tail_scale: [1, -1]", "tail_scale[1]", "must be above 0"),
        ("tail_scale: []", "tail_scale", "1 to 100 choices"),
        ("tail_sacle: 1", "tail_sacle", "Did you mean tail_scale?"),
        ("warmup: 1, warmup: 2", "warmup", "is given twice"),
        ("warmup: 2.5", "warmup", "whole number"),
        ("warmup: {low: 1, high: 3, step: 0.5}", "warmup.step", "whole number"),
        ("tail_stop: {low: 0, high: 1}", "tail_stop", "List its choices"),
        ("tail_stop: maybe", "tail_stop", "true or false"),
        ("algorithm: heuristics", "algorithm", "Did you mean heuristic?"),
    ],
)
def test_parameters(parameter, key, advice):
    message = refusal(space_text(search=f"heuristic: {{{parameter}}}"))
    assert message.startswith(f"space.yaml, line 2: search.heuristic.{key} ")
    assert advice in message


@pytest.mark.parametrize(
    ("setting", "key", "advice"),
    [
        ("delta: 99", "delta", "For 95% accuracy, write `delta: 0.05`"),
        ("delta: 0.95", "delta", "For 95% accuracy, write `delta: 0.05`"),
        ("delta: '0.95'", "delta", "For 95% accuracy, write `delta: 0.05`"),
        ("delta: 5%", "delta", "For 95% accuracy, write `delta: 0.05`"),
        ("delta: 0", "delta", "above 0"),
        ("delta: 1e-9", "delta", "past the limit of 10,000,000"),
        ("certify: {confidence: 99}", "certify.confidence", "write `confidence: 0.99`"),
        ("certify: {runs: 89}", "certify.runs", "at least 90 runs"),
        ("certify: {run: 500}", "certify.run", "Did you mean runs?"),
        ("certify: true", "certify", "`key: value` pairs"),
        ("rounds: {totl: 5}", "rounds.totl", "Did you mean total?"),
        ("Trials: 5", "Trials", "Did you mean trials?"),
        ("trials: 0", "trials", "greater than or equal to 1"),
        ("max_samples: 1,000,000", "max_samples", "Write it like 2000 or 1e6"),
        ("tolerance: -1", "tolerance", "greater than or equal to 0"),
        ("objective: median", "objective", "'geometric_mean', 'mean' or 'worst'"),
        ("format: 99\nnew_key: 1", "format", "Upgrade"),
        ("search: {}", "search", "given twice, first on line 2"),
    ],
)
def test_settings(setting, key, advice):
    message = refusal(space_text() + setting)
    assert message.startswith(f"space.yaml, line 3: {key} ")
    assert advice in message


@pytest.mark.parametrize(
    ("problem", "key", "advice"),
    [
        ("arms: 2", ".family", "is missing"),
        ("family: sparce", ".family", "Did you mean sparse?"),
        ("family: sparse, arms: 2", ".gap", "is missing"),
        ("family: random, arms: [2, 1]", ".arms", "greater than or equal to 2"),
        ("family: random, arms: 1e7", ".arms", "less than or equal to 1000000"),
        ("family: random, arms: []", ".arms", "empty list"),
        ("family: random, arms: 2, gap: 1", ".gap", "not a known key"),
        ("family: random, arms: 2, low: 1", ".low", "below high"),
        ("family: random, arms: 2, runs: 20", ".runs", "at least 90 runs"),
        ("family: random, arms: 20, max_samples: 10", "", "Raise max_samples"),
        (f"family: random, arms: {list(range(2, 203))}", "", "limit of 200 scenarios"),
        ("family: means, means: [1]", ".means", "at least 2"),
        ("family: means, means: [1, .nan]", ".means[1]", "finite"),
        ("family: means, means: [5, 3], rewards: bernoulli", ".means", "from 0 to 1"),
        ("family: sparse, arms: 2, gap: 0.6, rewards: bernoulli", ".gap", "from 0 to 1"),
        ("family: data, path: no.csv, arm: a, reward: r, uncertainty: false", ".path", "no.csv"),
    ],
)
def test_problems(problem, key, advice):
    message = refusal(space_text(f"{{{problem}}}"))
    assert message.startswith(f"space.yaml, line 1: problems[0]{key} ")
    assert advice in message


BOMB = "a0: &a0 [0, 0]\n" + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 9}]\n" for k in range(9))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("", "is empty"),
        ("just words", "`key: value` pairs"),
        ("search: {top_two: {}}", "problems is missing"),
        ("problems: []\nsearch: {}", "problems must be a list of problems, such as"),
        ("problems:\n\t- x", "line 2: this is not valid YAML"),
        ("problems: [\nsearch: {}\ntrials: 2", "from line 1"),
        ("seed: 2020-13-45", "not valid YAML"),
        ("seed: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: &a [*a]", "nested more than 20"),
        pytest.param("a: " + "[" * 5000, "nested more than 20", id="deep"),
        pytest.param(BOMB, "more than 200,000 values", id="aliases"),
        pytest.param("#" * 1_000_001, "limit of 1 MB", id="large"),
    ],
)
def test_documents(text, advice):
    assert advice in refusal(text)


def test_the_line_is_that_of_the_key():
    text = "# a comment\nproblems:\n  - family: random\n\n    arms: 2\n    sigma: 0\nsearch: {}\n"
    assert refusal(text).startswith("space.yaml, line 6: problems[0].sigma ")


def test_a_missing_file_lists_the_bundled_ones():
    with pytest.raises(InputError, match=r"no file nope\.yaml.*heuristic\.yaml"):
        load_space("nope.yaml")


VALID = {
    "format": 1,
    "delta": 0.1,
    "tolerance": 0,
    "seed": 1,
    "certify": {"confidence": 0.9, "runs": 100},
    "problems": [
        {
            "family": "difficulty",
            "arms": [2, 3],
            "difficulty": 2,
            "rewards": "gaussian",
            "name": "x",
        },
        {"family": "means", "means": [1, 0], "runs": 100, "max_samples": 10},
        {"family": "power", "arms": 3, "alpha": 1},
    ],
    "search": {
        "heuristic": {"warmup": {"low": 1, "high": 5, "step": 2}, "tail_stop": [True, False]},
        "other": {"algorithm": "lil_ucb", "beta": {"low": 1, "high": 2, "log": True}, "delta": 0.1},
    },
}
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 10**400) | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def loads_or_is_refused(text):
    Path("space.yaml").write_text(text, encoding="utf-8")
    with contextlib.suppress(InputError):
        assert load_space("space.yaml", to_certify=True).scenarios


fuzzing = settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])


@fuzzing
@given(st.integers(0, len(list(places(VALID))) - 1), JUNK)
def test_any_value_anywhere_gives_a_space_or_a_refusal(place, junk):
    document = copy.deepcopy(VALID)
    parent, key = list(places(document))[place]
    parent[key] = junk
    loads_or_is_refused(json.dumps(document).replace("NaN", ".nan").replace("Infinity", ".inf"))


@fuzzing
@given(st.integers(0, 600), st.integers(0, 5), st.text("{}[]:,&*!%|>-#?'\"\n\t\0 ae1<", max_size=4))
def test_any_slip_of_the_keyboard_gives_a_space_or_a_refusal(start, length, typed):
    text = json.dumps(VALID).replace('"', "")
    loads_or_is_refused(text[:start] + typed + text[start + length :])
