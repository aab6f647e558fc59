"""Sampling the returns of an agent that is not one of the tables."""

from typing import NamedTuple

import numpy as np

from decisiongym.episodes.runner import EpisodeRunner, in_batches


class Episodes(NamedTuple):
    """What was played."""

    returns: np.ndarray
    """The discounted sum of the reward vectors, as (episodes, m)."""
    lengths: np.ndarray


def play(
    runner: EpisodeRunner, seed: int, episodes: int, discount: float = 1.0, weights: np.ndarray | None = None
) -> Episodes:
    """Play a seed's evaluation episodes. ``weights``, if given, has a row for each."""

    def play_batch(keys: np.ndarray, batch: slice) -> Episodes:
        simulator = runner.simulator(len(keys))
        steps = runner.play(simulator, keys, None if weights is None else {"weights": weights[batch]})
        next(steps)  # The reset.
        rewards = simulator.states["vector_reward"]
        lengths = simulator.states["steps"]
        returns = np.zeros(rewards.shape)
        for step, _ in enumerate(steps):
            has_moved = lengths > step
            returns[has_moved] += discount**step * rewards[has_moved]
        return Episodes(returns, lengths.copy())

    returns, lengths = zip(*in_batches(runner, seed, episodes, play_batch), strict=True)
    return Episodes(np.concatenate(returns), np.concatenate(lengths))
