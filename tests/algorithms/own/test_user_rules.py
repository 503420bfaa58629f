import hashlib
import shutil
import textwrap
from collections import Counter
from pathlib import Path

import pytest

import tuner
from tests.support import ROOT, whole_config, write_space

EXAMPLES = ROOT / "docs/examples"


def write_rule(body, search="{}", declarations="", **settings):
    """Its `body` starts on line 7."""
    head = f"from tuner import rule\n\nclass Mine(rule.Rule):\n    {declarations}\n"
    run = "    @staticmethod\n    def run(arms, p, scratch):\n"
    Path("mine.py").write_text(head + run + textwrap.indent(body, " " * 8))
    return write_space(search=f"'mine.py:Mine': {search}", **settings)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    for name in ("my_rule.py", "my_rule.yaml"):
        shutil.copy(EXAMPLES / name, folder)
    return tuner.tune(folder / "my_rule.yaml", out=folder / "study")


def test_the_example_is_certified_with_its_hash(example):
    assert example.best["algorithm"] == "my_rule.py:MyRule"
    source = (EXAMPLES / "my_rule.py").read_bytes()
    assert example.best["code"] == {"sha256": hashlib.sha256(source).hexdigest()}


def test_stored_code_runs_only_when_allowed(example, tune):
    best = example.path / "best.json"
    for command in (
        ["evaluate", "--space", write_space(), "--config", best, "--runs", 10],
        ["next", best, "log.csv", "--arms", "A,B"],
        ["export", example.path, "--format", "vectors"],
    ):
        refused = tune(*command)
        assert (refused.status, "--allow-code" in refused.err) == (2, True)
        assert tune(*command, "--allow-code").status == 0


def test_reading_a_study_never_runs_its_code(example, tune):
    folder = Path(shutil.copytree(example.path, "copy"))
    (folder / "code/my_rule.py").write_text("open('ran', 'w').close()")
    for command in ("front", "report", "export"):
        assert tune(command, folder).status == 0
    assert tune("stress", folder, "--allow-code").status == 2  # its hash differs
    assert not Path("ran").exists()


def test_an_edited_rule_is_another_study(example):
    shutil.copy(EXAMPLES / "my_rule.yaml", ".")
    Path("my_rule.py").write_text((EXAMPLES / "my_rule.py").read_text().replace("2.0", "2.5"))
    with pytest.raises(tuner.InputError, match=r"Changed: code"):
        tuner.tune("my_rule.yaml", out=example.path)


def test_a_rule_whose_imported_module_was_edited_is_another_study(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("pull_count.py").write_text("PULLS = 9")
    Path("even.py").write_text(
        "import pull_count\nfrom tuner import rule\n"
        "class Even(rule.Rule):\n    compiled = False\n    @staticmethod\n"
        "    def run(arms, p, scratch):\n"
        "        for k in range(pull_count.PULLS):\n            rule.pull(arms, k % 2)\n"
        "        return rule.best_mean(arms)\n"
    )
    space = write_space("{family: means, means: [2, 0]}", "'even.py:Even': {}")
    assert tuner.tune(space, jobs=1).certified
    Path("pull_count.py").write_text("PULLS = 1")
    with pytest.raises(tuner.InputError, match=r"Changed: imported code\.pull_count"):
        tuner.tune(space, jobs=1)


def test_a_rule_that_pulls_at_random_has_no_vectors():
    Path("coin.py").write_text(
        "from tuner import rule\n"
        "class Coin(rule.Rule):\n    compiled = False\n    @staticmethod\n"
        "    def run(arms, p, scratch):\n"
        "        for k in range(30):\n            rule.pull(arms, int(rule.uniform(arms) < 0.5))\n"
        "        return rule.best_mean(arms)\n"
    )
    study = tuner.tune(write_space("{family: means, means: [2, 0]}", "'coin.py:Coin': {}"), jobs=1)
    with pytest.raises(tuner.InputError, match="pulls at random"):
        tuner.export(study, "vectors", allow_code=True)


def test_the_example_runs_live(example):
    experiment = tuner.Experiment(example.path / "best.json", arms=["a", "b"], allow_code=True)
    while pulls := experiment.ask(5):
        experiment.tell(pulls, [1.0 * (arm == "b") for arm in pulls])
    assert experiment.best == "b"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x = 1\nreturn (", "mine.py, line 8"),
        ("x = 1\nreturn missing(x)", "mine.py, line 8: cannot be compiled"),
        ("x = 1\nreturn int(arms.arm[0]['true_mean'])", "mine.py, line 8: cannot be compiled"),
        ("return p.width", "mine.py, line 7: cannot be compiled"),
        ("return 0.5", "must return an arm"),
        ("rule.pull(arms, 2)\nreturn 0", "IndexError"),
        ("scratch[0, 2] = 1\nreturn 0", "IndexError"),
        ("return -1", "an arm that does not exist"),
    ],
)
def test_mistakes_are_named(body, message):
    with pytest.raises(tuner.InputError, match=message):
        tuner.evaluate(write_rule(body, declarations="scratch = 1"), runs=2)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x = 1\nreturn int(np.zeros(2)[0])", "line 8: .*`compiled = False`"),
        ("x = 1\nreturn int(quad(x))", "line 8: .* not know quad. .*`compiled = False`"),
        ("x = 1\nreturn mine(x)", "line 8: .* Mark mine with @helper"),
    ],
)
def test_what_cannot_be_compiled_gets_the_right_advice(body, message):
    space = write_rule(body)
    with Path("mine.py").open("a") as file:
        file.write("\nimport numpy as np\nfrom scipy.integrate import quad\ndef mine(x): return x")
    with pytest.raises(tuner.InputError, match=message):
        tuner.evaluate(space, runs=2)


