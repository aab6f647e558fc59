"""The diffusion policy: it predicts a chunk of actions, runs the first few, and predicts again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from decisiongym.agents.imitation.base import ImitationAgent, ImitationSettings
from decisiongym.agents.moving_out.chunks import CODE_WIDTH, Windows, decode, windows_of
from decisiongym.agents.moving_out.fitting import fit
from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError
from decisiongym.core.options import Count, Positive, option
from decisiongym.core.streams import derive_seed, new_streams, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.moving_out.actions import to_discrete
from decisiongym.envs.moving_out.observations import DELIVERED, HOLDING, ITEM_WIDTH, ITEMS
from decisiongym.envs.moving_out.task import MovingOut


@dataclass(frozen=True)
class DiffusionSettings(ImitationSettings):
    predicted: Count = option(8, "Actions in a chunk.")
    executed: Count = option(2, "How many of them it runs before it predicts again.")
    denoising_steps: Count = option(4, "DDIM steps for a sample.")
    width: Count = option(192, "Units in a layer.")
    batch_size: Count = option(256, "Windows in an update.")
    learning_rate: Positive = option(4e-3, "Adam's greatest step size. It falls to 0 along a cosine.")


class Diffusion(ImitationAgent):
    """A diffusion policy over chunks of actions, cloned from demonstrations."""

    Settings: ClassVar[type[Any]] = DiffusionSettings
    resumable = False  # Each network has an optimiser of its own, which no checkpoint holds.
    task: MovingOut

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if self.observation == "original":
            raise InputError("the diffusion policy reads the observation form 'scene' or 'state', not 'original'")
        if self.settings.executed > self.settings.predicted:
            raise InputError(f"executed = {self.settings.executed} is more than predicted = {self.settings.predicted}")
        self.inputs = ITEMS + ITEM_WIDTH * len(self.task.map.items)
        """The columns that it reads. The rest are empty slots, and fixtures that are the same in every episode."""

    def build_network(self) -> Any:
        from torch import nn

        from decisiongym.agents.moving_out.networks import DiffusionPolicy

        policy = DiffusionPolicy(self.inputs, self.settings.predicted * CODE_WIDTH, self.settings.width)
        return nn.ModuleDict({"policy": policy})

    def tensor(self, values: np.ndarray) -> Any:
        """On the agent's device."""
        import torch

        return torch.as_tensor(values, dtype=torch.float32, device=self.settings.device)

    def train(self, budget: int, done: int) -> Iterator[int]:
        settings, policy = self.settings, self.network["policy"]
        every_seat, form = settings.seats == "all", self.forms_needed()[0]
        windows = windows_of(self.demonstrations(budget), form, every_seat, settings.predicted, self.inputs)
        policy.standardise.fit(self.tensor(windows.rows))
        observe, recipe = self.prepare_training(windows, budget, done)

        def loss() -> Any:
            chosen = np.random.randint(len(windows.first), size=settings.batch_size)
            return policy.loss(self.tensor(observe(chosen)), self.tensor(windows.chunks[chosen]))

        seed = derive_seed(self.seed, f"policy after {self.steps}")
        yield from fit(policy, loss, [windows, recipe], seed, settings.learning_rate, settings.batch_size, budget, done)

    def prepare_training(self, windows: Windows, budget: int, done: int) -> tuple[Callable[[np.ndarray], Any], Any]:
        """What gives the observations of some windows, and a record of how it alters them."""
        return (lambda chosen: windows.rows[windows.first[chosen]]), None

    def initial_state(self, keys: Any) -> Memory:
        streams = new_streams(keys)
        pending = np.zeros((len(streams), self.settings.executed, CODE_WIDTH), np.float32)
        return streams, pending, np.zeros(len(streams), np.int64)

    def sample(self, rows: np.ndarray, streams: np.ndarray, count: int) -> np.ndarray:
        """Chunks as (rows, count, steps, code). Each row's noise comes from its own stream."""
        import torch
        from scipy.special import ndtri

        steps = self.settings.predicted
        noise = ndtri(uniforms(streams, count * steps * CODE_WIDTH).clip(1e-9)).reshape(len(rows), count, -1)
        with torch.no_grad():
            seen = self.tensor(rows[:, : self.inputs])
            chunks = self.network["policy"].sample(seen, self.tensor(noise), self.settings.denoising_steps)
        return chunks.cpu().numpy().reshape(len(rows), count, steps, CODE_WIDTH)

    def choose(self, rows: np.ndarray, streams: np.ndarray) -> np.ndarray:
        """One chunk for each row."""
        return self.sample(rows, streams, 1)[:, 0]

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        streams, pending, cursor = memory
        cursor[episode_start] = 0
        unfinished = observation[:, ITEMS + DELIVERED : self.inputs : ITEM_WIDTH].min(axis=1) < 0.5
        if (due := (cursor == 0) & unfinished).any():
            drawn = streams[due]
            pending[due] = self.choose(observation[due], drawn)[:, : self.settings.executed]
            streams[due] = drawn
        commands = decode(pending[np.arange(len(cursor)), cursor], observation[:, HOLDING] > 0)
        cursor[...] = (cursor + 1) % self.settings.executed
        return to_discrete(commands) if self.task.discrete else commands
