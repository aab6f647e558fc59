"""Standard normal draws from a lane's own stream, by the ziggurat method of Marsaglia and Tsang (2000).

The curve f(x) = exp(−x²/2) is covered by layers of equal area. A draw picks a layer and a point in it, and nearly
always that point lies under the layer above, and so surely under the curve.
"""

import math

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import Stream
from decisiongym.core.streams import uniform

_LAYERS = 256
_TAIL_START = 3.6541528853610088  # With this, the top layer ends exactly at the curve's peak.


def _half_widths() -> np.ndarray:
    """Each layer's half width, from the bottom one, which is widened to stand for the tail too; and then 0."""
    height = math.exp(-(_TAIL_START**2) / 2)
    area = _TAIL_START * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL_START / math.sqrt(2))
    widths = [area / height, _TAIL_START]
    while len(widths) < _LAYERS:
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    return np.round([*widths, 0.0], 10)  # Rounded, so that no platform's logarithm changes a draw.


_HALF_WIDTHS = _half_widths()


@kernel
def normal(stream: Stream) -> float:
    """Draw a standard normal number from a lane's own random stream, inside a kernel."""
    while True:
        place = uniform(stream) * _LAYERS
        layer = np.uint64(np.int64(place))
        x = (2 * (place - np.int64(place)) - 1) * _HALF_WIDTHS[layer]
        if abs(x) < _HALF_WIDTHS[layer + np.uint64(1)]:
            return x
        if layer == 0:
            return math.copysign(_tail(stream), x)
        if _is_under_the_curve(stream, int(layer), x):
            return x


@kernel
def _is_under_the_curve(stream: Stream, layer: int, x: float) -> bool:
    """Whether a random height in the layer lies below f(x)."""
    bottom = np.exp(-(_HALF_WIDTHS[layer] ** 2) / 2)
    top = np.exp(-(_HALF_WIDTHS[layer + 1] ** 2) / 2)
    return bottom + uniform(stream) * (top - bottom) < np.exp(-x * x / 2)


@kernel
def _tail(stream: Stream) -> float:
    """A normal draw beyond the layers, by rejection from an exponential one."""
    while True:
        excess = -np.log(1 - uniform(stream)) / _TAIL_START
        if -2 * np.log(1 - uniform(stream)) > excess * excess:
            return _TAIL_START + excess
