"""A map: the arena, its walls and goals, and where the movers and items start."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from decisiongym.envs.moving_out import columns
from decisiongym.envs.moving_out.shapes import SHAPES, SIZES

USUAL_ARENA = (1.2, 1.2)
"""Half the width and half the height of a built-in map, and of a file's that gives none."""


class Box(NamedTuple):
    """A wall or a goal."""

    left: float
    bottom: float
    right: float
    top: float


class Pose(NamedTuple):
    """Where a mover or an item is. The angle is in radians, anticlockwise from +y."""

    x: float
    y: float
    angle: float


class Item(NamedTuple):
    """An item as an episode begins. Its shape is one of ``SHAPES``, and its size one of ``SIZES``."""

    pose: Pose
    shape: str
    size: str
    scale: float
    mass: float


@dataclass(frozen=True)
class Map:
    """The layout of an episode of Moving Out. Get one from ``read_map``, which checks it."""

    arena: tuple[float, float]
    """Half the arena's width and half its height. Its centre is the origin."""
    movers: tuple[Pose, Pose]
    """Where the two movers start."""
    items: tuple[Item, ...]
    """The items to carry."""
    walls: tuple[Box, ...]
    """The obstacles inside the arena."""
    goals: tuple[Box, ...]
    """The areas in which an item counts as delivered."""

    def to_record(self) -> dict[str, Any]:
        """Return the map in the original's JSON format, which ``read_map`` takes back."""
        record: dict[str, Any] = {"arena_size": list(self.arena)}
        for number, pose in enumerate(self.movers, 1):
            record[f"robot_{number}_pos"] = [pose.x, pose.y]
            record[f"robot_{number}_angle"] = pose.angle
        record["walls"] = [_box_record(wall) for wall in self.walls]
        record["target_areas"] = [_box_record(goal) for goal in self.goals]
        record["items"] = {str(number): _item_record(item) for number, item in enumerate(self.items)}
        return record

    def as_scene(self) -> np.ndarray:
        """Return the start as a row of the ``scene`` form, with only those columns filled that a reset reads."""
        row = np.zeros(columns.SCENE_WIDTH)
        for seat, pose in enumerate(self.movers):
            _write_pose(pose, row[seat * columns.MOVER_WIDTH :])
        for number, item in enumerate(self.items):
            slot = row[columns.ITEMS + number * columns.ITEM_WIDTH :]
            _write_pose(item.pose, slot)
            slot[columns.SHAPE + SHAPES.index(item.shape)] = 1
            slot[columns.SIZE + SIZES.index(item.size)] = 1
            slot[columns.SCALE] = item.scale
            slot[columns.MASS] = item.mass
        for start, boxes in ((columns.WALLS, self.walls), (columns.GOALS, self.goals)):
            row[start : start + columns.BOX_WIDTH * len(boxes)] = np.ravel(boxes)
        row[columns.ARENA :] = self.arena
        return row


def _box_record(box: Box) -> list[list[float]]:
    return [[box.left, box.bottom], [box.right, box.top]]


def _item_record(item: Item) -> dict[str, Any]:
    return {
        "pos": [item.pose.x, item.pose.y],
        "angle": item.pose.angle,
        "shape": item.shape,
        "size": item.size,
        "shape_scale": item.scale,
        "mass": item.mass,
    }


def _write_pose(pose: Pose, block: np.ndarray) -> None:
    block[columns.X] = pose.x
    block[columns.Y] = pose.y
    block[columns.COS] = math.cos(pose.angle)
    block[columns.SIN] = math.sin(pose.angle)
