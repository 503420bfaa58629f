import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tuner import InputError, init
from tuner.tables import formats
from tuner.tables.reading import columns_in
from tuner.tables.scores import apply_scores, complete_scores
from tuner.tables.suggesting.scores import suggest_scores

LONG = {"arm": "model", "item": "item", "reward": "score"}
_RNG = np.random.default_rng(0)
WIDE = pd.DataFrame(_RNG.integers(0, 2, (12, 3)), columns=["a", "b", "ensemble"])
WIDE = WIDE.assign(twin=WIDE.a).rename(index="q{}".format).rename_axis("item")
ROWS = WIDE.reset_index().melt("item", var_name="model", value_name="score")
TEXTS = {"question": [f'Why, "{k}"?' for k in range(12)], "level": ["average"] + ["hard"] * 11}


def read(text, **keys):
    Path("t.csv").write_text(text.replace(" / ", "\n"), encoding="utf-8")
    table = formats.read("t.csv", columns_in(keys))
    return complete_scores(apply_scores(table, *suggest_scores(table, {"item": "-"} | keys)))


def is_the_table(found):
    expected = sorted(WIDE.to_numpy().tolist(), key=lambda row: row[::-1])
    return found.names == list(WIDE) and found.scores.T.tolist() == expected


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (ROWS.sample(frac=1, random_state=0).to_csv(sep=";"), LONG),
        (WIDE.iloc[::-1, ::-1].to_csv(), {"item": "item"}),
        (WIDE.sample(frac=1, random_state=0).to_csv(index=False), {}),
        (WIDE.map(["no", "Yes"].__getitem__).to_csv(index_label=""), {}),
        ("Results / " + WIDE.astype(bool).assign(**TEXTS).to_csv(), {"item": "item"}),
        (WIDE.T.to_csv(index_label="model"), {"arm": "model"}),
        (WIDE.assign(other=1).to_csv(), {"rewards": list(WIDE)}),
    ],
    ids=["long", "wide", "no items", "yes and no", "texts", "sideways", "listed"],
)
def test_every_layout_gives_the_same_array(text, keys):
    found = read(text, **keys)
    assert is_the_table(found)
    assert found.notes == []


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (WIDE.assign(Mean=WIDE.mean(axis=1)).to_csv(), "'Mean', as it sums up"),
        (WIDE.assign(ka=WIDE.mean(axis=1).round(2)).to_csv(), "candidate 'ka': it sums up"),
        (
            WIDE.to_csv() + "Accuracy,50%,40%,30%,50%",
            "'Accuracy', which belong to no single arm (from line 14)",
        ),
        (WIDE.to_csv() + "Summa," + ",".join(map(str, WIDE.sum())), "item 'Summa': it sums up"),
        (WIDE.assign(answer=WIDE.b).to_csv(), "'answer', as it describes the items"),
        (WIDE.assign(x=range(50, 170, 10)).to_csv(), "'x', as it is on another scale"),
        (WIDE.to_csv() + WIDE[:1].to_csv(header=False), "4 exact repeat(s)"),
        (WIDE.to_csv() + "q,1,,0,1 / r,1,N/A,0,1", "Left out 2 of the 14 items"),
    ],
    ids=["mean", "unnamed mean", "last row", "unnamed sum", "answer", "scale", "repeat", "gaps"],
)
def test_what_is_no_score_is_left_out_and_named(text, note):
    found = read(text, item="item", missing="drop_items")
    assert is_the_table(found)
    assert note in found.notes[0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,x,1 / a,y,0 / b,x,1", "'b' on 'y'.*1 of the 2 items with `missing: drop_items`"),
        ("a,x,1 / a,y,0 / b,x,1 / b,y,1 / a,x,0", "lines 2 and 6: 'a' has two different scores"),
        ("a,x,1 / a,y,0 / b,x,1 / b,y,oops", "line 5, column score: 'oops' is not a number"),
        ("a,x,1 / a,y,1 / b,x,1 / b,y,1", "are equal"),
        ("a,x,1 / a,y,0", "1 candidate"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(rows, message):
    with pytest.raises(InputError, match=message):
        read(f"model,item,score / {rows}", **LONG)


def test_gaps_take_no_memory():
    text = " / ".join(["model,item,score", *(f"m{k},{k},1" for k in range(3000))])
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="lacks 8,997,000 score"):
            read(text, **LONG)
        assert tracemalloc.get_traced_memory()[1] < 3000 * 3000  # a byte a cell
    finally:
        tracemalloc.stop()


def test_init_finds_the_columns_of_a_long_table_or_asks():
    rows = ROWS.assign(question="Why " + ROWS["item"], reply=[f"So {k}" for k in ROWS.index])
    rows.to_csv("t.csv")
    assert 'arm: "model"\n    item: "item"\n    reward: "score"' in init("t.csv", item="item")
    rows.assign(latency=ROWS.index * 1.5).to_csv("t.csv")
    with pytest.raises(InputError, match=r"--reward score\n.*--reward latency"):
        init("t.csv", item="item")


def test_a_wide_table_with_a_gap_can_drop_its_item():
    Path("t.csv").write_text(WIDE.astype("Int64").mask(np.eye(12, 4, -11, dtype=bool)).to_csv())
    assert "Left out 1 of the 12 items" in init("t.csv", item="item", missing="drop_items")


def test_expenses_beside_wide_scores_are_left_out():
    costs = {f"{name}_cost": _RNG.uniform(0, 0.02, 12) for name in WIDE}
    found = read(WIDE.assign(**costs).to_csv(), item="item")
    assert is_the_table(found)
    assert "expense" in found.notes[0]


def test_a_rating_under_an_unknown_name_is_not_passed_over():
    rated = ROWS.rename(columns={"score": "helpfulness"}).assign(helpfulness=ROWS.score * 4 + 1)
    rated.assign(temperature=(rated.model == "a") * 0.7).to_csv("t.csv", index=False)
    assert 'reward: "helpfulness"' in init("t.csv", item="item")
    rated.assign(cost=np.linspace(0.001, 0.02, 48)).to_csv("t.csv", index=False)
    with pytest.raises(InputError, match="--reward helpfulness"):
        init("t.csv", item="item")


@pytest.mark.parametrize("flag", ["is_hard", "hasImage", "flagged"])
def test_a_flag_beside_the_scores_is_no_candidate(flag):
    found = read(WIDE.assign(**{flag: [0, 1, 1] * 4}).to_csv(index=False))
    assert is_the_table(found)
    assert flag in found.notes[0]
