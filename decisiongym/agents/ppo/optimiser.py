"""The optimiser: Muon for the hidden matrices and Adam for the rest, or Adam for all."""

import math
from typing import NamedTuple

import numpy as np

from decisiongym.agents.ppo.weights import Weights
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.jit.numerics import add_transposed_product, aligned_zeros, multiply

_LARGEST_NORM = 1.0
_ADAM_BETA_1 = 0.9
_ADAM_BETA_2 = 0.999
_ADAM_EPSILON = np.float32(1e-8)
_MUON_MOMENTUM = np.float32(0.9)
# The quintic x ← ax + bx³ + cx⁵ of Jordan et al. (2024), which takes every singular value to about 1.
_LINEAR = np.float32(3.4445)
_CUBIC = np.float32(-4.7750)
_QUINTIC = np.float32(2.0315)
_ITERATIONS = 5
_NEGLIGIBLE = np.float32(1e-12)  # Smaller moments are set to 0, before their products become denormal and slow.


class StepSizes(NamedTuple):
    """Of one step of the optimiser."""

    adam: float
    muon: float
    weight_decay: float
    """Muon's, as a share of its step size."""


class Optimiser:
    """Steps ``weights`` down their gradient, whose norm it clips first."""

    def __init__(self, weights: Weights, uses_muon: bool) -> None:
        self._weights = weights
        self._steps = 0
        self._means = aligned_zeros(len(weights.vector))
        self._squares = aligned_zeros(len(weights.vector))
        self._adam = slice(weights.first_hidden if uses_muon else None)
        self._muon = [_MuonMatrix(weights, name, self._means) for name in weights.hidden if uses_muon]

    def step(self, sizes: StepSizes) -> float:
        """Take one step, unless the gradient is not finite. Returns the gradient's norm."""
        gradient = self._weights.gradient
        norm = math.sqrt(np.dot(gradient, gradient))
        if not math.isfinite(norm):
            return norm
        gradient *= np.float32(min(_LARGEST_NORM / (norm + 1e-6), 1))
        self._steps += 1
        _adam_step(
            self._weights.vector[self._adam],
            gradient,
            self._means,
            self._squares,
            np.float32(sizes.adam / (1 - _ADAM_BETA_1**self._steps)),
            np.float32(1 / math.sqrt(1 - _ADAM_BETA_2**self._steps)),
        )
        for matrix in self._muon:
            matrix.step(sizes)
        return norm

    def state(self) -> list[dict[str, np.ndarray]]:
        """The moments of each named weight, under the names that torch's Adam has for them."""
        return [
            {
                "step": np.array(self._steps, np.float32),
                "exp_avg": self._weights.part(self._means, name).copy(),
                "exp_avg_sq": self._weights.part(self._squares, name).copy(),
            }
            for name in self._weights.names
        ]

    def load_state(self, state: list[dict[str, np.ndarray]]) -> None:
        """Take back what ``state`` gave."""
        for name, moments in zip(self._weights.names, state, strict=True):
            self._steps = int(moments["step"])
            self._weights.part(self._means, name)[...] = moments["exp_avg"]
            self._weights.part(self._squares, name)[...] = moments["exp_avg_sq"]


class _MuonRoom(NamedTuple):
    """Working space for one matrix."""

    direction: np.ndarray
    spare: np.ndarray
    gram: np.ndarray
    factor: np.ndarray
    moving_rows: np.ndarray


