"""``coot``: adapting to a partner in context, with no weight changed."""

import math
from collections.abc import Iterator
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from decisiongym.agents.common import schedules
from decisiongym.agents.common.torch_learner import TorchLearner
from decisiongym.agents.imitation.demonstrators import with_training_partners
from decisiongym.agents.kitchen.coot_settings import PAPER_RECIPE, CootSettings
from decisiongym.agents.kitchen.dataset import (
    REWARD,
    SEED_LABEL,
    Dataset,
    gather_dataset,
    row_length,
    scaled_rewards,
    step_rows,
)
from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.guards import require_within
from decisiongym.core.spaces import flatten_rows
from decisiongym.core.streams import choose, derive_seed, new_streams, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.kitchen.codes import ACTION_COUNT
from decisiongym.envs.kitchen.task import Kitchen

if TYPE_CHECKING:
    from torch import Tensor

    from decisiongym.agents.kitchen.coot_network import CoordinationTransformer

_WARM_UP = 0.03  # The share of the budget over which the step size rises.


class _CootMemory(NamedTuple):
    """The arrays of its memory. The first axis of each is the lane."""

    streams: np.ndarray
    episode_steps: np.ndarray
    """The steps of the present episode so far, the pending one included."""
    pending: np.ndarray
    """The last step's row, which waits for its reward."""
    tokens: np.ndarray
    """The tokens of the context, oldest first, and then those of the present episode."""
    filled: np.ndarray
    """Whether each of those tokens holds any step."""
    queries: np.ndarray
    """The latest observations, oldest first."""
    cache: np.ndarray
    """The Transformer's keys and values for the context."""


class _Batch(NamedTuple):
    """The examples of one update. The first axis of each array is the context."""

    steps: np.ndarray
    """The context's steps, as (contexts, episodes, steps, row)."""
    filled: np.ndarray
    """Whether each of the context's tokens is shown. The others are blanked."""
    queries: np.ndarray
    """Observations with the same partner, as (contexts, groups, queries, features)."""
    labels: np.ndarray
    """The best response's action for each query."""


