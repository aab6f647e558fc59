"""How deep the bodies of a map overlap. This is plain NumPy, so that reading a map compiles nothing."""

import math
from typing import NamedTuple

import numpy as np

from decisiongym.envs.moving_out.maps import Box, Pose
from decisiongym.envs.moving_out.shapes import SHAPES, UNIT_OUTLINES
from decisiongym.envs.moving_out.state import WALL_SKIN


class Solid(NamedTuple):
    """The points within ``skin`` of some convex polygons, whose corners run anticlockwise."""

    pieces: list[np.ndarray]
    skin: float

    def bounds(self) -> Box:
        """Its bounding box."""
        corners = np.concatenate(self.pieces)
        return Box(*corners.min(axis=0) - self.skin, *corners.max(axis=0) + self.skin)


def solid_of(shape: str, scale: float, pose: Pose) -> Solid:
    """An item, or a mover as a circle."""
    cos, sin = math.cos(pose.angle), math.sin(pose.angle)
    corners = scale * UNIT_OUTLINES[SHAPES.index(shape)] @ [[cos, sin], [-sin, cos]] + pose[:2]
    if shape == "star":
        return Solid([corners[1::2], *(corners[[tip - 1, tip, tip + 1]] for tip in range(0, 10, 2))], 0.0)
    return Solid([corners], scale if shape == "circle" else 0.0)


def solid_of_wall(wall: Box) -> Solid:
    """A box with the walls' skin."""
    left, bottom, right, top = wall
    return Solid([np.array([(right, top), (left, top), (left, bottom), (right, bottom)])], WALL_SKIN)


def _separation(first: np.ndarray, second: np.ndarray) -> float:
    """The distance between two convex polygons, or minus the least shift that parts them."""
    if len(first) == len(second) == 1:
        return math.dist(first[0], second[0])
    across, nearest = -math.inf, math.inf
    for flat, pointed in ((first, second), (second, first)):
        for start, edge in zip(flat, np.roll(flat, -1, axis=0) - flat, strict=True):
            if span := math.hypot(*edge):
                offsets = pointed - start
                across = max(across, (offsets @ (edge[1], -edge[0])).min() / span)
                shares = (offsets @ edge / span**2).clip(0, 1)
                nearest = min(nearest, np.hypot(*(offsets - shares[:, None] * edge).T).min())
    return nearest if across >= 0 else across


def overlap(first: Solid, second: Solid) -> float:
    """The depth of their overlap, or 0."""
    one, two = first.bounds(), second.bounds()
    if one.left > two.right or two.left > one.right or one.bottom > two.top or two.bottom > one.top:
        return 0.0
    return max(first.skin + second.skin - min(_separation(a, b) for a in first.pieces for b in second.pieces), 0.0)
