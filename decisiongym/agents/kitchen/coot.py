"""``coot``: adapting to a partner in context, with no weight changed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from gymnasium import spaces

from decisiongym.agents.common.torch_learner import TorchLearner, TorchSettings
from decisiongym.agents.imitation.demonstrators import with_training_partners
from decisiongym.agents.kitchen.dataset import Lessons, gather_lessons, row_length, step_rows
from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.options import Count, NonNegative, Positive, Probability, option
from decisiongym.core.spaces import flatten_rows
from decisiongym.core.streams import choose, derive_seed, new_streams, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.kitchen.task import Kitchen

_WARM_UP = 0.03  # The share of the budget over which the step size rises.
_PAPER: dict[str, Any] = {
    "observation": "lossless",
    "layers": 4,
    "width": 128,
    "context_episodes": 5,
    "tokens_per_episode": 200,
    "queries": 6,
    "chunks": 10,
    "episodes": 125,
    "detours": 0.0,
    "slips": 0.0,
    "learning_rate": 3e-4,
    "steps": 200_000_000,
}


@dataclass(frozen=True)
class CootSettings(TorchSettings):
    recipe: Literal["small", "paper"] = option("small", "`paper` changes the other defaults to the paper's sizes.")
    observation: str = option("compact", "The form that it sees.")
    layers: Count = option(2, "Of the Transformer.")
    width: Count = option(64, "Of a token.")
    heads: Count = option(2, "Attention heads.")
    context_episodes: Count = option(3, "Recent episodes in the context.")
    tokens_per_episode: Count = option(5, "Below the horizon, a token is the mean embedding of consecutive steps.")
    queries: Count = option(2, "Query states: the present observation, and those just before it.")
    chunks: Count = option(5, "Training cuts each episode of a context into this many, and shuffles them.")
    episodes: Count = option(40, "Training episodes with each partner, in each seat.")
    detours: Probability = option(0.5, "The share of them that another partner's best response plays.")
    slips: Probability = option(0.1, "The share of random actions in them.")
    batch_size: Count = option(16, "Contexts in an update.")
    groups: Count = option(16, "Groups of query states that share a context in training.")
    learning_rate: Positive = option(3e-3, "Adam's largest step size. It falls to 0 along a cosine.")
    weight_decay: NonNegative = option(0.01, "Decoupled weight decay.")
    steps: Count = option(1_000_000, "Its default budget: labelled query states to train on, repeats included.")


class _Mind(NamedTuple):
    """The arrays of its memory, lanes first."""

    streams: np.ndarray
    clock: np.ndarray
    """Steps of the present episode so far, the pending one included."""
    pending: np.ndarray
    """The last step's row, which waits for its reward."""
    pooled: np.ndarray
    """Tokens of the context, oldest first, and then of the present episode."""
    filled: np.ndarray
    queries: np.ndarray
    cache: np.ndarray


