"""Behaviour cloning, feed-forward and recurrent."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from decisiongym.agents.common.schedules import cosine
from decisiongym.agents.imitation.base import ImitationAgent, ImitationSettings
from decisiongym.core.agent import Memory
from decisiongym.core.limits import BatchSize, Layers, SmallCount, Width
from decisiongym.core.options import NonNegative, Positive, option
from decisiongym.core.spaces import flatten_rows
from decisiongym.core.streams import uniforms

if TYPE_CHECKING:
    from torch import Tensor

    from decisiongym.agents.imitation.networks import Policy


@dataclass(frozen=True)
class CloningSettings(ImitationSettings):
    """The settings of ``bc``."""

    width: Width = option(128, "How many units each hidden layer has.")
    layers: Layers = option(2, "How many hidden layers the perceptron has.")
    modes: SmallCount = option(
        5, "How many Gaussians are mixed over Box actions. With 1 it minimises the squared error."
    )
    batch_size: BatchSize = option(256, "How many demonstrated steps each update trains on.")
    learning_rate: Positive = option(2e-3, "Adam's step size at the start. It falls to 0 along a cosine.")
    weight_decay: NonNegative = option(0.01, "The strength of AdamW's decoupled weight decay.")


@dataclass(frozen=True)
class RecurrentCloningSettings(CloningSettings):
    """The settings of ``bc-gru``."""

    window: SmallCount = option(
        16, "How many steps a gradient goes back through. The memory itself is carried further."
    )


class Batch(NamedTuple):
    """The examples of one update."""

    features: "Tensor"
    """What the network gives its head for each."""
    rows: np.ndarray
    """Their indices among all the examples."""


class BC(ImitationAgent[CloningSettings]):
    """Behaviour cloning: a perceptron that makes the demonstrated actions likely."""

    Settings: ClassVar[type[Any]] = CloningSettings
    recurrent: ClassVar[bool] = False
    """Whether its network has a GRU."""
    network: "Policy"

    def build_network(self) -> "Policy":
        from decisiongym.agents.imitation.networks import Policy

        settings = self.settings
        inputs = spaces.flatdim(self.observation_space)
        return Policy(inputs, self.action_space, settings.width, settings.layers, settings.modes, self.recurrent)

    def train(self, budget: int, done: int) -> Iterator[int]:
        examples = self.examples(self.demonstrations(budget))
        observations = self._tensor(examples.observations)
        actions = self._tensor(examples.actions)
        self.network.standardise.fit(observations)
        batches = self.batches(observations, examples.starts)
        while done < budget:
            batch = next(batches)
            self.set_rate(self.settings.learning_rate * cosine(done, budget), self.settings.weight_decay)
            self.gradient_step(self.network.head.loss(batch.features, actions[batch.rows]))
            done = min(done + len(batch.rows), budget)
            yield done

    def batches(self, observations: "Tensor", starts: np.ndarray) -> Iterator[Batch]:
        """Yield batches without end, each of examples that are drawn uniformly.

        Args:
            observations: The observations of all the examples.
            starts: Where their trajectories begin, as ``Examples`` has it.
        """
        while True:
            rows = np.random.randint(len(observations), size=self.settings.batch_size)
            features, _ = self.network(observations[rows])
            yield Batch(features, rows)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        import torch

        network = self.network
        inputs = self._tensor(flatten_rows(self.observation_space, observation))[:, None]
        with torch.no_grad():
            if self.recurrent:
                _, gru_state = memory
                features, hidden = network(inputs, self._tensor(gru_state * ~episode_start[:, None]))
                gru_state[...] = hidden.cpu().numpy()
            else:
                features, _ = network(inputs)
            draws = None if deterministic else uniforms(memory[0])
            return network.head.sample(features[:, 0], draws)

    def _tensor(self, array: np.ndarray) -> "Tensor":
        import torch

        dtype = torch.float32 if array.dtype == np.float64 else None  # MPS has no float64.
        return torch.as_tensor(array, dtype=dtype, device=self.settings.device)


class RecurrentBC(BC):
    """Behaviour cloning with a GRU, which remembers the episode so far."""

    Settings: ClassVar[type[Any]] = RecurrentCloningSettings
    settings: RecurrentCloningSettings
    recurrent: ClassVar[bool] = True

    def initial_state(self, keys: ArrayLike) -> Memory:
        """The lanes' random streams, and the GRU's state in each."""
        (streams,) = super().initial_state(keys)
        return streams, np.zeros((len(streams), self.settings.width), np.float32)

    def batches(self, observations: "Tensor", starts: np.ndarray) -> Iterator[Batch]:
        """Yield batches without end, for truncated backpropagation through time.

        Each of several cursors moves through a trajectory one window at a time, and carries the GRU's state along,
        so that the state is as old as it will be in play. At the trajectory's end it begins a random one.
        """
        window = self.settings.window
        cursor_count = max(self.settings.batch_size // window, 1)
        # They begin anywhere, or else all would be at the same stage of an episode in every batch.
        cursors = np.random.randint(len(observations), size=cursor_count)
        ends = starts[np.searchsorted(starts, cursors, "right")]
        hidden = None
        while True:
            rows = cursors[:, None] + np.arange(window)
            in_trajectory = rows < ends[:, None]
            features, hidden = self.network(observations[np.where(in_trajectory, rows, 0)], hidden)
            yield Batch(features[in_trajectory], rows[in_trajectory])
            cursors += window
            finished = cursors >= ends
            next_trajectories = np.random.randint(len(starts) - 1, size=finished.sum())
            cursors[finished] = starts[next_trajectories]
            ends[finished] = starts[next_trajectories + 1]
            hidden = hidden.detach() * hidden.new_tensor(~finished)[:, None]
