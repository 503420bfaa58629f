import csv
import json
import multiprocessing
import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tuner
from benchmarks.live_rounds import made_up_table, play_items
from tests.live.rounds.rules import prompts
from tests.support import make_space, measure

TABLE = made_up_table(np.random.default_rng(1), 6, 80)
ARMS, ITEMS, CONFIG = [f"p{k}" for k in range(6)], range(80), prompts(6, 80)
UNSPENT = {"calls": 0, "cost": 0, "failures": []}


def score(arm, item):
    return TABLE[int(arm[1:]), item]


def experiment(log=None, items=ITEMS, **options):
    return tuner.Experiment(CONFIG, log, ARMS, items=items, **options)


def run(log=None, score=score, jobs=1, **options):
    going = experiment(log, **options)
    going.run(score, jobs=jobs, progress=False)
    return going.peek()


def test_run_matches_the_simulation_on_a_sorted_table():
    """Within four standard errors of 100 runs."""
    rng = np.random.default_rng(0)
    table = made_up_table(rng, 6, 80)
    pd.DataFrame(table.T).to_csv("table.csv", index_label="item", header=ARMS)
    problem = (
        f"{{family: scores, path: {json.dumps(str(Path('table.csv').resolve()))}, item: item}}"
    )
    search = f"racing: {json.dumps(CONFIG['parameters'])}"
    space = make_space(problem, search, rounds="{per_arm: 10}", tolerance=0.01)
    simulated = measure(space, 4000, jobs=1)
    runs = pd.DataFrame([play_items(CONFIG, table, rng) for _ in range(100)])
    assert abs(runs.calls.mean() - simulated.mean_samples) < 4 * runs.calls.sem()
    error = np.sqrt(simulated.accuracy * (1 - simulated.accuracy) / 100)
    assert abs(runs.accuracy.mean() - simulated.accuracy) < 4 * error + 0.01
    assert runs.coverage.mean() >= 0.95


def test_only_the_seed_changes_the_race():
    state = run()
    assert run("log.csv", jobs=8, items=ITEMS[::-1]) == state
    assert run(seed=1)["estimates"] != state["estimates"]
    assert experiment().peek()["items"] != [*ITEMS[:10]]
    assert len(pd.read_csv("log.csv")) == state["samples_used"] < TABLE.size


def test_once_the_items_run_out_the_differences_are_exact():
    config = CONFIG | {"algorithm": "even_split", "parameters": {"rounds": 99}}
    with pytest.warns(tuner.InputWarning, match="edited"):
        state = tuner.Experiment(config, arms=ARMS, items=ITEMS).run(score, progress=False)
    means = TABLE.mean(axis=1)
    for row in state["estimates"]:
        assert row["low"] == row["high"] == pytest.approx(means[int(row["arm"][1:])] - means.max())


@pytest.mark.parametrize("log", [None, "log.csv"])
@pytest.mark.parametrize(("jobs", "failure"), [(1, KeyboardInterrupt), (8, ConnectionError)])
def test_no_cell_is_paid_for_twice(log, jobs, failure):
    paid, attempts, going = Counter(), iter(range(1, 9999)), experiment(log)

    def flaky(arm, item):
        if next(attempts) % 45 == 0:
            raise failure
        paid[arm, item] += 1
        return score(arm, item)

    while going.status == "continue":
        with pytest.raises(failure):  # noqa: PT012
            going.run(flaky, jobs=jobs, retries=0, progress=False)
            raise failure
    assert going.peek() == run()
    assert {*paid.values()} == {1}


def _until_killed(after):
    calls = iter(range(9999))

    def paid(arm, item):
        with Path("paid.txt").open("a") as file:
            file.write(f"{arm},{item}\n")
        if (call := next(calls)) > after + 3:  # or a late kill would let the race run to its end
            time.sleep(60)
        if call == after:
            time.sleep(random.random() / 500)
            os.kill(os.getpid(), signal.SIGKILL)
        return score(arm, item)

    run("log.csv", paid, jobs=4)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_twenty_kills_lose_no_logged_score():
    expected, logged = run(), set()
    for kill in range(20):
        Path("paid.txt").write_text("")
        child = multiprocessing.get_context("fork").Process(target=_until_killed, args=[kill % 9])
        child.start()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        assert logged.isdisjoint(Path("paid.txt").read_text().split())
        experiment("log.csv")  # finishes any write that was cut short
        rows = Path("log.csv").read_text().split()[1:] if Path("log.csv").exists() else []
        cells = [row.rpartition(",")[0] for row in rows]
        assert logged <= {*cells}
        assert len(logged := {*cells}) == len(cells)
    assert len(logged) > 20
    assert run("log.csv") == expected


