"""An analyst's own export: the right result, or a message that names the line."""

import datetime
import random
import re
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


def halves(rows):
    cells = [row.split(",") for row in rows]
    return {
        "phone": [f"{d},{a},900,{int(x) - 20}" for d, a, _, x in cells],
        "desk": [f"{d},{a},{int(n) - 900},20" for d, a, n, _ in cells],
    }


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


@pytest.mark.parametrize(
    "form",
    [
        "%b %d",
        "%b-%d",
        "%d-%b",
        "%m/%d",
        "%a %d/%m",
        "%d.%m.",
        "%y-%m-%d",
        "%d. %m. %Y",
        "%Y年%m月%d日",
        "%m月%d日",
        "%Y. %m. %d.",
        "%F (%a)",
        "%d%b%Y",
        "%d de {es} de %Y",
        "%d. {de} %Y",
    ],
)
def test_days_stay_in_order_across_new_year(form):
    def spell(date):
        date -= datetime.timedelta(59)  # from the 29th of December
        es, de = ("enero", "Januar") if date.month == 1 else ("diciembre", "Dezember")
        return date.strftime(form.format(es=es, de=de))

    Path("log.csv").write_text("\n".join([HEADER, *lines(spell)[::-1]]), encoding="utf-8")
    course = tuner.Experiment(ab_test(), "log.csv", control="A")._engine.decider.course()
    assert [*dict.fromkeys(row["label"] for row in course)] == [
        row.partition(",")[0] for row in lines(spell)[::3]
    ]


@pytest.mark.parametrize("form", ["%Y,%m,%d", "%Y,%B,%d"])
def test_a_date_may_have_a_column_for_each_part(form):
    rows = lines(lambda date: date.strftime(form))
    assert same(state(rows, "year,month,day,variant,visitors,conversions"), state(lines()))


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
        f"{HEADER},device": [
            f"{row},{name}" for name, part in halves(lines()).items() for row in part
        ],
        f"{HEADER},is_mobile": [
            f"{row},{k}" for k, part in enumerate(halves(lines()).values()) for row in part
        ],
        HEADER: [*lines(), "Total,,24006,1032"],
    }
    for header, rows in shapes.items():
        assert same(state(rows, header), clean), header


def test_two_readings_ask_for_the_columns():
    rows, header = [f"{row},7" for row in lines()], f"{HEADER},orders"
    with pytest.raises(tuner.InputError, match="successes='conversions'"):
        state(rows, header)
    assert same(state(rows, header, successes="conversions"), state(lines()))


@pytest.mark.parametrize("days", [1, 2, 3, 5])
def test_running_totals_are_taken_apart(days):
    rows = lines(days=range(days))
    if days > 1:
        with pytest.raises(tuner.InputError, match="cumulative=True"):
            state(running(rows))
    found = state([*running(rows)][::-1], cumulative=days > 1)
    assert same(found, state(rows))
    assert ("running totals" in "".join(found["notes"])) == (days > 1)


def test_running_totals_by_segment_are_refused():
    rows = [f"{row},{name}" for name, part in halves(lines()).items() for row in running(part)]
    with pytest.raises(tuner.InputError, match="Add up the segments"):
        state(rows, f"{HEADER},device", cumulative=True)


def test_growing_traffic_is_not_taken_for_running_totals():
    def growing(*sizes):
        return [f"{d},{a},{n},{n // 22}" for d, n in enumerate(sizes, 1) for a in WON]

    assert state(growing(1400, 2000))["samples_used"] == 10_200
    with pytest.raises(tuner.InputError, match="cumulative=False"):
        state(growing(500, 1000, 2000))
    assert state(growing(500, 1000, 2000), cumulative=False)["samples_used"] == 10_500


