"""Traffic as it really comes: skewed, unevenly split, returning, faulty or long over."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tuner
from benchmarks import made_up_tests as made_up
from benchmarks import real_traffic
from tests.live.ab.test_decide import FIRST, decide, drops, each_morning, row_of, steady
from tuner.live.totals.comparison import PairComparison
from tuner.live.totals.effects import effect
from tuner.question import Question
from tuner.space import daily_rules

RULE = daily_rules.shipped(2, 0.05, True)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def dated(export):
    days = pd.to_datetime(export.day, unit="D", origin="2026-03-01").dt.strftime("%Y-%m-%d")
    return export.assign(day=days)


def notes(state):
    return " ".join(state.notes)


def said(tune, export, *options):
    export.to_csv("test.csv", index=False)
    return tune(*FIRST, *options).words


@pytest.mark.parametrize("name", ["revenue at 10 to 90", "revenue at 90 to 10", "totals that grow"])
def test_a_shipped_rule_keeps_its_promise_on_such_traffic(name):
    """An arm's own variance alone errs in over 8% at an uneven split. The noise is 0.5%."""
    found = real_traffic.errors(RULE, name, tests=3000, size=2000)
    assert max(found["false switches"], found["misses"]) < 0.05
    assert found["open"] < 0.02


@pytest.mark.parametrize(("arms", "control"), [(2, "A"), (4, "A"), (3, "-")])
def test_the_certified_twin_decides_as_decide_does(rng, arms, control):
    rule, traffic = daily_rules.shipped(arms, 0.05, control == "A"), real_traffic.TRAFFIC["revenue"]
    for gain in (1, 1.3):
        histories = [traffic.histories(rng, 1, x, False) for x in [1, gain, 0.9, 1.1][:arms]]
        pools = [*map(real_traffic.running_totals, histories)]
        (winner,), (day,) = real_traffic.played(rule, traffic, pools, np.zeros((1, arms), int))
        export = made_up.summaries([x[0] for x in pools])
        state = each_morning(export, 6, control=control, tolerance="30%", cumulative=True)
        assert (state.best, state.rounds_used) == ("ABCD"[winner], day)


def test_a_relative_tolerance_follows_totals_that_grow(rng):
    has_come, spent = real_traffic.spending(rng, 3000, 40)
    seen = [made_up.user_totals(has_come, spent, day) for day in (8, 30)]
    early, late = (decide(x, tolerance="1%", plan="plan.json") for x in seen)
    assert late.relative_tolerance == 0.01
    assert late.tolerance == pytest.approx(0.01 * seen[1].query("variant == 'A'").revenue.mean())
    assert late.tolerance > 2 * early.tolerance
    assert (late.days_left, late.is_drying_up) == (None, True)
    assert "New visitors are running out" in late._repr_html_()


def test_running_totals_are_judged_by_their_last_row():
    visitors = np.minimum(np.arange(1, 13), 6) * 5000  # Nobody is new after day 6.
    won = {
        "A": np.arange(1, 13) * 300,
        "B": np.r_[np.arange(1, 7) * 250, 1500 + np.arange(1, 7) * 343],
    }
    rows = [(day + 1, arm, visitors[day], x[day]) for day in range(12) for arm, x in won.items()]
    export = pd.DataFrame(rows, columns=["day", "variant", "visitors", "conversions"])
    row = row_of(decide(export, cumulative=True, counted=None), "B")
    rates = np.array([3600, 3558]) / 30_000
    assert (row.samples, row.relative) == (30_000, pytest.approx(3558 / 3600 - 1))
    assert row.standard_error == pytest.approx(np.sqrt(rates @ (1 - rates) / 30_000), rel=1e-3)
    export["crashes"] = np.where((export.day > 6) & (export.variant == "B"), 900, 30)
    options = {"cumulative": True, "successes": "conversions", "guardrail": "crashes:+50%:count"}
    assert row_of(decide(export, **options), "B").broke == "crashes"
    with pytest.raises(tuner.InputError, match="Running totals keep a day's results"):
        decide(export, skip_day=3, **options)


def test_a_ratio_of_running_totals_is_not_their_rate():
    export = steady(9, A=100, B=110).assign(clicks=np.tile([500, 400, 520, 410, 480, 390], 3))
    own = export.groupby("variant")[["visitors", "conversions", "clicks"]].cumsum()
    options = {
        "cumulative": True,
        "successes": "conversions",
        "trials": "visitors",
        "per": "clicks",
    }
    assert row_of(decide(export.assign(**own), **options), "B").mean == pytest.approx(110 / 400)


