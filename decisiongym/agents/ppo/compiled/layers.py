"""Dense layers, and what all layers share. Activations are (rows, width) matrices of float32."""

import math
from typing import Protocol

import numpy as np

from decisiongym.agents.ppo.weights import Weights
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.jit.numerics import add_transposed_product, aligned_zeros, multiply

RELU_GAIN = math.sqrt(2)


class Layer(Protocol):
    """One stage of a network. What it returns is overwritten by its next call."""

    def forward(self, inputs: np.ndarray, memory: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The outputs. The rows are whole steps of ``len(memory)`` sequences, and ``memory`` is updated in place."""

    def backward(self, slopes: np.ndarray) -> np.ndarray:
        """From the loss's gradient in the last outputs, add to the weights' gradient and return the inputs'."""

    def weights_changed(self) -> None:
        """Bring any copy of the weights up to date."""


class Scratch:
    """A matrix of one width that is reused for any number of rows."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._room = self._latest = np.zeros((0, width), np.float32)

    def __call__(self, rows: int) -> np.ndarray:
        if rows != len(self._latest):
            if rows > len(self._room):
                self._room = aligned_zeros(rows, self._width)
            self._latest = self._room[:rows]
        return self._latest


def dense_weights(name: str, inputs: int, outputs: int, gain: float, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """An orthogonal matrix and a zero bias. The matrix is stored by columns, as the forward pass reads it."""
    basis, triangle = np.linalg.qr(rng.standard_normal((max(inputs, outputs), min(inputs, outputs))))
    basis *= gain * np.sign(np.diag(triangle))
    matrix = basis if outputs >= inputs else basis.T
    return {f"{name}.weight": np.asfortranarray(matrix), f"{name}.bias": np.zeros(outputs)}


class Dense:
    """x·Wᵀ + b, and perhaps a ReLU. Columns of the inputs beyond the layer's own are ignored."""

    passes_gradient_on = True

    def __init__(self, weights: Weights, name: str, relu: bool, suffix: str = "") -> None:
        matrix = f"{name}.weight{suffix}"
        bias = f"{name}.bias{suffix}"
        self.matrix = weights[matrix].T
        self.bias = weights[bias]
        self.matrix_slopes = weights.part(weights.gradient, matrix).T
        self.bias_slopes = weights.part(weights.gradient, bias)
        inputs, outputs = self.matrix.shape
        self._relu = relu
        self._output_room = Scratch(outputs)
        inputs = inputs if self.passes_gradient_on else 0
        self._slope_room = Scratch(inputs)
        self.transposed = aligned_zeros(outputs, inputs)
        """A copy of the matrix for the backward pass. BLAS is twice as slow when it has to transpose it."""

    def forward(self, inputs: np.ndarray, memory: np.ndarray, starts: np.ndarray) -> np.ndarray:
        self._inputs = inputs
        self._outputs = self._output_room(len(inputs))
        _forward(inputs, self.matrix, self.bias, self._relu, self._outputs)
        return self._outputs

    def backward(self, slopes: np.ndarray) -> np.ndarray:
        input_slopes = self._slope_room(len(slopes))
        _backward(
            slopes,
            self._inputs,
            self._outputs,
            self._relu,
            self.transposed,
            self.matrix_slopes,
            self.bias_slopes,
            input_slopes,
        )
        return input_slopes

    def weights_changed(self) -> None:
        self.transposed[...] = self.matrix.T


class InputLayer(Dense):
    """A network's first layer. It may be given only some columns of its inputs, when all the others are 0.

    That spares most of the arithmetic on a grid, where few cells can ever hold a given thing.
    """

    passes_gradient_on = False

    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__(weights, name, relu=True)
        self._whole_matrix = self.matrix
        self._whole_slopes = self.matrix_slopes
        self.select(np.arange(len(self.matrix)))

    def select(self, columns: np.ndarray) -> None:
        """Take these columns from now on. They ascend, and any beyond the layer's own are ignored."""
        self._columns = columns[columns < len(self._whole_matrix)]
        shape = (len(self._columns), len(self.bias))
        self.matrix = aligned_zeros(*shape)
        self.matrix_slopes = aligned_zeros(*shape)
        self.weights_changed()

    def weights_changed(self) -> None:
        self.matrix[...] = self._whole_matrix[self._columns]

    def finish_backward(self) -> None:
        """Move the gradient that the backward passes have added up to its place among the weights'."""
        self._whole_slopes[self._columns] = self.matrix_slopes
        self.matrix_slopes[...] = 0


@kernel
def add_bias(outputs: np.ndarray, bias: np.ndarray) -> None:
    """Add the bias to each row."""
    for row in range(len(outputs)):
        for unit in range(len(bias)):
            outputs[row, unit] += bias[unit]


@kernel
def add_rows(slopes: np.ndarray, total: np.ndarray) -> None:
    """Add each row to the total."""
    for row in range(len(slopes)):
        for unit in range(len(total)):
            total[unit] += slopes[row, unit]


@compiled
def _forward(inputs: np.ndarray, matrix: np.ndarray, bias: np.ndarray, relu: bool, outputs: np.ndarray) -> None:
    multiply(inputs, matrix, outputs, False)
    if not relu:
        add_bias(outputs, bias)
        return
    for row in range(len(outputs)):
        for unit in range(len(bias)):
            outputs[row, unit] = max(outputs[row, unit] + bias[unit], np.float32(0))


@compiled
def _backward(
    slopes: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    relu: bool,
    transposed: np.ndarray,
    matrix_slopes: np.ndarray,
    bias_slopes: np.ndarray,
    input_slopes: np.ndarray,
) -> None:
    if relu:
        for row in range(len(slopes)):
            for unit in range(len(bias_slopes)):
                slope = slopes[row, unit] * np.float32(outputs[row, unit] > 0)
                slopes[row, unit] = slope
                bias_slopes[unit] += slope
    else:
        add_rows(slopes, bias_slopes)
    add_transposed_product(inputs, slopes, matrix_slopes)
    if transposed.size:
        multiply(slopes, transposed, input_slopes, False)
