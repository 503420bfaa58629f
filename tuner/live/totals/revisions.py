"""Tells whether today's export belongs to the test that a plan was made for.

The export is the user's file of results. By default the plan is stored beside it and named after
it, so a new test that is saved under the old file name would inherit the old test's advice. To
notice that, the plan keeps each arm's number of visitors and sum of results on the first days. They
need not match exactly, because conversions arrive late and figures get corrected.
"""

import numpy as np

from tuner.live.totals.data import RoundTotals
from tuner.live.totals.plan import Advice
from tuner.sampling.rounds.feed import COUNT, MEAN

_MOST_DAYS = 14  # A plan keeps the totals of at most this many days.


def first_rounds(totals: RoundTotals, rounds: int) -> dict[str, list[tuple[float, float]]]:
    """Return each arm's count and sum on its first days, of which `rounds` have been judged.

    The last judged day is left out, since it may not have been over. An export without dates is a
    single round, which is kept.
    """
    days = totals.uncapped[:rounds][: -1 if totals.is_dated else 1][:_MOST_DAYS].tolist()
    return {
        arm: [(day[place][COUNT], day[place][COUNT] * day[place][MEAN]) for day in days]
        for arm, place in totals.setup.places.items()
    }


def is_recognised(totals: RoundTotals, advice: Advice) -> bool:
    """Tell whether today's export seems to continue the test on which `advice` was given.

    It does if the first days of at least one arm are unchanged, or if all arms still have the same
    numbers of visitors on those days. Without dates, no arm's number of visitors may have fallen.
    An export is also accepted if there is nothing to compare it with.
    """
    today, seen = first_rounds(totals, advice.rounds), advice.first_rounds
    if not (arms := [x for x, own in today.items() if 0 < len(own) == len(seen.get(x, []))]):
        return True
    before, now = (np.array([figures[arm] for arm in arms]) for figures in (seen, today))
    is_same, has_grown = np.isclose(now, before), np.isclose(now, before) | (now > before)
    if not totals.is_dated:
        return bool(has_grown[..., COUNT].all())
    # Counts that vary by chance identify a test. A planned count, such as 3,000 a day, could recur
    # in another test, so it is accepted only if no day's results have fallen either.
    do_counts_vary = len(np.unique(now[..., COUNT])) > 1
    has_same_visitors = is_same[..., COUNT].all() and (do_counts_vary or has_grown.all())
    return bool(is_same.all(axis=(1, 2)).any() or has_same_visitors)
