"""Returns and advantages. Arrays have time first."""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import compiled


class Targets(NamedTuple):
    """What an estimator of returns makes of a rollout."""

    advantages: np.ndarray
    """(steps, lanes, seats). The PPO standardises them."""
    returns: np.ndarray
    """(steps, lanes, seats): what the critic is fitted to."""
    team_returns: np.ndarray | None = None
    """(steps, lanes): what the sum of the seats' values is fitted to, if to anything."""


def discounted_sums(
    terms: np.ndarray, ended: np.ndarray, decay: float | np.ndarray, most_terms: int | None = None
) -> np.ndarray:
    """Σₖ decayᵏ·xₜ₊ₖ, up to the episode's or the rollout's end, and over at most m terms.

    With TD errors as the x and γλ as the decay, it is GAE. With m, its sum with V is the return that has the weights
    (1 − λ)λⁿ⁻¹ for n < m, and λᵐ⁻¹ at m. ``ended`` may lack the seats' axis, and ``decay`` may be an array of its
    shape.
    """
    carried = np.where(ended, np.float32(0), np.asarray(decay, np.float32)).reshape(len(terms), -1)
    terms_by_seat = terms.reshape(*carried.shape, -1)
    sums = terms_by_seat.copy()
    if most_terms is None or most_terms >= len(terms):
        _accumulate_backwards(sums, carried)
    else:
        for _ in range(most_terms - 1):
            sums[:-1] = terms_by_seat[:-1] + carried[:-1, :, None] * sums[1:]
    return sums.reshape(terms.shape)


@compiled
def _accumulate_backwards(sums: np.ndarray, carried: np.ndarray) -> None:
    steps, lanes, seats = sums.shape
    for step in range(steps - 2, -1, -1):
        for seat in range(seats):
            for lane in range(lanes):
                sums[step, lane, seat] += carried[step, lane] * sums[step + 1, lane, seat]


def shapley_rewards(
    rewards: np.ndarray, values: np.ndarray, next_values: np.ndarray, gamma: float, alpha: float
) -> np.ndarray:
    """rᵢ = R − α·Σ_{j≠i}(Vⱼ(t) − γ·Vⱼ(t+1)), with seats on the last axis."""
    drops = values - gamma * next_values
    return rewards - alpha * (drops.sum(-1, keepdims=True) - drops)


def standardised(values: np.ndarray) -> np.ndarray:
    """The values less their mean, over their standard deviation."""
    return (values - values.mean()) / (values.std() + np.float32(1e-8))
