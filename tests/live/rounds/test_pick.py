import asyncio
import contextvars
import threading
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tenacity

import tuner
from tuner import naming
from tuner.live import calling
from tuner.views.live.progress import progress_in_words

_RNG = np.random.default_rng(0)
TABLE = 1.0 * (
    _RNG.random(60) + _RNG.normal(0, 0.1, (5, 60)) < np.array([[0.3, 0.5, 0.85, 0.6, 0.4]]).T
)
ARMS, ITEMS = [f"p{k}" for k in range(5)], range(60)


@pytest.fixture(autouse=True)
def _no_waits(monkeypatch):
    monkeypatch.setattr(calling, "BACKOFF", tenacity.wait_none())


def score(arm, item):
    return TABLE[int(arm[1]), item]


def pick(score=score, arms=ARMS, items=ITEMS, **options):
    return tuner.pick(arms, items, score, **{"progress": False} | options)


def counting(score=score):
    def counted(arm, item):
        counted.paid[str(arm), str(item)] += 1
        return score(arm, item)

    counted.paid = Counter()
    return counted


def test_it_answers_in_few_calls_and_words(capsys):
    state = pick(progress=True, report="page.html")
    assert (state["status"], state["best"], state["failures"]) == ("done", "p2", [])
    assert 60 < state["calls"] == state["samples_used"] < TABLE.size / 2
    assert state["estimates"][0]["mean"] == TABLE[2].mean()
    said = " ".join(capsys.readouterr().err.split())
    for words in ("Choose p2.", "as they were drawn, it is within 1 point of the best"):
        assert words in said
        assert words in Path("page.html").read_text("utf-8")


def test_the_terms_of_the_answer():
    assert pick(top=2)["chosen"] == ["p2", "p3"]
    assert pick(lambda *cell: 5 - 4 * score(*cell), bounds=(1, 5), minimize=True)["best"] == "p2"
    assert pick(control="p1")["best"] == "p2"
    assert {pick(lambda _, k: k % 2, control=arm)["best"] == arm for arm in ARMS} == {True}


def test_jobs_and_the_order_of_the_lists_change_nothing():
    one, many = pick(), pick(arms=ARMS[::-1], items=ITEMS[::-1], jobs=6, log="log.csv")
    assert one["estimates"] == many["estimates"] != pick(seed=1)["estimates"]
    assert len(pd.read_csv("log.csv")) == many["calls"]
    assert pick(pytest.fail, log="log.csv")["estimates"] == one["estimates"]


def test_scores_at_hand_count_only_when_their_item_is_drawn():
    """The log has just the items that the best gets wrong."""
    rows = [f"p2,{item},0" for item in np.flatnonzero(TABLE[2] == 0)]
    Path("log.csv").write_text("\n".join(["arm,item,reward", *rows]))
    state = pick(log="log.csv")
    assert state["estimates"] == pick()["estimates"]
    assert state["calls"] == state["samples_used"] - len(rows)


@pytest.mark.parametrize("jobs", [1, 4])
def test_async_scores_run_inside_a_running_loop_and_see_the_context(jobs):
    user, loops = contextvars.ContextVar("user"), set()

    async def later(arm, item):
        await asyncio.sleep(0)
        loops.add((asyncio.get_running_loop(), user.get()))
        return {"score": score(arm, item), "cost": 0.5}

    async def notebook():
        user.set("ada")
        assert pick(lambda *cell: user.get() and score(*cell), jobs=jobs)["best"] == "p2"
        return pick(later, jobs=jobs)

    state = asyncio.run(notebook())
    assert (state["best"], state["cost"], len(loops)) == ("p2", state["calls"] / 2, 1)


@pytest.mark.parametrize("jobs", [1, 4])
def test_a_client_that_is_bound_to_the_running_loop_fails_at_once(jobs):
    async def notebook():
        loop = asyncio.get_running_loop()

        async def client(arm, item):
            tries.append((arm, item))
            try:
                await loop.create_future()
            except RuntimeError as error:
                raise ConnectionError("Connection error.") from error

        pick(client, jobs=jobs)

    tries = []
    with pytest.raises(tuner.InputError, match="bound to another event loop"):
        asyncio.run(notebook())
    assert len(tries) <= jobs


def test_a_call_that_raises_is_tried_again():
    def limited(arm, item):
        if item % 5 == 0 and counted.paid[arm, str(item)] < 3:
            raise ConnectionError(429)
        return score(arm, item)

    state = pick(counted := counting(limited))
    assert (state["estimates"], state["failures"]) == (pick()["estimates"], [])
    assert state["calls"] == counted.paid.total() > state["samples_used"]


def test_a_missing_score_is_no_zero():
    def failing(share):
        """Just where the best is right."""
        lost = {*np.flatnonzero(TABLE[2])[: int(60 * share)].tolist()}
        return lambda arm, item: 1 / 0 if arm == "p2" and item in lost else score(arm, item)

    few = pick(failing(0.05))
    assert (few["best"], len(few["failures"])) == ("p2", 3)
    assert few["failures"][0]["error"] == "ZeroDivisionError: division by zero"
    many = pick(failing(0.4), log="log.csv", retries=0)
    assert (many["status"], many["best"], "p2" in many["shortlist"]) == ("inconclusive", None, True)
    assert pick(failing(0.4), log="log.csv", retries=0)["reason"] == many["reason"]
    assert pick(log="log.csv")["best"] == "p2"


