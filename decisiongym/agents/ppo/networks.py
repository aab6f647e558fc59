"""The actor, the critic and POAM's teammate model. Inputs are (steps, rows, features), and a row is one seat."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn import functional

_LEAST_VARIANCE, _FARTHEST_OUTLIER = 0.01, 10.0


class Moments(nn.Module):
    """A running mean and variance."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        for name, value in (("count", torch.zeros(())), ("mean", torch.zeros(shape)), ("variance", torch.ones(shape))):
            self.register_buffer(name, value)

    def update(self, rows: Tensor) -> None:
        """Take in a batch."""
        self.count += len(rows)
        share, shift = len(rows) / self.count, rows.mean(0) - self.mean
        self.variance += share * (rows.var(0, correction=0) - self.variance + (1 - share) * shift**2)
        self.mean += share * shift

    def forward(self, rows: Tensor) -> Tensor:
        """Standardised. The floor keeps a feature that has hardly varied from being blown up."""
        scale = (self.variance + _LEAST_VARIANCE).rsqrt()
        return torch.addcmul(-self.mean * scale, rows, scale).clamp_(-_FARTHEST_OUTLIER, _FARTHEST_OUTLIER)


class Trunk(nn.Module):
    """Two hidden layers, the second of which may be a GRU."""

    def __init__(self, inputs: int, width: int, outputs: int, recurrent: bool, gain: float = 1.0) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(inputs, width), nn.Linear(width, outputs)
        self.second: Any = nn.GRUCell(width, width) if recurrent else nn.Linear(width, width)
        self.memory_width = width * recurrent
        layers: list[Any] = [self.first, self.last, *[self.second] * (not recurrent)]
        for layer in layers:
            nn.init.orthogonal_(layer.weight, gain if layer is self.last else math.sqrt(2))
            nn.init.zeros_(layer.bias)

    def forward(self, inputs: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs, and the memory after them. It is cleared wherever an episode ``starts``."""
        hidden = self.first(inputs.flatten(0, 1)).relu_()
        if self.memory_width:
            outputs = []
            for features, start in zip(hidden.unflatten(0, starts.shape).unbind(), starts[..., None], strict=True):
                memory = self.second(features, memory.masked_fill(start, 0))
                outputs.append(memory)
            hidden = torch.cat(outputs)
        else:
            hidden = self.second(hidden).relu_()
        return self.last(hidden).unflatten(0, inputs.shape[:2]), memory


class Categorical(nn.Module):
    """Discrete actions, from logits."""

    def __init__(self, space: spaces.Discrete) -> None:
        super().__init__()
        self.width, self.draws, self._first = int(space.n), 1, int(space.start)

    def sample(self, logits: Tensor, draws: Tensor | None) -> Tensor:
        """By uniform ``draws``, or without them the mode."""
        if draws is None:
            return logits.argmax(-1)
        below = _choices_first(logits).softmax(0).cumsum(0)[:-1] <= draws[..., 0]
        return below.sum(0)

    def log_prob_entropy(self, logits: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' log-probabilities, and the entropies."""
        log_odds = _choices_first(logits).log_softmax(0)
        return log_odds.gather(0, actions[None])[0], -(log_odds.exp() * log_odds).sum(0)

    def encode(self, actions: Tensor) -> Tensor:
        """As features."""
        return functional.one_hot(actions, self.width).float()

    def to_task(self, actions: Tensor) -> np.ndarray:
        """As the task takes them."""
        return actions.cpu().numpy() + self._first

    def from_task(self, actions: np.ndarray) -> Tensor:
        """The reverse."""
        return torch.as_tensor(actions - self._first)


def _choices_first(logits: Tensor) -> Tensor:
    """A softmax over a short last axis is several times slower on a CPU than one over the first."""
    return logits.movedim(-1, 0).contiguous()


class Gaussian(nn.Module):
    """Continuous actions, scaled to ±1, from their means. The deviation is learned, and the same in every state."""

    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        self.width = self.draws = math.prod(space.shape)
        self.log_deviation, self._space = nn.Parameter(torch.full((self.width,), -0.5)), space

    def sample(self, means: Tensor, draws: Tensor | None) -> Tensor:
        """By uniform ``draws``, or without them the mode."""
        if draws is None:
            return means
        return means + self.log_deviation.exp() * torch.special.ndtri(draws.clamp(1e-6, 1 - 1e-6))

    def log_prob_entropy(self, means: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' log-densities, and the entropies."""
        normal = torch.distributions.Normal(means, self.log_deviation.exp(), validate_args=False)
        return normal.log_prob(actions).sum(-1), normal.entropy().sum(-1)

    def encode(self, actions: Tensor) -> Tensor:
        """As features."""
        return actions.clamp(-1, 1)

    def to_task(self, actions: Tensor) -> np.ndarray:
        """As the task takes them."""
        low, high = self._space.low, self._space.high
        shares = (actions.cpu().numpy().reshape(*actions.shape[:-1], *low.shape) + 1) / 2
        return np.clip(low + shares * (high - low), low, high).astype(low.dtype)

    def from_task(self, actions: np.ndarray) -> Tensor:
        """The reverse."""
        low, high = self._space.low, self._space.high
        scaled = 2 * (actions - low) / np.maximum(high - low, 1e-12) - 1
        return torch.as_tensor(scaled.reshape(*actions.shape[: actions.ndim - low.ndim], -1), dtype=torch.float32)


class TeamNetwork(nn.Module):
    """All that the PPO learns. ``state_width`` is 0 without a central critic, and ``embedding`` without POAM."""

    def __init__(
        self, features: int, state_width: int, space: Any, seats: int, width: int, recurrent: bool, embedding: int
    ) -> None:
        super().__init__()
        self.head: Any = Categorical(space) if isinstance(space, spaces.Discrete) else Gaussian(space)
        self.features, self.states, self.returns = Moments(features), Moments(state_width), Moments()
        self.actor = Trunk(features + embedding, width, self.head.width, recurrent, gain=0.01)
        self.critic = Trunk(features + embedding + state_width, width, 1, recurrent)
        self.embedding = embedding
        if embedding:
            self.encoder = Trunk(features + self.head.width, embedding, embedding, recurrent=True)
            outputs = (seats - 1) * (features + self.head.width)
            self.decoder = nn.Sequential(nn.Linear(embedding, width), nn.ReLU(), nn.Linear(width, outputs))

    def tensor(self, array: Any) -> Tensor:
        """On the network's device."""
        return torch.as_tensor(array, device=self.returns.mean.device)

    def embed(self, features: Tensor, previous: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """POAM's embedding of a seat's observations and its ``previous`` actions, and the encoder's memory."""
        inputs = torch.cat([features, previous.masked_fill(starts[..., None], 0)], -1)
        embedding, memory = self.encoder(inputs, memory, starts)
        return embedding.tanh(), memory

    def inputs(self, features: Tensor, previous: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """What the actor sees, and the encoder's memory."""
        if not self.embedding:
            return features, memory
        embedding, memory = self.embed(features, previous, memory, starts)
        return torch.cat([features, embedding.detach()], -1), memory
