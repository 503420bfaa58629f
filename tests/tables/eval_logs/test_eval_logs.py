import gzip
import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tuner
from tuner.tables.scores import read_scores

FILES = Path(__file__).parent / "files"
NAN = np.nan


def table(path, **given):
    found = read_scores(FILES / path, given)
    return pd.DataFrame(found.scores, found.names, found.items).sort_index().sort_index(axis=1)


def test_inspect_averages_epochs_and_leaves_errors_missing():
    found = table("inspect", reward="match")
    assert [*found.index] == [f"mockllm/{x}" for x in ("a skill=0.4", "a skill=0.9", "b skill=0.7")]
    (own,) = (json.loads(path.read_bytes()) for path in FILES.glob("inspect/*.json"))
    reduced = {x["sample_id"]: x["value"] for x in own["reductions"][0]["samples"]}
    assert found.iloc[0].dropna().to_dict() == reduced
    assert found.isna().sum(axis=1).tolist() == [1, 0, 2]


def test_lm_eval_has_a_score_for_each_filter():
    found = table("lm-eval", reward="exact_match,loose")
    assert [*found.index] == ["org/large", "org/small"]
    np.testing.assert_equal(found.to_numpy(), [[NAN, 1, NAN, 1], [0, 1, 0, 1]])
    assert table("lm-eval", reward="exact_match,strict").sum().sum() == 0


@pytest.mark.parametrize("path", ["out.json", "out.jsonl", "out.csv", ""])
def test_promptfoo_reads_the_same_in_every_format(path):
    found = table(f"promptfoo/{path}", reward="score")
    assert [*found.columns] == ["third, word=fig", "word=apple", "word=pear"]
    expected = [[1, 0, 1], [1, 1, 0.5], [0, 0, 0.5], [NAN, 0, 0.5]]
    np.testing.assert_equal(found.to_numpy(), expected)


def test_a_title_above_promptfoos_header_changes_nothing():
    text = (FILES / "promptfoo/out.csv").read_text("utf-8")
    (path := Path("out.csv").resolve()).write_text(f"Tuesday's run\n\n{text}", "utf-8")
    assert table(path, reward="score").equals(table("promptfoo/out.csv", reward="score"))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        (
            "out.csv",
            "Status,Score,Named Scores,Metric: joins,Grader Reason",
            "STATUS, score ,Named Scores,Metric: joins, grader reason",
        ),
        ("out.jsonl", '"failureReason":2', '"failureReason":"2"'),
    ],
)
def test_promptfoos_failed_call_stays_missing_in_a_file_saved_by_another_program(name, old, new):
    text = (FILES / "promptfoo" / name).read_text("utf-8")
    assert old in text
    (path := Path(name).resolve()).write_text(text.replace(old, new), "utf-8")
    assert table(path, reward="score").equals(table(f"promptfoo/{name}", reward="score"))


def test_a_bad_score_in_promptfoos_csv_is_named_by_its_line():
    text = (FILES / "promptfoo/out.csv").read_text("utf-8")
    Path("out.csv").write_text(text.replace("1.00", "n/a", 1), "utf-8")
    with pytest.raises(tuner.InputError, match=r"ends on line 5 has a bad score.*n/a"):
        read_scores("out.csv", {})


@pytest.mark.parametrize(
    ("folder", "packed", "reward"),
    [
        ("inspect", "*.json", "match"),
        ("lm-eval", "*large/*", "exact_match,loose"),
        ("promptfoo", "out.*", "score"),
    ],
)
def test_a_log_that_was_gzipped_still_counts(folder, packed, reward):
    shutil.copytree(FILES / folder, logs := Path("logs").resolve())
    paths = [*logs.glob(packed)]
    assert paths
    for path in paths:
        path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    assert table(logs, reward=reward).equals(table(folder, reward=reward))


def test_repeats_are_one_item(tune):
    assert table("promptfoo-repeated.jsonl").to_numpy().tolist() == [[0, 1, 1], [1, 0, 1]]
    tune("init", "--from", FILES / "promptfoo-repeated.jsonl")
    assert "challenge:" in Path("space.yaml").read_text("utf-8")


@pytest.mark.parametrize(
    ("path", "choice"),
    [("inspect", "includes"), ("lm-eval", "exact_match,strict"), ("promptfoo", "joins")],
)
def test_several_metrics_are_asked_about(path, choice):
    with pytest.raises(tuner.InputError, match=f"tune pick .* --reward {choice}"):
        tuner.pick_from_logs(FILES / path)


