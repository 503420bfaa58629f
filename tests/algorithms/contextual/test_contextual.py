import math

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge

from tests.support import make_space, measure, only_configuration
from tuner.algorithms.contextual.regression import new_regression, observe, predict
from tuner.sampling.contextual.exploration import explore

SINE = "{family: sine, arms: 20}"


def fitted(contexts, rewards, arms, gamma, regularization):
    model = new_regression(2, len(contexts), contexts.shape[1], gamma, regularization)
    for step, (x, reward, arm) in enumerate(zip(contexts, rewards, arms, strict=True)):
        observe(model, step, arm, x, reward)
    return model


@pytest.mark.parametrize(("gamma", "regularization"), [(0.3, 1.0), (2.0, 0.01), (30.0, 1e-4)])
def test_the_regression_agrees_with_scikit_learn(gamma, regularization):
    rng = np.random.default_rng(0)
    contexts, queries, rewards = rng.random((300, 3)), rng.random((40, 3)), rng.random(300)
    arms = rng.integers(2, size=300)
    model = fitted(contexts, rewards, arms, gamma, regularization)
    for arm in (0, 1):
        own = contexts[arms == arm], rewards[arms == arm]
        ridge = KernelRidge(alpha=regularization, kernel="rbf", gamma=gamma).fit(*own)
        process = GaussianProcessRegressor(
            RBF((2 * gamma) ** -0.5), alpha=regularization, optimizer=None
        ).fit(*own)
        estimates, widths = np.transpose([predict(model, arm, x) for x in queries])
        assert estimates == pytest.approx(ridge.predict(queries), abs=1e-8)
        assert widths == pytest.approx(process.predict(queries, return_std=True)[1], abs=1e-8)


@pytest.mark.parametrize("regularization", [1e-6, 1e-10, 1e-300])
def test_repeated_contexts_with_tiny_regularization_give_their_means(regularization):
    rng = np.random.default_rng(0)
    contexts = rng.integers(3, size=(600, 1)).astype(float)
    rewards = contexts[:, 0] + rng.standard_normal(600)
    model = fitted(contexts, rewards, [0] * 600, 1.0, regularization)
    for x in (0.0, 1.0, 2.0):
        estimate, width = predict(model, 0, np.array([x]))
        assert estimate == pytest.approx(rewards[contexts[:, 0] == x].mean(), abs=1e-3)
        assert 0 <= width < 1e-3


def plain_run(name, p, contexts, rewards, queries):
    """The definition, solving each arm's regression anew at every step."""
    n, pulls = rewards.shape[1], []

    def bounds(x, arm):
        seen = np.flatnonzero(np.array(pulls) == arm)
        points = np.vstack([contexts[seen], x])
        K = np.exp(-p["gamma"] * ((points[:, None] - points) ** 2).sum(axis=2))
        solved = np.linalg.solve(K[:-1, :-1] + p["regularization"] * np.eye(len(seen)), K[-1, :-1])
        return solved @ rewards[seen, arm], math.sqrt(1 - solved @ K[-1, :-1])

    def choose(x, is_answer):
        f, s = np.transpose([bounds(x, arm) for arm in range(n)])
        U, L = f + p.get("alpha", 0) * s, f - p.get("alpha", 0) * s
        if name != "contextual_gap":
            return f.argmax() if is_answer else U.argmax() if "alpha" in p else len(pulls) % n
        J = np.argmin([np.delete(U, a).max() - L[a] for a in range(n)])
        j = np.where(np.arange(n) == J, -np.inf, U).argmax()
        return J if is_answer or s[J] > s[j] else j

    for step, x in enumerate(contexts):
        pulls.append(step % n if step < p["burn_in"] * n else choose(x, False))
    return pulls, [choose(x, True) for x in queries]


@pytest.mark.parametrize(
    "search",
    ["contextual_gap: {alpha: 2, burn_in: 2}", "kernel_ucb: {}", "contextual_uniform: {gamma: 3}"],
)
def test_the_compiled_loop_equals_the_definition(search):
    configuration = only_configuration(make_space(SINE, search))
    rng = np.random.default_rng(0)
    contexts, queries = rng.random((80, 2)), rng.random((30, 2))
    rewards = np.sin(contexts @ rng.normal(0, 3, (2, 4))) + rng.normal(0, 0.1, (80, 4))
    compiled = explore(configuration, contexts, rewards, queries, np.uint64(0), np.ones(1, int))
    name, p = configuration.algorithm.name, configuration.parameters
    assert tuple(part.tolist() for part in compiled) == plain_run(
        name, p, contexts, rewards, queries
    )


@pytest.mark.parametrize(
    ("name", "regret", "error"),
    [
        ("contextual_gap", 0.029, 0.002),
        ("kernel_ucb", 0.034, 0.002),
        ("contextual_uniform", 0.20, 0.02),
    ],
)
def test_reference_regrets(name, regret, error):
    """Within three standard errors of the difference."""
    tally = measure(make_space(SINE, f"{name}: {{gamma: 30}}", tolerance=0.1), runs=40)
    noise = math.hypot(error, tally.mean_regret_se)
    assert tally.mean_regret == pytest.approx(regret, abs=3 * noise)


@pytest.mark.parametrize(
    ("random", "greedy"),
    [("kernel_thompson: {alpha: %s}", 0), ("epsilon_greedy: {decay: %s}", 1e-9)],
)
def test_the_random_baselines_are_seeded_and_greedy_in_the_limit(random, greedy):
    def tally(search):
        search = search.replace("{", "{budget: 100, gamma: 5, ")
        return measure(make_space("{family: sine, arms: 4}", search), runs=10)

    assert tally(random % greedy) == tally("kernel_ucb: {alpha: 0}")
    assert tally(random % 0.99) == tally(random % 0.99) != tally(random % greedy)
