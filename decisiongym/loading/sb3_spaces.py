"""The spaces that Stable-Baselines3 can learn in, and the way between them and a task's.

SB3 counts every discrete value from 0, and wants flat discrete arrays and continuous actions with finite bounds.
"""

from typing import Any

import numpy as np
from gymnasium import spaces

from decisiongym.core.spaces import FARTHEST_BOUND, bounds, shape_of

_IMAGE_AXES = 3


def plain_observation_space(space: spaces.Space) -> spaces.Space:
    """Return the space in which SB3 is shown these observations. Most spaces stay as they are."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(name, plain_observation_space(part)) for name, part in space.items()])
    if isinstance(space, spaces.Box):
        return space if space.shape else spaces.Box(*bounds(space), dtype=space.dtype.type)
    return _counted_from_zero(space)


def plain_action_space(space: spaces.Space) -> spaces.Space:
    """Return the space in which SB3 chooses these actions. Most spaces stay as they are."""
    if not isinstance(space, spaces.Box):
        return _counted_from_zero(space)
    if space.shape and space.dtype.kind == "f" and space.is_bounded():
        return space
    low, high = (limit.astype(np.float64).clip(-FARTHEST_BOUND, FARTHEST_BOUND) for limit in bounds(space))
    return spaces.Box(low, high, dtype=np.float64)


def _counted_from_zero(space: spaces.Space) -> spaces.Space:
    if isinstance(space, spaces.Discrete) and space.start != 0:
        return spaces.Discrete(int(space.n))
    if isinstance(space, spaces.MultiDiscrete) and (space.start.any() or space.nvec.ndim != 1):
        return spaces.MultiDiscrete(space.nvec.flatten())
    if isinstance(space, spaces.MultiBinary):
        return spaces.MultiBinary(spaces.flatdim(space))
    return space


def to_plain_observations(space: spaces.Space, batch: Any) -> Any:
    """Return a batch of observations from ``space`` as one from ``plain_observation_space(space)``."""
    if isinstance(space, spaces.Dict):
        return {name: to_plain_observations(part, batch[name]) for name, part in space.items()}
    if isinstance(space, spaces.Discrete):
        return batch - space.start
    if isinstance(space, spaces.MultiDiscrete):
        return (batch - space.start).reshape(len(batch), -1)
    return batch if isinstance(space, spaces.Box) and space.shape else batch.reshape(len(batch), -1)


def from_plain_actions(space: spaces.Space, batch: np.ndarray) -> np.ndarray:
    """Return a batch of actions from ``plain_action_space(space)`` as one from ``space``."""
    actions = batch.reshape(len(batch), *shape_of(space))
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        actions = actions + space.start
    elif np.dtype(space.dtype).kind != "f":
        actions = np.rint(actions)
    return actions.astype(space.dtype, copy=False)


def is_shown_as(offered: spaces.Space, declared: spaces.Space) -> bool:
    """Return whether a model that SB3 trained on observations from ``offered`` declares the space ``declared``.

    SB3 puts an image's channels first, and ``VecNormalize`` gives it other bounds. A task for one of Gymnasium's ids
    shows a ``MultiBinary`` as a ``Box``.
    """
    if isinstance(offered, spaces.Dict) and isinstance(declared, spaces.Dict):
        return offered.keys() == declared.keys() and all(is_shown_as(offered[key], declared[key]) for key in offered)
    if isinstance(declared, spaces.MultiBinary) and len(declared.shape) == 1:
        return offered in (declared, spaces.flatten_space(declared))
    if isinstance(offered, spaces.Box) and len(offered.shape) == _IMAGE_AXES and offered.dtype == np.uint8:
        height, width, channels = offered.shape
        is_image = (offered.low == 0).all() and (offered.high == np.iinfo(np.uint8).max).all()
        return offered == declared or (is_image and declared.shape in (offered.shape, (channels, height, width)))
    return offered == declared