@pytest.mark.parametrize(
    ("path", "reward", "words"),
    [
        ("inspect", "match", ["--sample-id", "q2,q3"]),
        ("lm-eval", "exact_match,loose", ["--samples", '{"sums":[0,2]}']),
        ("promptfoo/out.json", "score", ["--filter-pattern", "^(third)$"]),
    ],
)
def test_what_is_missing_comes_as_flags_for_the_users_own_command(path, reward, words):
    state = tuner.pick_from_logs(FILES / path, reward=reward)
    assert (state["status"], state["best"]) == ("continue", None)
    assert shlex.split(state["commands"][-1], comments=True) == words


def test_tasks_on_other_documents_are_other_items():
    shutil.copytree(FILES / "lm-eval", "logs")
    for path in [*Path("logs").glob("*/samples*")]:
        other = path.read_text().replace('"doc_hash":"', '"doc_hash":"x')
        path.with_name(path.name.replace("sums", "more")).write_text(other)
    found = table(Path("logs").resolve(), reward="exact_match,loose")
    assert (found.shape, found.columns[0]) == ((2, 8), "more/0")


def test_tasks_on_the_same_documents_get_flags_for_their_own_task():
    shutil.copytree(min((FILES / "lm-eval").iterdir()), "logs")
    (path,) = Path("logs").glob("samples*")
    first = "\n".join(x for x in path.read_text().splitlines() if json.loads(x)["doc_id"] == 1)
    path.with_name(path.name.replace("sums", "worded")).write_text(first)
    commands = tuner.pick_from_logs("logs", reward="exact_match,loose").commands
    tasks = {(*json.loads(shlex.split(x)[1]), x.split()[-1]) for x in commands}
    assert tasks == {("sums", "sums"), ("worded", "worded")}


@pytest.mark.parametrize("name", ["a.eval", "a.json", "empty"])
def test_what_is_no_log_is_refused(name):
    Path(name).mkdir() if name == "empty" else Path(name).write_text('{"eval": {"model": 1}}')
    with pytest.raises(tuner.InputError, match=name):
        tuner.pick_from_logs(name)


def made_up():
    rng = np.random.default_rng(0)
    scores = rng.random((200, 1)) + rng.normal(0, 0.1, (200, 4)) < [0.4, 0.8, 0.79, 0.6]
    frame = pd.DataFrame(1.0 * scores, columns=[*"abcd"]).rename_axis("item").reset_index()
    return frame.melt("item", var_name="model", value_name="score")


def test_a_complete_table_is_ranked(tune):
    (frame := made_up()).to_csv("all.csv", index=False)
    state = json.loads(tune("pick", "all.csv", "--json").out)
    means = frame.groupby("model")["score"].mean().sort_values(ascending=False)
    assert {row["arm"]: row["mean"] for row in state["estimates"]} == means.to_dict()
    assert [row["high"] < 0 for row in state["estimates"]] == [False, False, True, True]
    said = " ".join(tune("pick", "all.csv", "--report", "page.html").out.split())
    gap = f"{100 * state['worst_gap']:.1f} points"
    assert f"no candidate beats it by more than {gap} on new items" in said


def test_following_its_requests_ends_in_few_trips_with_the_best():
    """It starts from scores that flatter the worst."""
    cells = made_up().set_index(["model", "item"])["score"]
    have = {("a", item) for item in cells["a"][cells["a"] == 1].index}
    have |= {(model, item) for model in "bcd" for item in cells[model][cells[model] == 0].index}
    have |= {("d", item) for item in range(200)}
    for _ in range(12):
        state = tuner.pick_from_logs(cells[sorted(have)].reset_index(), tolerance=0.03)
        have |= {(cell["arm"], int(cell["item"])) for cell in state["missing"]}
    assert state["best"] in ("b", "c")
    assert len(have) < len(cells)


def test_the_log_of_pick_gives_its_answer():
    cells = made_up().set_index(["model", "item"])["score"].to_dict()
    live = tuner.pick([*"abcd"], range(200), lambda *x: cells[x], log="log.csv", progress=False)
    assert tuner.pick_from_logs("log.csv")["estimates"] == live["estimates"]
