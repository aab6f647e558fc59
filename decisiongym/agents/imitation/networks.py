"""The networks of the cloning agents."""

import math

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn import functional

from decisiongym.core.errors import InputError
from decisiongym.core.spaces import bounds, shape_of
from decisiongym.core.streams import choose

_NARROWEST_MODE = 0.03  # A standard deviation, in halves of the action's range.


class Standardiser(nn.Module):
    """Centres and scales each feature as in the first examples that it is fitted to."""

    mean: Tensor
    scale: Tensor
    fitted: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.register_buffer("fitted", torch.tensor(False))

    def fit(self, rows: Tensor) -> None:
        """A quarter of the range bounds the scale from below, so that a rare flag does not drown the rest."""
        if not self.fitted:
            scale = torch.maximum(rows.std(0, correction=0), (rows.amax(0) - rows.amin(0)) / 4)
            self.mean, self.scale = rows.mean(0), torch.where(scale > 1e-6, scale, 1.0)
            self.fitted.fill_(True)

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) / self.scale


class Choice(nn.Module):
    """A categorical distribution over ``Discrete`` actions."""

    def __init__(self, width: int, space: spaces.Discrete) -> None:
        super().__init__()
        self.logits, self._first = nn.Linear(width, int(space.n)), int(space.start)

    def loss(self, features: Tensor, actions: Tensor) -> Tensor:
        """The cross-entropy."""
        return functional.cross_entropy(self.logits(features), actions.long() - self._first)

    def pick(self, features: Tensor, draws: np.ndarray | None) -> np.ndarray:
        """A sample for each uniform draw, or without draws the likeliest action."""
        return self._first + _pick(self.logits(features), draws)


class Mixture(nn.Module):
    """A mixture of Gaussians over ``Box`` actions, since the mean of two good actions may be a bad one."""

    def __init__(self, width: int, space: spaces.Box, modes: int) -> None:
        super().__init__()
        low, high = bounds(space)
        self._space, self._middle, self._half = space, (high + low) / 2, np.maximum((high - low) / 2, 1e-12)
        self.logits, self.shapes = nn.Linear(width, modes), nn.Linear(width, 2 * modes * len(low))

    def _modes(self, features: Tensor) -> tuple[Tensor, Tensor]:
        means, spreads = self.shapes(features).view(len(features), 2, -1, len(self._half)).unbind(1)
        return means, functional.softplus(spreads) + _NARROWEST_MODE

    def loss(self, features: Tensor, actions: Tensor) -> Tensor:
        """Minus the log-likelihood; with one mode, the squared error."""
        middle, half = features.new_tensor(self._middle), features.new_tensor(self._half)
        means, deviations = self._modes(features)
        errors = ((actions.reshape(len(features), 1, -1) - middle) / half) - means
        if means.shape[1] == 1:
            return errors.square().mean()
        densities = -((errors / deviations).square() / 2 + deviations.log() + math.log(2 * math.pi) / 2).sum(-1)
        return -(densities + self.logits(features).log_softmax(-1)).logsumexp(-1).mean()

    def pick(self, features: Tensor, draws: np.ndarray | None) -> np.ndarray:
        """The mean of a sampled mode, or without draws of the weightiest."""
        means = self._modes(features)[0].cpu().numpy()[np.arange(len(features)), _pick(self.logits(features), draws)]
        actions = (self._middle + self._half * means).reshape(-1, *shape_of(self._space)).astype(self._space.dtype)
        return np.clip(actions, self._space.low, self._space.high)


def _pick(logits: Tensor, draws: np.ndarray | None) -> np.ndarray:
    return logits.argmax(-1).cpu().numpy() if draws is None else choose(logits.softmax(-1).cpu().numpy(), draws)


class Policy(nn.Module):
    """A perceptron, a GRU beside it if ``recurrent``, and a head for the action space."""

    def __init__(self, inputs: int, space: spaces.Space, width: int, layers: int, modes: int, recurrent: bool) -> None:
        super().__init__()
        self.standardise = Standardiser(inputs)
        sizes = [inputs] + [width] * (layers - 1)
        self.trunk = nn.Sequential(*(part for size in sizes for part in (nn.Linear(size, width), nn.ReLU())))
        self.gru = nn.GRU(width, width, batch_first=True) if recurrent else None
        if not isinstance(space, spaces.Discrete | spaces.Box):
            raise InputError(f"cloning needs Discrete or Box actions, not {space}")
        self.head = Choice(width, space) if isinstance(space, spaces.Discrete) else Mixture(width, space, modes)

    def forward(self, observations: Tensor, hidden: Tensor | None = None) -> tuple[Tensor, Tensor | None]:
        """Features for the head from (rows, steps, inputs), and the GRU's state after them."""
        features = self.trunk(self.standardise(observations))
        if self.gru is None:
            return features, None
        remembered, hidden = self.gru(features, None if hidden is None else hidden[None])
        return features + remembered, hidden[0]
