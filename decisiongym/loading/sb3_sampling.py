"""Acting with a Stable-Baselines3 policy from our kind of memory: lanes first, with a random stream for each."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from decisiongym.core.agent import Memory
from decisiongym.core.spaces import bounds, shape_of
from decisiongym.core.streams import choose, uniforms

if TYPE_CHECKING:
    from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
    from stable_baselines3.common.distributions import Distribution


def sample(space: spaces.Space, distribution: "Distribution", streams: np.ndarray, deterministic: bool) -> np.ndarray:
    """Draw an action for each lane from its own stream, where SB3 would use torch's global generator."""
    low, high = bounds(space)
    draws = uniforms(streams, len(low))
    if deterministic:
        actions = distribution.mode().cpu().numpy().reshape(draws.shape)
    elif isinstance(space, spaces.Box):
        actions = _gaussian_actions(distribution, draws)
    else:
        by_component = zip(_probabilities(distribution), draws.T, strict=True)
        actions = np.stack([choose(rows, column) for rows, column in by_component], axis=1)
    if _is_squashed(distribution):
        actions = low + (actions + 1) / 2 * (high - low)
    return np.clip(actions, low, high).astype(space.dtype).reshape(-1, *shape_of(space))


def _is_squashed(distribution: "Distribution") -> bool:
    """Return whether its actions pass through tanh, and are then scaled to the space."""
    return getattr(distribution, "bijector", None) is not None


def _gaussian_actions(distribution: Any, draws: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri

    normal = distribution.distribution
    actions = normal.loc.cpu().numpy() + normal.scale.cpu().numpy() * ndtri(draws)
    return np.tanh(actions) if _is_squashed(distribution) else actions


def _probabilities(distribution: Any) -> list[np.ndarray]:
    """Return those of the values of each component of a discrete action, as (lanes, values)."""
    from torch.distributions import Bernoulli

    # MaskablePPO's distribution over several components has the plural name.
    components = getattr(distribution, "distributions", None) or distribution.distribution
    if isinstance(components, Bernoulli):
        return [np.stack([1 - chances, chances], axis=1) for chances in components.probs.cpu().numpy().T]
    if not isinstance(components, list):
        components = [components]
    return [component.probs.cpu().numpy() for component in components]


def recur(
    policy: "RecurrentActorCriticPolicy", features: Any, recurrent: Memory, episode_start: np.ndarray
) -> "Distribution":
    """Return a recurrent policy's distribution of actions, and update its LSTM's hidden and cell states in place."""
    import torch

    def by_layer(array: np.ndarray) -> torch.Tensor:
        # SB3 keeps the lanes on axis 1, after the LSTM's layers.
        layered = array.reshape(len(array), -1, policy.lstm_output_dim).swapaxes(0, 1)
        return torch.as_tensor(layered.copy(), device=policy.device)

    hidden, cell = recurrent
    starts = torch.as_tensor(episode_start, dtype=torch.float32, device=policy.device)
    distribution, new_states = policy.get_distribution(features, (by_layer(hidden), by_layer(cell)), starts)
    for array, tensor in zip(recurrent, new_states, strict=True):
        array[...] = tensor.transpose(0, 1).flatten(1).cpu().numpy()
    return distribution
