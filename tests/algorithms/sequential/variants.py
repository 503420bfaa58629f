"""Configurations that between them reach every branch of every algorithm, and finish quickly."""

from tuner.algorithms import ALGORITHMS
from tuner.algorithms.sequential.base import SequentialAlgorithm

PLAIN = [
    name for name, algorithm in ALGORITHMS.items() if isinstance(algorithm, SequentialAlgorithm)
]

FOR_ANY_REWARDS = [
    "heuristic: {}",
    "heuristic: {gap_exponent: 0.8, gap_scale: 5, tail_exponent: 1.4, tail_scale: 7, warmup: 3}",
    "heuristic: {dynamic_tail: false, tail_scale: 2, gap_function: elimination}",
    "heuristic: {tail_stop: false, sigma: 0.3, gap_function: iterated_log}",
    "heuristic: {demand_sampling: false, gap_scale: 2, tail_exponent: 1}",
    "heuristic: {gap_function: exponential, gap_scale: 90}",
    "lil_ucb: {}",
    "lil_ucb: {epsilon: 0.1, beta: 0, delta: 0.5, lambda: 0.4, lambda_arms: 3, sigma: 0.4}",
    "lil_ucb: {lambda: 0}",
    "lil_ucb: {lambda: 50, ls_stop: true, sigma: 0.2}",
    "lil_ucb: {lambda: 9, gap_function: polynomial, gap_scale: 2, tail_stop: true}",
    "uniform: {pulls: 20}",
    "uniform: {sample_scale: 0.01, epsilon: 0.15}",
    "median_elimination: {sample_scale: 0.0002, epsilon: 0.1}",
    "exponential_gap: {sample_scale: 0.00003}",
    "successive_elimination: {gap_scale: 0.3, c: 2}",
    "successive_elimination: {gap_function: polynomial, survivors: 2, tail_stop: true}",
    "lucb: {gap_scale: 0.45}",
    "lucb: {gap_function: iterated_log, tail_stop: true, tail_scale: 3}",
    "top_two: {}",
    "top_two: {threshold_scale: 0.5, leader_share: 0.3, warmup: 4, delta: 0.2, sigma: 0.4}",
    "top_two: {threshold: proven, sigma: 0.3}",
    "top_two_thompson: {}",
    "top_two_thompson: {delta: 0.002, leader_share: 0.3, warmup: 3, sigma: 0.4}",
    "track_and_stop: {threshold_scale: 0.6}",
]
FOR_RATES = [
    "top_two: {divergence: bernoulli, threshold_scale: 0.3}",
    "kl_lucb: {threshold_scale: 0.4}",
    "kl_lucb: {threshold: proven, threshold_scale: 0.15}",
    "kl_racing: {threshold_scale: 0.4}",
]
ALL = [*FOR_ANY_REWARDS, *FOR_RATES, "track_and_stop: {divergence: bernoulli}"]
