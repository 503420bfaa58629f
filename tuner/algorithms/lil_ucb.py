"""lil'UCB (Jamieson, Malloy, Nowak and Bubeck 2014), with the paper's heuristic defaults."""

import math

from tuner.algorithms.base import Algorithm
from tuner.algorithms.parameters import SIGMA, Number
from tuner.algorithms.tournament import clear, enter, top, tree_size
from tuner.arrays import Floats
from tuner.compiling import inlined
from tuner.simulation.arms import (
    Arms,
    arm_count,
    best_mean,
    count,
    mean,
    pull,
    pull_each,
    total_pulls,
)


def lil_ucb(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    epsilon, beta, delta, lambda_, lambda_arms, sigma = parameters
    ratio = lambda_ + lambda_arms / arm_count(arms)

    if not pull_each(arms, 1):
        return best_mean(arms)
    by_index = scratch[0]
    clear(by_index)
    for i in range(arm_count(arms)):
        enter(by_index, i, mean(arms, i) + _bonus(1, epsilon, beta, delta, sigma, memo))

    leader, most = 0, 1  # if any arm meets the stopping rule, the most pulled one does
    while most < 1 + ratio * (total_pulls(arms) - most):
        i = top(by_index)
        if not pull(arms, i):
            break
        pulls = count(arms, i)
        enter(by_index, i, mean(arms, i) + _bonus(pulls, epsilon, beta, delta, sigma, memo))
        if pulls > most or (pulls == most and i < leader):
            leader, most = i, pulls
    return leader


@inlined
def _bonus(
    pulls: int, epsilon: float, beta: float, delta: float, sigma: float, memo: Floats
) -> float:
    if pulls < len(memo) and memo[pulls] != 0:
        return float(memo[pulls])
    iterated_log = math.log(math.log((1 + epsilon) * pulls + 2) / delta)
    radius = math.sqrt(2 * sigma * sigma * (1 + epsilon) * iterated_log / pulls)
    bonus = (1 + beta) * (1 + math.sqrt(epsilon)) * radius
    if pulls < len(memo):
        memo[pulls] = bonus
    return bonus


LIL_UCB = Algorithm(
    name="lil_ucb",
    parameters=(
        Number(name="epsilon", default=0.0, at_least=0, safer="higher"),
        Number(name="beta", default=0.5, at_least=0, safer="higher"),
        Number(name="delta", default=lambda file, _: file.delta / 5, below=1, safer="lower"),
        Number(name="lambda", default=1.0, at_least=0, safer="higher"),
        Number(
            name="lambda_arms",
            default=lambda _, given: 0.0 if "lambda" in given else 10.0,
            at_least=0,
            safer="higher",
        ),
        SIGMA,
    ),
    rule=lil_ucb,
    scratch=lambda arms: (1, tree_size(arms)),
)
