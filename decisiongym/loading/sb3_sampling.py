"""Acting with an SB3 policy from our memory: lanes first, with a random stream for each."""

from typing import Any

import numpy as np
from gymnasium import spaces

from decisiongym.core.agent import Memory
from decisiongym.core.spaces import bounds, shape_of
from decisiongym.core.streams import choose, uniforms


def sample(space: spaces.Space, distribution: Any, streams: np.ndarray, deterministic: bool) -> np.ndarray:
    """From the lanes' own streams, where SB3 would use torch's global generator."""
    parts = distribution.distribution
    low, high = bounds(space)
    draws = uniforms(streams, len(low))
    if deterministic:
        action = distribution.mode().cpu().numpy().reshape(draws.shape)
    elif isinstance(space, spaces.Box):
        from scipy.special import ndtri

        action = parts.loc.cpu().numpy() + parts.scale.cpu().numpy() * ndtri(draws)
    else:
        parts = parts if isinstance(parts, list) else [parts]
        action = np.stack(
            [choose(part.probs.cpu().numpy(), draw) for part, draw in zip(parts, draws.T, strict=True)], 1
        )
    return np.clip(action, low, high).astype(space.dtype).reshape(-1, *shape_of(space))


def recur(policy: Any, features: Any, recurrent: Memory, episode_start: np.ndarray) -> Any:
    """A recurrent policy's distribution. Its LSTM's two arrays are updated in place."""
    import torch

    # SB3 keeps the lanes on axis 1, after the LSTM's layers.
    layered = [array.reshape(len(array), -1, policy.lstm_output_dim).swapaxes(0, 1) for array in recurrent]
    state = tuple(torch.as_tensor(array.copy(), device=policy.device) for array in layered)
    starts = torch.as_tensor(episode_start, dtype=torch.float32, device=policy.device)
    distribution, state = policy.get_distribution(features, state, starts)
    for array, tensor in zip(recurrent, state, strict=True):
        array[...] = tensor.transpose(0, 1).flatten(1).cpu().numpy()
    return distribution
