"""The algorithms as their definitions read: no trees, no tables, nothing remembered."""

import itertools
from math import ceil, inf, log, sqrt

from scipy.optimize import brentq, minimize_scalar
from scipy.special import ndtr, ndtri, rel_entr

from tuner.core import streams


class Capped(Exception):
    pass


class Bandit:
    def __init__(self, n, tolerance, cap, reward, own_stream):
        self.n, self.tau, self._cap, self._reward = n, tolerance, cap, reward
        self.own_stream = own_stream
        self.T, self._sums, self.order = [0] * n, [0.0] * n, []

    def pull(self, i):
        if len(self.order) == self._cap:
            raise Capped
        reward = self._reward(i)
        self._sums[i] += reward
        self.T[i] += 1
        self.order.append(i)
        return reward

    def pull_each(self, times, arms=None):
        """Returns each arm's mean over these pulls alone."""
        sums = dict.fromkeys(arms or range(self.n), 0.0)
        for _ in range(times):
            for i in sums:
                sums[i] += self.pull(i)
        return {i: total / times for i, total in sums.items()}

    def m(self, i):
        return self._sums[i] / self.T[i]

    def best(self, key=None, but=None, among=None):
        """Python's max keeps the first of equals, which is the lowest index."""
        return max((i for i in among or range(self.n) if i != but), key=key or self.m)


def run(name, bandit, parameters):
    """The arms that it pulls, and its answer, or None if it is capped."""
    try:
        answer = globals()[name](bandit, parameters)
    except Capped:
        answer = None
    return bandit.order, answer


def gap(p, T):
    shapes = {
        "polynomial": T ** -p["gap_exponent"],
        "elimination": sqrt(log(T + 1) / T),
        "iterated_log": sqrt(log(log(T + 2)) / T),
        "exponential": 2.0**-T,
    }
    return 2 * p["sigma"] * p["gap_scale"] * shapes[p["gap_function"]]


def need(b, p, first, second):
    D = (b.m(first) - b.m(second) + b.tau) / (2 * p["sigma"])
    return p["tail_scale"] * D ** -p["tail_exponent"] if D > 0 else inf


def tail_stop(b, p, among=None):
    first = b.best(among=among)
    second = b.best(but=first, among=among)
    return p["tail_stop"] and min(b.T[first], b.T[second]) > need(b, p, first, second)


def heuristic(b, p):
    b.pull_each(p["warmup"])
    first = second = None
    c1 = c2 = 0
    while True:
        old_first, old_second = first, second
        first = b.best()
        second = b.best(but=first)
        rival = b.best(lambda i: b.m(i) + gap(p, b.T[i]), but=first)
        c1 = c1 + 1 if first == old_first else 0
        c2 = c2 + 1 if second == old_second else 0
        needed = need(b, p, first, second)
        if b.m(first) - gap(p, b.T[first]) + b.tau > b.m(rival) + gap(p, b.T[rival]):
            return first
        if tail_stop(b, p) or (p["tail_stop"] and p["dynamic_tail"] and min(c1, c2) > needed):
            return first
        b.pull(rival)
        if not (p["demand_sampling"] and b.T[first] > needed):
            b.pull(first)


def lil_ucb(b, p):
    e, sigma = p["epsilon"], p["sigma"]

    def radius(i, union=1):
        logs = log(union * log((1 + e) * b.T[i] + 2) / p["delta"])
        return (1 + sqrt(e)) * sqrt(2 * sigma**2 * (1 + e) * logs / b.T[i])

    def index(i):
        return b.m(i) + (gap(p, b.T[i]) if p["gap_function"] else (1 + p["beta"]) * radius(i))

    b.pull_each(1)
    ratio = p["lambda"] + p["lambda_arms"] / b.n
    while not any(1 + ratio * (sum(b.T) - T) <= T for T in b.T):
        first = b.best()
        highest = max(b.m(j) + radius(j, 2 * b.n) for j in range(b.n) if j != first)
        if p["ls_stop"] and b.m(first) - radius(first, 2 * b.n) + b.tau >= highest:
            return first
        if tail_stop(b, p):
            return first
        b.pull(b.best(index))
    return b.best(lambda i: b.T[i])


