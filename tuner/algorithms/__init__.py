"""This package holds the algorithms, also called rules, that look for the best arm.

A setting is a way in which samples arrive, and each has a folder: `sequential` (one at a time),
`rounds` (in batches) and `contextual` (each with features that are seen first). The folder `own`
loads the rules that users write. To add an algorithm, write a file in its setting's folder, and
list it in `ALGORITHMS`.
"""

from tuner.algorithms.base import Algorithm
from tuner.algorithms.configuration import Configuration, configure
from tuner.algorithms.contextual.policies import CONTEXTUAL
from tuner.algorithms.rounds.challenge import CHALLENGE
from tuner.algorithms.rounds.even_split import EVEN_SPLIT
from tuner.algorithms.rounds.kn import KN
from tuner.algorithms.rounds.racing import RACING
from tuner.algorithms.rounds.successive_halving import SUCCESSIVE_HALVING
from tuner.algorithms.rounds.successive_rejects import SUCCESSIVE_REJECTS
from tuner.algorithms.sequential.exponential_gap import EXPONENTIAL_GAP
from tuner.algorithms.sequential.heuristic import HEURISTIC
from tuner.algorithms.sequential.kl_lucb import KL_LUCB
from tuner.algorithms.sequential.kl_racing import KL_RACING
from tuner.algorithms.sequential.lil_ucb import LIL_UCB
from tuner.algorithms.sequential.lucb import LUCB
from tuner.algorithms.sequential.median_elimination import MEDIAN_ELIMINATION
from tuner.algorithms.sequential.successive_elimination import SUCCESSIVE_ELIMINATION
from tuner.algorithms.sequential.top_two import TOP_TWO
from tuner.algorithms.sequential.top_two_thompson import TOP_TWO_THOMPSON
from tuner.algorithms.sequential.track_and_stop import TRACK_AND_STOP
from tuner.algorithms.sequential.uniform import UNIFORM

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
        TOP_TWO_THOMPSON,
        TRACK_AND_STOP,
        KL_LUCB,
        KL_RACING,
        *CONTEXTUAL,
        CHALLENGE,
        RACING,
        KN,
        EVEN_SPLIT,
        SUCCESSIVE_HALVING,
        SUCCESSIVE_REJECTS,
    )
}

__all__ = ["ALGORITHMS", "Algorithm", "Configuration", "configure"]
