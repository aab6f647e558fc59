"""Checking that an observation shows a scene, before an agent loads it into a lane and builds grids over it."""

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.guards import is_within
from decisiongym.envs.moving_out import columns
from decisiongym.envs.moving_out.state import MOVER_RADIUS

# These are well above what a map can give.
_LARGEST_VALUE = 1000.0
_LARGEST_HALF_SIZE = 4.0
_LARGEST_SCALE = 1.0


def require_scenes(rows: np.ndarray) -> None:
    """Raise an ``InputError`` unless kernels can work on each row of the form ``scene`` or ``state``."""
    if not is_within(rows, -_LARGEST_VALUE, _LARGEST_VALUE):
        raise _no_scene(f"a value is NaN, or beyond ±{_LARGEST_VALUE:g}")
    if not is_within(rows[:, columns.ARENA : columns.SCENE_WIDTH], MOVER_RADIUS, _LARGEST_HALF_SIZE):
        raise _no_scene("no arena has that size")
    if not is_within(rows[:, columns.ITEMS + columns.SCALE : columns.WALLS : columns.ITEM_WIDTH], -1, _LARGEST_SCALE):
        raise _no_scene("no item has that scale")
    left, bottom, right, top = rows[:, columns.GOALS : columns.GOALS + columns.BOX_WIDTH].T
    if ((left == right) & (bottom == top)).any():
        raise _no_scene("it has no goal")


def _no_scene(cause: str) -> InputError:
    return InputError(f"the observation shows no scene of Moving Out: {cause}")
