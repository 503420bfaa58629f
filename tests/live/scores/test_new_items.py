"""What `pick` says of new items and new answers, and what it keeps out of its log."""

import contextlib
import functools
import json
import sqlite3
import threading
import time
import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tuner
from benchmarks.challenge import deciders
from tuner import naming
from tuner.live.scores.new_items import NewItems
from tuner.redaction import redacted

pick = functools.partial(tuner.pick, progress=False, retries=0)


def noisy_copies(rng, copies, items):
    """Two calls disagree on 7% of the items."""
    return 1.0 * ((rng.random(items) < 0.7) ^ (rng.random((copies, items)) < 0.036))


@pytest.mark.parametrize("copies", [2, 10])
def test_a_copy_of_the_control_seldom_replaces_it(copies):
    """By these items alone it would in 33% and 87% of runs. The limit is 5% of 150 runs."""
    rng, (live, from_table) = np.random.default_rng(0), deciders(copies, 200, has_control=True)
    tables = [noisy_copies(rng, copies, 200) for _ in range(150)]
    assert sum(live(table).best != "0" for table in tables) <= 7
    assert sum(from_table(table).best != "0" for table in tables) <= 7


def test_a_control_stays_against_a_slight_lead_unless_scores_are_fixed(tune, capsys):
    def score(arm, item):
        return item < {"prod": 60, "new": 63, "far better": 90}[arm]

    state = pick(["prod", "new"], range(100), score, control="prod", progress=True, log="log.csv")
    assert (state.best, state.leader, state.samples_used) == ("prod", "new", 200)
    assert (
        "new leads by 3.0 points on these 100 items, which may be chance" in capsys.readouterr().err
    )
    assert pick(["prod", "new"], range(100), score, control="prod", fixed_scores=True).best == "new"
    assert pick(["prod", "far better"], range(100), score, control="prod").best == "far better"
    words = "pick", "log.csv", "--control", "prod", "--json"
    assert [tune(*words, *x).json["best"] for x in ([], ["--fixed-scores"])] == ["prod", "new"]


def test_the_worst_gap_holds_where_the_tolerance_does_not():
    """300 runs, of which 5% are 15."""
    rng, live, gaps = np.random.default_rng(0), deciders(8, 60)[0], []
    for _ in range(300):
        means = rng.uniform(0.55, 0.75, 8)
        state = live(1.0 * (rng.random((8, 60)) < means[:, None]))
        gaps.append([means.max() - means[int(state.best)], state.worst_gap])
    true, stated = np.transpose(gaps)
    assert np.sum(true > stated) <= 15 < np.sum(true > 0.01)
    assert np.median(stated) < 0.25


@pytest.mark.parametrize("chances", [(0.03, 0.0), (0.06, 0.0), (0.1, 0.02), (0.3, 0.25)])
def test_intervals_hold_where_candidates_rarely_disagree(chances):
    """1,000 samples of 50 items."""
    new_items, truth = NewItems(np.arange(50), 2, 0.05, False), chances[0] - chances[1]
    draws = np.random.default_rng(0).choice(
        [1.0, -1, 0], (1000, 50), p=[*chances, 1 - sum(chances)]
    )
    assert sum(not low <= truth <= high for low, high in map(new_items.interval, draws)) <= 50


