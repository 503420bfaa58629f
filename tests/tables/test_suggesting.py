import shlex
from pathlib import Path

import numpy as np
import pytest

from tuner import InputError, init
from tuner.question import Question
from tuner.tables import formats
from tuner.tables.applying import apply
from tuner.tables.suggesting.samples import suggest

RATES = {"A": 0.1, "B": 0.3}
AMOUNTS = {"A": 15, "B": 1250}


def read(text, **given):
    Path("t.csv").write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
    table = formats.read("t.csv")
    return apply(table, suggest(table, given)[0])


def means(found):
    keys, amounts = found.by_arm
    return {arm: pytest.approx(mean) for (_, arm), mean in zip(keys, amounts.mean, strict=True)}


def running(header="day,variant,visitors,conversions", days=range(1, 7), day="{}"):
    rows = (
        f"{day.format(k)},{x},{k * 100},{k * n}" for k in days for x, n in (("A", 10), ("B", 30))
    )
    return " / ".join([header, *rows])


TABLES_OF_RATES = [
    "Variante;Besucher;Käufe / A;1.000;100 / B;2.000;600",
    "Sürüm\tvisitors\torders\tOran / A\t1 000\t100\t0,1 / B\t2 000\t600\t0,3",
    'Spring test / Exported,2024-03-01 /  / Variation,"Unique\nvisitors",Orders / A,50,5 / B,50,15',
    'variant,users,conversion rate,lift / A,"1,000",10%, / B,"2,000",30.0%,200%',
    "Variante;Visiteurs;Taux de conversion (%) / A;1000;10,0 / B;2000;30,0",
    "model,n,accuracy / A,500,0.1 / B,500,0.3",
    "variant,visitors,conversions,revenue,bounce rate / A,100,10,$55,0.5 / B,100,30,$70,0.4",
    "variant,converted,not converted / A,10,90 / B,30,70",
    "variant_id,variant_name,sessions,signups / 7,A,100,10 / 9,B,100,30",
    ",variant,visitors,conversions / 0,A,100,10 / 1,B,100,30",
    "date,arm,n,wins / 20240301,A,60,5 / 20240301,B,50,15 / 20240302,A,40,5 / 20240302,B,50,15",
    "prompt,A,B,remark / " + " / ".join(f"p{k},{int(k < 1)},{int(k < 3)}," for k in range(10)),
    "variant,yes,no / A,10,90 / B,30,70",
    "id,group,bought / "
    + " / ".join(
        f"{7919 * k % 1000},{'AB'[k % 2]},{'ja' if k in (0, 1, 3, 5) else 'nein'}"
        for k in range(20)
    ),
    "userId,timestamp,variant,sessions,converted / "
    + " / ".join(
        f"u{k},2024-03-01 10:{k:02},{'AB'[k % 2]},{k % 3 + 1},{k in (0, 1, 3, 5)}"
        for k in range(20)
    ),
    "asiakas,ryhmä,osti / "
    + " / ".join(f"{10000 + 37 * k},{'AB'[k % 2]},{int(k in (0, 1, 3, 5))}" for k in range(20)),
    "question,A,B / " + " / ".join(f"Why {k}?,{int(k < 1)},{int(k < 3)}" for k in range(10)),
]
TABLES_WITH_TOTALS = [
    "variant,visitors,conversions / A,100,10 / B,200,60 / Yhteensä,300,70",
    "variant,visitors,conversions / Kaikki,300,70 / A,100,10 / B,200,60",
    "variant,visitors,conversions / A,100,10 / B,200,60 / ,300,70",
    "variant,visitors,conversions / A,100,10 / B,200,60 / Total,290,68",
    "variant,visitors,rate / A,1000,10.0% / B,2000,30.0% / Σύνολο,3000,23.3%",
    "variant,n,mean,sd / A,100,0.1,1.5 / B,200,0.3,1.5 / Toplam,300,0.23,",
    "date,variant,visitors,conversions / 2024-03-01,A,60,6 / 2024-03-01,B,50,15"
    " / 2024-03-01,Hepsi,110,21"
    " / 2024-03-02,A,40,4 / 2024-03-02,B,50,15 / 2024-03-02,Hepsi,90,19",
    "date,variant,visitors,conversions / 2024-03-01,A,60,6 / 2024-03-01,B,50,15 / 2024-03-02,A,40,4"
    " / 2024-03-02,B,50,15 / Celkem,A,100,10 / Celkem,B,100,30",
    "date,variant,visitors,conversions / 2024-03-01,A,60,6 / 2024-03-01,B,50,15 / 2024-03-02,A,40,4"
    " / 2024-03-02,B,50,15 / Celkem,,200,40",
    "variant,device,visitors,conversions / A,pc,60,6 / A,phone,40,4 / A Total,,100,10 / B,pc,50,15"
    " / B,phone,50,15 / B Total,,100,30 / Grand Total,,200,40",
]
TABLES_OF_AMOUNTS = [
    'order_id,variant,revenue / 1,A,$10.00 / 2,B,"$1,200" / 3,A,$20 / 4,B,"$1,300.00"',
    "Nr;Gruppe;Umsatz / 1;A;10,00 € / 2;B;1.200,00 € / 3;A;20,00 € / 4;B;1.300 €",
    "rivi,x,y / 1,A,10.5 / 2,B,1200 / 3,A,19.5 / 4,B,1300",
    "date,variant,latency_ms / 2024-03-01,A,10 / 2024-03-01,B,1200 / 2024-03-02,A,20"
    " / 2024-03-02,B,1300",
    "Variante;Anzahl;Mittelwert;Standardabweichung / A;100;15;3,5 / B;100;1250;40",
    "variant,count,mean,std,min,25%,50%,max / A,9.0,15,3.5,1,2,3,40 / B,9.0,1250,40,1,2,3,2000",
    "variant,users,revenue,revenue per user,sd / A,10,150,15,3 / B,10,12500,1250,30",
    "user,variant,session_duration / u,A,10 / v,B,1200 / w,A,20 / x,B,1300",
    "run,A,B / 1,10,1200 / 2,20,1300 / 3,,1250",
    "A,B / 10,1200 / 20,1300",
    "variant,revenue / A,10 / A,20 / A,15 / A,15 / B,1200 / B,1300 / B,1250 / Suma,3810",
]


