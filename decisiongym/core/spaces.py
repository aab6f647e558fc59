"""How the values of Gymnasium spaces are held in batches.

A batch is an array with the space's shape as its last axes. A ``Dict`` is a structured array inside
the simulator, so that a kernel can write ``out[seat].field``, and a dict of arrays outside it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from decisiongym.core.errors import InputError

FARTHEST_BOUND = np.float64(1e30)
"""A bound beyond this stands for none. Some environments give the largest float in place of infinity."""


def allocate(space: spaces.Space, *leading: int) -> np.ndarray:
    """A zeroed batch of values of the space, with these leading axes."""
    if isinstance(space, spaces.Dict):
        fields: list[Any] = [(name, part.dtype, part.shape) for name, part in space.items()]
        return np.zeros(leading, np.dtype(fields, align=True))
    return np.zeros((*leading, *shape_of(space)), space.dtype)


def shape_of(space: spaces.Space) -> tuple[int, ...]:
    """The axes that one value takes in a batch."""
    return space.shape or ()


def by_row(batch: np.ndarray) -> np.ndarray:
    """A view of a batch of lanes and seats, with a row for each seat of each lane. ``take`` is quickest on it."""
    return batch.reshape(len(batch) * batch.shape[1], *batch.shape[2:])


def export(batch: Any) -> Any:
    """A copy of a batch, or of one of its values, in the form that Gymnasium uses."""
    if isinstance(batch, str):
        return batch
    if batch.dtype.names:
        return {name: export(batch[name]) for name in batch.dtype.names}
    return batch.copy() if batch.ndim else batch[()]


def bounds(space: spaces.Space) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest value of each component."""
    if isinstance(space, spaces.Discrete):
        return np.array([space.start]), np.array([space.start + space.n - 1])
    if isinstance(space, spaces.MultiDiscrete):
        return space.start.flatten(), (space.start + space.nvec - 1).flatten()
    if isinstance(space, spaces.Box):
        return space.low.flatten(), space.high.flatten()
    if isinstance(space, spaces.MultiBinary):
        components = spaces.flatdim(space)
        return np.zeros(components, np.int64), np.ones(components, np.int64)
    raise InputError(f"a task's spaces are Discrete, MultiDiscrete, MultiBinary or Box, not {space}")


def middle_and_half_range(space: spaces.Box) -> tuple[np.ndarray, np.ndarray]:
    """What scales each component to ±1. One that lacks a bound is left as it is."""
    low, high = (limit.astype(np.float64) for limit in bounds(space))
    is_bounded = (low > -FARTHEST_BOUND) & (high < FARTHEST_BOUND)
    low = np.where(is_bounded, low, -1)
    high = np.where(is_bounded, high, 1)
    return (high + low) / 2, np.maximum((high - low) / 2, 1e-12)


def is_action_type(space: spaces.Space, actions: np.ndarray) -> bool:
    """Whether an array's type suits actions of the space. Stable-Baselines3 gives bits as floats."""
    kind = actions.dtype.kind
    if kind in "iu":
        return True
    own_kind = np.dtype(space.dtype).kind
    if own_kind == "b" or (own_kind == "i" and isinstance(space, spaces.MultiBinary)):
        return kind in "bf" and bool(np.isin(actions, (0, 1)).all())
    return kind == own_kind == "f"


def as_batch(space: spaces.Space, observation: object) -> tuple[np.ndarray, bool]:
    """One observation or many as a batch, and whether it was a single one."""
    if isinstance(space, spaces.Dict):
        return _dict_as_batch(space, observation)
    batch = np.asarray(observation)
    shape = shape_of(space)
    single = batch.shape == shape
    has_shape = single or batch.shape[1:] == shape
    if not (has_shape and _has_values_of(space, batch)):
        raise InputError(
            f"the observation {observation!r:.60} (shape {batch.shape}) is not from {space}. "
            "An agent takes the environment's own observation, and applies its filters itself"
        )
    return np.ascontiguousarray(batch.reshape(-1, *shape), space.dtype), single


def _dict_as_batch(space: spaces.Dict, observation: object) -> tuple[np.ndarray, bool]:
    if not isinstance(observation, Mapping) or observation.keys() != space.keys():
        raise InputError(f"an observation is a dict with the keys {', '.join(space.keys())}")
    parts = {name: as_batch(part, observation[name]) for name, part in space.items()}
    first_part, single = next(iter(parts.values()))
    batch = allocate(space, len(first_part))
    for name, (values, _) in parts.items():
        batch[name] = values
    return batch, single


def _has_values_of(space: spaces.Space, batch: np.ndarray) -> bool:
    """A box takes any numbers. Discrete values must be in range, since agents use them as indices."""
    if isinstance(space, spaces.Box):
        return batch.dtype.kind in "iuf" or batch.dtype == space.dtype
    if batch.dtype.kind not in "iu":
        return False
    low, high = bounds(space)
    rows = batch.reshape(-1, len(low))
    return bool(((rows >= low) & (rows <= high)).all())


def flatten_rows(space: spaces.Space, batch: np.ndarray) -> np.ndarray:
    """What ``gymnasium.spaces.flatten`` gives for each row of the batch, as float32."""
    if isinstance(space, spaces.Dict):
        return np.hstack([flatten_rows(part, batch[name]) for name, part in space.items()])
    low, high = bounds(space)
    rows = batch.reshape(len(batch), len(low))
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return rows.astype(np.float32)
    ends = np.cumsum(high.astype(np.int64) - low + 1)
    one_hot = np.zeros((len(batch), ends[-1]), np.float32)
    columns = ends - 1 + rows - high  # A component's highest value has the last column of its block.
    np.put_along_axis(one_hot, columns, 1, axis=1)
    return one_hot