def test_running_sums_are_not_taken_for_daily_ones():
    export = steady(9, A=100, B=110).rename(columns={"conversions": "revenue"})
    export[["visitors", "revenue"]] = export.groupby("variant")[["visitors", "revenue"]].cumsum()
    with pytest.raises(Question, match="look like running totals"):
        decide(export, reward="revenue")


def test_a_finished_test_rests_on_all_its_days():
    export = steady(28, 10_000, A=450, B=410)
    export.loc[(export.day <= 7) & (export.variant == "B"), "conversions"] = 530
    assert decide(export[export.day <= 7]).best == "B"
    for state in (
        decide(export),
        decide(export.drop(columns="day").groupby("variant").sum().reset_index()),
    ):
        assert (state.best, state.samples_used) == ("A", 560_000)
        assert row_of(state, "B").relative == pytest.approx(440 / 450 - 1)


def test_users_without_dates_are_one_look(rng):
    export = made_up.rates(0.3, 0.05, 200)(rng, 2).drop(columns="day")
    state = decide(export, tolerance=0.05, report="page.html")
    assert (state.best, state.samples_used, state.last_round) == ("B", 8000, None)
    assert decide(export[:200], tolerance=0.05, plan="plan.json").status == "continue"
    assert decide(export, tolerance=0.05, plan="plan.json").best == "B"


def test_it_asks_once_how_visitors_are_counted():
    export = steady(3, A=135, B=140)
    with pytest.raises(Question) as asked:
        decide(export, counted=None)
    once, daily = asked.value.choices
    with pytest.raises(tuner.InputError, match="Export a row for each user, or running totals"):
        decide(export, **daily)
    assert decide(export, plan="plan.json", **once) == tuner.decide(export, plan="plan.json")
    assert (
        decide(export.rename(columns={"visitors": "new_visitors"}), counted=None).rounds_used == 3
    )


def test_harm_stops_an_arm_on_any_day(tune):
    assert said(tune, steady(1, A=135, B=58)).startswith("Stop B: it is worse than A. Keep A.")
    Path("test.csv.plan.json").unlink()
    words = said(tune, steady(3, A=135, B=58, C=140))
    assert words.startswith("Stop B: it is worse than A. No decision yet")
    assert "Tomorrow's split: 50% A, 50% C." in words
    assert said(tune, steady(4, A=135, B=58, C=140)).startswith("No decision yet")


def test_a_guardrail_stops_an_arm_on_any_day_and_the_head_has_the_main_metric(tune):
    export = steady(3, A=135, B=150).assign(crashes=[3, 30] * 3)
    words = said(tune, export, "--successes=conversions", "--guardrail=crashes:+20%:count")
    assert words.startswith("Stop B: crashes is past its limit. Keep A. B measured +0.50 points")


def test_sound_arms_are_seldom_stopped_or_doubted(rng):
    """Each check promises 1% or less, over all twelve arms."""
    exports = (made_up.daily_totals(rng, [0.045] * 12, 24_000, range(1, 7)) for _ in range(40))
    states = [decide(x) for x in exports]
    assert sum(x.status != "continue" or any(drops(x).values()) for x in states) <= 1
    assert sum("disagree" in notes(x) for x in states) <= 1


def test_the_interval_in_percent_allows_for_the_controls_noise(rng):
    """A small control, against an arm with twice its rate. 95% should be covered, ± 0.7."""
    sizes, hits = np.array([9000, 1000]), 0
    for rates in rng.binomial(sizes, [0.06, 0.03], (1000, 2)) / sizes:
        totals = np.column_stack([sizes, rates, rates * (1 - rates)])
        found = effect(PairComparison.of_running(totals, True), (0, -1.96, 1.96))
        hits += found["relative_low"] < 1 < found["relative_high"]
    assert 930 < hits < 980
    row = row_of(decide(steady(1, 500, A=12, B=1)), "B")
    assert -1 < row.relative_low < row.relative < row.relative_high


def test_the_lift_allows_for_the_stop_only_if_the_plan_saw_the_looks(rng):
    export = made_up.daily_totals(rng, [0.045, 0.05], 2000, range(1, 90))
    watched = each_morning(export)
    at_once = decide(export[export.day <= watched.rounds_used])
    assert (watched.best, watched.is_corrected, at_once.is_corrected) == ("B", True, False)
    own, plain = row_of(watched, "B"), row_of(at_once, "B")
    assert plain.low < own.low < own.difference < own.measured_difference == plain.difference


