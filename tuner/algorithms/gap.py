"""The gap function g(T) of thesis section 3.2.2: how far a mean of T rewards may be off."""

from tuner.algorithms.parameters import Number
from tuner.arrays import Floats
from tuner.compiling import inlined

GAP_EXPONENT = Number(name="gap_exponent", default=0.5, safer="lower")
GAP_SCALE = Number(name="gap_scale", default=1.0, safer="higher")

Gap = tuple[float, float, Floats]  # scale in units of reward, exponent, memo


@inlined
def gap(g: Gap, pulls: int) -> float:
    scale, exponent, memo = g
    if pulls < len(memo) and memo[pulls] != 0:
        return float(memo[pulls])
    value: float = scale * float(pulls) ** -exponent
    if pulls < len(memo):
        memo[pulls] = value
    return value
