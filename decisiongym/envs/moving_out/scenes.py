"""Setting a lane to what a row of the ``scene`` form shows. A reset does so, and so do agents that look ahead."""

import math

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.moving_out import columns
from decisiongym.envs.moving_out.geometry import place, set_shape
from decisiongym.envs.moving_out.shapes import CIRCLE
from decisiongym.envs.moving_out.state import (
    FIRST_ITEM,
    ITEM_FRICTION,
    MOST_ITEMS,
    MOVER_FRICTION,
    MOVER_RADIUS,
    NOTHING,
    WALL_FRICTION,
    WALL_SKIN,
    Body,
    MovingOutLane,
)


@kernel
def _load_pose(body: Body, block: np.ndarray) -> None:
    """Place a body, whose shape is set, at the pose with which a mover's block or an item's slot begins."""
    body.x = block[columns.X]
    body.y = block[columns.Y]
    body.cos = block[columns.COS]
    body.sin = block[columns.SIN]
    body.angle = math.atan2(body.sin, body.cos)
    place(body)


@kernel
def _load_movers(lane: MovingOutLane, row: np.ndarray) -> None:
    """Load both movers with empty hands."""
    for seat in range(2):
        block = row[seat * columns.MOVER_WIDTH :]
        mover = lane.movers[seat]
        mover.held = NOTHING
        mover.vx = block[columns.VX]
        mover.vy = block[columns.VY]
        mover.spin = block[columns.SPIN]
        body = lane.bodies[seat]
        body.friction = MOVER_FRICTION
        set_shape(body, CIRCLE, MOVER_RADIUS)
        _load_pose(body, block)


@kernel
def _load_items(lane: MovingOutLane, row: np.ndarray) -> None:
    """Load the items, and hand the held ones to their movers."""
    lane.item_count = 0
    for index in range(FIRST_ITEM, FIRST_ITEM + MOST_ITEMS):
        slot = row[columns.ITEMS + (index - FIRST_ITEM) * columns.ITEM_WIDTH :]
        if slot[columns.SCALE] <= 0:
            break
        lane.item_count += 1
        item = lane.bodies[index]
        shape = CIRCLE
        for column in range(columns.SHAPE, columns.SIZE):
            if slot[column] > 0.5:
                shape = column - columns.SHAPE
        for column in range(columns.SIZE, columns.SCALE):
            if slot[column] > 0.5:
                item.size = column - columns.SIZE
        item.mass = slot[columns.MASS]
        item.friction = ITEM_FRICTION
        item.delivered = slot[columns.DELIVERED] > 0.5
        set_shape(item, shape, slot[columns.SCALE])
        _load_pose(item, slot)
        if slot[columns.HELD_BY_SELF] > 0.5:
            lane.movers[0].held = index
        if slot[columns.HELD_BY_PARTNER] > 0.5:
            lane.movers[1].held = index


@kernel
def _add_wall(lane: MovingOutLane, left: float, bottom: float, right: float, top: float) -> None:
    wall = lane.bodies[lane.body_count]
    lane.body_count += 1
    wall.shape = NOTHING
    wall.skin = WALL_SKIN
    wall.friction = WALL_FRICTION
    wall.left = left - WALL_SKIN
    wall.bottom = bottom - WALL_SKIN
    wall.right = right + WALL_SKIN
    wall.top = top + WALL_SKIN
    wall.corner_count = 4
    for corner, (x, y) in enumerate(((right, top), (left, top), (left, bottom), (right, bottom))):
        wall.corners[corner, 0] = x
        wall.corners[corner, 1] = y


@kernel
def _add_goal(lane: MovingOutLane, left: float, bottom: float, right: float, top: float) -> None:
    goal = lane.goals[lane.goal_count]
    lane.goal_count += 1
    goal.left = left
    goal.bottom = bottom
    goal.right = right
    goal.top = top


@kernel
def _load_fixtures(lane: MovingOutLane, row: np.ndarray) -> None:
    """Load the arena, the walls and the goals. The walls' bodies follow the items', so those must be loaded."""
    lane.half_width = row[columns.ARENA]
    lane.half_height = row[columns.ARENA + 1]
    lane.goal_count = 0
    lane.body_count = FIRST_ITEM + lane.item_count
    for start in range(columns.WALLS, columns.ARENA, columns.BOX_WIDTH):
        left, bottom, right, top = row[start], row[start + 1], row[start + 2], row[start + 3]
        if right == left and top == bottom:
            continue  # The slot is unused.
        if start < columns.GOALS:
            _add_wall(lane, left, bottom, right, top)
        else:
            _add_goal(lane, left, bottom, right, top)


@kernel
def load_scene(lane: MovingOutLane, row: np.ndarray) -> None:
    """Set a lane to what a row shows, with the row's own mover in seat 0."""
    _load_movers(lane, row)
    _load_items(lane, row)
    _load_fixtures(lane, row)