class _MuonMatrix:
    """One hidden matrix, viewed so that it has at least as many rows as columns."""

    def __init__(self, weights: Weights, name: str, means: np.ndarray) -> None:
        outputs = len(weights[name])
        inputs = weights[name].size // outputs

        def tall_view(vector: np.ndarray) -> np.ndarray:
            matrix = weights.part(vector, name).reshape(outputs, inputs)
            return matrix if outputs > inputs else matrix.T

        self._weights = tall_view(weights.vector)
        self._gradient = tall_view(weights.gradient)
        self._momentum = tall_view(means)
        self._gain = math.sqrt(max(outputs / inputs, 1))
        rows, columns = self._weights.shape
        self._room = _MuonRoom(
            direction=aligned_zeros(rows, columns),
            spare=aligned_zeros(rows, columns),
            gram=aligned_zeros(columns, columns),
            factor=aligned_zeros(columns, columns),
            moving_rows=np.zeros(rows, np.int64),
        )

    def step(self, sizes: StepSizes) -> None:
        kept = np.float32(1 - sizes.muon * sizes.weight_decay)
        _muon_step(self._weights, self._gradient, self._momentum, self._room, np.float32(sizes.muon * self._gain), kept)


@kernel
def _flushed(value: np.float32) -> np.float32:
    return value if abs(value) > _NEGLIGIBLE else np.float32(0)


@compiled
def _adam_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    rate: np.float32,
    unbias: np.float32,
) -> None:
    for index in range(len(weights)):
        slope = _flushed(gradient[index])
        mean = _flushed(means[index] + np.float32(1 - _ADAM_BETA_1) * (slope - means[index]))
        square = squares[index] + np.float32(1 - _ADAM_BETA_2) * (slope * slope - squares[index])
        means[index] = mean
        squares[index] = square if square > _NEGLIGIBLE * _NEGLIGIBLE else np.float32(0)
        weights[index] -= rate * mean / (np.sqrt(square) * unbias + _ADAM_EPSILON)


@compiled
def _muon_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    momentum: np.ndarray,
    room: _MuonRoom,
    rate: np.float32,
    kept: np.float32,
) -> None:
    """Step along Nesterov's momentum with all its singular values set to about 1.

    A row of zeros stays one, as those of ignored inputs do, so the iteration leaves such rows out.
    """
    direction, spare, gram, factor, moving_rows = room
    rows, columns = weights.shape
    count = 0
    for row in range(rows):
        moving = False
        for column in range(columns):
            momentum[row, column] = _flushed(_MUON_MOMENTUM * momentum[row, column] + gradient[row, column])
        for column in range(columns):
            direction[count, column] = _flushed(gradient[row, column] + _MUON_MOMENTUM * momentum[row, column])
            moving |= direction[count, column] != 0
        for column in range(columns):
            weights[row, column] = _flushed(kept * weights[row, column])
        moving_rows[count] = row
        count += moving
    current = direction[:count]
    following = spare[:count]
    _normalise(current, factor[0])
    for _ in range(_ITERATIONS):
        _newton_schulz(current, gram, factor, following)
        current, following = following, current
    for place in range(count):
        moved = weights[moving_rows[place]]
        for column in range(columns):
            moved[column] -= rate * current[place, column]


@kernel
def _normalise(matrix: np.ndarray, column_sums: np.ndarray) -> None:
    """Divide by the Frobenius norm. Summing by columns first lets the loop be vectorised."""
    for column in range(matrix.shape[1]):
        column_sums[column] = 0
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            column_sums[column] += matrix[row, column] * matrix[row, column]
    total = np.float32(0)
    for value in column_sums:
        total += value
    scale = np.float32(1) / (np.sqrt(total) + np.float32(1e-7))
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            matrix[row, column] *= scale


@kernel
def _newton_schulz(matrix: np.ndarray, gram: np.ndarray, factor: np.ndarray, out: np.ndarray) -> None:
    """out = X·(aI + bA + cA²), where X is the matrix and A = XᵀX."""
    size = len(gram)
    for row in range(size):
        for column in range(size):
            gram[row, column] = 0
    add_transposed_product(matrix, matrix, gram)
    multiply(gram, gram, factor, False)
    for row in range(size):
        for column in range(size):
            factor[row, column] = _CUBIC * gram[row, column] + _QUINTIC * factor[row, column]
        factor[row, row] += _LINEAR
    multiply(matrix, factor, out, False)