class Coot(TorchLearner[CootSettings]):
    """CooT: a Transformer that reads its recent episodes with a partner, and plays that partner's best response."""

    Settings = CootSettings
    recipes = MappingProxyType({"paper": PAPER_RECIPE})
    task: Kitchen
    network: "CoordinationTransformer"

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self.observation = self.settings.observation
        self.default_steps = self.settings.steps
        if self.observation not in self.task.forms:
            raise InputError(unknown_name("observation form", self.observation, self.task.forms))
        if self.settings.width % self.settings.heads:
            raise InputError(f"agent 'coot': width = {self.settings.width} is not a multiple of its heads")
        self._steps_per_token = math.ceil(self.task.horizon / self.settings.tokens_per_episode)
        self._episode_tokens = math.ceil(self.task.horizon / self._steps_per_token)
        self._context_tokens = self.settings.context_episodes * self._episode_tokens
        self._features = spaces.flatdim(self.observation_space)

    def build_network(self) -> "CoordinationTransformer":
        from decisiongym.agents.kitchen.coot_network import CoordinationTransformer

        return CoordinationTransformer(
            features=self._features,
            actions=ACTION_COUNT,
            width=self.settings.width,
            layers=self.settings.layers,
            heads=self.settings.heads,
            context=self._context_tokens,
            queries=self.settings.queries,
            dropout=self.settings.dropout,
        ).eval()

    def _tensor(self, array: np.ndarray) -> "Tensor":
        import torch

        return torch.as_tensor(array, device=self.settings.device)

    def train(self, budget: int, done: int) -> Iterator[int]:
        settings = self.settings
        dataset = gather_dataset(
            with_training_partners(self.task),
            self.observation,
            episodes=min(settings.episodes, math.ceil(budget / self.task.horizon)),
            detours=settings.detours,
            slips=settings.slips,
            seed=derive_seed(self.seed, SEED_LABEL),
        )
        while done < budget:
            batch = self._sample_batch(dataset)
            progress = (done + batch.labels.size / 2) / budget  # At the middle of this update.
            self.set_rate(settings.learning_rate * schedules.cosine(progress, 1, _WARM_UP), settings.weight_decay)
            self.network.train()
            self.gradient_step(self._loss(batch), settings.max_grad_norm)
            self.network.eval()  # It may be asked to act between two updates.
            done = min(done + batch.labels.size, budget)
            yield done

    def _sample_batch(self, dataset: Dataset) -> _Batch:
        """Draw a pairing for each context, and from its episodes the context and the queries.

        The draws come from NumPy's global generator, which is seeded while it trains.
        """
        settings = self.settings
        contexts = settings.batch_size
        pairings, episodes, horizon = dataset.labels.shape
        pairing = np.random.randint(pairings, size=(contexts, 1, 1))

        context_steps = self._sample_context_steps()
        context_episodes = np.random.randint(episodes, size=(contexts, settings.context_episodes, 1))
        blank_episodes = np.random.choice(settings.context_episodes + 1, (contexts, 1), p=self._blanking_chances())

        query_episodes = np.random.randint(episodes, size=(contexts, settings.groups, 1))
        last_steps = np.random.randint(horizon, size=(contexts, settings.groups, 1))
        query_steps = np.maximum(last_steps + np.arange(1 - settings.queries, 1), 0)
        return _Batch(
            steps=dataset.steps[pairing, context_episodes, context_steps],
            filled=np.arange(self._context_tokens) >= self._episode_tokens * blank_episodes,
            queries=dataset.steps[pairing, query_episodes, query_steps][..., : self._features],
            labels=dataset.labels[pairing, query_episodes, query_steps],
        )

    def _sample_context_steps(self) -> np.ndarray:
        """Return the steps that each episode of each context shows, in the order in which it shows them."""
        settings = self.settings
        horizon = self.task.horizon
        # Sorting the steps by a random rank of their chunk shuffles the chunks, and keeps the order within each.
        chunk_ranks = np.random.random((settings.batch_size, settings.context_episodes, settings.chunks))
        if settings.keep_first_chunk:
            chunk_ranks[..., 0] = -1
        chunk_of_step = np.arange(horizon) * settings.chunks // horizon
        shuffled = chunk_ranks[..., chunk_of_step].argsort(kind="stable")
        if settings.sampled_steps is None:
            return shuffled
        token_starts = np.arange(0, horizon, self._steps_per_token).repeat(settings.sampled_steps)
        token_ends = np.minimum(token_starts + self._steps_per_token, horizon)
        places = np.random.randint(token_starts, token_ends, (*shuffled.shape[:2], len(token_starts)))
        return np.take_along_axis(shuffled, places, axis=2)

    def _blanking_chances(self) -> np.ndarray | None:
        """Return the chance of each number of blanked episodes, from none to all. None stands for equal chances."""
        if not self.settings.blanking_power:
            return None
        weights = np.arange(1, self.settings.context_episodes + 2) ** -self.settings.blanking_power
        return weights / weights.sum()

    def _loss(self, batch: _Batch) -> "Tensor":
        import torch

        tokens = self._pool(self._tensor(batch.steps).float())
        logits = self.network(tokens, self._tensor(batch.filled), self._tensor(batch.queries).float())
        return torch.nn.functional.cross_entropy(logits.flatten(0, 2), self._tensor(batch.labels).flatten())

    def _pool(self, steps: "Tensor") -> "Tensor":
        """Embed steps, given as (contexts, episodes, steps, row), and average them into the contexts' tokens."""
        import torch

        embedded = self.network.embed_step(steps)
        if self.settings.sampled_steps is not None:
            return embedded.view(len(steps), self._context_tokens, self.settings.sampled_steps, -1).mean(dim=2)
        padding = self._episode_tokens * self._steps_per_token - self.task.horizon
        if padding:
            embedded = torch.nn.functional.pad(embedded, (0, 0, 0, padding))
        by_token = embedded.view(len(steps), self._context_tokens, self._steps_per_token, -1)
        return by_token.sum(dim=2) / self._steps_per_token

    def initial_state(self, keys: ArrayLike) -> Memory:
        settings = self.settings
        streams = new_streams(keys)
        lanes = len(streams)
        tokens = self._context_tokens + self._episode_tokens
        positions = self._context_tokens + settings.queries
        head_width = settings.width // settings.heads
        memory = _CootMemory(
            streams,
            episode_steps=np.zeros(lanes, np.int64),
            pending=np.zeros((lanes, row_length(self.task, self.observation)), np.float32),
            tokens=np.zeros((lanes, tokens, settings.width), np.float32),
            filled=np.zeros((lanes, tokens), bool),
            queries=np.zeros((lanes, settings.queries, self._features), np.float32),
            cache=np.zeros((lanes, settings.layers, 2, settings.heads, positions, head_width), np.float32),
        )
        return tuple(memory)

    def guard_memory(self, memory: Memory) -> None:
        require_within(_CootMemory(*memory).episode_steps, 0, self.task.horizon, "steps")

    def feedback(self, state: Memory, reward: ArrayLike) -> Memory:
        """Return the memory with each lane's reward added to the step that ``predict`` last took."""
        memory = _CootMemory(*state)
        pending = memory.pending.copy()
        pending[:, REWARD] = scaled_rewards(self.task, np.reshape(reward, -1))
        return tuple(memory._replace(pending=pending))

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        import torch

        state = _CootMemory(*memory)
        features = flatten_rows(self.observation_space, observation)
        # In a game longer than its own task's, each stretch of that length counts as an episode.
        ended = (episode_start & (state.episode_steps > 0)) | (state.episode_steps == self.task.horizon)
        state.queries[:, :-1] = state.queries[:, 1:]
        state.queries[:, -1] = features
        state.queries[episode_start] = features[episode_start, None]
        with torch.inference_mode():
            self._embed_pending_step(state)
            if ended.any():
                self._roll_context(state, ended)
            filled = state.filled[:, : self._context_tokens]
            logits = self.network.answer(self._tensor(state.cache), self._tensor(filled), self._tensor(state.queries))
            probabilities = logits.softmax(-1).cpu().numpy()
        actions = probabilities.argmax(axis=1) if deterministic else choose(probabilities, uniforms(state.streams))
        state.pending[...] = step_rows(self.task, features, actions, np.zeros(len(actions)))
        state.episode_steps[...] += 1
        return actions

    def _embed_pending_step(self, state: _CootMemory) -> None:
        """Add the last step, which now has its reward, to its token of the present episode."""
        lanes = np.flatnonzero(state.episode_steps)
        token = self._context_tokens + (state.episode_steps[lanes] - 1) // self._steps_per_token
        embedded = self.network.embed_step(self._tensor(state.pending[lanes])).cpu().numpy()
        state.tokens[lanes, token] += embedded / self._steps_per_token
        state.filled[lanes, token] = True

    def _roll_context(self, state: _CootMemory, ended: np.ndarray) -> None:
        """In these lanes, the finished episode pushes the oldest out of the context. Only here is it read anew."""
        context = self._context_tokens
        for array in (state.tokens, state.filled):
            array[ended, :context] = array[ended, self._episode_tokens :]
            array[ended, context:] = 0
        tokens = self._tensor(state.tokens[ended, :context])
        filled = self._tensor(state.filled[ended, :context])
        state.cache[ended] = self.network.read_context(tokens, filled).cpu().numpy()
        state.episode_steps[ended] = 0
