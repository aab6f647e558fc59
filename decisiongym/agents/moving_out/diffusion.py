"""The diffusion policy: it predicts a chunk of actions, runs the first few, and predicts again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from decisiongym.agents.imitation.base import ImitationAgent, ImitationSettings
from decisiongym.agents.moving_out.chunks import CODE_WIDTH, Windows, decode, windows_of
from decisiongym.agents.moving_out.fitting import Fit, Generators, Objective, batch_end
from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError
from decisiongym.core.guards import require_within
from decisiongym.core.limits import BatchSize, SmallCount, Width
from decisiongym.core.options import Positive, option
from decisiongym.core.streams import derive_seed, new_streams, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.moving_out import columns
from decisiongym.envs.moving_out.actions import to_discrete
from decisiongym.envs.moving_out.task import MovingOut

if TYPE_CHECKING:
    from torch import Tensor

    from decisiongym.agents.common.networks import Standardiser
    from decisiongym.agents.moving_out.networks import Networks

ObservationSource = Callable[[np.ndarray, np.random.RandomState], np.ndarray]
"""Takes the indices of windows and a generator, and gives the observations that the policy is trained on there."""


@dataclass(frozen=True)
class DiffusionSettings(ImitationSettings):
    """The settings of ``diffusion``."""

    predicted: SmallCount = option(8, "How many actions a chunk has.")
    executed: SmallCount = option(2, "How many actions of a chunk it runs before it predicts another.")
    denoising_steps: SmallCount = option(4, "How many steps of DDIM turn noise into a chunk.")
    width: Width = option(192, "How many units each hidden layer of the policy has.")
    batch_size: BatchSize = option(256, "How many demonstrated chunks each update trains on.")
    learning_rate: Positive = option(4e-3, "Adam's greatest step size. It falls to 0 along a cosine.")


class Diffusion(ImitationAgent[DiffusionSettings]):
    """A diffusion policy over chunks of actions, cloned from demonstrations."""

    task: MovingOut
    network: "Networks"

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if self.observation == "original":
            raise InputError("the diffusion policy reads the observation form 'scene' or 'state', not 'original'")
        if self.settings.executed > self.settings.predicted:
            raise InputError(f"executed = {self.settings.executed} is more than predicted = {self.settings.predicted}")
        self.inputs = columns.ITEMS + columns.ITEM_WIDTH * len(self.task.map.items)
        """How many columns it reads. The rest are empty slots, and fixtures that are the same in every episode."""
        self.item_columns = np.arange(columns.ITEMS, self.inputs, columns.ITEM_WIDTH)
        """The first column of each item's slot."""

    def build_network(self) -> "Networks":
        from decisiongym.agents.moving_out.networks import DiffusionPolicy, Networks

        outputs = self.settings.predicted * CODE_WIDTH
        return Networks(DiffusionPolicy(self.build_standardiser(), outputs, self.settings.width))

    def build_standardiser(self) -> "Standardiser":
        """Build what turns observations into the policy's inputs."""
        from decisiongym.agents.common.networks import Standardiser

        return Standardiser(self.inputs)

    def tensor(self, values: np.ndarray) -> "Tensor":
        """The values in single precision, on the agent's device."""
        import torch

        return torch.as_tensor(values, dtype=torch.float32, device=self.settings.device)

    def train(self, budget: int, done: int) -> Iterator[int]:
        settings = self.settings
        (form,) = self.forms_needed()
        all_seats = settings.seats == "all"
        windows = windows_of(self.demonstrations(budget), form, all_seats, settings.predicted, self.inputs)
        if done == 0:
            self.optimiser.state.clear()  # Each call of ``learn`` warms up anew, from fresh moments.

        earlier_steps = self.steps - done
        fits = []
        for objective in self.objectives(windows, budget):
            seed = derive_seed(self.seed, f"{objective.name} after {earlier_steps}")
            fits.append(Fit(self, objective, settings.batch_size, seed, Fraction(done, budget)))

        while done < budget:
            done = batch_end(done, settings.batch_size, budget)
            for fit in fits:
                fit.advance_to(Fraction(done, budget))
            yield done

    def objectives(self, windows: Windows, budget: int) -> list[Objective]:
        """What its networks are trained on, side by side. The policy's comes last, so that its loss is logged."""
        policy = self.network.policy
        policy.standardise.fit(self.tensor(windows.rows))
        observe = self.observation_source(windows)

        def loss(generators: Generators) -> "Tensor":
            chosen = generators.numpy.randint(len(windows.first), size=self.settings.batch_size)
            rows = observe(chosen, generators.numpy)
            return policy.loss(self.tensor(rows), self.tensor(windows.chunks[chosen]), generators.torch)

        return [Objective("policy", loss, self.settings.learning_rate, budget)]

    def observation_source(self, windows: Windows) -> ObservationSource:
        """What the policy is shown of the windows: here, their first observations as they are."""
        return lambda chosen, generator: windows.rows[windows.first[chosen]]

    def initial_state(self, keys: ArrayLike) -> Memory:
        """For each lane: its random stream, the codes that it is running, and the index of the next of them."""
        streams = new_streams(keys)
        pending = np.zeros((len(streams), self.settings.executed, CODE_WIDTH), np.float32)
        return streams, pending, np.zeros(len(streams), np.int64)

    def guard_memory(self, memory: Memory) -> None:
        _, _, cursor = memory
        require_within(cursor, 0, self.settings.executed - 1, "places in the chunks")

    def sample(self, rows: np.ndarray, streams: np.ndarray, count: int) -> np.ndarray:
        """Draw chunks, as (rows, count, steps, code). Each row's noise comes from its own stream."""
        import torch
        from scipy.special import ndtri

        steps = self.settings.predicted
        draws = uniforms(streams, count * steps * CODE_WIDTH).clip(1e-9)
        noise = ndtri(draws).reshape(len(rows), count, -1)
        with torch.no_grad():
            inputs = self.tensor(rows[:, : self.inputs])
            chunks = self.network.policy.sample(inputs, self.tensor(noise), self.settings.denoising_steps)
        return chunks.cpu().numpy().reshape(len(rows), count, steps, CODE_WIDTH)

    def choose(self, rows: np.ndarray, streams: np.ndarray) -> np.ndarray:
        """The chunk to run after each row."""
        return self.sample(rows, streams, 1)[:, 0]

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        streams, pending, cursor = memory
        cursor[episode_start] = 0
        # A lane whose episode is over is still asked, and sampling for it would be wasted.
        is_unfinished = (observation[:, self.item_columns + columns.DELIVERED] < 0.5).any(axis=1)
        needs_chunk = (cursor == 0) & is_unfinished
        if needs_chunk.any():
            their_streams = streams[needs_chunk]  # A copy, which the draws advance.
            chunks = self.choose(observation[needs_chunk], their_streams)
            pending[needs_chunk] = chunks[:, : self.settings.executed]
            streams[needs_chunk] = their_streams
        codes = pending[np.arange(len(cursor)), cursor]
        cursor[...] = (cursor + 1) % self.settings.executed
        commands = decode(codes, observation[:, columns.HOLDING] > 0)
        return to_discrete(commands) if self.task.discrete else commands