def test_scores_at_hand_are_used_in_any_order_and_under_her_own_names():
    rows = [f"{item};{arm};{score(arm, item):g}" for arm in ARMS for item in ITEMS]
    random.Random(0).shuffle(rows)
    Path("log.csv").write_text("\n".join(["Question;Prompt;Correct", *rows]))
    state = tuner.Experiment(CONFIG, "log.csv", items=ITEMS).run(pytest.fail, progress=False)
    assert state == run() | {"samples_logged": 480, "measure": "Correct"} | UNSPENT


def test_tell_round_takes_what_is_missing():
    going = experiment()
    while missing := going.peek()["missing"][:25]:
        results = {}
        for cell in missing:
            results.setdefault(cell["arm"], {})[cell["item"]] = score(**cell)
        going.tell_round(results)
    assert going.peek() == run()
    with pytest.raises(tuner.InputError, match="already"):
        going.tell_round({arm: dict.fromkeys(cells, 0.5) for arm, cells in results.items()})
    with pytest.raises(tuner.InputError, match=r"run\(score\)"):
        going.ask()


def test_names_reach_score_as_given_and_stay_text_in_the_log():
    arms = ["=1+1", "Think.\r\nAnswer, briefly.\n", 'say "no"', "007", "NA", 5]
    items, paid = [f"-{k}" for k in ITEMS], []

    def named(arm, item):
        paid.append(arm)
        return TABLE[arms.index(arm), items.index(item)]

    state = tuner.Experiment(CONFIG, "log.csv", arms, items=items).run(named, progress=False)
    assert tuner.Experiment(CONFIG, "log.csv", arms, items=items).run(named) == state | UNSPENT
    assert {row["arm"] for row in state["estimates"]} == {*arms[:-1], "5"}
    assert len(paid) == state["samples_used"]
    with Path("log.csv").open(newline="") as file:
        assert not any(cell[0] in "=-" for row in csv.reader(file) for cell in row)


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ("p0,80,1", {}, "line 2, column item: '80' is not one of the items"),
        ("p0,1,good", {}, "line 2, column reward"),
        ("", {"items": [1, 2, "1"]}, "listed 2 times"),
        ("", {"items": "items.txt"}, "must be a list"),
        ("", {"items": None}, "items="),
        ("", {"trials": "n"}, "no use for `trials`"),
    ],
)
def test_bad_input_is_refused(rows, options, words):
    Path("log.csv").write_text(f"arm,item,reward\n{rows}")
    with pytest.raises(tuner.InputError, match=words):
        experiment("log.csv", **options)


@pytest.mark.parametrize(
    ("rows", "items", "words"),
    [
        ("p0,1,1\np0,2,85", ITEMS, "line 3: the reward 85"),
        ("", range(400), "400 items, but the certificate is for 80"),
    ],
)
def test_doubts_are_warned_of(rows, items, words):
    Path("log.csv").write_text(f"arm,item,reward\n{rows}")
    with pytest.warns(tuner.InputWarning, match=words):
        experiment("log.csv", items).peek()


def test_of_two_scores_the_first_counts():
    Path("log.csv").write_text("arm,item,reward\np0,1,1\np0,1,0")
    (note,) = experiment("log.csv").peek()["notes"]
    assert "line 3" in note


def test_a_read_only_log_is_refused_before_anything_is_paid():
    Path("log.csv").touch(0o444)
    with pytest.raises(tuner.InputError, match="read-only"):
        run("log.csv", pytest.fail)


def test_a_cost_beside_an_unknown_name_is_not_taken_for_the_score():
    Path("log.csv").write_text("model,doc_id,pass,cost\np0,3,True,0.01\np1,3,False,0.02\n")
    with pytest.raises(tuner.InputError, match="reward"):
        experiment("log.csv")
    assert run("log.csv", reward="pass")["measure"] == "pass"


def test_a_log_may_start_as_her_own_header():
    Path("log.csv").write_text("model,doc_id,score\n")
    assert run("log.csv") == run() | {"measure": "score"}


def test_a_score_logged_as_nan_is_missing():
    item = experiment().peek()["items"][0]
    Path("log.csv").write_text(f"arm,item,reward\np0,{item},NaN\np1,{item},None\n")
    assert run("log.csv") == run() == experiment("log.csv").peek()