def test_a_plain_rule_does_what_the_compiled_one_does(example):
    text = (EXAMPLES / "my_rule.py").read_text().replace("math.sqrt(", "np.sqrt(np.ones(1)[0] * ")
    Path("my_rule.py").write_text(f"import numpy as np\n{text}\n    compiled = False\n")
    shutil.copy(EXAMPLES / "my_rule.yaml", ".")
    spaces = "my_rule.yaml", example.path.parent / "my_rule.yaml"
    plain, compiled = (tuner.evaluate(space, runs=20, jobs=1) for space in spaces)
    assert plain.equals(compiled)

    def live(config):
        experiment, asked = tuner.Experiment(config, arms=["a", "b", "c"], allow_code=True), []
        while pulls := experiment.ask(5):
            experiment.tell(pulls, [0.5 * (arm == "b") for arm in pulls])
            asked += pulls
        return asked, experiment.best

    assert live(example.best | {"code": None}) == live(example.path / "best.json")


def test_a_plain_rule_must_replay():
    body = "import numpy\nreturn int(numpy.random.rand() > 9)"
    with pytest.raises(tuner.InputError, match="does not replay"):
        tuner.evaluate(write_rule(body, declarations="compiled = False"), runs=1, jobs=1)


def test_a_rule_that_never_stops_is_capped():
    body = "while rule.count(arms, 0) >= 0:\n    rule.pull(arms, 0)\nreturn 0"
    space = write_rule(body, max_samples=50)
    (row,) = tuner.evaluate(space, runs=5).itertuples()
    assert (row.capped, row.correct, row.mean_samples) == (5, 0, 50)


def test_a_trial_that_raises_is_recorded_and_many_in_a_row_stop_the_study():
    body = (
        "if p.pulls > 150:\n    raise ValueError('too many')\n"
        "for _ in range(p.pulls):\n    rule.pull(arms, 0)\n    rule.pull(arms, 1)\n"
        "return rule.best_mean(arms)"
    )
    declared = "parameters = [rule.number('pulls', 190, whole=True)]"
    settings = {"trials": 15, "certify": "{runs: 1000}"}
    study = tuner.tune(write_rule(body, "{pulls: {low: 10, high: 200}}", declared, **settings))
    assert study.certified
    assert study.trials.stopped[0] == "failed"
    assert "ValueError: too many" in study.trials.cause[0]

    space = write_rule(body, "{pulls: {low: 160, high: 200}}", declared, **settings)
    with pytest.raises(tuner.InputError, match=r"10 trials in a row failed.*too many"):
        tuner.tune(space, out="hopeless")


@pytest.mark.parametrize(
    ("head", "draw"),
    [
        ("import random", "random.random()"),
        ("import numpy as np", "np.random.choice(np.arange(2))"),
        ("from numpy.random import rand as dice", "dice()"),
        ("import numpy as np\nrng = np.random.default_rng(0)", "rng.random()"),
        (
            "import random as r\n@rule.helper\ndef toss():\n    d = r\n    return d.random()",
            "toss()",
        ),
        ("import random\nLUCK = random.random()", "LUCK"),
    ],
)
def test_random_numbers_that_do_not_replay_are_refused(head, draw):
    space = write_rule(f"return int({draw} < 0.5)")
    with Path("mine.py").open("a") as file:
        file.write(f"\n{head}\n")
    with pytest.raises(tuner.InputError, match=r"mine.py, line \d+: .* rule.uniform\(arms\)"):
        tuner.evaluate(space, runs=2)


def test_a_rules_own_random_numbers_replay():
    body = (
        "for _ in range(4000):\n"
        "    rule.pull(arms, 0 if rule.uniform(arms) < 0.25 else 1 + (rule.normal(arms) > 1))\n"
        "return rule.best_mean(arms)"
    )
    write_rule(body)
    config = whole_config("uniform: {}") | {"algorithm": "mine.py:Mine", "parameters": {}}

    def pulls(seed, *batches):
        experiment = tuner.Experiment(config, arms=["a", "b", "c"], seed=seed, allow_code=True)
        return [pull for batch in batches for pull in experiment.ask(batch)]

    assert pulls(0, 4000) == pulls(0, 1, 999, 3000) != pulls(1, 4000)
    shares = sorted(count / 4000 for count in Counter(pulls(0, 4000)).values())
    assert shares == pytest.approx([0.119, 0.25, 0.631], abs=0.03)  # four standard errors
