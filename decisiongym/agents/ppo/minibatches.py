"""Cutting a rollout into minibatches, and what the losses need to know of each row."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from decisiongym.agents.ppo.returns import Targets
from decisiongym.agents.ppo.rollout import Rollout
from decisiongym.core.lanes import Record, stored


class Sample(Record):
    """One step of one seat. The losses read rows in random order, so a row's numbers lie together."""

    log_prob: np.float32 = stored(np.float32)
    advantage: np.float32 = stored(np.float32)
    """Standardised over the controlled seats."""
    value_target: np.float32 = stored(np.float32)
    team_target: np.float32 = stored(np.float32)
    trains_actor: int = stored(np.uint8)
    trains_critic: int = stored(np.uint8)


_SAMPLE = Sample.dtype()
_CHUNK_ROWS = 512
_NEIGHBOURS = 16
_FEWEST_BLOCKS = 32  # Of neighbours, in a minibatch.
_FEWEST_SEQUENCES = 16  # With fewer, the products inside a recurrent layer are too thin for BLAS.


class LossWeights(NamedTuple):
    """The loss is the clipped objective's, −entropy·H + value·½(return − V)² + team_value·½(G − ΣV)²."""

    clip_range: float
    entropy: float
    value: float
    team_value: float


class Losses(NamedTuple):
    """The parts of a minibatch's loss, before they are weighted."""

    policy: float
    entropy: float
    value: float
    extra: float = 0.0

    def logged(self, weights: LossWeights) -> dict[str, float]:
        """By their names in TensorBoard."""
        total = self.policy - weights.entropy * self.entropy + weights.value * self.value + self.extra
        parts = {"policy_loss": self.policy, "entropy": self.entropy, "value_loss": self.value}
        return {"loss": total, **parts, "extra_loss": self.extra}


def samples_of(rollout: Rollout, targets: Targets, critic_learns_from_partners: bool) -> np.ndarray:
    """A ``Sample`` for each row of the rollout."""
    learned = targets.advantages if rollout.controlled.all() else targets.advantages[rollout.controlled]
    samples = np.zeros(rollout.values.shape, _SAMPLE)
    samples["log_prob"] = rollout.log_probs
    samples["advantage"] = (targets.advantages - learned.mean()) / (learned.std() + np.float32(1e-8))
    samples["value_target"] = targets.returns
    if targets.team_returns is not None:
        samples["team_target"] = targets.team_returns[..., None]
    samples["trains_actor"] = rollout.controlled
    samples["trains_critic"] = rollout.controlled | critic_learns_from_partners
    return samples.reshape(-1)


def row_groups(chosen: np.ndarray, whole_sequences: bool, whole_lanes: bool) -> np.ndarray:
    """The numbers of the rows that must share a minibatch, as (steps, groups, seats).

    Args:
        chosen: (steps, lanes, seats): the rows to learn from. A group is left out if it has none of them.
        whole_sequences: Whether a group has all steps of a seat, as a network with memory needs.
        whole_lanes: Whether it has all seats of a lane, as a loss on the whole team needs.
    """
    steps, _, seats = chosen.shape
    shape = (steps if whole_sequences else 1, -1, seats if whole_lanes else 1)
    groups = np.arange(chosen.size).reshape(shape)
    return groups if chosen.all() else groups[:, chosen.reshape(shape).any(axis=(0, 2))]


def shuffled(groups: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The groups in random order, in ``count`` minibatches of the same three axes. None is empty."""
    steps, total, _ = groups.shape
    # Neighbours lie in different lanes, so they are no more alike than others, and are much faster to fetch together.
    block = _NEIGHBOURS if steps == 1 and total >= _FEWEST_BLOCKS * _NEIGHBOURS * count else 1
    order = (block * rng.permutation(-(-total // block))[:, None] + np.arange(block)).ravel()
    order = order[order < total]
    return [groups.take(part, axis=1) for part in np.array_split(order, count) if len(part)]


def chunks_of(rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Parts of a minibatch that stay in the processor's cache: the rows of each, flat, and those of its first step."""
    steps, groups, seats = rows.shape
    size = max(_CHUNK_ROWS // (steps * seats), -(-_FEWEST_SEQUENCES // seats))
    for first in range(0, groups, size):
        chunk = rows[:, first : first + size]
        yield chunk.ravel(), chunk[0].ravel()
