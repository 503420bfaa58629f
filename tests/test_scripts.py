"""The long measurements behind the docs, shrunk so that a change of the API shows at once."""

from benchmarks import regret
from studies.chapter4 import exponents


def test_the_crossings_follow_from_the_sweeps(monkeypatch, tmp_path):
    monkeypatch.setattr(exponents, "_DIFFICULTIES", [2, 144])
    monkeypatch.setattr(exponents, "_RUNS", 200)
    monkeypatch.setattr(exponents, "RESULTS", tmp_path)
    exponents.sweeps().to_csv(tmp_path / "exponents.csv")
    found = exponents.crossings().set_index(["parameter", "hardest"])
    assert (found["low"] <= found["crossing"]).all()
    assert (found["crossing"] <= found["high"]).all()
    assert 0.5 < found["crossing"]["gap_exponent", 144] < found["crossing"]["gap_exponent", 2]
    assert 2 > found["crossing"]["tail_exponent", 144] > found["crossing"]["tail_exponent", 2]


def test_the_regret_benchmark_draws_every_algorithm(monkeypatch, tmp_path):
    monkeypatch.setattr(regret, "_BUDGETS", [40, 60])
    monkeypatch.setattr(regret, "_BUDGET_SHOWN", 60)
    monkeypatch.setattr(regret, "_RUNS", 2)
    monkeypatch.setattr(regret, "_PICTURE", tmp_path / "regret.svg")
    rows = list(regret.against_budget())
    assert [row["problem"] for row in rows] == ["sine", "digits"]
    for algorithm in regret._ALGORITHMS:
        assert all(0 < row[algorithm] < 2 for row in rows)
        assert algorithm in (tmp_path / "regret.svg").read_text("utf-8")
