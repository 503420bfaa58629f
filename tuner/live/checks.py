"""Whether a live experiment still resembles what its configuration was certified for."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from tuner.core.arrays import Floats
from tuner.settings.tuned import Tuned

_FEWEST_REWARDS = 20
_CLEARLY = 3.0  # standard errors; the check is repeated after every batch


def doubts(tuned: Tuned, arms: int) -> Iterator[tuple[str, str]]:
    """(its kind, a warning) for each."""
    if not tuned.certified:
        fact = "This configuration is not certified, or it has been edited since."
        yield "certificate", f"{fact} Its accuracy is unknown."
    if not tuned.covers:
        return
    fewest, most = min(tuned.covers.arms), max(tuned.covers.arms)
    if not fewest <= arms <= most:
        covered = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
        yield "arms", f"There are {arms:,} arms, but the certificate is for {covered}."


def noise_doubts(tuned: Tuned, tapes: Sequence[Floats]) -> Iterator[tuple[str, str]]:
    squares = _squared_deviations(tapes)
    if tuned.covers and len(squares) >= _FEWEST_REWARDS:
        least = squares.mean() - _CLEARLY * squares.std() / math.sqrt(len(squares))
        if least > (1.05 * tuned.covers.noise) ** 2:
            seen, covered = f"{math.sqrt(squares.mean()):.3g}", f"{tuned.covers.noise:.3g}"
            fact = f"The rewards have noise {seen}, but the certificate is for at most {covered}."
            yield "noise", f"{fact} The rule may stop too early."


def shortlist(tapes: Sequence[Floats]) -> list[int]:
    """Best first, the arms whose mean is within two standard errors of the leader's."""
    received = [tape[~np.isnan(tape)] for tape in tapes]
    squares = _squared_deviations(tapes)
    noise = math.sqrt(squares.mean()) if len(squares) else math.inf
    means = {arm: own.mean() for arm, own in enumerate(received) if len(own)}
    order = sorted(means, key=lambda arm: -means[arm])
    return [
        arm
        for arm in order
        if means[order[0]] - means[arm]
        <= 2 * noise * math.sqrt(1 / len(received[order[0]]) + 1 / len(received[arm]))
    ]


def _squared_deviations(tapes: Sequence[Floats]) -> Floats:
    """Of rewards from their arm's mean, each an unbiased estimate of the variance."""
    received = [own for tape in tapes if len(own := tape[~np.isnan(tape)]) > 1]
    return np.concatenate([[], *((x - x.mean()) ** 2 * len(x) / (len(x) - 1) for x in received)])
