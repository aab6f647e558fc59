"""How deep the bodies of a map overlap. This is plain NumPy, so that reading a map compiles nothing."""

import itertools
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
        left, bottom = corners.min(axis=0) - self.skin
        right, top = corners.max(axis=0) + self.skin
        return Box(left, bottom, right, top)


def solid_of(shape: str, scale: float, pose: Pose) -> Solid:
    """The solid of an item, or of a mover, which is a circle."""
    cos, sin = math.cos(pose.angle), math.sin(pose.angle)
    corners = scale * UNIT_OUTLINES[SHAPES.index(shape)] @ [[cos, sin], [-sin, cos]] + (pose.x, pose.y)
    if shape == "star":
        core = corners[1::2]
        points = [corners[[tip - 1, tip, tip + 1]] for tip in range(0, len(corners), 2)]
        return Solid([core, *points], 0.0)
    return Solid([corners], scale if shape == "circle" else 0.0)


def solid_of_wall(wall: Box) -> Solid:
    """The solid of a wall: its box, with the walls' skin."""
    left, bottom, right, top = wall
    return Solid([np.array([(right, top), (left, top), (left, bottom), (right, bottom)])], WALL_SKIN)


def _separation(first: np.ndarray, second: np.ndarray) -> float:
    """The distance between two convex polygons, or minus the least shift that parts them."""
    if len(first) == len(second) == 1:
        return math.dist(first[0], second[0])
    widest_gap = -math.inf  # Across an edge. By the separating axis theorem, it is negative only if they overlap.
    least_distance = math.inf
    for polygon, other_corners in ((first, second), (second, first)):
        edges = np.roll(polygon, -1, axis=0) - polygon
        for start, edge in zip(polygon, edges, strict=True):
            edge_length = math.hypot(*edge)
            if edge_length == 0:
                continue
            offsets = other_corners - start
            outward = (edge[1], -edge[0])
            widest_gap = max(widest_gap, (offsets @ outward).min() / edge_length)
            shares = (offsets @ edge / edge_length**2).clip(0, 1)
            dx, dy = (offsets - shares[:, None] * edge).T
            least_distance = min(least_distance, np.hypot(dx, dy).min())
    return least_distance if widest_gap >= 0 else widest_gap


def _are_apart(first: Box, second: Box) -> bool:
    apart_in_x = first.left > second.right or second.left > first.right
    apart_in_y = first.bottom > second.top or second.bottom > first.top
    return apart_in_x or apart_in_y


def overlap(first: Solid, second: Solid) -> float:
    """The depth of two solids' overlap, or 0."""
    if _are_apart(first.bounds(), second.bounds()):
        return 0.0
    separation = min(_separation(*pair) for pair in itertools.product(first.pieces, second.pieces))
    return max(first.skin + second.skin - separation, 0.0)
