"""Drawing from posteriors with a lane's own random stream."""

import numpy as np

from decisiongym.agents.bandits.state import BanditParams
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import Stream
from decisiongym.core.normal import normal
from decisiongym.core.streams import uniform


@kernel
def mean_draw(params: BanditParams, stream: Stream, total: float, pulls: float) -> float:
    """A draw of a scaled reward's mean, from ``pulls`` samples that sum to ``total``.

    The posterior is Beta for bounded rewards. Otherwise it is normal, from a flat prior and the deviation ½, and an
    arm with no sample draws infinity.
    """
    if params.bounded:
        return posterior_draw(stream, total, pulls)
    if pulls == 0:
        return np.inf
    return total / pulls + normal(stream) / (2 * np.sqrt(pulls))


@kernel
def draw_simplex_weights(stream: Stream, weights: np.ndarray) -> None:
    """Fill ``weights`` with exponential draws, which are in proportion to a uniform point of the simplex."""
    for reward in range(len(weights)):
        weights[reward] = -np.log(1 - uniform(stream))


@kernel
def log_gamma_draw(stream: Stream, shape: float) -> float:
    """The logarithm of a draw from Gamma(shape), which for a small shape would itself round to 0.

    It is that of Gamma(1 + shape)·U^(1 ÷ shape), for a uniform U.
    """
    draw = 0.0
    while draw == 0:
        draw = _gamma_draw(stream, shape, normal(stream))
    return np.log(draw) + np.log(1 - uniform(stream)) / shape


@kernel
def posterior_draw(stream: Stream, successes: float, pulls: float) -> float:
    """A draw from Beta(1 + successes, 1 + failures), as a ratio of two gamma draws.

    Each gamma draw needs a normal one. Marsaglia's polar method turns a point (x, y) in the unit disc into both,
    so if either gamma draw is rejected, both are drawn again.
    """
    failures = pulls - successes
    while True:
        x = 2 * uniform(stream) - 1
        y = 2 * uniform(stream) - 1
        squared_radius = x * x + y * y
        if 0 < squared_radius < 1:
            stretch = np.sqrt(-2 * np.log(squared_radius) / squared_radius)
            won = _gamma_draw(stream, successes, x * stretch)
            lost = _gamma_draw(stream, failures, y * stretch)
            if won > 0 and lost > 0:
                return won / (won + lost)


@kernel
def _gamma_draw(stream: Stream, count: float, gaussian: float) -> float:
    """A draw from Gamma(1 + count) by Marsaglia and Tsang's method, or 0 if it rejects this normal draw.

    With d = shape − 1/3, it proposes d·v for v = (1 + gaussian ÷ √(9d))³.
    """
    d = count + 2 / 3
    root = 1 + gaussian / np.sqrt(9 * d)
    v = root * root * root
    square = gaussian * gaussian
    draw = uniform(stream)
    if root <= 0:
        return 0.0
    surely_accepted = draw < 1 - 0.0331 * square * square  # This spares most of the logarithms.
    if surely_accepted or np.log(draw) < square / 2 + d * (1 - v + np.log(v)):
        return d * v
    return 0.0