def ramp():
    """The first days convert better, so that plain totals would favour A."""
    early = pd.concat([steady(4, 7200, A=504), steady(4, 800, B=60)])
    return dated(pd.concat([early, steady(20, 4000, A=160, B=180).query("day > 4")]))


def test_a_split_holds_from_its_day(tune):
    first, second = {"A": 90, "B": 10}, {"A": 50, "B": 50}
    given = decide(ramp(), split={"2026-03-02": first, "6 March 2026": second})
    assert (given.best, row_of(given, "B").difference) == ("B", pytest.approx(0.005))
    for stated_on in ("2026-03-05", "2026-03-06", "2026-03-22"):  # after that day's results
        plan = f"{stated_on}.json"
        decide(ramp().query("day <= '2026-03-04'"), split=first, plan=plan)
        assert not decide(ramp().query(f"day <= '{stated_on}'"), split=second, plan=plan).warnings
        assert [*json.loads(Path(plan).read_text())["splits"]] == ["0", "4"]
    words = said(tune, ramp(), "--split", "A=90,B=10", "--split", "2026-03-06:A=50,B=50")
    assert "+0.50 points" in words
    with pytest.warns(tuner.InputWarning, match="beyond chance"):
        decide(ramp(), split={"2026-03-02": first, "2026-03-08": second})
    with pytest.raises(tuner.InputError, match="Name one of its days, or the next"):
        decide(ramp(), split={"2026-05-01": second})


def test_an_odd_day_is_named_and_can_be_left_out(tune):
    export = steady(12, 4000, A=180, B=205)
    export.loc[7, "conversions"] = 18
    words = said(tune, dated(export))
    assert "No decision yet" in words
    assert "2026-03-05, when B had 0.45%" in words
    option = shlex.split(re.search(r"--skip-day [\d-]+", words)[0])
    for words in (tune("decide", "test.csv", *option).words, tune("decide", "test.csv").words):
        assert "Switch from A to B" in words
        assert "11 days and 88,000 samples" in words


def test_an_arm_that_a_faulty_day_stopped_comes_back_without_that_day():
    export = steady(2, A=135, B=140)
    export.loc[1, "conversions"] = 10
    assert decide(export[:2], plan="plan.json").best == "A"
    assert decide(export, plan="plan.json", skip_day=1).status == "continue"


def test_min_days_holds_the_winner_back():
    states = [decide(steady(9, A=135, B=190), min_days=x) for x in (9, 14)]
    assert [x.best for x in states] == ["B", None]
    assert states[1].days_left.median == 5
    assert decide(steady(2, A=135, B=190), min_days=2).best == "B"


@pytest.mark.parametrize("margin", [0.005, "11%"])
@pytest.mark.parametrize("minimize", [False, True])
def test_a_margin_switches_to_an_arm_that_is_no_worse(margin, minimize):
    options = {"tolerance": None, "margin": margin, "minimize": minimize}
    assert decide(steady(14, A=135, B=135), **options).best == "B"
    assert decide(steady(14, A=135, B=150 if minimize else 120), **options).best == "A"
    assert "it is not worse by" in decide(steady(14, A=135, B=135), **options)._repr_html_()


def test_one_large_order_is_named_and_can_be_capped(rng):
    export = made_up.revenue(rng, 0.25)
    export.loc[export.index[export.variant == "A"][5], "revenue"] = 25_000
    state = decide(export, tolerance="10%")
    assert row_of(state, "B").relative < -0.05
    assert re.search(r"25,000, in A, makes 9\d% of the variance.*cap=\"99.9%\"", notes(state))
    for cap in ("99.9%", 1000):
        most = 1000 if cap == 1000 else export.revenue[export.revenue > 0].quantile(0.999, "lower")
        a, b = export.revenue.clip(upper=most).groupby(export.variant, observed=True).mean()
        assert row_of(decide(export, tolerance="10%", cap=cap), "B").relative == pytest.approx(
            b / a - 1
        )


def test_a_cap_that_falls_does_not_make_another_test():
    export = pd.DataFrame({"day": np.repeat([1, 2, 3], 200), "variant": [*"AB"] * 300})
    export["revenue"] = np.arange(600.0, 0, -1)
    for day in (2, 3):
        state = decide(
            export[export.day <= day], reward="revenue", cap="90%", tolerance=1, plan="plan.json"
        )
    assert state.rounds_used == 3


