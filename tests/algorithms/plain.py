"""The algorithms as their definitions read: no trees, no tables, nothing remembered."""

import itertools
from math import inf, log, sqrt


class Capped(Exception):
    pass


class Bandit:
    def __init__(self, n, tolerance, cap, reward):
        self.n, self.tau, self._cap, self._reward = n, tolerance, cap, reward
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
        for _ in range(times):
            for i in arms or range(self.n):
                self.pull(i)

    def m(self, i):
        return self._sums[i] / self.T[i]

    def best(self, key=None, but=None, among=None):
        """Python's max keeps the first of equals, which is the lowest index."""
        return max((i for i in among or range(self.n) if i != but), key=key or self.m)


def gap(p, T):
    return 2 * p["sigma"] * p["gap_scale"] * T ** -p["gap_exponent"]


def need(b, p, first, second):
    D = (b.m(first) - b.m(second) + b.tau) / (2 * p["sigma"])
    return p["tail_scale"] * D ** -p["tail_exponent"] if D > 0 else inf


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
        if p["tail_stop"] and b.T[first] > needed and b.T[second] > needed:
            return first
        if p["tail_stop"] and p["dynamic_tail"] and c1 > needed and c2 > needed:
            return first
        b.pull(rival)
        if not (p["demand_sampling"] and b.T[first] > needed):
            b.pull(first)


def lil_ucb(b, p):
    e, sigma = p["epsilon"], p["sigma"]

    def index(i):
        radius = sqrt(2 * sigma**2 * (1 + e) * log(log((1 + e) * b.T[i] + 2) / p["delta"]) / b.T[i])
        return b.m(i) + (1 + p["beta"]) * (1 + sqrt(e)) * radius

    b.pull_each(1)
    ratio = p["lambda"] + p["lambda_arms"] / b.n
    while not any(1 + ratio * (sum(b.T) - T) <= T for T in b.T):
        b.pull(b.best(index))
    return b.best(lambda i: b.T[i])


def threshold(b, p):
    return p["threshold_scale"] * log((1 + log(sum(b.T))) / p["delta"])


def ratios(b, p, first):
    """W(j) for every arm but first."""
    return {
        j: (b.m(first) - b.m(j) + b.tau) ** 2
        / (2 * p["sigma"] ** 2 * (1 / b.T[first] + 1 / b.T[j]))
        for j in range(b.n)
        if j != first
    }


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
            b.pull(min((W[j] + log(b.T[j]), j) for j in W)[1])
    return first
