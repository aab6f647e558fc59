"""``sft``: the minimal Transformer, trained on demonstrations."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from decisiongym.agents.common.schedules import ramp_up
from decisiongym.agents.common.torch_learner import TorchLearner, TorchSettings
from decisiongym.agents.stage_graph.walkers import require_stage_graph
from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError
from decisiongym.core.guards import require_within
from decisiongym.core.limits import BatchSize, Layers, SmallCount, Updates, Width
from decisiongym.core.options import Count, NonNegative, Positive, Probability, option
from decisiongym.core.streams import choose, derive_seed, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.stage_graph.rules import CURRENT_COLUMN, GOAL_COLUMN, START_COLUMN
from decisiongym.envs.stage_graph.task import StageGraph

if TYPE_CHECKING:
    from torch import Tensor

    from decisiongym.agents.stage_graph.network import PathNetwork


@dataclass(frozen=True)
class SupervisedSettings(TorchSettings):
    """The settings of ``sft``, and of the supervised phase with which the other Transformer agents begin."""

    width: Width = option(32, "How many features each token has in the Transformer.")
    layers: Layers = option(1, "How many blocks the Transformer has.")
    heads: SmallCount = option(1, "How many attention heads each block has. The width must be a multiple of it.")
    tokens: Literal["bare", "instruction"] = option(
        "bare", "The prompt for a start s and a goal g: `bare` is `s g s`, and `instruction` is `FROM s TO g PATH s`."
    )
    sft_updates: Updates = option(600, "How many supervised updates are made on the demonstrations.")
    sft_batch: BatchSize = option(64, "How many demonstrations each supervised update trains on.")
    sft_rate: Positive = option(5e-3, "Adam's step size in the supervised updates.")
    sft_warmup: Updates = option(0, "Over how many supervised updates the step size rises from 0.")
    sft_decay: NonNegative = option(0.0, "The strength of the decoupled weight decay in the supervised updates.")
    sft_loss: Literal["completion", "sequence"] = option(
        "completion", "What the supervised loss covers: the `completion`, or the whole `sequence` with its prompt."
    )
    sft_windows: Literal["aligned", "shifted"] = option(
        "aligned",
        "`aligned`: each example is one demonstration. `shifted` is the authors' batching: the demonstrations are "
        "padded to 32 tokens, joined, and cut every 33. Its loss covers every token but padding.",
    )
    demonstrated: Count = option(1, "The horizon of the demonstrated pairs: how many stages their paths cross.")
    cut: Probability = option(0.0, "The share of demonstrations that is cut at a middle node, which becomes the goal.")


class DemonstratedPaths(NamedTuple):
    """Demonstrations as arrays, with a row for each."""

    pairs: np.ndarray
    """The start and the goal."""
    actions: np.ndarray
    """The moves and the closing STOP, padded with more STOPs."""
    taken: np.ndarray
    """Which actions are not padding."""


class Supervised(TorchLearner[SupervisedSettings]):
    """A minimal Transformer, trained on the demonstrations. A step is one demonstrated action.

    Raises:
        InputError: The task is not a stage graph, the heads do not divide the width, or no training pair has the
            demonstrated horizon.
    """

    Settings: ClassVar[type[Any]] = SupervisedSettings
    task: StageGraph
    network: "PathNetwork"

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        require_stage_graph(self)
        if self.settings.width % self.settings.heads:
            raise InputError(f"the width {self.settings.width} is not a multiple of the {self.settings.heads} heads")
        if not len(self.task.pairs("train", self.settings.demonstrated)):
            raise InputError(f"demonstrated = {self.settings.demonstrated}: no training pair has that horizon")

    @functools.cached_property
    def default_steps(self) -> int:  # type: ignore[override]
        """The actions in ``sft_updates`` batches of demonstrations of the mean length."""
        return round(self.settings.sft_updates * self._steps_per_update)

    @property
    def _steps_per_update(self) -> float:
        mean_length = float(self._demonstrations.taken.sum(1).mean())
        return self.settings.sft_batch * mean_length

    @functools.cached_property
    def _demonstrations(self) -> DemonstratedPaths:
        paths = self.task.demonstrations(self.settings.demonstrated, cut=self.settings.cut)
        pairs = np.array([(path[0], path[-1]) for path in paths])
        # A path of n nodes is n − 1 moves and a STOP.
        lengths = np.array([len(path) for path in paths])[:, None]
        columns = np.arange(lengths.max())
        actions = np.full((len(paths), len(columns)), self.task.stop_action)
        actions[columns < lengths - 1] = [node for path in paths for node in path[1:]]
        return DemonstratedPaths(pairs, actions, taken=columns < lengths)

    def build_network(self) -> "PathNetwork":
        from decisiongym.agents.stage_graph.network import PathNetwork

        settings = self.settings
        instruction = settings.tokens == "instruction"
        reads_lines = settings.sft_windows == "shifted"
        return PathNetwork(self.task, instruction, settings.width, settings.layers, settings.heads, reads_lines)

    def train(self, budget: int, done: int) -> Iterator[int]:
        steps_per_update = self._steps_per_update
        updates_done = round(done / steps_per_update)
        updates = max(round(budget / steps_per_update), 1)
        for update in range(updates_done, updates):
            self.imitate(update)
            yield round((update + 1) * steps_per_update)

    def imitate(self, update: int) -> None:
        """Make one update on a random batch of demonstrations. ``update`` counts those before it, for the warm-up."""
        settings = self.settings
        loss = self._shifted_loss() if settings.sft_windows == "shifted" else self._aligned_loss()
        self.set_rate(settings.sft_rate * ramp_up(update + 1, settings.sft_warmup + 1), settings.sft_decay)
        self.gradient_step(loss)

    def _aligned_loss(self) -> "Tensor":
        from decisiongym.agents.stage_graph.losses import log_likelihood, token_mean

        settings = self.settings
        network = self.network
        demonstrations = self._demonstrations
        rows = np.random.randint(len(demonstrations.pairs), size=settings.sft_batch)
        longest = demonstrations.taken[rows].sum(1).max()
        pairs = network.tensor(demonstrations.pairs[rows])
        actions = network.tensor(demonstrations.actions[rows, :longest])
        taken = network.tensor(demonstrations.taken[rows, :longest])

        loss = -token_mean(log_likelihood(network(pairs, actions), actions), taken)
        if settings.sft_loss == "sequence":
            loss = loss + network.prompt_loss(pairs) / taken.sum()
        return loss

    def _shifted_loss(self) -> "Tensor":
        rows = np.random.randint(len(self._windows), size=self.settings.sft_batch)
        return self.network.window_loss(self._windows[self.network.tensor(rows)])

    @functools.cached_property
    def _windows(self) -> "Tensor":
        """The demonstrations are shuffled once, so each keeps its place in its window through all of training."""
        from decisiongym.agents.stage_graph.windows import shifted_windows

        lines = self.network.lines(*map(self.network.tensor, self._demonstrations))
        order = np.random.default_rng(derive_seed(self.seed, "order of lines")).permutation(len(lines))
        return shifted_windows(lines, self.network.tensor(order))

    def initial_state(self, keys: ArrayLike) -> Memory:
        """The lanes' random streams, how many moves each has made, and the nodes that those led to."""
        (streams,) = super().initial_state(keys)
        move_counts = np.zeros(len(streams), np.int64)
        paths = np.zeros((len(streams), self.task.horizon), np.int64)
        return streams, move_counts, paths

    def guard_memory(self, memory: Memory) -> None:
        _, move_counts, paths = memory
        require_within(move_counts, 0, self.task.horizon - 1, "counts of moves")
        require_within(paths, 0, self.task.graph.nodes - 1, "paths")

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        import torch

        streams, move_counts, paths = memory
        lanes = np.arange(len(observation))
        current = observation[:, CURRENT_COLUMN]
        # No path comes back to its start, so this also tells a new episode to a caller who gives no episode_start.
        at_start = episode_start | (current == observation[:, START_COLUMN])
        paths[lanes, move_counts] = current
        move_counts[:] = np.where(at_start, 0, np.minimum(move_counts + 1, self.task.horizon - 1))

        pairs = self.network.tensor(observation[:, [START_COLUMN, GOAL_COLUMN]])
        actions = self.network.tensor(paths[:, : move_counts.max() + 1])
        with torch.no_grad():
            logits = self.network(pairs, actions)[lanes, move_counts]
        if deterministic:
            return logits.argmax(1).cpu().numpy()
        return choose(logits.softmax(1).cpu().numpy(), uniforms(streams))
