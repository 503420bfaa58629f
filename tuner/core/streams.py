"""This module makes all the random numbers of simulated runs.

A stream is identified by a 64-bit key, and its k-th draw is a hash of the key and k. So draws can
be made in any order and on any thread, with the same results. A draw can itself serve as the key of
a child stream, which is how each run, and each arm in it, gets a stream of its own.

The hash is that of SplitMix64 (Steele, Lea and Flood 2014), and normal draws use the ziggurat
method (Marsaglia and Tsang 2000). A stored study records `STREAMS_VERSION`, to say which generator
made the runs of its certificate. So that those runs can be repeated, no edit here may change any
value that this version gives.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tuner.core.arrays import Floats
from tuner.core.compiling import called, inlined, uncompiled

STREAMS_VERSION = 1

Key = np.uint64

# The ziggurat covers the curve exp(−x²/2) with horizontal layers of equal area. A draw picks a
# layer and a point in it, and keeps the point if it is under the curve. The bottom layer includes
# the tail beyond _TAIL_START. Both constants follow from the number of layers.
_LAYERS = 256
_TAIL_START = 3.6541528853610088
_LAYER_AREA = 0.004928673233974655


def _layer_widths() -> Floats:
    """Return how far each layer reaches from x = 0, from the bottom layer up."""
    widths = [_LAYER_AREA / math.exp(-0.5 * _TAIL_START**2), _TAIL_START]
    while len(widths) < _LAYERS:
        height = _LAYER_AREA / widths[-1] + math.exp(-0.5 * widths[-1] ** 2)
        widths.append(math.sqrt(-2 * math.log(height)))
    return np.array([*widths, 0.0])


_WIDTH = _layer_widths()
_HEIGHT = np.array([math.exp(-0.5 * width**2) for width in _WIDTH])


@inlined
def word(key: Key, k: int) -> Key:
    """Return the stream's k-th draw of 64 random bits, which is also the key of its k-th child."""
    z = np.uint64(key) + np.uint64(k + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def child(key: Key | int, k: int) -> Key:
    """Return `word(key, k)` without compiling anything, for use from plain Python."""
    with np.errstate(over="ignore"):
        return np.uint64(uncompiled(word)(np.uint64(key), k))


def children(keys: NDArray[np.uint64], ks: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return `word(key, k)` for whole arrays, which are broadcast against each other."""
    return np.asarray(uncompiled(word)(keys, ks))  # type: ignore[arg-type]


@inlined
def uniform(key: Key, k: int) -> float:
    """Return the stream's k-th draw, as a uniform number strictly between 0 and 1."""
    return (float(np.int64(word(key, k) >> np.uint64(12))) + 0.5) * 2.0**-52


@inlined
def normal(key: Key, k: int) -> float:
    """Return the stream's k-th draw, as a standard normal number."""
    bits = word(key, k)
    layer, x = _point_in_layer(bits)
    if abs(x) < _WIDTH[layer + 1]:
        return x
    # The point lies beyond the end of the layer above, so it may not be under the curve.
    return _normal_at_edge(bits)


@inlined
def _point_in_layer(bits: Key) -> tuple[int, float]:
    """Pick a layer with the lowest 8 bits, and a signed position in it with the highest 53."""
    layer = int(np.int64(bits & np.uint64(_LAYERS - 1)))
    return layer, (float(np.int64(bits) >> 11) + 0.5) * 2.0**-52 * _WIDTH[layer]


@called
def _normal_at_edge(bits: Key) -> float:
    """Finish a normal draw whose point may lie above the curve, or in the tail.

    The further random numbers that this needs come from the stream whose key is `bits`.
    """
    while True:
        layer, x = _point_in_layer(bits)
        if abs(x) < _WIDTH[layer + 1]:
            return x
        if layer == 0:
            return math.copysign(_normal_tail(bits), x)
        height = _HEIGHT[layer] + uniform(bits, 0) * (_HEIGHT[layer + 1] - _HEIGHT[layer])
        if height < math.exp(-0.5 * x * x):
            return x
        bits = word(bits, 1)


@inlined
def _normal_tail(key: Key) -> float:
    """Draw a standard normal number, given that it exceeds `_TAIL_START`."""
    k = 0
    while True:
        excess = -math.log(uniform(key, k)) / _TAIL_START
        if -2 * math.log(uniform(key, k + 1)) > excess * excess:
            return _TAIL_START + excess
        k += 2
