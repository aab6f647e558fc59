"""``sft``: the minimal Transformer, trained on demonstrations."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from decisiongym.agents.common.torch_learner import TorchLearner, TorchSettings
from decisiongym.agents.stage_graph.walkers import require_stage_graph
from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError
from decisiongym.core.options import Count, Natural, NonNegative, Positive, Probability, option
from decisiongym.core.streams import choose, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.stage_graph.task import StageGraph


@dataclass(frozen=True)
class SupervisedSettings(TorchSettings):
    width: Count = option(32, "Of the Transformer.")
    layers: Count = option(1, "Of the Transformer.")
    heads: Count = option(1, "Of attention.")
    tokens: Literal["bare", "instruction"] = option("bare", "The prompt: `s g s`, or `FROM s TO g PATH s`.")
    sft_updates: Natural = option(600, "Updates on the demonstrations.")
    sft_batch: Count = option(64, "Demonstrations in each.")
    sft_rate: Positive = option(5e-3, "Adam's step size on them.")
    sft_warmup: Natural = option(0, "Updates over which that step size rises from 0.")
    sft_decay: NonNegative = option(0.0, "The decoupled weight decay on them.")
    sft_loss: Literal["completion", "sequence"] = option("completion", "'sequence' predicts the prompt too.")
    demonstrated: Count = option(1, "The horizon of the demonstrations.")
    cut: Probability = option(0.0, "The share of them that is cut at a middle node, which becomes the goal.")


class Supervised(TorchLearner):
    """A minimal Transformer, trained on the demonstrations. A step is one demonstrated action."""

    Settings: ClassVar[type[Any]] = SupervisedSettings
    task: StageGraph

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        require_stage_graph(self)
        if self.settings.width % self.settings.heads:
            raise InputError(f"the width {self.settings.width} is not a multiple of the {self.settings.heads} heads")
        if not len(self.task.pairs("train", self.settings.demonstrated)):
            raise InputError(f"demonstrated = {self.settings.demonstrated}: no training pair has that horizon")

    @functools.cached_property
    def default_steps(self) -> int:  # type: ignore[override]
        """``sft_updates`` batches of demonstrations of the mean length."""
        return round(self.settings.sft_updates * self._batch_steps)

    @property
    def _batch_steps(self) -> float:
        return self.settings.sft_batch * float(self._demonstrations[2].sum(1).mean())

    @functools.cached_property
    def _demonstrations(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their pairs, their actions padded with STOP, and which of those are not padding."""
        paths = self.task.demonstrations(self.settings.demonstrated, cut=self.settings.cut)
        lengths = np.array([len(path) for path in paths])[:, None]
        actions, places = np.full((len(paths), lengths.max()), self.task.stop_action), np.arange(lengths.max())
        actions[places < lengths - 1] = [node for path in paths for node in path[1:]]
        return np.array([(path[0], path[-1]) for path in paths]), actions, places < lengths

    def build_network(self) -> Any:
        from decisiongym.agents.stage_graph.network import PathNetwork

        settings = self.settings
        return PathNetwork(self.task, settings.tokens == "instruction", settings.width, settings.layers, settings.heads)

    def train(self, budget: int, done: int) -> Iterator[int]:
        each = self._batch_steps
        for update in range(round(done / each), max(round(budget / each), 1)):
            self.imitate(update)
            yield round((update + 1) * each)

    def imitate(self, update: int) -> None:
        """One update on the demonstrations."""
        from decisiongym.agents.stage_graph.losses import log_likelihood, token_mean

        settings = self.settings
        rows = np.random.randint(len(self._demonstrations[0]), size=settings.sft_batch)
        pairs, actions, taken = (self.network.tensor(array[rows]) for array in self._demonstrations)
        longest = int(taken.sum(1).max())
        actions, taken = actions[:, :longest], taken[:, :longest]
        self.set_rate(settings.sft_rate * min((update + 1) / (settings.sft_warmup + 1), 1), settings.sft_decay)
        loss = -token_mean(log_likelihood(self.network(pairs, actions), actions), taken)
        if settings.sft_loss == "sequence":
            loss = loss + self.network.prompt_surprise(pairs) / taken.sum()
        self.gradient_step(loss)

    def initial_state(self, keys: Any) -> Memory:
        """After the streams: how many moves each lane has seen, and where they led."""
        (streams,) = super().initial_state(keys)
        return streams, np.zeros(len(streams), np.int64), np.zeros((len(streams), self.task.horizon), np.int64)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        import torch

        streams, moves, path = memory
        lanes, tensor = np.arange(len(observation)), self.network.tensor
        fresh = episode_start | (observation[:, 2] == observation[:, 0])
        path[lanes, moves] = observation[:, 2]
        moves[:] = np.where(fresh, 0, np.minimum(moves + 1, self.task.horizon - 1))
        with torch.no_grad():
            logits = self.network(tensor(observation[:, :2]), tensor(path[:, : moves.max() + 1]))[lanes, moves]
        if deterministic:
            return logits.argmax(1).cpu().numpy()
        return choose(logits.softmax(1).cpu().numpy(), uniforms(streams))
