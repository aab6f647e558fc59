"""The built-in networks. A tower is a trunk of hidden layers with a linear layer on top."""

from collections.abc import Sequence

import numpy as np

from decisiongym.agents.ppo.compiled.layers import RELU_GAIN, Dense, InputLayer, Layer, dense_weights
from decisiongym.agents.ppo.compiled.recurrent import GRU, MinGRU, gru_weights, min_gru_weights
from decisiongym.agents.ppo.weights import Weights

BUILT_IN = ("mlp", "gru", "mingru")
_FIRST_BIAS = 0.1  # Without it, an observation that never varies would leave every unit off, and unable to learn.


def tower_weights(
    name: str, kind: str, inputs: int, width: int, outputs: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Initial weights. Checkpoints know them by this order."""
    initial = dense_weights(f"{name}.first", inputs, width, RELU_GAIN, rng)
    initial[f"{name}.first.bias"] += _FIRST_BIAS
    initial |= dense_weights(f"{name}.last", width, outputs, 1.0, rng)
    if kind == "mlp":
        return initial | dense_weights(f"{name}.second", width, width, RELU_GAIN, rng)
    if kind == "gru":
        return initial | gru_weights(f"{name}.second", width, rng)
    # What a MinGRU remembers is a mere mixture of what it saw, so a further layer draws the conclusions.
    initial |= min_gru_weights(f"{name}.second", width, rng)
    return initial | dense_weights(f"{name}.third", width, width, RELU_GAIN, rng)


class Stack:
    """Layers one after another, of which at most one has memory."""

    def __init__(self, layers: Sequence[Layer], memory_width: int = 0) -> None:
        self._layers = layers
        self.memory_width = memory_width
        self.weights_changed()

    def forward(self, inputs: np.ndarray, memory: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """As ``Layer.forward``."""
        for layer in self._layers:
            inputs = layer.forward(inputs, memory, starts)
        return inputs

    def backward(self, slopes: np.ndarray) -> np.ndarray:
        """As ``Layer.backward``."""
        for layer in reversed(self._layers):
            slopes = layer.backward(slopes)
        return slopes

    def weights_changed(self) -> None:
        """As ``Layer.weights_changed``."""
        for layer in self._layers:
            layer.weights_changed()


class Tower(Stack):
    """A stack that begins with the network's inputs."""

    def __init__(self, first: InputLayer, layers: Sequence[Layer], memory_width: int = 0) -> None:
        super().__init__([first, *layers], memory_width)
        self.first = first


def build_tower(weights: Weights, name: str, kind: str) -> Tower:
    """The tower on the weights that ``tower_weights`` named."""
    first = InputLayer(weights, f"{name}.first")
    last = Dense(weights, f"{name}.last", relu=False)
    if kind == "mlp":
        return Tower(first, [Dense(weights, f"{name}.second", relu=True), last])
    width = len(first.bias)
    if kind == "gru":
        return Tower(first, [GRU(weights, f"{name}.second"), last], width)
    return Tower(first, [MinGRU(weights, f"{name}.second"), Dense(weights, f"{name}.third", relu=True), last], width)
