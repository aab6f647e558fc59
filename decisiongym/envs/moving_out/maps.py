"""A map: the arena, its walls and goals, and where the movers and items start."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from decisiongym.envs.moving_out import observations as columns
from decisiongym.envs.moving_out.shapes import SHAPES, SIZES


class Box(NamedTuple):
    """A wall or a goal."""

    left: float
    bottom: float
    right: float
    top: float


class Pose(NamedTuple):
    x: float
    y: float
    angle: float


class Item(NamedTuple):
    pose: Pose
    shape: str
    size: str
    scale: float
    mass: float


@dataclass(frozen=True)
class Map:
    """Get one from ``read_map``, which checks it."""

    arena: tuple[float, float]
    """Half its width and half its height."""
    movers: tuple[Pose, Pose]
    items: tuple[Item, ...]
    walls: tuple[Box, ...]
    goals: tuple[Box, ...]

    def to_record(self) -> dict[str, Any]:
        """The map in the original's JSON format."""
        record: dict[str, Any] = {"arena_size": list(self.arena)}
        for number, (x, y, angle) in enumerate(self.movers, 1):
            record |= {f"robot_{number}_pos": [x, y], f"robot_{number}_angle": angle}
        for name, boxes in (("walls", self.walls), ("target_areas", self.goals)):
            record[name] = [[[box.left, box.bottom], [box.right, box.top]] for box in boxes]
        record["items"] = {
            str(key): {"pos": [x, y], "angle": angle, "shape": shape, "size": size, "shape_scale": scale, "mass": mass}
            for key, ((x, y, angle), shape, size, scale, mass) in enumerate(self.items)
        }
        return record

    def as_scene(self) -> np.ndarray:
        """The row from which ``load_scene`` makes the start."""
        row = np.zeros(columns.SCENE_WIDTH)
        movers = row[: 2 * columns.MOVER_WIDTH].reshape(2, -1)
        slots = row[columns.ITEMS : columns.WALLS].reshape(-1, columns.ITEM_WIDTH)
        poses = [*self.movers, *(item.pose for item in self.items)]
        for block, pose in zip([*movers, *slots], poses, strict=False):
            block[:4] = pose.x, pose.y, math.cos(pose.angle), math.sin(pose.angle)
        for slot, item in zip(slots, self.items, strict=False):
            slot[[columns.SHAPE + SHAPES.index(item.shape), columns.SIZE + SIZES.index(item.size)]] = 1
            slot[[columns.SCALE, columns.MASS]] = item.scale, item.mass
        for first, boxes in ((columns.WALLS, self.walls), (columns.GOALS, self.goals)):
            row[first : first + 4 * len(boxes)] = np.ravel(boxes)
        row[columns.ARENA :] = self.arena
        return row
