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
        layer, x = _point_of(uniform(stream))
        if _is_surely_under(layer, x):
            return x
        x = _checked(stream, layer, x)
        if not math.isnan(x):
            return x


@kernel
def fill_normal(stream: Stream, out: np.ndarray) -> None:
    """Fill an array with standard normal draws. It is faster than ``normal``, since the uniform draws come first."""
    for index in range(len(out)):
        out[index] = uniform(stream)
    for index in range(len(out)):
        layer, x = _point_of(out[index])
        if not _is_surely_under(layer, x):
            x = _checked(stream, layer, x)
            if math.isnan(x):
                x = normal(stream)
        out[index] = x


@kernel
def _point_of(draw: float) -> tuple[np.uint64, float]:
    """The layer that a uniform draw picks, and the point along it."""
    place = draw * _LAYERS
    whole = np.int64(place)
    layer = np.uint64(whole)  # So that no lookup tests for a negative index.
    return layer, (2 * (place - whole) - 1) * _HALF_WIDTHS[layer]


@kernel
def _is_surely_under(layer: np.uint64, x: float) -> bool:
    return abs(x) < _HALF_WIDTHS[layer + np.uint64(1)]


@kernel
def _checked(stream: Stream, layer: np.uint64, x: float) -> float:
    """The draw that a point beyond the layer above stands for, or NaN if it is rejected."""
    if layer == 0:
        return math.copysign(_tail(stream), x)
    return x if _is_under_the_curve(stream, int(layer), x) else np.nan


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
