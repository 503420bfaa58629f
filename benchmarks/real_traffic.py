"""Made-up traffic with the habits of the real kind, and the shipped rules certified on it.

An arm's history is an array of (days, 3): the count, sum and sum of squares of everybody's results
up to each day. Many tests are played at once, through the comparison and the boundary of `decide`.
"""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy.stats import beta

from benchmarks.common import Rows
from tuner.api.rule_making import KINDS
from tuner.live.totals.boundary import Boundary
from tuner.live.totals.comparison import PairComparison
from tuner.live.totals.guardrails import Excess
from tuner.live.totals.look import HARM, USUAL_DAYS
from tuner.live.totals.options import Size
from tuner.space import daily_rules

Rng = np.random.Generator

DAYS, FIRST_DAY = 150, 7
_POOL = 10_000  # histories, from which each test draws its arms
_GROUP, _GROUPS = 50, 1000  # users in each, and how many
_LONGEST_DELAY = 30  # days
_CONFIDENCE = 0.99


def revenue(rng: Rng, histories: int, a_day: int) -> np.ndarray:
    """Everybody comes once, 3% buy, and an order is log-normal with σ 1.5."""
    orders = rng.binomial(a_day, 0.03, (histories, DAYS))
    # A day's orders are a stretch of one long list, since it is quick to add those up.
    starts = rng.integers(0, len(_orders()) - orders.max(), orders.shape)
    sums = _orders()[starts + orders] - _orders()[starts]
    return np.dstack([np.full(orders.shape, a_day), sums]).cumsum(axis=1)


@functools.cache
def _orders() -> np.ndarray:
    amounts = np.random.default_rng(0).lognormal(0, 1.5, 10_000_000)
    return np.column_stack([amounts, amounts**2]).cumsum(axis=0)


def spending(rng: Rng, users: int, days: int = DAYS) -> tuple[np.ndarray, np.ndarray]:
    """Return, by user and day, whether they have come yet and what they have spent so far.

    Each returns at a rate of their own, and buys on 3 visits of 10.
    """
    visits = rng.random((users, days)) < rng.beta(2, 8, (users, 1))
    spent = np.zeros((users, days))
    buys = visits & (rng.random((users, days)) < 0.3)
    spent[buys] = rng.lognormal(3, 0.8, buys.sum())
    return visits.cumsum(axis=1) > 0, spent.cumsum(axis=1)


