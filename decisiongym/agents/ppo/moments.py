"""Running means and variances, which standardise the observations and scale the rewards."""

import numpy as np

from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.jit.numerics import clip

_LEAST_VARIANCE = 0.01  # Keeps a feature that has hardly varied from being blown up.
_ROUNDING = 1e-12
_FARTHEST_OUTLIER = np.float32(10)


class Moments:
    """The mean and variance of each feature, over all rows that were noted before the last ``update``.

    With ``ignores_constants``, a feature that has never varied is standardised to 0 whatever its value.
    """

    def __init__(self, shape: tuple[int, ...] = (), ignores_constants: bool = False) -> None:
        self._ignores_constants = ignores_constants
        self._sums = np.zeros((2, int(np.prod(shape))))
        self._noted = 0
        self.load({"count": np.zeros(()), "mean": np.zeros(shape), "variance": np.ones(shape)})

    def arrays(self) -> dict[str, np.ndarray]:
        """As they are saved."""
        return {"count": self.count, "mean": self.mean, "variance": self.variance}

    def load(self, arrays: dict[str, np.ndarray]) -> None:
        """Take back what ``arrays`` gave."""
        self.count = np.array(arrays["count"], np.float64)
        self.mean = np.array(arrays["mean"], np.float32)
        self.variance = np.array(arrays["variance"], np.float32)
        self.heeded = ~(self._ignores_constants & (self.variance <= _ROUNDING * (1 + self.mean**2)))
        """Which features are not ignored."""
        self._scale = self.heeded / np.sqrt(self.variance + np.float32(_LEAST_VARIANCE))

    @property
    def scale(self) -> np.ndarray:
        """What each feature is multiplied by, once its mean is taken off."""
        return self._scale

    def note(self, rows: np.ndarray) -> None:
        """Count a (rows, features) batch in at the next ``update``."""
        _add_sums(rows, self._sums[0], self._sums[1])
        self._noted += len(rows)

    def update(self) -> None:
        """Merge in what was noted, by Chan's formula."""
        if not self._noted:
            return
        mean, mean_square = (self._sums / self._noted).reshape(2, *self.mean.shape)
        count = self.count + self._noted
        share = self._noted / count
        shift = mean - self.mean
        change = np.maximum(mean_square - mean**2, 0) - self.variance + (1 - share) * shift**2
        self.load({"count": count, "mean": self.mean + share * shift, "variance": self.variance + share * change})
        self._sums[...] = 0
        self._noted = 0

    def standardise(self, rows: np.ndarray, features: np.ndarray, out: np.ndarray, first_column: int = 0) -> None:
        """Write these ``features`` of the rows, standardised, to the columns of ``out`` from ``first_column`` on."""
        if len(features) == len(self.mean):
            _standardise(rows, self.mean, self._scale, out, first_column)
        else:
            _standardise_some(rows, features, self.mean[features], self._scale[features], out, first_column)


@compiled
def _add_sums(rows: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> None:
    for row in range(len(rows)):
        for column in range(len(sums)):
            value = np.float64(rows[row, column])
            sums[column] += value
            squares[column] += value * value


@compiled
def _standardise(rows: np.ndarray, mean: np.ndarray, scale: np.ndarray, out: np.ndarray, first_column: int) -> None:
    for row in range(len(rows)):
        written = out[row, first_column:]
        for column in range(len(mean)):
            written[column] = _standardised(rows[row, column], mean[column], scale[column])


@compiled
def _standardise_some(
    rows: np.ndarray, features: np.ndarray, mean: np.ndarray, scale: np.ndarray, out: np.ndarray, first_column: int
) -> None:
    for row in range(len(rows)):
        written = out[row, first_column:]
        for column in range(len(features)):
            written[column] = rows[row, np.uint32(features[column])]
        for column in range(len(features)):
            written[column] = _standardised(written[column], mean[column], scale[column])


@kernel
def _standardised(value: float, mean: np.float32, scale: np.float32) -> np.float32:
    return clip((np.float32(value) - mean) * scale, -_FARTHEST_OUTLIER, _FARTHEST_OUTLIER)
