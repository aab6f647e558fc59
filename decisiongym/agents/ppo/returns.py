"""Returns and shaped rewards. Arrays have time first, and ``onward`` values are 0 after a terminal step."""

import numpy as np


def advantages(errors: np.ndarray, ended: np.ndarray, decay: float, terms: int | None = None) -> np.ndarray:
    """Σₖ (γλ)ᵏ·δₜ₊ₖ, up to the episode's or the rollout's end, and over at most m ``terms``.

    Added to V, that is the return with weights (1 − λ)λⁿ⁻¹ for n < m and λᵐ⁻¹ at m. Without m it is GAE.
    """
    carried = np.where(ended, np.float32(0), np.float32(decay)).reshape(*ended.shape, *[1] * (errors.ndim - ended.ndim))
    sums = errors.copy()
    if terms is None or terms >= len(errors):
        for step in range(len(errors) - 2, -1, -1):
            sums[step] += carried[step] * sums[step + 1]
        return sums
    for _ in range(terms - 1):
        sums[:-1] = errors[:-1] + carried[:-1] * sums[1:]
    return sums


def shapley_rewards(
    rewards: np.ndarray, values: np.ndarray, onward: np.ndarray, gamma: float, alpha: float
) -> np.ndarray:
    """rᵢ = R − α·Σ_{j≠i}(Vⱼ(t) − γ·Vⱼ(t+1)), with seats on the last axis."""
    drops = values - gamma * onward
    return rewards - alpha * (drops.sum(-1, keepdims=True) - drops)