@pytest.mark.parametrize(
    ("rows", "days", "words"),
    [
        (lines(days=[0, 1, 3, 4]), [0, 1, 3, 4], "line 8: a day is missing between 2026-02-27 and"),
        (lines(days=[0, 1, 1, 2]), [0, 1, 2], "3 row.* that repeat earlier ones .from line 8"),
        (lines()[:-1], range(4), "line 14: 2026-03-02 has nothing for C"),
        (
            lines(days=range(4)) + [f"2026-03-02,{arm},400,18" for arm in WON],
            range(4),
            "line 14: 2026-03-02 has under half the usual traffic",
        ),
    ],
)
def test_a_flaw_gives_the_right_result_and_names_its_line(rows, days, words):
    found = state(rows)
    assert re.search(words, " ".join(found["notes"]))
    assert same(found, state(lines(days=days)))


def test_a_day_that_lacks_a_running_arm_is_left_out_whole():
    found = state(lines()[:4] + lines()[5:])
    assert re.search("line 5: 2026-02-27 has nothing for B", " ".join(found["notes"]))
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
    with pytest.raises(tuner.InputError, match="arms="):
        state([])
    assert state([], arms=["A", "B"])["share"] == {"A": 0.5, "B": 0.5}


@pytest.mark.parametrize("name", ["All devices", "Celkem"])
def test_a_segment_that_sums_up_the_others_is_left_out(name):
    parts = halves(lines()) | {name: lines()}
    found = state([f"{x},{key}" for key, part in parts.items() for x in part], f"{HEADER},device")
    assert same(found, state(lines()))
    assert f"device {name!r}, which belong to no single arm" in found["notes"][0]
    assert found["notes"][1].startswith("Rows for each device are added up")


def test_a_total_beside_one_of_its_parts_is_refused():
    rows = [f"{x},All users" for x in lines()] + [f"{x},phone" for x in halves(lines())["phone"]]
    with pytest.raises(tuner.InputError, match=r"line 2.* All users seems to include"):
        state(rows, f"{HEADER},device")


@pytest.mark.parametrize("name", ["All Users", "Todos"])
def test_a_daily_total_is_no_arm(name):
    dates = [row.partition(",")[0] for row in lines()[::3]]
    sums = [sum(day) for day in zip(*WON.values(), strict=True)]
    totals = [f"{dates[d]},{name},{3 * (1600 + d % 2)},{sums[d]}" for d in range(5)]
    assert same(state(lines() + totals), state(lines()))


def test_the_first_morning_may_have_a_total():
    assert same(state([*lines(days=[0]), "Total,,4800,205"]), state(lines(days=[0])))


def test_the_same_visitors_do_not_count_twice():
    def rows(column, more=0):
        return [
            f"{d},{a},{1600 + 7 * d},{WON[a][d] + more},{column}" for d in range(5) for a in WON
        ]

    with pytest.raises(tuner.InputError, match=r"line 17, column goal: .* count of line 2"):
        state(rows("purchase") + rows("newsletter", 30), f"{HEADER},goal")
    with pytest.raises(tuner.InputError, match="keep the rows of one exported"):
        state(rows("Monday") + rows("Tuesday"), f"{HEADER},exported")


def test_a_day_of_observations_that_was_pasted_twice_counts_once():
    def day(d):
        return [f"{d},u{d}-{a}{k},{a},{int(k < WON[a][d])}" for a in WON for k in range(1600)]

    header = "day,user_id,variant,converted"
    found = state(day(0) + day(1) + day(1), header)
    assert re.search("repeat earlier ones .from line 9602", " ".join(found["notes"]))
    assert same(found, state(day(0) + day(1), header))


def test_running_totals_with_a_correction_are_not_added_up():
    rows = [*running(lines())]
    rows[-1] = "2026-03-02,C,6400,275"
    with pytest.raises(tuner.InputError, match=r"line 16.* counts less than line 13"):
        state(rows, cumulative=True)


def test_running_totals_may_stand_still_for_most_arms():
    def rows(days, arms):
        return [
            f"{d},{a},{1500 * min(d, last)},{68 * min(d, last)}" for d in days for a, last in arms
        ]

    arms = [("A", 9), ("B", 9), *((a, 1) for a in "CDE")]
    assert state(rows(range(1, 9), arms), cumulative=True)["samples_used"] == 7500


