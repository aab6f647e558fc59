"""Moving Out: two movers carry items into goal areas."""

from decisiongym.envs.moving_out.maps import Map
from decisiongym.envs.moving_out.presets import MODES
from decisiongym.envs.moving_out.reader import read_map

__all__ = ["MODES", "Map", "read_map"]