@pytest.mark.parametrize("text", TABLES_OF_RATES)
def test_rates_in_every_shape_and_language(text):
    found = read(text)
    assert (means(found), found.reading.skip) == (RATES, None)


@pytest.mark.parametrize("text", TABLES_OF_AMOUNTS)
def test_amounts_in_every_shape_and_language(text):
    assert means(read(text)) == AMOUNTS


@pytest.mark.parametrize("text", TABLES_WITH_TOTALS)
def test_total_rows_are_left_out_with_a_note(text):
    found = read(text)
    assert means(found) == RATES
    assert found.amounts.size.sum() in (200, 300, 3000)
    assert "which belong to no single arm" in found.notes[0]


@pytest.mark.parametrize(
    "rows",
    [
        "control,200,20 / x,100,9 / y,100,11",
        "red,200,25 / x,100,9 / y,100,11",
        "Total care,9,1 / x,9,2 / y,9,3",
    ],
)
def test_an_arm_with_half_of_the_traffic_is_no_total(rows):
    assert len(means(read(f"variant,visitors,conversions / {rows}"))) == 3


def test_a_mean_near_that_of_the_rest_is_no_total():
    assert len(means(read("arm,n,mean,sd / red,2000,3.10,1 / x,1000,3.12,1 / y,1000,3.14,1"))) == 3


@pytest.mark.parametrize(
    "text",
    [
        running(),
        running(days=range(6, 0, -1), day="0{}/03/2024"),
        running(days=[3, 1, 2, 6, 5, 4], day="Mar {} 2024"),
        running("day,variant,cumulative users,cumulative orders", days=[3, 6]),
    ],
)
def test_running_totals_are_taken_apart_once_that_is_said(text):
    with pytest.raises(InputError, match=r"--cumulative\n.*--no-cumulative"):
        read(text)
    found = read(text, cumulative=True)
    assert (means(found), found.by_arm[1].size.tolist()) == (RATES, [600, 600])
    assert "running totals" in found.notes[0]