def test_running_totals_may_begin_in_the_middle_of_the_test():
    rows = [f"{d},{a},{2000 * d},{90 * d}" for d in range(7, 11) for a in WON]
    assert state(rows, cumulative=True)["samples_used"] == 60_000


@pytest.mark.parametrize(("header", "cell"), [("conversions", "1"), ("rate", "#DIV/0!")])
def test_a_dropped_arm_without_visitors_may_have_any_result(header, cell):
    form = {"conversions": "{}", "rate": "{:.1f}%"}[header]
    won = {"A": [70, 66], "B": [68, 72], "C": [10]}
    rows = [
        f"{d},{a},1500,{form.format(x / 15 if header == 'rate' else x)}"
        for a in won
        for d, x in enumerate(won[a])
    ]
    header = f"day,variant,visitors,{header}"
    assert same(state([*rows, f"1,C,0,{cell}"], header), state(rows, header))


def test_the_measure_is_named():
    assert state(lines())["measure"] == "conversions ÷ visitors"


def test_tell_round_leaves_a_log_of_rates_alone():
    state([f"1,{arm},1500,4.4%" for arm in WON], "day,variant,visitors,rate")
    before = Path("log.csv").read_bytes()
    experiment = tuner.Experiment(ab_test(), "log.csv", control="A")
    with pytest.raises(tuner.InputError, match="Add its rows yourself"):
        experiment.tell_round({arm: {"successes": 66, "trials": 1500} for arm in WON}, round=2)
    assert Path("log.csv").read_bytes() == before


@pytest.mark.parametrize("label", ["2026-3-2", "2026-03-02 09:00", "6", "soon"])
def test_a_round_that_would_spoil_the_log_is_not_written(label):
    state(lines())
    before, experiment = (
        Path("log.csv").read_bytes(),
        tuner.Experiment(ab_test(), "log.csv", control="A"),
    )
    with pytest.raises(tuner.InputError, match="was not added"):
        experiment.tell_round({a: {"successes": 60, "trials": 1500} for a in WON}, round=label)
    assert Path("log.csv").read_bytes() == before


def test_an_iso_date_may_follow_dates_with_the_day_first():
    rows = lines(lambda date: f"{date + datetime.timedelta(5):%d.%m.%Y}")
    rows[-3:] = [row.replace("07.03.2026", "2026-03-07") for row in rows[-3:]]
    assert state(rows)["warnings"] == []


def test_a_listed_arm_is_never_taken_for_a_total():
    rows, arms = ["1,red,3000,130", "1,blue,1500,70", "1,green,1500,60"], ["red", "blue", "green"]
    with pytest.warns(tuner.InputWarning, match="even split"):
        assert state(rows, arms=arms, control="red")["samples_used"] == 6000


@pytest.mark.parametrize(
    ("column", "cells"), [("hour", ["09:00", "15:00"]), ("app_version", [5.1, 5.2])]
)
def test_hours_and_versions_are_segments(column, cells):
    def rows(days):
        parts = halves(lines(days=days)).values()
        return [f"{row},{cell}" for cell, part in zip(cells, parts, strict=True) for row in part]

    for days in ([0], range(5)):
        assert same(state(rows(days), f"{HEADER},{column}"), state(lines(days=days)))


def test_told_rounds_are_never_taken_for_running_totals():
    experiment = tuner.Experiment(ab_test(), "log.csv", arms=WON, control="A")
    for n in (2000, 4000, 2000):
        experiment.tell_round({arm: {"successes": n // 22, "trials": n} for arm in WON})
        if n == 4000:
            with pytest.raises(tuner.InputError, match="cumulative=False"):
                tuner.Experiment(ab_test(), "log.csv", control="A")
    assert experiment.peek()["samples_used"] == 24_000
