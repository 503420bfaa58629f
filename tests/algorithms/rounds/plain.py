"""The rules for rounds as their definitions read, on a record of all that was seen.

`draw(i, start, stop)` gives arm i's samples between those two counts.
"""

import math
from itertools import permutations

import numpy as np


class Race:
    def __init__(self, p, n, tau, draw, rounds, items=math.inf, top=1, control=None):
        self.terms, per_arm, multiple_of = rounds, rounds.per_arm, rounds.multiple_of
        self.p, self.n, self.tau, self.draw, self.per_arm = p, n, tau, draw, per_arm
        self.items, self.top, self.control, self.multiple_of = items, top, control, multiple_of
        self.left, self.seen, self.dropped_in = list(range(n)), [[] for _ in range(n)], [0] * n
        self.rounds = self.each = self.spent = 0

    def play(self, goal=math.inf):
        """Up to the next chance to drop. False if the budget or the items ran out first."""
        while True:
            affordable = ((self.p["budget"] or 10**18) - self.spent) // len(self.left)
            to_goal = goal - self.each if goal > self.each else math.inf
            size = int(min(self.per_arm, self.items - self.each, affordable, to_goal))
            if not size:
                return False
            for i in self.left:
                self.seen[i].append(self.draw(i, self.each, self.each + size))
            self.rounds, self.each = self.rounds + 1, self.each + size
            self.spent += size * len(self.left)
            self.left.sort(key=lambda i: (-self.mean(i), i))
            if self.rounds % self.multiple_of == 0 and self.rounds >= self.terms.min_rounds:
                return True

    def mean(self, i):
        head_start = self.p["head_start"] * self.tau * (i == self.control)
        return np.concatenate(self.seen[i]).mean() + head_start

    def variance(self, i, j):
        rounds = list(zip(self.seen[i], self.seen[j], strict=True))
        if self.items < math.inf:
            squares = self.each * np.concatenate([x - y for x, y in rounds]).var()
        else:  # unpaired within a round, so the two arms' noise adds up
            d = np.concatenate([x - y for x, y in rounds]).mean()
            squares = sum(
                len(x) * (x.var() + y.var() + (x.mean() - y.mean() - d) ** 2) for x, y in rounds
            )
        prior = self.p["prior"] * self.p["sigma"] ** 2 * (1 if self.items < math.inf else 2)
        return (squares + prior) / (self.each - 1 + self.p["prior"])

    def swing(self, i, j):
        if not self.terms.swings or self.items < math.inf or (k := self.rounds - 1) < 1:
            return 1
        rounds = list(zip(self.seen[i], self.seen[j], strict=True))
        d = np.concatenate([x - y for x, y in rounds]).mean()
        between = sum(len(x) * (x.mean() - y.mean() - d) ** 2 for x, y in rounds)
        within = sum(len(x) * (x.var() + y.var()) for x, y in rounds)
        f = between / k / ((between + within) / (self.each - 1))
        return f * (1 + 4 / k) if f > 1 + 1.5 * math.sqrt(2 / k) else 1

    def leeway(self, ahead, behind):
        h = self.p["head_start"]
        return self.tau * (h if ahead == self.control else 1 - h if behind == self.control else 1)

    def drop(self, arms):
        for i in sorted(arms, key=lambda i: i == self.control):
            if not (i == self.control and self.terms.keep_control and len(self.left) > 2):
                self.left.remove(i)
                self.dropped_in[i] = self.rounds

    def keep(self, best):
        for i in self.left[:0:-1]:
            self.drop([i] if len(self.left) > best else [])
        self.drop(self.left[best:])

    def answer(self):
        self.drop(self.left[self.top :])
        return self.left, self.dropped_in, self.spent


def racing(race):
    p, unit = race.p, race.tau or 2 * race.p["sigma"]

    def is_behind(leader, i):
        variance = race.swing(leader, i) * race.variance(leader, i)
        se = math.sqrt(variance / race.each * (1 - race.each / race.items))
        d = race.mean(leader) - race.mean(i) + p["slack"] * race.leeway(leader, i)
        return d > p["gap_scale"] * unit * (se / unit) ** (2 * p["gap_exponent"])

    while len(race.left) > race.top and race.play():
        if race.rounds >= p["warmup"]:
            race.drop(i for i in race.left[race.top :] if is_behind(race.left[race.top - 1], i))
    return race.answer()


def kn(race):
    p, s2 = race.p, None

    def margin(i, j):
        tau = min(race.leeway(i, j), race.leeway(j, i))
        return max(0, race.swing(i, j) * h2 * s2[i, j] / (2 * tau * race.each) - tau / 2)

    def beaten(i):
        return sum(race.mean(j) - race.mean(i) > margin(i, j) for j in race.left if j != i)

    while len(race.left) > race.top and race.play(p["warmup"]):
        if race.each < p["warmup"]:
            continue
        if s2 is None:
            s2, n0 = {pair: race.variance(*pair) for pair in permutations(race.left, 2)}, race.each
            h2 = (n0 - 1) * ((2 * p["delta"] / (race.n - 1)) ** (-2 / (n0 - 1)) - 1)
        race.drop(i for i in race.left if beaten(i) >= race.top)
        if not any(margin(i, j) for i, j in permutations(race.left, 2)):
            break
    return race.answer()


def even_split(race):
    while race.rounds < race.p["rounds"] and race.play():
        pass
    return race.answer()


def _in_phases(race, phases):
    """Each is (survivors, the samples of each at its end)."""

    def scaled(factor):
        return [(m, min(max(math.ceil(factor * x), 1), race.items)) for m, x in phases]

    def is_too_dear(factor):
        survivors, samples = np.transpose(scaled(factor))
        return survivors @ np.diff(samples, prepend=0) > race.p["budget"]

    factor = 1
    if phases[-1][1] > race.items:
        steps = [k / x * (1 - 1e-12) for _, x in phases for k in range(1, race.items + 1)]
        factor = max(x for x in steps if not is_too_dear(x))
    for survivors, samples in scaled(factor):
        race.keep(survivors)
        while race.each < samples:
            if not race.play(samples):
                return race.answer()
    return race.answer()


def successive_halving(race):
    count, left, samples, phases = math.ceil(math.log2(race.n / race.top)), race.n, 0, []
    for _ in range(count):
        samples += race.p["budget"] // (count * left)
        phases.append((left, samples))
        left = math.ceil(left / 2)
    return _in_phases(race, phases)


def successive_rejects(race):
    n, budget = race.n, race.p["budget"]
    log_bar = 1 / (race.top + 1) * race.top + sum(1 / i for i in range(race.top + 1, n + 1))
    return _in_phases(race, [(m, (budget - n) / (log_bar * m)) for m in range(n, race.top, -1)])
