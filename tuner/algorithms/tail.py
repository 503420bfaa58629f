"""The tail function of thesis section 3.5.3: the pulls needed to trust a distance between means."""

from tuner.algorithms.parameters import Number
from tuner.arrays import Floats
from tuner.compiling import inlined

TAIL_EXPONENT = Number(name="tail_exponent", default=2.0, safer="higher")
TAIL_SCALE = Number(name="tail_scale", default=1.0, safer="higher")

Tail = tuple[float, float, Floats]  # scale, exponent, memo


@inlined
def past_tail(tail: Tail, pulls: int, distance: float) -> bool:
    """Whether `pulls` exceeds scale·distance^−exponent, which is infinite at distance 0."""
    scale, exponent, memo = tail
    if pulls < len(memo):
        # The distance that `pulls` can vouch for is remembered, so most calls need no power.
        if memo[pulls] == 0:
            memo[pulls] = (scale / pulls) ** (1 / exponent)
        # Discrete rewards land on the boundary, where only the definition's own rounding will do.
        if abs(distance - memo[pulls]) > 1e-9 * distance:
            return bool(distance > memo[pulls])
    return bool(pulls > scale * distance**-exponent)