def test_intervals_hold_only_with_the_groups():
    """1,000 samples of 40 documents, whose five questions all go one way."""
    draws = np.random.default_rng(0).choice([1.0, -1, 0], (1000, 40)).repeat(5, axis=1)
    misses = [
        sum(low > 0 or high < 0 for low, high in map(NewItems(x, 2, 0.05, False).interval, draws))
        for x in (np.arange(200) // 5, np.arange(200))
    ]
    assert misses[0] <= 50 < 250 < misses[1]


def test_items_that_show_groups_are_asked_about():
    items = pd.DataFrame({"k": range(60), "document": np.arange(60) // 5})
    race = functools.partial(
        pick, ["a", "b"], items, lambda arm, x: x["document"] % 2 == (arm == "a")
    )
    with pytest.raises(tuner.InputError, match="groups='document'"):
        race()
    grouped = race(groups="document", log="log.csv")
    assert grouped.worst_gap > 1.5 * race(groups="-").worst_gap
    assert race(groups=lambda item: item["k"] // 5).worst_gap == grouped.worst_gap
    assert race(groups="document", log="log.csv").calls == 0
    assert tuner.pick_from_logs("log.csv").group_count == 12


@pytest.mark.parametrize("is_long", [False, True])
def test_a_table_that_shows_groups_is_asked_about(tune, is_long):
    documents = np.arange(60) // 5
    frame = pd.DataFrame({"item": range(60), "doc_id": documents, "a": 1 * (documents < 4), "b": 0})
    frame = (
        frame.melt(["item", "doc_id"], var_name="model", value_name="score") if is_long else frame
    )
    frame.to_csv("t.csv", index=False)
    assert "tune pick t.csv --group doc_id" in tune("pick", "t.csv").err
    grouped, plain = (tune("pick", "t.csv", "--group", x, "--json").json for x in ("doc_id", "-"))
    assert grouped["estimates"][1]["high"] > 0 > plain["estimates"][1]["high"]


def test_items_that_are_all_right_leave_room_for_new_ones():
    """Eight agreements have a chance of 5% if the two disagree on 31% of items."""
    state = tuner.pick_from_logs(pd.DataFrame({"item": [*"abcdefgh"], "x": 1, "y": 1}))
    assert state.estimates[1].low < -0.31 < 0.31 < state.worst_gap
    assert pick(["x", "y"], range(8), lambda *_: 1).worst_gap > 0.31


MESSAGES = [{"content": "good"}]


def by_a_global():
    return MESSAGES[0]["content"]


def by_a_file():
    return Path("prompt.txt").read_text()


def by_a_built_name(stem="prompt"):
    return Path(f"{stem}.txt").read_text()


@pytest.mark.parametrize("agent", [by_a_global, by_a_file, Path("prompt.txt"), by_a_built_name])
def test_an_edit_to_what_a_candidate_reads_is_scored_anew(agent, monkeypatch):
    def race(text):
        Path("prompt.txt").write_text(text)
        monkeypatch.setitem(MESSAGES[0], "content", text)
        return pick({"agent": agent, "other": lambda: "fair"}, range(30), score, log="log.csv")

    def score(own, item):
        return {"good": 1, "fair": 0.5, "poor": 0}[own() if callable(own) else own.read_text()]

    first, again, edited = map(race, ["good", "good", "poor"])
    assert (first.best, edited.best) == ("agent", "other")
    assert (again.calls > 0) == ("every run" in " ".join(again.notes)) == (agent is by_a_built_name)


def test_a_lock_is_no_edit_but_a_database_might_hold_one():
    def calls(part):
        return [
            pick({"a": [part], "b": 0}, range(9), lambda *_: 1, log="log.csv").calls for _ in "12"
        ]

    assert calls(threading.Lock())[1] == 0
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        assert calls(database)[1] > 0


def test_jobs_change_nothing_when_a_fifth_of_the_calls_fail_at_once():
    fails = np.random.default_rng(0).random((12, 100)) < 0.2

    def score(arm, item):
        if fails[arm, item]:
            raise ConnectionError(429)
        time.sleep(wait)
        return arm == 3

    wait = 0
    one = pick(range(12), range(100), score)
    wait = 0.02
    many = pick(range(12), range(100), score, jobs=32)
    assert (one.best, one.estimates) == (3, many.estimates)


def test_no_credential_and_no_items_text_is_written(capsys):
    secrets = ["hunter2-of-ada", "sk-proj-0123456789abcdefgh", "s3cr3t-pass"]
    candidates = [
        {"model": "small", "api_key": secrets[0]},
        {"headers": [f"Bearer {secrets[1]}"]},
        f"https://me:{secrets[2]}@localhost/v1",
    ]

    def score(candidate, item):
        if item.startswith("user3@"):
            raise ConnectionError(f"{secrets[candidates.index(candidate)]} is refused for {item}")
        return candidate is candidates[0]

    items = [f"user{k}@example.com asks" for k in range(20)]
    state = pick(candidates, items, score, log="log.csv", report="page.html", progress=True)
    assert (state.best is candidates[0], bool(state.failures)) == (True, True)
    written = [Path(x).read_text("utf-8") for x in ("log.csv", "page.html")]
    written = " ".join([*written, state._repr_html_(), *capsys.readouterr()])
    assert [x for x in [*secrets, "@example"] if x in written] == []
    assert "small" in written


@pytest.mark.parametrize("name", ["Authorization: Basic ", "db_password="])
def test_a_short_or_encoded_login_is_masked(name):
    assert redacted(f"{name}hunter2") == f"{name}***"


def test_no_stated_password_and_no_address_in_a_key_is_written(capsys):
    prompts = ["The password is tulip7.", f"{'Be kind. ' * 9}The PIN for the shop is 80417", "Hi"]
    for candidates in prompts, {"ada@example.com": prompts[0], "bob@example.com": prompts[1]}:
        items = {f"user{k}@example.com": k for k in range(20)}
        options = {"log": f"{len(candidates)}.csv", "report": "page.md", "progress": True}
        state = pick(candidates, items, lambda own, _: own == prompts[0], **options)
        assert state.best == next(iter(candidates))
        written = [Path(x).read_text("utf-8") for x in (options["log"], "page.md")]
        written = " ".join([*written, state._repr_html_(), *capsys.readouterr()])
        assert [x for x in ("tulip7", "80417", "example.com") if x in written] == []
        assert pick(candidates, items, pytest.fail, **options).estimates == state.estimates
        assert tuner.pick_from_logs(options["log"]).samples_used == state.samples_used


@pytest.mark.parametrize(
    "name", ["model@1.5", "Pin is set", "Answer key: B", "max_tokens=12345678"]
)
def test_a_harmless_name_is_logged_as_it_is(name):
    assert naming.log_name(name) == name


def test_a_test_of_two_senders_shows_their_addresses():
    assert naming.short("ada@example.com") == "ada@example.com"


def test_a_traceback_shows_where_a_call_failed_but_not_its_key():
    key = "hunter2-of-ada"

    def refusing(candidate, item):
        try:
            raise KeyError(key)
        except KeyError as error:
            raise ConnectionError(f"{key} is refused") from error

    with pytest.raises(tuner.InputError) as caught:
        pick([{"model": x, "api_key": key} for x in "ab"], range(9), refusing)
    shown = "".join(traceback.format_exception(caught.value))
    assert (key in shown, "in refusing" in shown) == (False, True)


def test_a_log_that_spells_its_items_out_goes_on_for_free():
    """Earlier releases wrote a listed item as they wrote a dict's key."""
    items, arms = [f"question {k}" for k in range(40)], [*"abc"]

    def score(arm, item):
        return int(item[-1]) < ord(arm) - 93

    then = pick(arms, dict(zip(items, items, strict=True)), score, log="log.csv")
    assert pick(arms, items, pytest.fail, log="log.csv").estimates == then.estimates


def test_the_page_has_the_bill_the_failures_and_the_whole_texts():
    prompts = [
        f"<b>Prompt {k}</b> {'is long. ' * 30}Its middle is {k}. {'And so on. ' * 9}"
        for k in range(4)
    ]

    def score(prompt, item):
        return {"score": None if item == 7 else prompt is prompts[2], "cost": 0.5}

    state = pick(prompts, range(50), score, report="page.html")
    page = Path("page.html").read_text("utf-8")
    parts = [
        "Calls",
        f">{state.cost:g}<",
        "Saving",
        "returned None",
        "Its middle is 3",
        "Next: Use",
    ]
    assert [part for part in parts if part not in page] == []
    assert "<b>Prompt" not in page
    assert "logged" not in page


def test_a_capped_run_names_its_leader_and_all_that_it_paid_for(capsys):
    state = pick([*"abcd"], range(200), lambda arm, _: arm == "c", max_calls=90, progress=True)
    assert (state.leader, sum(row.samples for row in state.estimates)) == ("c", 90)
    assert "with c in the lead" in capsys.readouterr().err
    json.dumps(state)


def test_the_answer_says_which_settings_won(capsys):
    candidates = [{"model": x, "headers": {"api_key": "made-up-key"}} for x in ("small", "large")]
    pick(candidates, range(40), lambda x, _: x["model"] == "large", report="a.md", progress=True)
    for said in capsys.readouterr().err, Path("a.md").read_text("utf-8"):
        assert ("'model': 'large'" in said, "made-up-key" in said) == (True, False)
