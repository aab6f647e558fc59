"""Behaviour cloning, feed-forward and recurrent."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from decisiongym.agents.common.schedules import cosine
from decisiongym.agents.imitation.base import ImitationAgent, ImitationSettings
from decisiongym.core.agent import Memory
from decisiongym.core.options import Count, NonNegative, Positive, option
from decisiongym.core.spaces import flatten_rows
from decisiongym.core.streams import new_streams, uniforms


@dataclass(frozen=True)
class CloningSettings(ImitationSettings):
    width: Count = option(128, "Units in a layer.")
    layers: Count = option(2, "Hidden layers.")
    modes: Count = option(5, "Gaussians in the mixture over Box actions. With 1 it minimises the squared error.")
    batch_size: Count = option(256, "Steps in an update.")
    learning_rate: Positive = option(2e-3, "Adam's step size at the start. It falls to 0 along a cosine.")
    weight_decay: NonNegative = option(0.01, "Decoupled weight decay.")


@dataclass(frozen=True)
class RecurrentCloningSettings(CloningSettings):
    window: Count = option(16, "Steps that a gradient goes back through. The memory itself is carried further.")


class BC(ImitationAgent):
    """Behaviour cloning: a perceptron that makes the demonstrated actions likely."""

    Settings: ClassVar[type[Any]] = CloningSettings
    recurrent: ClassVar[bool] = False

    def build_network(self) -> Any:
        from decisiongym.agents.imitation.networks import Policy

        settings, inputs = self.settings, spaces.flatdim(self.observation_space)
        return Policy(inputs, self.action_space, settings.width, settings.layers, settings.modes, self.recurrent)

    def train(self, budget: int, done: int) -> Iterator[int]:
        import torch

        examples, settings = self.examples(self.demonstrations(budget)), self.settings
        observations, actions = (torch.as_tensor(rows, device=settings.device) for rows in examples[:2])
        self.network.standardise.fit(observations)
        batches = self.batches(observations, examples.starts)
        while done < budget:
            features, rows = next(batches)
            self.set_rate(settings.learning_rate * cosine(done, budget), settings.weight_decay)
            self.gradient_step(self.network.head.loss(features, actions[rows]))
            done = min(done + len(rows), budget)
            yield done

    def batches(self, observations: Any, starts: np.ndarray) -> Iterator[tuple[Any, np.ndarray]]:
        """For each update, the network's features at some of the examples, and which those are."""
        while True:
            rows = np.random.randint(len(observations), size=self.settings.batch_size)
            yield self.network(observations[rows])[0], rows

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        import torch

        network, device = self.network, self.settings.device
        with torch.no_grad():
            seen = torch.as_tensor(flatten_rows(self.observation_space, observation), device=device)
            hidden = torch.as_tensor(memory[1] * ~episode_start[:, None], device=device) if self.recurrent else None
            features, hidden = network(seen[:, None], hidden)
            if hidden is not None:
                memory[1][...] = hidden.cpu().numpy()
            return network.head.sample(features[:, 0], None if deterministic else uniforms(memory[0]))


class RecurrentBC(BC):
    """Behaviour cloning with a GRU, which remembers the episode so far."""

    Settings: ClassVar[type[Any]] = RecurrentCloningSettings
    recurrent: ClassVar[bool] = True

    def initial_state(self, keys: Any) -> Memory:
        streams = new_streams(keys)
        return streams, np.zeros((len(streams), self.settings.width), np.float32)

    def batches(self, observations: Any, starts: np.ndarray) -> Iterator[tuple[Any, np.ndarray]]:
        """Readers walk through trajectories a window at a time, so their memory is as old as it will be in play."""
        window, hidden = self.settings.window, None
        readers = max(self.settings.batch_size // window, 1)
        places = np.random.randint(len(observations), size=readers)  # Spread out, or all would be at one stage.
        ends = starts[np.searchsorted(starts, places, "right")]
        while True:
            rows = places[:, None] + np.arange(window)
            inside = rows < ends[:, None]
            features, hidden = self.network(observations[np.where(inside, rows, 0)], hidden)
            yield features[inside], rows[inside]
            places += window
            finished = places >= ends
            fresh = np.random.randint(len(starts) - 1, size=finished.sum())
            places[finished], ends[finished] = starts[fresh], starts[fresh + 1]
            hidden = hidden.detach() * hidden.new_tensor(~finished)[:, None]