def uniform(b, p):
    e = p["epsilon"] / (2 * p["sigma"])
    b.pull_each(ceil(p["sample_scale"] * (p["pulls"] or 4 / e**2 * log(2 * b.n / p["delta"]))))
    return b.best()


def halving(b, survivors, e, delta, scale):
    e, delta = e / 4, delta / 2
    while len(survivors) > 1:
        means = b.pull_each(ceil(scale * 4 / e**2 * log(3 / delta)), survivors)
        ranked = sorted(survivors, key=lambda i: -means[i])
        survivors = sorted(ranked[: ceil(len(survivors) / 2)])
        e, delta = 0.75 * e, delta / 2
    return survivors[0]


def median_elimination(b, p):
    return halving(b, range(b.n), p["epsilon"] / (2 * p["sigma"]), p["delta"], p["sample_scale"])


def exponential_gap(b, p):
    survivors, u, scale = range(b.n), 2 * p["sigma"], p["sample_scale"]
    for r in itertools.count(1):
        e, delta = 2**-r / 4, p["delta"] / (50 * r**3)
        means = b.pull_each(ceil(scale * 2 / e**2 * log(2 / delta)), survivors)
        reference = halving(b, survivors, e / 2, delta, scale)
        survivors = [i for i in survivors if means[i] >= means[reference] - u * e]
        if len(survivors) == 1 or u * e <= b.tau / 2:
            break
    return reference


def successive_elimination(b, p):
    survivors = range(b.n)
    for r in itertools.count(1):
        b.pull_each(1, survivors)
        first = b.best(among=survivors)
        if tail_stop(b, p, survivors):
            break
        own = 2 * p["sigma"] * p["gap_scale"] * sqrt(log(p["c"] * b.n * r**2 / p["delta"]) / r)
        alpha = gap(p, r) if p["gap_function"] else own
        survivors = [i for i in survivors if i == first or b.m(first) - b.m(i) + b.tau < 2 * alpha]
        if len(survivors) <= p["survivors"]:
            break
    return first


def lucb(b, p):
    def radius(i):
        logs = log(1.25 * b.n * r**4 / p["delta"])
        own = 2 * p["sigma"] * p["gap_scale"] * sqrt(logs / (2 * b.T[i]))
        return gap(p, b.T[i]) if p["gap_function"] else own

    b.pull_each(1)
    r = 0
    while True:
        r += 1
        first = b.best()
        rival = b.best(lambda i: b.m(i) + radius(i), but=first)
        if b.m(first) - radius(first) + b.tau > b.m(rival) + radius(rival) or tail_stop(b, p):
            return first
        b.pull_each(1, [first, rival])


def kl(p, q):
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)


def threshold(b, p):
    t = sum(b.T)
    inside = 2 * t * (b.n - 1) if p["threshold"] == "proven" else 1 + log(t)
    return p["threshold_scale"] * log(inside / p["delta"])


def ratio(b, p, first, j, T_first, T_j):
    if p["divergence"] == "gaussian":
        return (b.m(first) - b.m(j) + b.tau) ** 2 / (2 * p["sigma"] ** 2 * (1 / T_first + 1 / T_j))

    def cost(x):
        return T_first * kl(b.m(first), x) + T_j * kl(b.m(j), x + b.tau)

    inner = minimize_scalar(cost, bounds=(0, 1 - b.tau), options={"xatol": 1e-12}).fun
    return min(inner, cost(0), cost(1 - b.tau))


def ratios(b, p, first):
    return {j: ratio(b, p, first, j, b.T[first], b.T[j]) for j in range(b.n) if j != first}


def top_two(b, p):
    b.pull_each(p["warmup"])
    leader_rounds = 0
    for r in itertools.count(1):
        first = b.best()
        W = ratios(b, p, first)
        if min(W.values()) > threshold(b, p):
            break
        if leader_rounds < p["leader_share"] * r:
            leader_rounds += 1
            b.pull(first)
        else:
            b.pull(min((round(W[j] + log(b.T[j]), 10), j) for j in W)[1])
    return first


