"""Exports that can be taken for something else, each of which must be asked about or read right."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tuner
from tests.live.ab.test_decide import FIRST, decide, row_of, steady
from tuner.question import Question


def choices(export, **options):
    with pytest.raises(Question) as asked:
        decide(export, **options)
    return asked.value.choices


def buyers():
    """Each buyer spends 50. A fifth of A's users buy, and a tenth of B's."""
    users = pd.DataFrame({"user_id": range(8000), "variant": [*"AB"] * 4000, "day": 1})
    has_bought = (users.user_id % 10 == 0) | (users.user_id % 20 == 1)
    return users.assign(revenue=np.where(has_bought, 50, np.nan))


def events():
    views = buyers().assign(event="view", revenue=np.nan)
    return pd.concat([views, buyers().dropna().assign(event="purchase")])


def by_device():
    sums = steady(9, 1000, A=0, B=0).drop(columns="conversions")
    sums["revenue"] = np.where(sums.variant == "A", 2000, 2200) + np.arange(18) % 5
    return pd.concat([sums.assign(device="phone"), sums.assign(device="desk", visitors=500)])


def test_users_without_revenue_are_not_left_out_of_its_guardrail_unasked():
    users = buyers().assign(converted=[0, 0, 1, 1] * 2000)
    options = {"reward": "converted", "guardrail": "revenue:-5%"}
    as_zero, left_out = choices(users, **options)
    (guardrail,) = decide(users, **options | as_zero).guardrails
    assert (guardrail.relative, guardrail.holds) == (pytest.approx(-0.5), False)
    assert "6,800 unit(s) have no revenue, and are left out" in "".join(
        decide(users, **options | left_out).notes
    )


@pytest.mark.parametrize("column", ["revenue:sum", "paid:max"])
def test_a_user_whose_events_have_no_amount_counts_as_0(column):
    log = events().assign(paid=lambda log: log.revenue / 50)
    (change,) = decide(log, event="purchase", also=column).also
    assert change.relative == pytest.approx(-0.5)


def test_the_amount_of_an_event_can_decide():
    options = {"reward": "revenue", "tolerance": "10%", "plan": "plan.json"}
    assert choices(events(), **options) == [{"event": "purchase"}]
    options |= {"event": "purchase"}
    assert choices(events(), **options, combine="mean") == [{"combine": "sum"}, {"combine": "max"}]
    state = decide(events(), **options, combine="sum")
    assert [row_of(state, arm).mean for arm in "AB"] == pytest.approx([10, 5])
    assert tuner.decide(events(), plan="plan.json").estimates == state.estimates


def test_sums_by_segment_are_not_taken_for_single_users():
    as_sums, as_users = choices(by_device(), reward="revenue")
    state = decide(by_device(), reward="revenue", tolerance="10%", **as_sums)
    assert state.samples_used == 27_000
    assert row_of(state, "A").mean == pytest.approx(4000 / 1500, 0.01)
    assert decide(by_device(), reward="revenue", tolerance="10%", **as_users).samples_used == 36


def test_running_sums_by_segment_are_not_taken_for_daily_ones():
    export = by_device().reset_index(drop=True)
    running = export.groupby(["variant", "device"])[["visitors", "revenue"]].cumsum()
    with pytest.raises(Question, match="look like running totals"):
        decide(export.assign(**running), reward="revenue", trials="visitors")


@pytest.mark.parametrize(
    ("column", "options"),
    [
        ("conversions", {}),
        ("visitors", {}),
        ("revenue", {"reward": "revenue"}),
        ("revenue", {"guardrail": "revenue:-5%:sum"}),
    ],
)
def test_one_running_column_among_daily_ones_is_noticed(column, options):
    export = steady(4, A=135, B=140).assign(revenue=[900, 950, 920, 880] * 2)
    export.loc[2:3, ["visitors", "conversions"]] += 10
    options = options if "reward" in options else options | {"successes": "conversions"}
    options = options | {"trials": "visitors"}
    assert decide(export, **options).status == "continue"
    export[column] = export.groupby("variant")[column].cumsum()
    with pytest.raises(Question, match=f"{column} grows like a running total"):
        decide(export, **options)
    assert decide(export, **options, cumulative=False).rounds_used == 4


def test_seconds_since_1970_do_not_pass_for_no_dates():
    users = buyers().fillna(0).drop(columns="day").assign(timestamp=1_777_000_000 + np.arange(8000))
    dated, undated = choices(users, reward="revenue")
    assert decide(users, reward="revenue", **dated).last_round == "2026-04-24"
    assert decide(users, reward="revenue", **undated).last_round is None


def test_weekly_rows_miss_no_round_and_need_no_seven_weeks():
    export = steady(2, 20_000, A=900, B=1200)
    export["date"] = export.pop("day").map({1: "2026-03-02", 2: "2026-03-09"})
    state = decide(export)
    assert (state.best, state.round_name, state.notes) == ("B", "week", [])
    assert decide(export, min_days=14).status == "continue"


def test_a_printed_command_states_each_option_once(tune):
    steady(9, A=135, B=190).assign(refunds=[30, 90] * 9).to_csv("test.csv", index=False)
    asked = tune(*FIRST, "--successes=conversions", "--also=refunds").err
    _, *printed = shlex.split(asked.splitlines()[-1])
    assert printed.count("--also") == 1
    assert tune(*printed, "--also", "refunds").words.count("B refunds") == 1


def test_figures_that_failed_a_check_claim_no_confidence():
    export = steady(9, A=135, B=190).assign(visitors=[3000, 2000] * 9)
    with pytest.warns(tuner.InputWarning, match="beyond chance"):
        html = decide(export)._repr_html_()
    assert "may be wrong" in html
    assert "95% confidence" not in html


def weeks(a, b, visitors=(20_000, 20_000, 20_000)):
    """`a` and `b` have the conversions of each week."""
    rows = [
        (f"2026-03-{2 + 7 * week:02}", arm, visitors[week], won)
        for arm, own in (("A", a), ("B", b))
        for week, won in enumerate(own)
    ]
    return pd.DataFrame(rows, columns=["date", "variant", "visitors", "conversions"])


def with_running(export, column):
    return export.assign(**{column: export.groupby("variant")[column].cumsum()})


@pytest.mark.parametrize(
    ("export", "column"),
    [
        (weeks([900, 890], [985, 900]), "conversions"),
        (weeks([900, 890, 905], [985, 900, 920]), "conversions"),
        (weeks([900, 300], [1020, 300]), "conversions"),  # The rate fades to a third.
        (weeks([900, 130], [1020, 135], [20_000, 3000]), "conversions"),  # The last week has a day.
        (weeks([0, 900, 890], [0, 1020, 950]), "conversions"),
        (weeks([900, 850], [1200, 1100]), "visitors"),
    ],
)
def test_one_running_column_is_noticed_in_two_or_three_weekly_rows(export, column):
    assert not decide(export).warnings
    with pytest.raises(Question, match=f"{column} grows like a running total"):
        decide(with_running(export, column), plan="plan.json")
    assert not Path("plan.json").exists()


def test_a_running_column_that_would_name_a_winner_names_none():
    export = weeks([900, 890], [1040, 890])
    assert decide(export).best is None
    assert decide(with_running(export, "conversions"), cumulative=False).best == "B"
    assert choices(with_running(export, "conversions")) == [{"cumulative": False}]


def test_a_running_denominator_is_noticed():
    export = steady(3, A=135, B=140).rename(columns={"conversions": "orders"}).assign(revenue=900)
    with pytest.raises(Question, match="orders grows like a running total"):
        decide(with_running(export, "orders"), per="orders")


def test_a_small_test_whose_second_day_is_better_is_not_asked():
    export = steady(2, 200, A=0, B=0).assign(conversions=[6, 7, 12, 13])
    assert decide(export).status == "continue"


@pytest.mark.parametrize("cell", ["", "NA"])
def test_the_advice_for_a_missing_amount_keeps_the_users_who_bought_nothing(cell):
    buyers().to_csv("users.csv", index=False, na_rep=cell)
    with pytest.raises(tuner.InputError, match=r"line 4.*Write 0.*Keep the row") as refusal:
        decide("users.csv", reward="revenue", tolerance="10%")
    assert "delete" not in str(refusal.value)
    state = decide(buyers().fillna(0), reward="revenue", tolerance="10%")
    assert row_of(state, "B").relative == pytest.approx(-0.5)  # Among buyers alone, it is 0.
