"""`challenge` as its exported formulas define it, with nothing kept that can be worked out anew."""

import math

import numpy as np


def challenge(p, table, clocks, tau, per_arm, top=1, control=None):
    """The survivors, the round after which each arm was dropped, and the items that each met."""
    (n, N), clocks = table.shape, clocks.copy()
    failed, x = np.isinf(table), np.minimum(table, 1)
    met, dropped_in = [[] for _ in range(n)], [0] * n

    def sure(i):
        return sum(x[i, j] for j in met[i]) - failed[i, met[i]].sum()

    scouts, rounds = list(range(n)), 0
    while len(scouts) > top:
        size = math.ceil(p["first_items"] * p["growth"] ** rounds)
        for i in scouts:
            met[i] = list(range(min(len(met[i]) + size, N)))
        scouts = sorted(scouts, key=lambda i: (-sure(i), i))[: max(math.ceil(len(scouts) / 2), top)]
        rounds += 1
    scouted = [len(items) for items in met]
    for i in scouts:
        met[i] = list(range(N))
    left, wealth, estimate = scouts + [i for i in range(n) if i not in scouts], [1.0] * n, [0.0] * n

    def goal(i):
        return bar + tau * N * (i != control)

    def is_enough(i):
        own = wealth[i]
        for j in range(scouted[i]):
            if (m := (goal(i) - x[i, :j].sum()) / (N - j)) >= 1:
                break
            own *= 1 - p["scouting_stake"] + p["scouting_stake"] * (1 - x[i, j]) / (1 - m)
        share = 1 / top if control is None else 1 / n if i == control else 1 - 1 / n
        return own >= 1 / (p["delta"] * share)

    while True:
        rounds += 1
        complete = [i for i in left if len(met[i]) == N]
        incumbents = sorted(complete, key=lambda i: (-sure(i), i != control))[:top]
        bar, r = sure(incumbents[-1]), x[incumbents[-1]]
        rivals = []
        for i in (i for i in left if i not in incumbents):
            total, rest = x[i, met[i]].sum(), N - len(met[i])
            if len(met[i]) == scouted[i]:
                estimate[i] = bar + N * (total - r[met[i]].sum() - 1) / (len(met[i]) + 5)
            is_hopeless = total + rest < goal(i) + (-1e-9 if i == control else 1e-9)
            if (is_hopeless or is_enough(i)) and not (rest and estimate[i] > bar):
                dropped_in[i] = rounds
            else:
                rivals.append(i)
        left = incumbents + sorted(rivals, key=lambda i: (len(met[i]) == N, -estimate[i], i))
        playing = [i for i in left[top : top + p["rivals"]] if len(met[i]) < N]
        if not playing:
            return left, dropped_in, met

        forecasts = [_forecast(x, met, i, incumbents[-1]) for i in playing]
        for i, f in zip(playing, forecasts, strict=True):
            v = (f + p["floor"]) * (1 - f + p["floor"])
            w = np.sqrt((1 - f + p["floor"]) * (1 - p["tilt"] + p["tilt"] * f + p["floor"]))
            phi = (0.5 + ((x[i] - f)[met[i]] ** 2).sum()) / (0.5 + v[met[i]].sum())
            unmet = [j for j in range(N) if j not in met[i]]
            steepest = ((1 - f) / w)[unmet].max()
            for _ in range(min(per_arm, len(unmet))):
                j = min(unmet, key=lambda j, i=i, w=w: clocks[i, j] / w[j])
                clocks[i] -= clocks[i, j] / w[j] * w
                q, g = w / w[unmet].sum(), goal(i) - x[i, met[i]].sum() - f[unmet].sum()
                variance = phi * (v / q)[unmet].sum()
                h = max(g, p["least_gap"] * math.sqrt(variance / (len(met[i]) + 1)))
                stake, risk = p["boldness"] * h / (variance + h * h), steepest * w[unmet].sum() - g
                stake = min(stake, 0.85 / risk) if risk > 0 else stake
                if not is_enough(i):
                    wealth[i] *= 1 + stake * (g - (x[i, j] - f[j]) / q[j])
                unmet.remove(j)
                met[i].append(j)
            estimate[i] = x[i, met[i]].sum() + f[unmet].sum()


def _forecast(x, met, i, incumbent):
    mean, is_known = x[incumbent].mean(), np.zeros(x.shape, bool)
    for k in set(range(len(x))) - {i, incumbent}:
        is_known[k, met[k]] = True
    r = x[incumbent] - mean
    ease = (((x - mean) * is_known).sum(axis=0) + 1.5 * 0.6 * r) / (is_known.sum(axis=0) + 1.5)
    features, penalty = np.transpose([np.ones(len(r)), r, ease]), np.diag([5, 0.8, 0.8])
    own, y = features[met[i]], x[i, met[i]] - mean
    slopes = np.linalg.solve(own.T @ own + penalty, own.T @ y + penalty @ [0, 0.1, 0.8])
    return np.clip(mean + features @ slopes, 0, 1)