class Coot(TorchLearner):
    """CooT: a Transformer that reads its recent episodes with a partner, and plays that partner's best response."""

    Settings: ClassVar[type[Any]] = CootSettings
    recipes = MappingProxyType({"paper": _PAPER})
    task: Kitchen

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self.observation, self.default_steps = self.settings.observation, self.settings.steps
        if self.observation not in self.task.forms:
            raise InputError(unknown_name("observation form", self.observation, self.task.forms))
        if self.settings.width % self.settings.heads:
            raise InputError(f"agent 'coot': width = {self.settings.width} is not a multiple of its heads")
        self._stride = -(-self.task.horizon // self.settings.tokens_per_episode)
        self._tokens = -(-self.task.horizon // self._stride)
        self._context = self.settings.context_episodes * self._tokens
        self._features, self._actions = spaces.flatdim(self.observation_space), spaces.flatdim(self.action_space)

    def build_network(self) -> Any:
        from decisiongym.agents.kitchen.coot_network import CoordinationTransformer

        sizes = (self.settings.width, self.settings.layers, self.settings.heads, self._context, self.settings.queries)
        return CoordinationTransformer(self._features, self._actions, *sizes)

    def train(self, budget: int, done: int) -> Iterator[int]:
        import torch

        settings, seed = self.settings, derive_seed(self.seed, "lessons")
        task, episodes = with_training_partners(self.task), min(settings.episodes, -(-budget // self.task.horizon))
        lessons = gather_lessons(task, self.observation, episodes, settings.detours, settings.slips, seed)
        while done < budget:
            steps, filled, queries, labels = (
                torch.as_tensor(part, device=settings.device) for part in self._batch(lessons)
            )
            logits = self.network(self._pool(steps.float()), filled, queries.float())
            progress = (done + labels.numel() / 2) / budget
            rate = min(progress / _WARM_UP, (1 + math.cos(math.pi * min(progress, 1))) / 2)
            self.set_rate(settings.learning_rate * rate, settings.weight_decay)
            self.gradient_step(torch.nn.functional.cross_entropy(logits.flatten(0, 2), labels.flatten()))
            done = min(done + labels.numel(), budget)
            yield done

    def _batch(self, lessons: Lessons) -> tuple[np.ndarray, ...]:
        """Contexts, which of their tokens are not blanked, query states from other episodes, and their labels."""
        settings, rows, (pairings, episodes, horizon) = self.settings, self.settings.batch_size, lessons.labels.shape
        pairing, recalled = np.random.randint(pairings, size=(rows, 1, 1)), settings.context_episodes
        order = np.random.random((rows, recalled, settings.chunks))[
            ..., np.arange(horizon) * settings.chunks // horizon
        ]
        steps = lessons.steps[
            pairing, np.random.randint(episodes, size=(rows, recalled, 1)), order.argsort(kind="stable")
        ]
        filled = np.arange(self._context) >= self._tokens * np.random.randint(recalled + 1, size=(rows, 1))
        episode, last = (np.random.randint(size, size=(rows, settings.groups, 1)) for size in (episodes, horizon))
        asked = pairing, episode, np.maximum(last + np.arange(1 - settings.queries, 1), 0)
        return steps, filled, lessons.steps[asked][..., : self._features], lessons.labels[asked]

    def _pool(self, steps: Any) -> Any:
        """Context tokens from (rows, episodes, horizon, row)."""
        import torch

        embedded = self.network.embed_step(steps)
        if spare := self._tokens * self._stride - self.task.horizon:
            embedded = torch.nn.functional.pad(embedded, (0, 0, 0, spare))
        return embedded.view(len(steps), self._context, self._stride, -1).sum(dim=2) / self._stride

    def initial_state(self, keys: Any) -> Memory:
        streams, settings = new_streams(keys), self.settings
        lanes, tokens, length = len(streams), self._context + self._tokens, self._context + settings.queries
        return tuple(
            _Mind(
                streams,
                clock=np.zeros(lanes, np.int64),
                pending=np.zeros((lanes, row_length(self.task, self.observation)), np.float32),
                pooled=np.zeros((lanes, tokens, settings.width), np.float32),
                filled=np.zeros((lanes, tokens), bool),
                queries=np.zeros((lanes, settings.queries, self._features), np.float32),
                cache=np.zeros(
                    (lanes, settings.layers, 2, settings.heads, length, settings.width // settings.heads), np.float32
                ),
            )
        )

    def feedback(self, state: Memory, reward: Any) -> Memory:
        """Add the reward to the step that ``predict`` last took."""
        mind = _Mind(*state)
        pending = mind.pending.copy()
        pending[:, -1] = np.reshape(reward, -1) / np.abs(self.task.layout.values).max()
        return tuple(mind._replace(pending=pending))

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        import torch

        mind, seen = _Mind(*memory), flatten_rows(self.observation_space, observation)
        with torch.inference_mode():
            self._note_last_step(mind)
            # In a game longer than its own task's, each stretch of that length counts as an episode.
            self._roll_context(mind, (episode_start & (mind.clock > 0)) | (mind.clock == self.task.horizon))
            mind.queries[:, :-1], mind.queries[:, -1] = mind.queries[:, 1:], seen
            mind.queries[episode_start] = seen[episode_start, None]
            logits = self.network.answer(*self._tensors(mind.cache, mind.filled[:, : self._context], mind.queries))
            chances = logits.softmax(-1).cpu().numpy()
        actions = chances.argmax(axis=1) if deterministic else choose(chances, uniforms(mind.streams))
        mind.pending[...] = step_rows(self.task, seen, actions, np.zeros(len(seen)))
        mind.clock[...] += 1
        return actions

    def _tensors(self, *arrays: np.ndarray) -> list[Any]:
        import torch

        return [torch.as_tensor(array, device=self.settings.device) for array in arrays]

    def _note_last_step(self, mind: _Mind) -> None:
        lanes = np.flatnonzero(mind.clock)
        token = self._context + (mind.clock[lanes] - 1) // self._stride
        mind.pooled[lanes, token] += (
            self.network.embed_step(*self._tensors(mind.pending[lanes])).cpu().numpy() / self._stride
        )
        mind.filled[lanes, token] = True

    def _roll_context(self, mind: _Mind, ended: np.ndarray) -> None:
        """The finished episode replaces the oldest. Only here is the context read anew."""
        if not ended.any():
            return
        for tokens in (mind.pooled, mind.filled):
            tokens[ended, : self._context], tokens[ended, self._context :] = tokens[ended, self._tokens :], 0
        context = self._tensors(mind.pooled[ended, : self._context], mind.filled[ended, : self._context])
        mind.cache[ended], mind.clock[ended] = self.network.read_context(*context).cpu().numpy(), 0
