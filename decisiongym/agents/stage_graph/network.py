"""The minimal Transformer, which reads a prompt and writes a path."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from decisiongym.agents.common.transformer import CausalTransformer
from decisiongym.core.simulator import STEP, Simulator
from decisiongym.envs.stage_graph.task import StageGraph

_WORDS = 3  # FROM, TO and PATH, whose tokens follow STOP's.
_RULED_OUT = -1e4


class Paths(NamedTuple):
    """A batch of outputs, padded. Each row of ``actions`` follows the prompt of its pair."""

    pairs: Tensor
    actions: Tensor
    taken: Tensor
    """Which actions the policy chose."""
    written: Tensor
    """Which are not padding: those, and a STOP that was forced."""
    rewards: Tensor


class PathNetwork(nn.Module):
    """Its tokens are the nodes, STOP and the instruction's words. Input and output share their embeddings."""

    def __init__(self, task: StageGraph, instruction: bool, width: int, layers: int, heads: int) -> None:
        super().__init__()
        self.task, self.instruction = task, instruction
        self.embedding = nn.Embedding(task.stop_action + 1 + _WORDS, width)
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.transformer = CausalTransformer(width, layers, heads, 2 + _WORDS * instruction + task.horizon)

    def tensor(self, array: np.ndarray) -> Tensor:
        """On the network's device."""
        return torch.as_tensor(array, device=self.embedding.weight.device)

    def prompts(self, pairs: Tensor) -> Tensor:
        """``s g s``, or ``FROM s TO g PATH s``."""
        nodes = pairs[:, [0, 1, 0]]
        if not self.instruction:
            return nodes
        words = self.task.stop_action + 1 + torch.arange(_WORDS, device=pairs.device)
        return torch.stack([words.expand_as(nodes), nodes], dim=2).flatten(1)

    def _read_out(self, outputs: Tensor, nodes: Tensor) -> Tensor:
        logits = outputs @ self.embedding.weight[: self.task.stop_action + 1].T
        if not self.task.options.masks:
            return logits
        legal = self.task.legal_actions(nodes.clamp(max=self.task.stop_action - 1).flatten().cpu().numpy())
        return logits.masked_fill(~self.tensor(legal).view_as(logits), _RULED_OUT)

    def forward(self, pairs: Tensor, actions: Tensor) -> Tensor:
        """The logits that stand before each of the actions, as (rows, actions, choices)."""
        tokens, count = torch.cat([self.prompts(pairs), actions[:, :-1]], dim=1), actions.shape[1]
        return self._read_out(self.transformer(self.embedding(tokens))[:, -count:], tokens[:, -count:])

    def prompt_surprise(self, pairs: Tensor) -> Tensor:
        """−log p of each token of the prompt after its first, summed."""
        tokens = self.prompts(pairs)
        logits = self.transformer(self.embedding(tokens[:, :-1])) @ self.embedding.weight.T
        return functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten(), reduction="sum")

    @torch.no_grad()
    def roll_out(self, simulator: Simulator, pairs: np.ndarray, temperature: float) -> Paths:
        """One episode for each pair, all at once."""
        running = np.ones(len(pairs), bool)
        simulator.restart(running, None, {"start": pairs[:, 0], "goal": pairs[:, 1]})
        tokens, cache, start = self.prompts(self.tensor(pairs)), self.transformer.new_cache(len(pairs)), 0
        actions, taken, rewards = [], [], []
        while running.any():
            logits = self._read_out(self.transformer(self.embedding(tokens), cache, start)[:, -1], tokens[:, -1])
            if temperature:
                logits = logits / temperature - torch.empty_like(logits).exponential_().log()  # The Gumbel trick.
            start, tokens = start + tokens.shape[1], logits.argmax(dim=1, keepdim=True)
            actions.append(tokens[:, 0].cpu().numpy())
            simulator.load_actions(actions[-1])
            after = simulator.advance(running * np.uint8(STEP))
            taken.append(running)
            rewards.append(after.reward[:, 0].astype(np.float32))
            running = running & ~after.terminated
        lanes = simulator.states
        forced = np.flatnonzero(lanes["is_success"] & (lanes["action"] != self.task.stop_action))
        padding = [(0, 0), (0, int(forced.size > 0 and lanes["steps"][forced].max() == len(actions)))]
        chosen, own, paid = (np.pad(np.stack(columns, 1), padding) for columns in (actions, taken, rewards))
        written = own.copy()
        chosen[forced, lanes["steps"][forced]], written[forced, lanes["steps"][forced]] = self.task.stop_action, True
        return Paths(*map(self.tensor, (pairs, chosen, own, written, paid)))
