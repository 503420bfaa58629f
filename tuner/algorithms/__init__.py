"""The algorithms. A new one is a file here and a line in `ALGORITHMS`."""

from tuner.algorithms.base import Algorithm, PlainAlgorithm
from tuner.algorithms.configuration import Configuration, configure
from tuner.algorithms.contextual import CONTEXTUAL
from tuner.algorithms.exponential_gap import EXPONENTIAL_GAP
from tuner.algorithms.heuristic import HEURISTIC
from tuner.algorithms.kl_lucb import KL_LUCB
from tuner.algorithms.kl_racing import KL_RACING
from tuner.algorithms.lil_ucb import LIL_UCB
from tuner.algorithms.lucb import LUCB
from tuner.algorithms.median_elimination import MEDIAN_ELIMINATION
from tuner.algorithms.successive_elimination import SUCCESSIVE_ELIMINATION
from tuner.algorithms.top_two import TOP_TWO
from tuner.algorithms.track_and_stop import TRACK_AND_STOP
from tuner.algorithms.uniform import UNIFORM

ALGORITHMS: dict[str, Algorithm] = {
    algorithm.name: algorithm
    for algorithm in (
        HEURISTIC,
        LIL_UCB,
        UNIFORM,
        MEDIAN_ELIMINATION,
        SUCCESSIVE_ELIMINATION,
        EXPONENTIAL_GAP,
        LUCB,
        TOP_TWO,
        TRACK_AND_STOP,
        KL_LUCB,
        KL_RACING,
        *CONTEXTUAL,
    )
}

__all__ = ["ALGORITHMS", "Algorithm", "Configuration", "PlainAlgorithm", "configure"]
