import datetime

import numpy as np
import pandas as pd
import pytest

from tuner.tables.formats import read
from tuner.tables.timeline import timeline


def of(cells, by_day):
    return timeline(read(pd.DataFrame({"date": cells})), "date", by_day)


@pytest.mark.parametrize(
    "rounds",
    [
        ["29/02/2024", "01/03/2024", "02/03/2024"],
        ["2/29/24", "3/1/24", "3/2/24"],
        ["mar. 31 mars 2026", "mer. 1 avril 2026", "jeu. 2 avril 2026"],
        ["Day 9", "Day 10", "Day 11"],
        ["-1", "0", "1"],
        ["9.0", "10.0", "11.0"],
        ["Dec 2025", "Jan 2026", "Feb 2026", "März 2026"],
        ["2025-12", "2026-01", "2026-02"],
        ["12/2025", "01/2026", "02/2026"],
        ["2026-W52", "2026-W53", "2027-W01"],
        ["2025-W52", "2026-W01", "2026-W02"],
        ["2026-10-25T01:00+02:00", "2026-10-25T02:00+02:00", "2026-10-25T02:00+01:00"],
        ["2026-03-02 09:00 EST", "2026-03-02 10:00 EST", "2026-03-02 11:00 EST"],
        ["3/2/2026 11:00 AM Europe/Berlin", "3/2/2026 1:00 PM Europe/Berlin"],
    ],
    ids=lambda rounds: rounds[0],
)
def test_rounds_stay_apart_in_order_and_without_gaps(rounds):
    found = of(rounds[::-1] * 2, by_day=False)
    assert (found.labels, found.after_gaps) == (rounds, [])
    assert found.places.tolist() == [*range(len(rounds))][::-1] * 2


def test_rounds_that_share_a_number_stay_apart():
    rounds = ["Day 1 am", "Day 1 pm", "Day 2 am"]
    assert of(rounds, by_day=True).labels == rounds
    assert of(["Day 1", "day 01", "1", "2"], by_day=True).places.tolist() == [0, 0, 0, 1]


def test_weeks_go_on_into_the_new_year():
    found = timeline(read(pd.DataFrame({"week": [1, 2, 51, 52]})), "week", False)
    assert (found.labels, found.after_gaps) == (["51", "52", "1", "2"], [])


def test_a_spreadsheets_serial_numbers_have_their_days_and_weekdays():
    found = of([46083.25, 46083.75, 46084.5], by_day=True)  # Monday, the 2nd of March 2026
    assert (found.places.tolist(), (found.days % 7).tolist()) == ([0, 0, 1], [0, 1])


@pytest.mark.parametrize("by_day", [False, True])
@pytest.mark.parametrize(
    "stamps",
    [
        ["2026-03-28T00:00+01:00", "2026-03-29T00:00+01:00", "2026-03-30T00:00+02:00"],
        ["2026-03-28T00:00Z", "2026-03-29T00:00Z", "2026-03-29T23:00Z"],
        ["Mar 28, 2026 12:00 AM PST", "Mar 29, 2026 12:00 AM PST", "Mar 30, 2026 12:00 AM PDT"],
    ],
)
def test_midnight_is_of_its_own_day_through_summer_time(stamps, by_day):
    assert (of(stamps, by_day).days % 7).tolist() == [5, 6, 0]  # from a Saturday


@pytest.mark.parametrize("form", ["%FT%T+09:00", "%d/%m/%Y %H:%M:%S", 1, 1000, 10**6])
def test_many_times_count_as_their_days(form):
    start = datetime.datetime(2026, 2, 27, tzinfo=datetime.UTC)
    times = [start + datetime.timedelta(seconds=96 * k) for k in range(2700)]
    is_text = isinstance(form, str)
    found = of([x.strftime(form) if is_text else int(x.timestamp()) * form for x in times], True)
    assert np.bincount(found.places).tolist() == [900] * 3
    assert found.days[0] % 7 == 4