def returning(rng: Rng, histories: int, users: int) -> np.ndarray:
    """A fixed crowd, of whom fewer and fewer are new, and whose totals grow."""
    drawn = rng.multinomial(users // _GROUP, np.ones(_GROUPS) / _GROUPS, histories)
    return (drawn @ _crowd()).reshape(histories, DAYS, 3)


@functools.cache
def _crowd() -> np.ndarray:
    """All arms draw from these groups of users, so that their true means are the same."""
    users = spending(np.random.default_rng(0), _GROUP * _GROUPS)
    has_come, spent = (x.reshape(_GROUPS, _GROUP, DAYS) for x in users)
    return np.dstack([x.sum(axis=1) for x in (has_come, spent, spent**2)]).reshape(_GROUPS, -1)


def converting(rng: Rng, histories: int, a_day: int, rate: float = 0.1) -> np.ndarray:
    """Users convert on their first day or for weeks after, so old ones keep adding results."""
    counts = a_day * np.arange(1, DAYS + 1)
    # Each day's users are shared out among the delays, and the last share never converts.
    shares = rate * np.diff(1 - 0.7 * 0.9 ** np.arange(_LONGEST_DELAY), prepend=0)
    cohorts = rng.multinomial(a_day, [*shares, 1 - shares.sum()], (min(histories, 2000) * DAYS))
    won = np.zeros((histories, DAYS + _LONGEST_DELAY))
    for day, own in enumerate(np.split(cohorts[:, :-1], DAYS)):
        won[:, day : day + _LONGEST_DELAY] += own[rng.permutation(histories) % len(own)]
    won = won[:, :DAYS].cumsum(axis=1)
    return np.dstack([np.broadcast_to(counts, won.shape), won, won])


class Traffic(NamedTuple):
    histories: Callable[[Rng, int, float, bool], np.ndarray]  # so many, by a factor on the mean
    tolerance: float  # as a share
    are_rates: bool = False
    most_arms: int = 20


def _scaled(
    make: Callable[[Rng, int, int], np.ndarray], control: int, other: int
) -> Callable[..., np.ndarray]:
    def histories(rng: Rng, count: int, factor: float, is_control: bool) -> np.ndarray:
        return make(rng, count, control if is_control else other) * factor ** np.arange(3)

    return histories


TRAFFIC = {
    "revenue": Traffic(_scaled(revenue, 5000, 5000), 0.3),
    "revenue at 10 to 90": Traffic(_scaled(revenue, 1000, 9000), 0.3, most_arms=2),
    "revenue at 5 to 95": Traffic(_scaled(revenue, 1000, 19_000), 0.3, most_arms=2),
    "revenue at 90 to 10": Traffic(_scaled(revenue, 9000, 1000), 0.3, most_arms=2),
    "totals that grow": Traffic(_scaled(returning, 3000, 3000), 0.15),
    "late conversions": Traffic(lambda rng, n, x, _: converting(rng, n, 1500, 0.1 * x), 0.1, True),
}


def running_totals(histories: np.ndarray) -> np.ndarray:
    """Return the count, mean and variance in place of the sums."""
    counts, sums, squares = np.moveaxis(histories, -1, 0)
    return np.stack([counts, sums / counts, (squares - sums**2 / counts) / (counts - 1)], axis=-1)


@functools.cache
def pool(name: str, is_better: bool, is_control: bool, size: int = _POOL) -> np.ndarray:
    traffic, rng = TRAFFIC[name], np.random.default_rng([is_better, is_control])
    factor = 1 + traffic.tolerance * is_better
    return running_totals(traffic.histories(rng, size, factor, is_control)).astype(np.float32)


def played(
    rule: daily_rules.Config,
    traffic: Traffic,
    pools: list[np.ndarray],
    drawn: np.ndarray,
    days: Iterable[int] = range(1, DAYS + 1),
    is_margin: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each test's winner, or −1 if it is still open, and its last day.

    Test t gives arm a the history `pools[a][drawn[t, a]]`, and is looked at on these `days`. Arm 0
    is the control, if the rule has one. This is a twin of `Look` for many tests at once.
    """
    size = Size(traffic.tolerance / (1 + traffic.tolerance * is_margin), True)
    boundary, has_control = (
        Boundary(rule["parameters"], size, is_margin),
        rule.get("control", False),
    )
    is_alive, ends = np.ones(drawn.shape, bool), np.zeros(len(drawn), int)
    for day in days:
        if not len(tests := np.flatnonzero(is_alive.sum(axis=1) > 1)):
            break
        own = np.stack([x[drawn[tests, a], day - 1] for a, x in enumerate(pools)], axis=1).astype(
            float
        )
        alive, rows, ends[tests] = is_alive[tests], np.arange(len(tests)), day
        first = _against(own, 0 * rows if has_control else alive.argmax(axis=1), traffic)
        leads = boundary.lead(first, has_control)[0]
        if has_control:
            reach = first.critical_value(first.pairs * USUAL_DAYS / day, HARM / (len(pools) - 1))
            harm = Excess.of(first, Size(-size.value * is_margin, True), -1, reach)
            alive &= harm.amount <= harm.critical_value * harm.error
            leads[:, 0] = boundary.head_start
        if day >= FIRST_DAY:
            leaders = np.where(alive, leads, -np.inf).argmax(axis=1)
            is_beaten = boundary.verdict(_against(own, leaders, traffic), False) < 0
            if has_control:
                verdicts = boundary.verdict(first, True)
                is_beaten[leaders == 0] = verdicts[leaders == 0] < 0
                is_beaten[rows, leaders] = is_beaten[:, 0] = False
                is_last = (alive & ~is_beaten).sum(axis=1) == 2
                is_beaten[:, 0] = is_last & (verdicts[rows, leaders] > 0)
            is_beaten[rows, leaders] = False
            alive &= ~is_beaten
        is_alive[tests] = alive
    return np.where(is_alive.sum(axis=1) > 1, -1, is_alive.argmax(axis=1)), ends


def _against(own: np.ndarray, others: np.ndarray, traffic: Traffic) -> PairComparison:
    theirs = np.broadcast_to(own[np.arange(len(own)), others][:, None], own.shape)
    return PairComparison.of_running(np.stack([own, theirs]), traffic.are_rates)


def errors(
    rule: daily_rules.Config, name: str, tests: int, size: int = _POOL, **looks: object
) -> dict[str, float]:
    """With no better arm, how often it switches, and with one, how often it names another."""
    rng, arms, found = np.random.default_rng(0), daily_rules.arms_of(rule), {}
    for title, has_gain in [("false switches", False), ("misses", True)][not rule.get("control") :]:
        pools = [pool(name, has_gain and a == 1, a == 0, size) for a in range(arms)]
        if looks.get("is_margin"):  # B is worse by the margin, or as good as the control
            pools = [pool(name, True, True, size), pool(name, has_gain, False, size)]
        drawn = rng.integers(size, size=(tests, arms))
        winners, days = played(rule, TRAFFIC[name], pools, drawn, **looks)  # type: ignore[arg-type]
        wrong = int(np.sum((winners >= 0) & (winners != has_gain)))
        found |= {title: wrong / tests, "days": days.mean()}
        found["bound"] = max(found.get("bound", 0), beta.ppf(_CONFIDENCE, wrong + 1, tests - wrong))
        found["open"] = max(found.get("open", 0), np.mean(winners < 0))
    return found


def certify(names: Iterable[str] = TRAFFIC) -> Rows:
    """Each shipped rule, looked at daily. It holds if the 99% bound on both errors is below δ."""
    for name in names:
        for (delta, has_control), sizes in KINDS.items():
            for arms in (x for x in sizes if x <= TRAFFIC[name].most_arms):
                rule = daily_rules.shipped(arms, delta, has_control)
                assert rule
                tests = round((1000 if arms == 2 else 200) / delta / (2 if delta < 0.05 else 1))
                found = errors(rule, name, tests)
                row = {"traffic": name, "δ": delta, "control": has_control, "arms": arms}
                yield row | {
                    "tests": tests,
                    "false switches": np.nan,
                    **found,
                    "holds": found["bound"] <= delta,
                }
        pool.cache_clear()


def other_looks(tests: int = 20_000) -> Rows:
    """Two arms with a margin, with weekly looks, and with one look, among the tests it decides."""
    rule = daily_rules.shipped(2, 0.05, True)
    assert rule
    for name in TRAFFIC:
        yield {"traffic": name, "looks": "margin", **errors(rule, name, tests, is_margin=True)}
        weekly = errors(rule, name, tests, days=range(7, DAYS, 7))
        yield {"traffic": name, "looks": "weekly", **weekly}
        once = errors(rule, name, tests, days=[28])
        shares = {x: once[x] / (1 - once["open"]) for x in ("false switches", "misses")}
        yield {"traffic": name, "looks": "day 28 alone", **once, **shares}
        pool.cache_clear()
