"""The minimal Transformer, which reads a prompt and writes a path."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from decisiongym.agents.common.transformer import INITIAL_DEVIATION, CausalTransformer
from decisiongym.agents.stage_graph.windows import LINE_TOKENS
from decisiongym.core.simulator import Buffers, Simulator
from decisiongym.envs.stage_graph.task import StageGraph
from decisiongym.episodes.loop import play_episodes

_PROMPT_NODES = 3  # The start, the goal, and the start again.
_INSTRUCTION_WORDS = 3  # FROM, TO and PATH, whose tokens follow STOP's.
_MASKED_LOGIT = -1e4


class Paths(NamedTuple):
    """A batch of rollouts. All but ``pairs`` are (paths, actions), padded to the longest path."""

    pairs: Tensor
    """The start and the goal of each."""
    actions: Tensor
    """The tokens that follow each pair's prompt."""
    taken: Tensor
    """Which actions the policy chose."""
    written: Tensor
    """Which actions are not padding: those that it chose, and a STOP that was forced."""
    rewards: Tensor
    """What each action earned."""


class PathNetwork(nn.Module):
    """A Transformer whose tokens are the nodes, STOP and the instruction's words. Input and output share embeddings.

    Args:
        task: The task, which gives the tokens, the longest path and any action masks.
        instruction: Whether a prompt has a word before each of its nodes.
        width: How many features a token has.
        layers: How many blocks the Transformer has.
        heads: How many attention heads each block has.
        reads_lines: Whether it also trains on padded lines of text, for which it needs a padding token.
    """

    anchor: "PathNetwork"
    """A frozen copy of the supervised model. Only the agents that go on with reinforcement learning set it."""

    def __init__(
        self, task: StageGraph, instruction: bool, width: int, layers: int, heads: int, reads_lines: bool = False
    ) -> None:
        super().__init__()
        self.task = task
        self.instruction = instruction
        self._action_count = task.stop_action + 1
        self._padding = self._action_count + _INSTRUCTION_WORDS
        self.embedding = nn.Embedding(self._padding + 1 if reads_lines else self._padding, width)
        nn.init.normal_(self.embedding.weight, std=INITIAL_DEVIATION)
        prompt_length = _PROMPT_NODES + (_INSTRUCTION_WORDS if instruction else 0)
        length = prompt_length + task.horizon - 1  # A path's last action is never read.
        self.transformer = CausalTransformer(
            width, layers, heads, max(length + 1, LINE_TOKENS) if reads_lines else length
        )

    def tensor(self, array: np.ndarray) -> Tensor:
        """Put an array on the network's device."""
        return torch.as_tensor(array, device=self.embedding.weight.device)

    def prompts(self, pairs: Tensor) -> Tensor:
        """Give each pair's tokens: ``start goal start``, or ``FROM start TO goal PATH start``."""
        nodes = pairs[:, [0, 1, 0]]
        if not self.instruction:
            return nodes
        words = self._action_count + torch.arange(_INSTRUCTION_WORDS, device=pairs.device)
        return torch.stack([words.expand_as(nodes), nodes], dim=2).flatten(1)

    def _logits(self, outputs: Tensor, tokens: Tensor) -> Tensor:
        """The logits of the action that follows each of ``tokens``, from the Transformer's outputs for them."""
        logits = outputs @ self.embedding.weight[: self._action_count].T
        if not self.task.options.masks:
            return logits
        # What follows a STOP is padding, so any node's mask will do there.
        nodes = tokens.clamp(max=self.task.graph.nodes - 1)
        legal = self.tensor(self.task.legal_actions(nodes.flatten().cpu().numpy()))
        return logits.masked_fill(~legal.view_as(logits), _MASKED_LOGIT)

    def forward(self, pairs: Tensor, actions: Tensor) -> Tensor:
        """Give the logits from which each of the actions is chosen, as (paths, actions, choices)."""
        count = actions.shape[1]
        tokens = torch.cat([self.prompts(pairs), actions[:, :-1]], dim=1)
        outputs = self.transformer(self.embedding(tokens))
        return self._logits(outputs[:, -count:], tokens[:, -count:])

    def prompt_loss(self, pairs: Tensor) -> Tensor:
        """The cross-entropy of predicting each token of the prompts after their first, summed."""
        tokens = self.prompts(pairs)
        logits = self.transformer(self.embedding(tokens[:, :-1])) @ self.embedding.weight.T
        return functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten(), reduction="sum")

    def lines(self, pairs: Tensor, actions: Tensor, taken: Tensor) -> Tensor:
        """Write each demonstration as its prompt and its actions, padded to the same length."""
        lines = torch.cat([self.prompts(pairs), actions.masked_fill(~taken, self._padding)], dim=1)
        return functional.pad(lines, (0, max(LINE_TOKENS - lines.shape[1], 0)), value=self._padding)

    def window_loss(self, windows: Tensor) -> Tensor:
        """The mean cross-entropy of each window's tokens after its first, but for padding."""
        outputs = self.transformer(self.embedding(windows[:, :-1]))
        targets = windows[:, 1:]
        counted = targets != self._padding
        return functional.cross_entropy(outputs[counted] @ self.embedding.weight.T, targets[counted])

    @torch.no_grad()
    def roll_out(self, simulator: Simulator, pairs: np.ndarray, temperature: float) -> Paths:
        """Play one episode for each pair, all at once.

        Args:
            simulator: It has a lane for each pair.
            pairs: Rows of a start and a goal.
            temperature: What the logits are divided by before sampling. With 0 the likeliest action is taken.
        """
        running = np.ones(len(pairs), bool)
        start = simulator.restart(running, None, {"start": pairs[:, 0], "goal": pairs[:, 1]})
        cache = self.transformer.new_cache(len(pairs))
        cached_count = 0
        tokens = self.prompts(self.tensor(pairs))
        actions = []
        taken = []
        rewards = []

        def act(latest: Buffers) -> None:
            nonlocal cached_count, tokens
            outputs = self.transformer(self.embedding(tokens), cache, cached_count)
            cached_count += tokens.shape[1]
            action = _sample(self._logits(outputs[:, -1], tokens[:, -1]), temperature)
            tokens = action[:, None]
            actions.append(action.cpu().numpy())
            simulator.load_actions(actions[-1])

        for after in play_episodes(simulator, start, act):
            taken.append(running)
            rewards.append(after.reward[:, 0].astype(np.float32))
            running = running & ~after.terminated
        return self._paths(pairs, np.stack(actions, 1), np.stack(taken, 1), np.stack(rewards, 1), simulator.states)

    def _paths(
        self, pairs: np.ndarray, actions: np.ndarray, taken: np.ndarray, rewards: np.ndarray, lanes: np.ndarray
    ) -> Paths:
        """Gather finished episodes, and write a STOP after each that the task ended at the goal."""
        forced = np.flatnonzero(lanes["is_success"] & (lanes["action"] != self.task.stop_action))
        stop_columns = lanes["steps"][forced]
        if (stop_columns == actions.shape[1]).any():
            one_more_column = [(0, 0), (0, 1)]
            actions = np.pad(actions, one_more_column)
            taken = np.pad(taken, one_more_column)
            rewards = np.pad(rewards, one_more_column)
        written = taken.copy()
        written[forced, stop_columns] = True
        actions[forced, stop_columns] = self.task.stop_action
        return Paths._make(self.tensor(array) for array in (pairs, actions, taken, written, rewards))


def _sample(logits: Tensor, temperature: float) -> Tensor:
    """Draw an index from each row of logits by the Gumbel-max trick, or at the temperature 0 take the largest."""
    if temperature == 0:
        return logits.argmax(dim=1)
    gumbel_noise = -torch.empty_like(logits).exponential_().log()
    return (logits / temperature + gumbel_noise).argmax(dim=1)