def test_a_log_from_another_seed_is_noticed_before_anything_is_paid():
    run("log.csv", seed=7)
    with pytest.warns(tuner.InputWarning, match="another seed"):
        experiment("log.csv").peek()
    assert experiment("log.csv", seed=7).peek()["warnings"] == []


def test_what_a_log_cannot_hold_is_refused():
    with pytest.raises(tuner.InputError, match="finite number"):
        run(score=lambda arm, item: np.ones(2))


def test_removing_an_item_keeps_the_other_scores():
    paid = run("log.csv")["samples_logged"]
    state = experiment("log.csv", items=[*{*ITEMS} - {experiment().peek()["items"][0]}]).peek()
    assert (state["samples_logged"], "6 row(s)" in state["notes"][0]) == (paid - 6, True)


def test_the_answer_of_a_rule_for_a_small_budget_says_how_often_it_is_right(tune):
    Path("rule.json").write_text(json.dumps(CONFIG | {"delta": 0.400143}))
    Path("items.txt").write_text("\n".join(map(str, ITEMS)))
    run("log.csv")
    said = tune("next", "rule.json", "log.csv", "--items-file", "items.txt").out
    assert "right only 59% of the time" in " ".join(said.split())


def test_a_column_for_each_candidate_goes_on_in_memory_but_not_in_its_file():
    wide = pd.DataFrame(TABLE.T[:20], columns=ARMS).rename_axis("item").reset_index()
    assert run(wide).estimates == run().estimates
    wide.to_csv("log.csv", index=False)
    with pytest.raises(tuner.InputError, match="Add scores yourself"):
        run("log.csv", pytest.fail)


def race(table, config, log=None, **options):
    arms, items = map(range, table.shape)
    going = tuner.Experiment(config, log, arms, items=items, **options)
    return going.run(lambda arm, item: table[arm, item], progress=False)


def test_a_copy_of_the_control_seldom_wins_a_race():
    """Two calls disagree on 7% of the items. The limit is 5% of 40 runs."""
    rng, config = np.random.default_rng(0), prompts(6, 80, control=True)
    tables = [1.0 * ((rng.random(80) < 0.7) ^ (rng.random((6, 80)) < 0.036)) for _ in range(40)]
    switches = [
        sum(race(table, config, control=0, fixed_scores=is_fixed).best != "0" for table in tables)
        for is_fixed in (False, True)
    ]
    assert switches[0] <= 2 < 15 < switches[1]


@pytest.mark.parametrize(
    ("right", "options", "best", "words"),
    [
        (43, {}, "0", "1 leads by 3.8 points on these 80 items, which may be chance"),
        (43, {"fixed_scores": True}, "1", "Switch from 0 to 1"),
        (60, {}, "1", "it beats 0 on new items"),
    ],
)
def test_a_race_replaces_its_control_only_for_a_lead_on_new_items(right, options, best, words):
    table, config = 1.0 * (np.arange(80) < [[40], [right]]), prompts(2, 80, control=True)
    state = race(table, config, "log.csv", control=0, **options)
    assert (state.status, state.best, state.leader) == ("done", best, "1")
    assert state.calls == state.samples_used == sum(row.samples for row in state.estimates)
    assert words in state._repr_html_()
    assert race(table, config, "log.csv", control=0, **options) == state | UNSPENT


def test_a_race_keeps_to_its_limit_and_names_no_unconfirmed_winner():
    table, config = (
        1.0 * (np.arange(80) < [[40], [60]]),
        prompts(2, 80, control=True, max_samples=150),
    )
    state = race(table, config, control=0)
    assert (state.status, state.best, state.leader) == ("inconclusive", None, "1")
    assert (state.calls <= 150, "tuner.check" in state.reason) == (True, True)
    table[0], table[1] = 0, 1  # So large a lead is clear without further calls.
    assert race(table, config, control=0).best == "1"


def test_the_worst_gap_of_a_race_holds_where_its_tolerance_does_not():
    """The limit is 5% of 60 runs."""
    rng, gaps = np.random.default_rng(0), []
    for _ in range(60):
        means = rng.uniform(0.55, 0.75, 6)
        state = race(1.0 * (rng.random((6, 80)) < means[:, None]), CONFIG)
        gaps.append([means.max() - means[int(state.best)], state.worst_gap])
    true, stated = np.transpose(gaps)
    assert np.sum(true > stated) <= 3 < np.sum(true > 0.01)
    assert np.median(stated) < 0.25
