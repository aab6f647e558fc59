"""The parts that our networks are built from."""

import itertools
from collections.abc import Callable

import torch
from torch import Tensor, nn

from decisiongym.core.limits import check_weights

_SMALLEST_SCALE = 1e-6  # A feature that varies less is taken to be constant.


def perceptron(
    *sizes: int, activation: Callable[[], nn.Module] = nn.ReLU, activate_output: bool = False
) -> nn.Sequential:
    """Build a multilayer perceptron, whose linear layers stand at the indices 0, 2, 4 and so on.

    Args:
        sizes: The widths of the input, of each hidden layer and of the output.
        activation: Makes the function that follows each hidden layer.
        activate_output: Whether that function follows the last layer too.
    """
    check_weights(sum(inputs * outputs for inputs, outputs in itertools.pairwise(sizes)))
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(sizes):
        layers.append(nn.Linear(inputs, outputs))
        layers.append(activation())
    if not activate_output:
        layers.pop()
    return nn.Sequential(*layers)


class Standardiser(nn.Module):
    """Centres and scales each feature by its statistics in the first examples that it is fitted to."""

    mean: Tensor
    scale: Tensor
    fitted: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.register_buffer("fitted", torch.tensor(False))

    def fit(self, rows: Tensor) -> None:
        """Take the statistics of ``rows``, which are (examples, features). Only the first call has an effect."""
        if self.fitted:
            return
        # The deviation of a rare flag is tiny, and dividing by it would let the flag drown the other features.
        quarter_range = (rows.amax(0) - rows.amin(0)) / 4
        scale = torch.maximum(rows.std(0, correction=0), quarter_range)
        self.mean = rows.mean(0)
        self.scale = torch.where(scale > _SMALLEST_SCALE, scale, 1.0)
        self.fitted.fill_(True)

    def forward(self, rows: Tensor) -> Tensor:
        """Standardise the last axis."""
        return (rows - self.mean) / self.scale