def test_a_further_metric_is_shown_and_never_decides(tune):
    export = steady(9, A=135, B=190).assign(refunds=[30, 90] * 9)
    said(tune, export, "--successes=conversions")
    words = tune("decide", "test.csv", "--also", "refunds:count", "--report", "page.html").words
    assert words.startswith("Switch from A to B")
    assert re.search(r"B refunds 3.00% against 1.00% \+200.0% \+1\d\d.\d% to \+2\d\d.\d%", words)
    assert "Other metrics" in Path("page.html").read_text(encoding="utf-8")


def test_a_log_of_events_counts_the_users_who_had_one():
    rows = [("2026-03-01", k, "AB"[k % 2], "view") for k in range(200)]
    rows += [("2026-03-02", k, "AB"[k % 2], "click") for k in [*range(20), *range(1, 100, 2)]]
    export = pd.DataFrame(rows, columns=["date", "user_id", "variant", "event"])
    with pytest.raises(Question) as asked:
        decide(export)
    assert asked.value.choices == [{"event": "click"}, {"event": "view"}]
    state = decide(export, event="click", plan="plan.json")
    assert [row_of(state, arm).mean for arm in "AB"] == pytest.approx([0.1, 0.5])
    assert (state.rounds_used, state.last_round) == (2, "2026-03-02")
    assert tuner.decide(export, plan="plan.json") == state


def test_a_wait_of_years_says_what_to_change():
    html = decide(steady(8, 300, A=14, B=14), tolerance=0.001)._repr_html_()
    assert re.search(r"a tolerance of [\d.]{1,4} points, or [\d,]+ times", html)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"margin": "2%"}, "Give either"),
        ({"tolerance": None, "margin": "2%", "control": "-"}, "margin is measured against"),
        ({"tolerance": None, "margin": "100%"}, "below 100%"),
        ({"cap": 500}, "needs a row for each user"),
        ({"skip_day": "2026-01-01"}, "runs from 1 to 3"),
        ({"counted": "twice"}, "once"),
        ({"min_days": 0}, "min_days"),
        ({"event": "click"}, "has the event 'click'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(tuner.InputError, match=message):
        decide(steady(3, A=135, B=140), **options)


def test_a_single_look_says_that_its_lift_is_not_corrected(tune):
    export = steady(14, 10_000, A=450, B=550)
    export["refunds"] = export.variant.map({"A": 20, "B": 30})
    export.to_csv("once.csv", index=False)
    options = "--control=A", "--tolerance=10%", "--counted=once", "--also=refunds:count"
    words = tune("decide", "once.csv", *options).words
    assert "That is the measured lift." in words
    assert "B refunds 0.30% against 0.20%" in words


def returning_users(rng, arm_of):
    """A third of 6,000 users come back daily. `arm_of` takes each one's bucket, and the day."""
    first, bucket, returns = np.arange(6000) % 10, rng.random(6000), rng.random(6000) < 1 / 3
    rows = [
        (day + 1, user, arm_of(bucket[user], day), rng.exponential())
        for day in range(10)
        for user in np.flatnonzero((first == day) | ((first < day) & returns))
    ]
    return dated(pd.DataFrame(rows, columns=["day", "user_id", "variant", "revenue"]))


def test_a_ramp_that_moves_returning_users_one_way_is_refused(rng):
    export = returning_users(rng, lambda bucket, day: "AB"[int(bucket < (0.1 if day < 4 else 0.5))])
    options = {"tolerance": "10%", "combine": "sum", "uneven_split": True}
    with pytest.raises(tuner.InputError, match=r"began in A .* against 0\.0% in B"):
        decide(export, **options)
    export["variant"] = export.groupby("user_id").variant.transform("first")
    lift = row_of(decide(export, **options), "B")
    assert lift.low < 0 < lift.high  # The arms are equal.


@pytest.mark.parametrize("cause", ["a stopped arm", "a few random errors"])
def test_users_who_move_to_all_arms_alike_are_left_out(rng, cause):
    def arm_of(bucket, day):
        if cause == "a stopped arm" and day < 4 and bucket > 2 / 3:
            return "C"
        return "AB"[(int(bucket * 1000) + (cause != "a stopped arm" and rng.random() < 0.01)) % 2]

    options = {"tolerance": "10%", "combine": "sum", "uneven_split": True}
    state = decide(returning_users(rng, arm_of), **options)
    assert any("in more than one arm" in note for note in state.notes)