def test_it_stops_early_where_all_calls_fail():
    with pytest.raises(tuner.InputError, match=r"All of the first 4 calls failed.*KeyError"):
        pick(counted := counting(lambda *_: {}["key"]))
    assert counted.paid.total() == 16
    state = pick(lambda arm, item: None if arm == "p0" else score(arm, item))
    assert (state["shortlist"], len(state["failures"]) < 10) == (["p2", "p0"], True)
    calls = iter(range(999))
    state = pick(lambda *cell: score(*cell) if next(calls) < 30 else 1 / 0, retries=0)
    assert (state["calls"], "20 calls in a row" in state["reason"]) == (50, True)


@pytest.mark.parametrize("jobs", [1, 4])
@pytest.mark.parametrize("limit", [{"max_calls": 40}, {"max_cost": 10.1}], ids=str)
def test_a_limit_ends_it_and_loses_nothing(limit, jobs):
    def costly(arm, item):
        return {"score": score(arm, item), "cost": 0.25}

    counted = counting(costly)
    state = pick(counted, log="log.csv", jobs=jobs, **limit)
    assert (state["status"], state["calls"], state["cost"]) == ("inconclusive", 40, 10)
    assert "p2" in state["shortlist"]
    assert pick(counted, log="log.csv")["best"] == "p2"
    assert {*counted.paid.values()} == {1}


def test_a_score_out_of_bounds_stops_it_and_is_kept():
    counted = counting(lambda *cell: 10 * score(*cell))
    for _ in range(2):
        with pytest.raises(tuner.InputError, match=r"line \d+: the score 10 lies outside"):
            pick(counted, log="log.csv")
    assert pick(counted, log="log.csv", bounds=(0, 10))["best"] == "p2"
    assert {*counted.paid.values()} == {1}


class Question:
    def __init__(self, k):
        self._k, self.lock = k, threading.Lock()

    def __getitem__(self, _):
        return self._k


@dataclass
class Tagged:
    k: int
    tags: set

    def __getitem__(self, _):
        return self.k


@pytest.mark.parametrize(
    "make",
    [
        lambda turn: [dict([("k", k), ("text", "x" * 500)][::turn]) for k in ITEMS],
        lambda turn: [Question(k) for k in ITEMS],
        lambda turn: [Tagged(k, {*range(0, 64, 8)[::turn]}) for k in ITEMS],
        lambda turn: pd.DataFrame({"k": ITEMS[::turn], "text": "x"}),
    ],
    ids=["dicts", "objects", "sets", "frame"],
)
def test_long_prompts_and_any_items_resume_from_a_small_log(make):
    prompts = [f"p{k} is long.\r\n{'Think. ' * 500}\n" for k in range(5)]
    state = pick(lambda arm, item: score(arm, item["k"]), prompts, make(1), log="log.csv")
    assert state["best"] is prompts[2]
    assert Path("log.csv").stat().st_size < 200 * state["calls"]
    assert pick(pytest.fail, prompts, make(-1), log="log.csv")["best"] is prompts[2]


def test_no_name_is_lost_in_the_log():
    arms, items = ["mean", "a", "a ", "", "=1", "'=1", "NA"], ["total", "007", "7", "-", None, "7"]
    first = pick(lambda arm, item: len(f"{arm}{item}") % 2, arms, items, log="log.csv")
    assert pick(pytest.fail, arms, items, log="log.csv") == first | {"calls": 0}


def test_edits_are_scored_anew_and_all_else_is_kept():
    prompts, counted = {f"name {k}": f"p{k}" for k in range(5)}, counting()
    assert pick(counted, prompts, log="log.csv")["best"] == "name 2"
    prompts |= {"name 2": "p0, edited", "new": "p1, again"}
    del prompts["name 4"]
    state = pick(counted, prompts, ITEMS[1:], log="log.csv")
    assert (state["best"], "edited" in " ".join(state["notes"])) == ("name 3", True)
    assert {*counted.paid.values()} == {1}


@pytest.mark.parametrize("edited", ["candidate", "item"])
def test_a_log_alone_is_read_in_its_latest_versions(edited):
    prompts = {f"name {k}": f"p{k}" for k in range(5)}
    items = {f"question {k}": k for k in ITEMS}
    pick(score, prompts, items, log="log.csv")
    if edited == "candidate":
        prompts["name 2"] = "p0, edited"
    else:
        items = {name: 59 - k for name, k in items.items()}
    state, read = pick(score, prompts, items, log="log.csv"), tuner.pick_from_logs("log.csv")
    assert (read["best"], read["estimates"]) == (state["best"], state["estimates"])
    assert "edited" in " ".join(read["notes"])