def top_two_thompson(b, p):
    def variance(i):
        return p["sigma"] ** 2 / b.T[i]

    def chances(i):
        return {
            j: ndtr((b.m(j) - b.m(i) - b.tau) / sqrt(variance(i) + variance(j)))
            for j in range(b.n)
            if j != i
        }

    def draw():
        """From every posterior, and three uniform numbers."""
        key = b.own_stream()
        drawn = [b.m(i) + sqrt(variance(i)) * streams.normal(key, i) for i in range(b.n)]
        return drawn, [streams.uniform(key, b.n + k) for k in range(3)]

    def challenger(i):
        chance = chances(i)
        risk = sum(chance.values())
        for _ in range(32):
            drawn, (which, how_far, keep) = draw()
            if risk < 1:
                sums = zip(chance, itertools.accumulate(chance.values()), strict=True)
                j = next(j for j, total in sums if total > which * risk)
                both = variance(i) + variance(j)
                wanted = b.m(j) - b.m(i) - sqrt(both) * ndtri(how_far * chance[j])
                move = (wanted - drawn[j] + drawn[i]) / both
                drawn[i], drawn[j] = drawn[i] - move * variance(i), drawn[j] + move * variance(j)
            ahead = sum(x > drawn[i] + b.tau for x in drawn)
            if ahead and (risk >= 1 or keep < 1 / ahead):
                break
        return b.best(drawn.__getitem__, but=i)

    b.pull_each(p["warmup"])
    while sum(chances(b.best()).values()) > p["delta"]:
        drawn, (coin, _, _) = draw()
        leader = b.best(drawn.__getitem__)
        b.pull(leader if coin < p["leader_share"] else challenger(leader))
    return b.best()


def gaussian_weights(b, first):
    """At the optimum, all W(j) are equal, and w_first² is the sum of the other squares."""
    squares = {j: (b.m(first) - b.m(j) + b.tau) ** 2 for j in range(b.n) if j != first}
    if (least := min(squares.values())) == 0:
        shares = [1.0 * (b.m(j) == b.m(first)) for j in range(b.n)]
    else:
        y = brentq(
            lambda y: sum((y / (s / least - y)) ** 2 for s in squares.values()) - 1,
            *(0, 0.51),
            xtol=1e-15,
        )
        shares = [1 if j == first else y / (squares[j] / least - y) for j in range(b.n)]
    return [share / sum(shares) for share in shares]


def track_and_stop(b, p):
    b.pull_each(1)
    while min(ratios(b, p, first := b.best()).values()) <= threshold(b, p):
        t, rarest = sum(b.T), b.best(lambda i: -b.T[i])
        deficits = [t * w - T for w, T in zip(gaussian_weights(b, first), b.T, strict=True)]
        behind = next(i for i, deficit in enumerate(deficits) if deficit > max(deficits) - 1e-6)
        b.pull(rarest if b.T[rarest] < sqrt(t) - b.n / 2 else behind)
    return first


def kl_bound(b, p, i, end):
    """The bound of arm `i` on the side of `end`, which is 0 or 1."""
    edge, level = abs(end - 1e-15), threshold(b, p) / b.T[i]
    if kl(b.m(i), edge) <= level:
        return end
    return brentq(lambda q: kl(b.m(i), q) - level, b.m(i), edge, xtol=1e-15)


def kl_lucb(b, p):
    b.pull_each(1)
    while True:
        first = b.best()
        rival = b.best(lambda i: kl_bound(b, p, i, 1), but=first)
        if kl_bound(b, p, first, 0) + b.tau > kl_bound(b, p, rival, 1):
            return first
        b.pull_each(1, [first, rival])


def kl_racing(b, p):
    survivors = list(range(b.n))
    while len(survivors) > 1:
        b.pull_each(1, survivors)
        first = b.best(among=survivors)
        worst = b.best(lambda i: -b.m(i), but=first, among=survivors)
        if kl_bound(b, p, worst, 1) < kl_bound(b, p, first, 0) + b.tau:
            survivors.remove(worst)
    return survivors[0]
