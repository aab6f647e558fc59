"""Layers with memory. Their rows are the steps of several sequences: all first steps, then all second steps.

A sequence's memory is cleared wherever ``starts`` says that an episode begins. Gradients stop there too.
"""

import numpy as np

from decisiongym.agents.ppo.compiled.layers import Dense, Scratch, add_bias, add_rows, dense_weights
from decisiongym.agents.ppo.weights import Weights
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.jit.numerics import add_transposed_product, multiply, sigmoid, tanh

_ONE = np.float32(1)


def gru_weights(name: str, width: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Uniform in ±1/√width, as torch's ``GRUCell`` begins."""
    matrices = dict.fromkeys(("weight_ih", "weight_hh"), (3 * width, width))
    shapes: dict[str, tuple[int, ...]] = {**matrices, "bias_ih": (3 * width,), "bias_hh": (3 * width,)}
    limit = width**-0.5
    return {f"{name}.{part}": np.asfortranarray(rng.uniform(-limit, limit, shape)) for part, shape in shapes.items()}


def min_gru_weights(name: str, width: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """One matrix for the gate and the candidate."""
    return dense_weights(name, width, 2 * width, 1.0, rng)


class GRU:
    """Torch's ``GRUCell``: h' = (1 − z)·n + z·h, where n = tanh(Wₙx + r·Uₙh), and r and z are sigmoid gates."""

    def __init__(self, weights: Weights, name: str) -> None:
        self._from_inputs = Dense(weights, name, relu=False, suffix="_ih")
        self._from_memory = Dense(weights, name, relu=False, suffix="_hh")
        width = len(self._from_memory.matrix)
        self._before_room = Scratch(width)
        self._recalled_room = Scratch(3 * width)
        self._output_room = Scratch(width)
        self._carried_room = Scratch(width)

    def forward(self, inputs: np.ndarray, memory: np.ndarray, starts: np.ndarray) -> np.ndarray:
        self._sequences = len(memory)
        self._starts = starts
        self._gates = self._from_inputs.forward(inputs, memory, starts)
        self._before = self._before_room(len(inputs))
        self._recalled = self._recalled_room(len(inputs))
        outputs = self._output_room(len(inputs))
        recall = self._from_memory
        _gru_forward(self._gates, recall.matrix, recall.bias, memory, starts, self._before, self._recalled, outputs)
        return outputs

    def backward(self, slopes: np.ndarray) -> np.ndarray:
        recall = self._from_memory
        carried = self._carried_room(self._sequences)
        carried[...] = 0
        _gru_backward(slopes, self._gates, self._before, self._recalled, self._starts, recall.transposed, carried)
        _add_weight_slopes(self._before, self._recalled, recall.matrix_slopes, recall.bias_slopes)
        return self._from_inputs.backward(self._gates)

    def weights_changed(self) -> None:
        self._from_inputs.weights_changed()
        self._from_memory.weights_changed()


class MinGRU:
    """The minimal GRU of Feng et al. (2024): h' = (1 − z)·h + z·c, where the gate z and c depend on x alone."""

    def __init__(self, weights: Weights, name: str) -> None:
        self._from_inputs = Dense(weights, name, relu=False)
        width = len(self._from_inputs.matrix)
        self._before_room = Scratch(width)
        self._output_room = Scratch(width)
        self._carried_room = Scratch(width)

    def forward(self, inputs: np.ndarray, memory: np.ndarray, starts: np.ndarray) -> np.ndarray:
        self._sequences = len(memory)
        self._starts = starts
        self._gates = self._from_inputs.forward(inputs, memory, starts)
        self._before = self._before_room(len(inputs))
        outputs = self._output_room(len(inputs))
        _min_gru_forward(self._gates, memory, starts, self._before, outputs)
        return outputs

    def backward(self, slopes: np.ndarray) -> np.ndarray:
        carried = self._carried_room(self._sequences)
        carried[...] = 0
        _min_gru_backward(slopes, self._gates, self._before, self._starts, carried)
        return self._from_inputs.backward(self._gates)

    def weights_changed(self) -> None:
        self._from_inputs.weights_changed()


@kernel
def _keep_unless_starting(source: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        kept = np.float32(not starts[row])
        for unit in range(out.shape[1]):
            out[row, unit] = kept * source[row, unit]


@compiled
def _gru_forward(
    gates: np.ndarray,
    matrix: np.ndarray,
    bias: np.ndarray,
    memory: np.ndarray,
    starts: np.ndarray,
    before: np.ndarray,
    recalled: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """``gates`` comes as Wx, and leaves as r, z and n. ``before`` gets each step's h, and ``recalled`` its Uh."""
    sequences, width = memory.shape
    for first in range(0, len(outputs), sequences):
        last = first + sequences
        _keep_unless_starting(memory, starts[first:last], before[first:last])
        multiply(before[first:last], matrix, recalled[first:last], False)
        add_bias(recalled[first:last], bias)
        for row in range(first, last):
            for unit in range(2 * width):
                gates[row, unit] = sigmoid(gates[row, unit] + recalled[row, unit])
            update = gates[row, width:]
            candidate = gates[row, 2 * width :]
            recalled_candidate = recalled[row, 2 * width :]
            for unit in range(width):
                outputs[row, unit] = tanh(candidate[unit] + gates[row, unit] * recalled_candidate[unit])
            for unit in range(width):
                candidate[unit] = outputs[row, unit]
            for unit in range(width):
                outputs[row, unit] += update[unit] * (before[row, unit] - candidate[unit])
                memory[row - first, unit] = outputs[row, unit]


@compiled
def _gru_backward(
    slopes: np.ndarray,
    gates: np.ndarray,
    before: np.ndarray,
    recalled: np.ndarray,
    starts: np.ndarray,
    transposed: np.ndarray,
    carried: np.ndarray,
) -> None:
    """Overwrite ``gates`` and ``recalled`` with the gradients in Wx and Uh. ``carried`` is the one in h."""
    sequences, width = carried.shape
    for first in range(len(slopes) - sequences, -1, -sequences):
        last = first + sequences
        for row in range(first, last):
            reset = gates[row]
            update = gates[row, width:]
            candidate = gates[row, 2 * width :]
            recalled_candidate = recalled[row, 2 * width :]
            slope = slopes[row]
            onward = carried[row - first]
            # A loop for each formula, since one that wrote to many arrays would not be vectorised.
            for unit in range(width):
                slope[unit] += onward[unit]
            for unit in range(width):
                onward[unit] = slope[unit] * update[unit]
            for unit in range(width):
                slope[unit] -= onward[unit]
            for unit in range(width):
                update[unit] *= slope[unit] * (before[row, unit] - candidate[unit])
            for unit in range(width):
                candidate[unit] = slope[unit] * (_ONE - candidate[unit] * candidate[unit])
            for unit in range(width):
                slope[unit] = candidate[unit] * reset[unit]
            for unit in range(width):
                reset[unit] = slope[unit] * recalled_candidate[unit] * (_ONE - reset[unit])
            for unit in range(width):
                recalled_candidate[unit] = slope[unit]
            for unit in range(2 * width):
                recalled[row, unit] = gates[row, unit]
        multiply(recalled[first:last], transposed, carried, True)
        _keep_unless_starting(carried, starts[first:last], carried)


@compiled
def _add_weight_slopes(
    inputs: np.ndarray, slopes: np.ndarray, matrix_slopes: np.ndarray, bias_slopes: np.ndarray
) -> None:
    add_transposed_product(inputs, slopes, matrix_slopes)
    add_rows(slopes, bias_slopes)


@compiled
def _min_gru_forward(
    gates: np.ndarray, memory: np.ndarray, starts: np.ndarray, before: np.ndarray, outputs: np.ndarray
) -> None:
    """``gates`` comes as Wx, and leaves as z and c. ``before`` gets each step's h."""
    sequences, width = memory.shape
    for first in range(0, len(outputs), sequences):
        last = first + sequences
        _keep_unless_starting(memory, starts[first:last], before[first:last])
        for row in range(first, last):
            candidate = gates[row, width:]
            for unit in range(width):
                gates[row, unit] = sigmoid(gates[row, unit])
            for unit in range(width):
                outputs[row, unit] = before[row, unit] + gates[row, unit] * (candidate[unit] - before[row, unit])
                memory[row - first, unit] = outputs[row, unit]


@compiled
def _min_gru_backward(
    slopes: np.ndarray, gates: np.ndarray, before: np.ndarray, starts: np.ndarray, carried: np.ndarray
) -> None:
    """Overwrite ``gates`` with the gradient in Wx. ``carried`` is the one in h."""
    sequences, width = carried.shape
    for row in range(len(slopes) - 1, -1, -1):
        update = gates[row]
        candidate = gates[row, width:]
        slope = slopes[row]
        onward = carried[row % sequences]
        kept = np.float32(not starts[row])
        for unit in range(width):
            total = slope[unit] + onward[unit]
            slope[unit] = total * update[unit]
            onward[unit] = kept * (total - slope[unit])
        for unit in range(width):
            update[unit] = slope[unit] * (_ONE - update[unit]) * (candidate[unit] - before[row, unit])
        for unit in range(width):
            candidate[unit] = slope[unit]