def test_rows_know_their_lines_rounds_and_spreads():
    days = [[1.0, 2, 6], [1.0, 2, 6, 10, 20]]
    text = " / ".join(
        f"{k},A,{len(x)},{np.mean(x)},{np.var(x, ddof=1)}" for k, x in enumerate(days)
    )
    rows = read(f"Title / day,arm,n,mean,variance / {text}", cumulative=True)
    assert ([*rows.lines], rows.rounds.labels, [*rows.amounts.size]) == ([3, 4], ["0", "1"], [3, 2])
    assert [*rows.amounts.mean, *rows.amounts.variance] == pytest.approx([3, 15, 7, 50])


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        (running(days=[1, 2, 3]), ["--cumulative", "--no-cumulative"]),
        (
            "variant,views,clicks,orders / A,90,9,1 / B,90,8,2",
            ["--successes clicks", "--successes orders"],
        ),
        (
            "variant,converted,revenue / A,1,5 / B,0,0 / A,0,0 / B,1,9",
            ["--reward converted", "--reward revenue"],
        ),
        ("Konversiot,Ryhmä,Kävijät / 100,A,1000 / 600,B,2000", ["--successes Konversiot"]),
        (
            "ad,impressions,clicks,payments,CTR / A,1000,100,7,10% / B,1000,300,9,30%",
            ["--successes clicks", "--successes payments"],
        ),
        (
            "area,offer,revenue / "
            + " / ".join(f"{['town', 'city'][k % 2]},{k % 3 + 1},{k}.5" for k in range(12)),
            ["--arm area --reward offer", "--arm area --reward revenue", "--arm offer"],
        ),
        ("model,prompt,score / a,x,1 / a,y,2 / b,x,3 / b,y,5", ["--arm model", "--arm prompt"]),
        ('dish,"so, so",bad,ok,good / A,1,2,3,4 / B,9,3,2,1', ['"so, so=1",bad=2,ok=3,good=4']),
        (
            "date,variant,conversions / 1 May,A,9 / 1 May,B,3 / 2 May,A,7 / 2 May,B,4",
            ["--reward conversions"],
        ),
    ],
)
def test_two_readings_get_a_command_each_and_each_works(text, choices, tune):
    Path("t.csv").write_text(text.replace(" / ", "\n"))
    with pytest.raises(InputError) as refusal:
        init("t.csv")
    commands = [line for line in str(refusal.value).splitlines() if line.startswith("  tune")]
    for choice, command in zip(choices, commands, strict=True):
        assert choice in command
        assert tune(*shlex.split(command)[1:], "--output", "-").status == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("variant,visitors,revenue / A,100,55 / B,100,70", "says nothing of the noise"),
        ("variant,n,mean,standard error / A,100,5.5,0.1 / B,100,7.1,0.1", "nothing of the noise"),
        (
            "date,variant,visitors,revenue / 1 May,A,9,5 / 1 May,B,8,3 / 2 May,A,7,6 / 2 May,B,9,4",
            "noise",
        ),
        ("user_id,variant / 11,A / 25,B / 31,A / 47,B", "Cannot tell"),
        ("kunde_x,variant / 48213,A / 10922,B / 77310,A / 35001,B", "Cannot tell"),
        ("date,variant / 20240301,A / 20240301,B / 20240305,A / 20240305,B", "Cannot tell"),
        ("x,variant,end / 7,A,in / 912,B,out / 88,A,out / 4051,B,in / 30,A,in", "Cannot tell"),
        ("versio,lkm,ka,hajonta / A,1000,5.2,2.1 / B,1000,5.4,2.2", "Cannot tell"),
        ("variant,users,purchase_amount / A,1000,520 / B,1000,610", "nothing of the noise"),
        ("versio,kävijät,tuotto / A,1000,52000 / B,1010,61000", "an amount such as revenue"),
        ("versio,tuotto,kävijät / A,52000,1000 / B,61000,1010", "an amount such as revenue"),
        ("versio,kävijät,tuotto / A,1000,52000 / B,2000,99000", "an amount such as revenue"),
        ("variant,visitors,tuotto / A,1000,520 / B,1000,610", "an amount such as revenue"),
        ("metric,A,B / visitors,100,200 / conversions,10,60", "a row for each measure"),
        ("day,A visitors,A orders,B visitors,B orders / 1,90,9,80,8 / 2,70,7,60,9", "Cannot tell"),
        ("A,10.5 / B,3.5 / A,2.5 / B,1.5", "no header"),
        ("variant,n,rate / A,100,4.5 / B,100,6", "add % to the header"),
        ("variant,n,rate / A,100,4.5% / B,100,0.06", "another unit"),
        ("variant,revenue / A,$1 / B,€2 / A,$3 / B,$4", "line 3, column revenue: €2 is in another"),
        (
            "variant\trevenue / A\t3.500 / B\t7,25 / A\t1 / B\t2",
            "line 2, column revenue: 3.500 could be",
        ),
        ("variant,visitors,orders / A,100,10 / B,100,300", "line 3, column orders: is larger"),
        ("variant,visitors,orders / A,100,10 / B,n/a,3 / C,9,3", "line 3, column visitors: 'n/a'"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("column", ["experiment", "koe", "click_test_id"])
def test_several_experiments_are_never_pooled_unasked(column):
    text = f"{column},variant,n,clicks / x,A,90,3 / x,B,90,6 / y,A,90,15 / y,B,90,12"
    with pytest.raises(InputError, match=f"--group {column}\n.*--group -"):
        read(text)
    assert read(text, group=column).groups.names == ["x", "y"]
    assert means(read(text, group="-")) == {"A": 0.1, "B": 0.1}


@pytest.mark.parametrize("other", ["country", "landing", "model"])
def test_arms_in_a_column_called_experiment_are_offered(other):
    rows = "old,x,500,50 / old,y,700,70 / fresh,x,400,120 / fresh,y,600,180"
    text = f"experiment,{other},visitors,orders / {rows}"
    with pytest.raises(Question) as asked:
        read(text)
    (keys,) = (keys for keys in asked.value.choices if keys.get("arm") == "experiment")
    assert means(read(text, **{"group": "-"} | keys)) == {"old": 0.1, "fresh": 0.3}


@pytest.mark.parametrize("column", ["metric", "Currency", "event_name"])
def test_rows_on_different_scales_are_never_averaged_unasked(column):
    rows = (f"{'AB'[k % 2]},{'xy'[k // 4]},{k + 1000 * (k // 4)}" for k in range(8))
    text = " / ".join([f"variant,{column},value", *rows])
    with pytest.raises(InputError, match=f"values of {column} may not be on one scale"):
        read(text)
    assert means(read(text, group="-")) == {"A": 503, "B": 504}


def test_a_running_total_beside_daily_counts_is_asked_about():
    text = "day,arm,cumulative_visitors,orders / 1,A,90,9 / 1,B,90,8 / 2,A,180,7 / 2,B,180,6"
    with pytest.raises(InputError, match="running totals, in all their columns"):
        read(text)


def test_a_changed_split_that_reverses_the_order_is_asked_about():
    text = "{},variant,users,orders / x1,A,9000,900 / x1,B,1000,110 / x2,A,{} / x2,B,{}"
    with pytest.raises(InputError, match=r"(?s)Simpson.*--group device"):
        read(text.format("device", "5000,200", "5000,250"))
    read(text.format("device", "4500,180", "500,25"))
    read(text.format("week", "5000,200", "5000,250"))
    assert "compared within rounds" in init("t.csv")
    with pytest.raises(InputError, match=r"(?s)Simpson.*--group week"):
        init("t.csv", one_at_a_time=True)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("variant,users,total_revenue,sd / A,900,210,9 / B,900,250,9", "no sum"),
        ("variant,users,avg_revenue,latency_sd / A,900,2,90 / B,900,3,95", "--sd latency_sd"),
        ("variant,n,mean,std_dev_of_mean / A,900,2,0.1 / B,900,3,0.1", "needs a count, and an sd"),
        ("variant,users,signups,avg_spend,sd / A,900,40,2,9 / B,900,50,3,9", "--successes signups"),
        ("variant,users,revenue,sd / A,900,2100,9 / B,900,2500,9", "no sum"),
        (
            "variant,users,orders,avg_order_value,sd / A,900,40,46,20 / B,900,45,52,20",
            "--count orders",
        ),
    ],
)
def test_a_mean_that_may_be_over_something_else_is_asked_about(text, advice):
    with pytest.raises(InputError, match=advice):
        read(text)


