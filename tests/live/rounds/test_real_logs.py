"""An analyst's own export: the right result, or a message that names the line."""

import datetime
import random
import statistics
from pathlib import Path

import pytest

import tuner
from tests.live.rounds.rules import ab_test

HEADER = "date,variant,visitors,conversions"
WON = {"A": [66, 70, 61, 72, 64], "B": [71, 69, 75, 66, 74], "C": [68, 72, 70, 65, 69]}


def lines(spell=str, days=range(5), won=WON):
    dates = [spell(datetime.date(2026, 2, 26) + datetime.timedelta(day)) for day in range(9)]
    return [f"{dates[d]},{arm},{1600 + d % 2},{won[arm][d]}" for d in days for arm in won]


def running(rows):
    sums = {}
    for date, arm, *figures in (row.split(",") for row in rows):
        sums[arm] = [a + int(b) for a, b in zip(sums.get(arm, (0, 0)), figures, strict=True)]
        yield f"{date},{arm},{sums[arm][0]},{sums[arm][1]}"


def state(rows, header=HEADER, **options):
    Path("log.csv").write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
    return tuner.Experiment(ab_test(), "log.csv", **{"control": "A"} | options).peek()


def figures(state):
    keys = ("samples", "mean", "difference", "low", "high")
    rows = sorted(state["estimates"], key=lambda row: row["arm"])
    return [state["rounds_used"], *(row[key] for row in rows for key in keys)]


def same(one, other):
    return figures(one) == pytest.approx(figures(other))


def test_her_export_gives_what_tell_round_does():
    told = tuner.Experiment(ab_test(), arms=WON, control="A")
    for d in range(5):
        told.tell_round({a: {"successes": WON[a][d], "trials": 1600 + d % 2} for a in WON})
    assert same(state(lines()), told.peek())
    assert (told.peek()["round"], told.peek()["samples_used"]) == (6, 24_006)


@pytest.mark.parametrize(
    "form",
    ["%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%Y%m%d", '"%b %d, %Y"', "%a %d %B %Y", "%FT00:00:00Z"],
)
def test_the_order_of_rows_and_the_spelling_of_dates_change_nothing(form):
    rows = lines(lambda date: date.strftime(form))
    random.Random(0).shuffle(rows)
    found = state(rows)
    assert same(found, state(lines()))
    assert found["warnings"] == []


def test_other_shapes_change_nothing():
    clean, cells = state(lines()), [row.split(",") for row in lines()]
    rewards = [(d, a, [1] * int(x) + [0] * (int(n) - int(x))) for d, a, n, x in cells]
    shapes = {
        "Weekly export\n\nTag;Variante;Besucher;Konversionen": [";".join(c) for c in cells],
        "day,group,users,avg,std": [
            f"{d},{a},{len(x)},{statistics.mean(x)},{statistics.stdev(x)}" for d, a, x in rewards
        ],
        "round,arm,reward": [f"{d},{a},{one}" for d, a, x in rewards for one in x],
        "timestamp,variant,converted": [
            f"{d} {k % 24:02}:{k % 60:02},{a},{one}"
            for d, a, x in rewards
            for k, one in enumerate(x)
        ],
        "date,device,variant,visitors,conversions": [
            row
            for d, a, n, x in cells
            for row in (f"{d},phone,{a},900,{int(x) - 20}", f"{d},desk,{a},{int(n) - 900},20")
        ],
        HEADER: [*lines(), "Total,,24006,1032"],
    }
    for header, rows in shapes.items():
        assert same(state(rows, header), clean), header


def test_two_readings_ask_for_the_columns():
    rows, header = [f"{row},7" for row in lines()], f"{HEADER},orders"
    with pytest.raises(tuner.InputError, match="--successes conversions"):
        state(rows, header)
    assert same(state(rows, header, successes="conversions"), state(lines()))


@pytest.mark.parametrize("days", [1, 2, 3, 5])
def test_running_totals_are_taken_apart(days):
    rows = lines(days=range(days))
    found = state([*running(rows)][::-1])
    assert same(found, state(rows))
    assert ("running totals" in "".join(found["notes"])) == (days > 1)


def test_running_totals_by_segment_are_refused():
    rows = [f"{row},{device}" for row in running(lines()) for device in ("phone", "desk")]
    with pytest.raises(tuner.InputError, match="Add up the segments"):
        state(rows, f"{HEADER},device")


