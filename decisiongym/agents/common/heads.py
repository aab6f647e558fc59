"""Action heads: the distributions over actions in which a policy network ends.

``Categorical`` and ``Gaussian`` serve policy gradients. They take the ``width`` outputs of a network, and give
log-probabilities and entropies. ``DiscreteHead`` and ``MixtureHead`` serve supervised learning. They take a network's
features, have their own output layers, and give a loss and the task's actions.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn import functional

from decisiongym.core.spaces import middle_and_half_range, shape_of
from decisiongym.core.streams import choose

_FIRST_LOG_DEVIATION = -0.5
_NARROWEST_MODE = 0.03  # A standard deviation, in halves of the action's range.
_LOG_SQRT_TWO_PI = math.log(2 * math.pi) / 2


class Categorical(nn.Module):
    """Independent categorical distributions, one for each component of a discrete action.

    Args:
        sizes: How many values each component has.

    Attributes:
        width: How many outputs it takes: the components' logits, side by side.
    """

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self.sizes = [int(size) for size in sizes]
        self.width = sum(self.sizes)

    def log_prob_entropy(self, outputs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Give the actions' log-probabilities and the distributions' entropies, summed over the components.

        Args:
            outputs: Logits, as (..., width). A masked action has a very low but finite one, such as -1e9.
            actions: Indices from 0 in any numeric dtype, as (..., components).

        Returns:
            Two tensors of the shape (...).
        """
        # A softmax over a short last axis is several times slower on a CPU than one over the first.
        logits = outputs.movedim(-1, 0).contiguous()
        indices = actions.long()
        if len(self.sizes) == 1:
            log_probs = logits.log_softmax(0)
        else:
            log_probs = torch.cat([component.log_softmax(0) for component in logits.split(self.sizes)])
            first_logits = indices.new_tensor([0, *self.sizes[:-1]]).cumsum(0)
            indices = indices + first_logits
        chosen = log_probs.gather(0, indices.movedim(-1, 0)).sum(0)
        entropies = -(log_probs.exp() * log_probs).sum(0)
        return chosen, entropies


class Gaussian(nn.Module):
    """Independent normal distributions over continuous actions, which are scaled to ±1.

    Args:
        size: How many components an action has.

    Attributes:
        width: How many outputs it takes: the components' means.
        log_deviation: The logarithm of each standard deviation. It is learned, and the same in every state.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.width = size
        self.log_deviation = nn.Parameter(torch.full((size,), _FIRST_LOG_DEVIATION))

    def log_prob_entropy(self, outputs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Give the actions' log-densities and the distributions' entropies, summed over the components.

        Args:
            outputs: Means, as (..., width).
            actions: Scaled actions, of the same shape.

        Returns:
            Two tensors of the shape (...).
        """
        log_probs = _normal_log_density(actions - outputs, self.log_deviation.exp()).sum(-1)
        entropy = (self.log_deviation + _LOG_SQRT_TWO_PI + 0.5).sum()
        return log_probs, entropy.expand(log_probs.shape)


class DiscreteHead(nn.Module):
    """A linear layer and a categorical distribution over the actions of a ``Discrete`` space."""

    def __init__(self, width: int, space: spaces.Discrete) -> None:
        super().__init__()
        self.logits = nn.Linear(width, int(space.n))
        self._first_action = int(space.start)

    def loss(self, features: Tensor, actions: Tensor) -> Tensor:
        """The mean cross-entropy of the task's ``actions``, given ``features`` of the shape (rows, width)."""
        return functional.cross_entropy(self.logits(features), actions.long() - self._first_action)

    def sample(self, features: Tensor, draws: np.ndarray | None) -> np.ndarray:
        """Sample an action for each row by its uniform draw. Without draws, take the likeliest."""
        return self._first_action + _sample_index(self.logits(features), draws)


class MixtureHead(nn.Module):
    """Linear layers and a mixture of Gaussians over the actions of a ``Box`` space.

    One Gaussian would learn the mean of the demonstrated actions, and the mean of two good actions may be a bad one.
    """

    def __init__(self, width: int, space: spaces.Box, modes: int) -> None:
        super().__init__()
        self._space = space
        self._middle, self._half_range = (part.astype(np.float32) for part in middle_and_half_range(space))
        self.logits = nn.Linear(width, modes)
        self.shapes = nn.Linear(width, 2 * modes * len(self._middle))

    def _modes(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The means and the standard deviations of the scaled action, each as (rows, modes, components)."""
        shapes = self.shapes(features).view(len(features), 2, -1, len(self._half_range))
        means, raw_deviations = shapes.unbind(1)
        return means, functional.softplus(raw_deviations) + _NARROWEST_MODE

    def loss(self, features: Tensor, actions: Tensor) -> Tensor:
        """The mean negative log-likelihood of the task's ``actions``. With one mode it is the squared error."""
        middle = features.new_tensor(self._middle)
        half_range = features.new_tensor(self._half_range)
        scaled_actions = (actions.reshape(len(features), 1, -1) - middle) / half_range
        means, deviations = self._modes(features)
        errors = scaled_actions - means
        if means.shape[1] == 1:
            return errors.square().mean()
        log_densities = _normal_log_density(errors, deviations).sum(-1)
        log_weights = self.logits(features).log_softmax(-1)
        return -(log_densities + log_weights).logsumexp(-1).mean()

    def sample(self, features: Tensor, draws: np.ndarray | None) -> np.ndarray:
        """Sample a mode for each row by its uniform draw, and take its mean. Without draws, take the weightiest's."""
        means, _ = self._modes(features)
        modes = _sample_index(self.logits(features), draws)
        scaled_actions = means.cpu().numpy()[np.arange(len(features)), modes]
        actions = self._middle + self._half_range * scaled_actions
        actions = actions.reshape(-1, *shape_of(self._space)).astype(self._space.dtype)
        return np.clip(actions, self._space.low, self._space.high)


def _normal_log_density(errors: Tensor, deviations: Tensor) -> Tensor:
    return -((errors / deviations).square() / 2 + deviations.log() + _LOG_SQRT_TWO_PI)


def _sample_index(logits: Tensor, draws: np.ndarray | None) -> np.ndarray:
    if draws is None:
        return logits.argmax(-1).cpu().numpy()
    return choose(logits.softmax(-1).cpu().numpy(), draws)