def test_a_day_that_is_there_twice_counts_once():
    day = "2026-03-02,A,90,9 / 2026-03-02,B,80,8"
    found = read(
        f"date,variant,users,orders / {day} / 2026-03-03,A,70,7 / 2026-03-03,B,75,7 / {day}"
    )
    assert found.by_arm[1].size.tolist() == [160, 155]
    assert "repeat earlier ones (from line 6)" in found.notes[0]


def visits(header, row):
    return " / ".join(
        [header, *(row(k, "AB"[k % 2], int(k in (0, 1, 3, 5, 2, 7, 9, 11))) for k in range(40))]
    )


@pytest.mark.parametrize(
    "text",
    [
        "variant,visitors,Conv. % / A,1000,10 / B,2000,30",
        "variant,visitors,conversion / A,1000,10.0% / B,2000,30.0%",
        "variant,clicked,no_click / A,10,90 / B,30,70",
        "model,thumbs_up,thumbs_down / A,10,90 / B,30,70",
        "variant,total_users,paying_users / A,100,10 / B,100,30",
        "variant,visitors,conversions / A,100,10 / B,100,30 / Average,100,20",
        visits("order_number,variant,y", lambda k, arm, won: f"{5000 + 3 * k},{arm},{won}"),
        visits("time,variant,y", lambda k, arm, won: f"{1772400000 + 37 * k},{arm},{won}"),
        visits(
            "country,split,converted",
            lambda k, arm, won: f"{['fr', 'de', 'us'][k % 3]},{arm},{won}",
        ),
    ],
    ids=lambda text: text.partition(" / ")[0],
)
def test_values_correct_what_a_name_suggests(text):
    assert means(read(text)) == RATES


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "Group,N,Mean,Std. Error Mean / A,400,3.1,0.05 / B,400,3.2,0.06",
            "needs a count, and an sd",
        ),
        (
            "variant,converted,count / A,0,950 / A,1,50 / B,0,930 / B,1,70",
            "each value of converted",
        ),
        (
            "day,variant,converted,users / "
            + " / ".join(f"{k // 4},{'AB'[k % 2]},{k // 2 % 2},{900 + k}" for k in range(12)),
            "each value of converted",
        ),
        (
            visits("price,variant,bought", lambda k, arm, won: f"9.9{k % 2},{arm},{won}"),
            "--reward bought",
        ),
    ],
    ids=["standard error", "frequencies", "frequencies by day", "price"],
)
def test_a_name_alone_does_not_settle_a_reading(text, words):
    with pytest.raises(InputError, match=words):
        read(text)


@pytest.mark.parametrize("name", ["combined", "All", "ensemble"])
def test_an_arm_with_all_the_changes_is_no_total(name):
    text = "variant,visitors,orders / A,1000,100 / B,1000,300 / {},{},390"
    assert name in means(read(text.format(name, 1010)))
    assert means(read(text.format(name, 1950))) == RATES


def test_two_columns_of_dates_are_asked_about_unless_one_holds_the_other():
    def text(other):
        rows = visits(
            "{},variant,y", lambda k, arm, won: f"{other(k)},{k // 10 + 1} May,{arm},{won}"
        )
        return rows.format("signup_date,exposure_date")

    with pytest.raises(InputError, match=r"--round signup_date\n.*--round exposure_date"):
        read(text(lambda k: f"{k % 9 + 1} April"))
    assert read(text(lambda k: f"{k // 20 + 1} April")).reading.round == "exposure_date"


def test_a_footer_is_left_out_but_an_arm_may_be_called_mean():
    found = read("run,control,test / 1,10,14 / 2,12,18 / 3,11,16 / Mean,11,16 / SD,1,2")
    assert found.by_arm[1].size.tolist() == [3, 3]
    assert "mean" in means(read("model,n,correct / max,100,60 / first,100,50 / mean,100,70"))