@pytest.mark.parametrize("calls", [15, 30])
def test_a_log_that_was_cut_short_is_not_taken_for_the_whole_job(calls):
    pick(log="log.csv", max_calls=calls)
    assert "call it again" in " ".join(tuner.pick_from_logs("log.csv")["notes"])


def test_a_function_is_known_by_its_prompt():
    def agent(prompt):
        return lambda question: prompt + question

    marks = [naming.fingerprint(agent(text)) for text in ("a", "a", "b")]
    assert marks[0] == marks[1] != marks[2]


def test_a_second_run_on_the_same_log_is_refused():
    started, may_go_on = threading.Event(), threading.Event()

    def slow(arm, item):
        started.set()
        may_go_on.wait(10)
        return score(arm, item)

    first = threading.Thread(target=pick, args=[slow], kwargs={"log": "log.csv"})
    first.start()
    started.wait(60)
    with pytest.raises(tuner.InputError, match="Another run"):
        pick(pytest.fail, log="log.csv")
    may_go_on.set()
    first.join()


def test_idle_jobs_work_ahead_of_a_slow_call():
    others = threading.Semaphore(0)

    def one_is_slow(arm, item):
        if next(calls) == last:
            assert all(others.acquire(timeout=10) for _ in range(last + 12))
        others.release()
        time.sleep(0)
        return score(arm, item)

    calls, last = iter(range(999)), 20  # in the scouting's second round, which has 21 calls
    assert pick(one_is_slow, jobs=4, retries=0)["failures"] == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"arms": ["p1", "p1"]}, "listed twice"),
        ({"arms": "p1,p2"}, "must be a list"),
        ({"items": [1]}, "at least 2 items"),
        ({"delta": 0.95}, "0.05"),
        ({"tolerance": 1}, "write 0.01"),
        ({"bounds": (1, 0)}, "least and then"),
        ({"control": "p9"}, "not a candidate"),
        ({"control": "p1", "top": 2}, "cannot go with"),
        ({"report": "page.csv"}, ".html"),
        ({"report": "no/folder/page.html"}, "Cannot write no/folder"),
        ({"max_cost": 1, "score": score}, "must return"),
        ({"score": lambda *_: "C"}, "finite number"),
    ],
)
def test_bad_input_is_refused(options, words):
    with pytest.raises(tuner.InputError, match=words):
        pick(**{"score": pytest.fail} | options)


@pytest.mark.parametrize(
    ("left", "words"),
    [([], "s."), ([*"ab"], "Left: a and b."), ([*"abcd"], "4 are left, led by a.")],
)
def test_progress_says_who_is_left(left, words):
    rows = [tuner.Estimate(arm, 1, 0) for arm in left]
    said = progress_in_words(replace(pick(), calls=1200, cost=3.5, estimates=rows), 7.2)
    assert said.startswith("Scored with 1,200 calls at a cost of 3.5 in 7 s.")
    assert said.endswith(words)


def test_a_log_alone_gives_the_runs_answer_with_a_winner_called_mean_and_a_failed_item():
    arms = dict(zip(["first", "vote", "mean", "total", "last"], ARMS, strict=True))
    state = pick(lambda arm, k: None if k == 7 else score(arm, k), arms, log="log.csv")
    read = tuner.pick_from_logs("log.csv")
    assert (read.best, read.estimates) == ("mean", state.estimates)


@pytest.mark.parametrize("is_gate", [False, True])
def test_a_stalled_call_does_not_let_the_other_jobs_score_everything(is_gate):
    def one_stalls(arm, item):
        if next(calls) == 40:  # in the second round of the scouting
            before = len(paid)
            time.sleep(0.5)
            meanwhile.append(len(paid) - before)
        paid.append(item)
        return score(arm, item % 60)

    calls, paid, meanwhile = iter(range(9999)), [], []
    if is_gate:
        tuner.check("p3", "p2", range(600), one_stalls, jobs=4, progress=False)
    else:
        pick(one_stalls, items=range(600), jobs=4, max_calls=400)
    assert meanwhile[0] < (25 if is_gate else 100)


def test_a_dropped_candidates_mean_is_marked_as_a_forecast(tune):
    state = pick(log="scores.csv")
    partial = [row.arm for row in state.estimates if row.samples < len(ITEMS)]
    lines = tune("pick", "scores.csv").out.splitlines()
    marked = [line.split() for line in lines if line.startswith("p") and "~" in line]
    assert partial
    assert [(cells[0], cells[3:]) for cells in marked] == [(arm, ["dropped"]) for arm in partial]


def test_a_table_with_more_candidates_than_rows_is_shown(tune):
    arms = [f"p{k}" for k in range(20)]
    state = pick(lambda arm, _: float(arm == "p7"), arms, log="scores.csv", report="page.html")
    assert state.best == "p7"
    assert "These are 8 of 20 arms." in Path("page.html").read_text("utf-8")
    partial = sum(row.samples < len(ITEMS) for row in state.estimates[:8])
    assert tune("pick", "scores.csv").words.count("~0") == partial > 0