def test_growing_traffic_is_not_taken_for_running_totals():
    def growing(*sizes):
        return [f"{d},{a},{n},{n // 22}" for d, n in enumerate(sizes, 1) for a in WON]

    assert state(growing(1400, 2000))["samples_used"] == 10_200
    with pytest.raises(tuner.InputError, match=r"line 5.*--no-cumulative"):
        state(growing(500, 1000, 2000))
    assert state(growing(500, 1000, 2000), cumulative=False)["samples_used"] == 10_500


@pytest.mark.parametrize(
    ("rows", "days", "words"),
    [
        (lines(days=[0, 1, 3, 4]), [0, 1, 3, 4], "line 8: a day is missing between 2026-02-27 and"),
        (lines(days=[0, 1, 1, 2]), [0, 1, 2], "line 8.* repeats A in 2026-02-27 from line 5"),
        (lines()[:-1], range(4), "line 14: 2026-03-02 has nothing for C"),
        (
            lines(days=range(4)) + [f"2026-03-02,{arm},400,18" for arm in WON],
            range(4),
            "line 14: 2026-03-02 has under half the usual traffic",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:.*a day is missing")
def test_a_flaw_gives_the_right_result_and_names_its_line(rows, days, words):
    with pytest.warns(tuner.InputWarning, match=words):
        found = state(rows)
    assert same(found, state(lines(days=days)))


def test_a_day_that_lacks_a_running_arm_is_left_out_whole():
    with pytest.warns(tuner.InputWarning, match="line 5: 2026-02-27 has nothing for B"):
        found = state(lines()[:4] + lines()[5:])
    assert (found["rounds_used"], found["round"], found["samples_used"]) == (4, 6, 19_203)


def test_a_withdrawn_arm_is_skipped():
    without = [row for row in lines() if ",C," not in row]
    assert same(state(without + lines()[2:3], withdrawn=["C"]), state(without))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([*lines(), "2026-02-27,B,1601,70"], "line 17.* from line 6, with other figures"),
        ([*lines(), "2026-03-03,E,1601,70"], "line 17.* 'E' is not one of the arms"),
        ([*lines(), "2026-03-03,A,70,1601"], "line 17.* swapped"),
        ([*lines(), "2026-03-03,A,1601,"], "line 17.* is empty"),
        ([*lines(), ",A,1601,70"], "line 17.* is empty"),
        ([*lines(), "2026-03-33,A,1601,70"], "line 17.* 2026-03-33"),
    ],
)
def test_a_row_that_cannot_be_right_is_refused(rows, words):
    with pytest.raises(tuner.InputError, match=words):
        state(rows, arms=WON)


def test_rows_of_a_dropped_arm_are_noted_and_not_used():
    rows = lines(won=WON | {"C": [20, 72, 70, 65, 69]})
    found = state(rows)
    assert same(found, state(rows[:3] + [row for row in rows[3:] if ",C," not in row]))
    assert found["estimates"][-1]["dropped_on"] == "2026-02-26"
    assert found["notes"][0].startswith("log.csv, line 7: C had been dropped")


def test_days_after_the_decision_change_nothing():
    won = {"A": [30, 200], "B": [130, 10]}
    found = state(lines(days=[0, 1], won=won))
    assert (found["best"], found["round"]) == ("B", 2)
    assert found["notes"][0].startswith("log.csv, line 4: the rule had stopped")


def test_tell_round_adds_to_her_export():
    expected = state(lines())
    state(lines(days=range(4)))
    experiment = tuner.Experiment(ab_test(), "log.csv", control="A")
    results = {arm: {"successes": WON[arm][4], "trials": 1600} for arm in WON}
    with pytest.raises(tuner.InputError, match="round="):
        experiment.tell_round(results)
    experiment.tell_round(results, round=datetime.date(2026, 3, 2))
    assert Path("log.csv").read_text().split() == [HEADER, *lines()]
    assert same(experiment.peek(), expected)


def test_a_log_without_rows_needs_the_arms():
    with pytest.raises(tuner.InputError, match="--arms"):
        state([])
    assert state([], arms=["A", "B"])["share"] == {"A": 0.5, "B": 0.5}
