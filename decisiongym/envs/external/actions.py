"""``Tuple`` and ``Dict`` actions as one flat array, which a simulator can hold."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from decisiongym.core.spaces import bounds, shape_of


class FlatActions(gymnasium.ActionWrapper):
    """Takes the components of all the parts side by side.

    They form a ``MultiDiscrete`` if no part is a ``Box``. Otherwise they form a ``Box``, in which each discrete value
    has the interval of width 1 around it.

    Raises:
        InputError: A part is not of a space that has bounds.
    """

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        parts = list(_leaves(env.action_space))
        lows, highs = zip(*map(bounds, parts), strict=True)
        low = np.concatenate(lows, dtype=np.float64)
        high = np.concatenate(highs, dtype=np.float64)
        sizes = [len(part_low) for part_low in lows]
        self._ends = np.cumsum(sizes)[:-1]
        if any(isinstance(part, spaces.Box) for part in parts):
            margin = np.repeat([0.0 if _is_continuous(part) else 0.5 for part in parts], sizes)
            self.action_space = spaces.Box(low - margin, high + margin, dtype=np.float64)
        else:
            self.action_space = spaces.MultiDiscrete((high - low + 1).astype(np.int64), start=low.astype(np.int64))

    def action(self, action: np.ndarray) -> Any:
        return _assemble(self.env.action_space, iter(np.split(action, self._ends)))


def _is_continuous(space: spaces.Space) -> bool:
    return np.dtype(space.dtype).kind == "f"


def _leaves(space: spaces.Space) -> Iterator[spaces.Space]:
    """Yield the parts that have no parts themselves, in order."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        for part in space.values() if isinstance(space, spaces.Dict) else space:
            yield from _leaves(part)
    else:
        yield space


def _assemble(space: spaces.Space, pieces: Iterator[np.ndarray]) -> Any:
    """Build an action of the space from the next pieces, one for each of its leaves."""
    if isinstance(space, spaces.Dict):
        return {name: _assemble(part, pieces) for name, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_assemble(part, pieces) for part in space)
    values = next(pieces)
    if not _is_continuous(space):
        values = np.rint(values).clip(*bounds(space))
    action = values.astype(space.dtype).reshape(shape_of(space))
    return action[()] if isinstance(space, spaces.Discrete) else action
