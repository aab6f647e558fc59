"""The observation forms, and the way back from a row of the ``scene`` form to a lane."""

import math
from typing import Any

from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.moving_out.geometry import give_shape, item_at_hand, place
from decisiongym.envs.moving_out.shapes import CIRCLE, SHAPES, SIZES
from decisiongym.envs.moving_out.state import (
    FIRST_ITEM,
    ITEM_FRICTION,
    MOST_GOALS,
    MOST_ITEMS,
    MOST_WALLS,
    MOVER_FRICTION,
    MOVER_RADIUS,
    NOTHING,
    WALL_FRICTION,
    WALL_SKIN,
)

# Columns of a mover's block. The seat's own comes first, then its partner's.
X, Y, COS, SIN, HOLDING, VX, VY, SPIN, MOVER_WIDTH = range(9)
# Columns of an item's slot, after the pose. The original's slot ends before the scale.
SHAPE_COUNT, SIZE_COUNT = len(SHAPES), len(SIZES)
SHAPE = 4
SIZE = SHAPE + SHAPE_COUNT
SCALE, MASS, MINE, THEIRS, DELIVERED, OFFSET_X, OFFSET_Y, ITEM_WIDTH = range(SIZE + SIZE_COUNT, SIZE + SIZE_COUNT + 8)
# Columns of the ``scene`` form.
PARTNER = MOVER_WIDTH
PARTNER_OFFSET = 2 * MOVER_WIDTH
AT_HAND = PARTNER_OFFSET + 2
ITEMS = AT_HAND + 1
WALLS = ITEMS + MOST_ITEMS * ITEM_WIDTH
GOALS = WALLS + 4 * MOST_WALLS
ARENA = GOALS + 4 * MOST_GOALS
SCENE_WIDTH = ARENA + 2

ORIGINAL_SLOTS = 7
ORIGINAL_WIDTH = 2 * MOVER_WIDTH + ORIGINAL_SLOTS * SCALE


@kernel
def _write_movers(lane: Any, seat: int, row: Any) -> None:
    for block in range(2):
        body, mover, at = lane.bodies[seat ^ block], lane.movers[seat ^ block], block * MOVER_WIDTH
        row[at + X], row[at + Y], row[at + COS], row[at + SIN] = body.x, body.y, body.cos, body.sin
        row[at + HOLDING] = -1.0 if mover.held == NOTHING else 1.0
        row[at + VX], row[at + VY], row[at + SPIN] = mover.vx, mover.vy, mover.spin


@kernel
def _write_item(item: Any, slot: Any) -> None:
    slot[X], slot[Y], slot[COS], slot[SIN] = item.x, item.y, item.cos, item.sin
    slot[SHAPE + item.shape] = slot[SIZE + item.size] = 1.0


@kernel
def observe_original(params: Any, lane: Any, out: Any) -> None:
    """The original's 121 numbers."""
    for seat in range(2):
        row = out[seat]
        for column in range(ORIGINAL_WIDTH):
            row[column] = 0.0
        _write_movers(lane, seat, row)
        for item in range(lane.item_count):
            _write_item(lane.bodies[FIRST_ITEM + item], row[2 * MOVER_WIDTH + item * SCALE :])


@kernel
def observe_scene(params: Any, lane: Any, out: Any) -> None:
    """The ``scene`` form; and where the row has a column more, ``state``, which adds the share of the time used."""
    for seat in range(2):
        row, own, partner = out[seat], lane.bodies[seat], lane.bodies[1 - seat]
        for column in range(WALLS):
            row[column] = 0.0
        _write_movers(lane, seat, row)
        row[PARTNER_OFFSET], row[PARTNER_OFFSET + 1] = partner.x - own.x, partner.y - own.y
        row[AT_HAND] = lane.movers[seat].held == NOTHING and item_at_hand(lane, seat) != NOTHING
        for index in range(FIRST_ITEM, FIRST_ITEM + lane.item_count):
            item, slot = lane.bodies[index], row[ITEMS + (index - FIRST_ITEM) * ITEM_WIDTH :]
            _write_item(item, slot)
            slot[SCALE], slot[MASS], slot[DELIVERED] = item.scale, item.mass, item.delivered
            slot[MINE], slot[THEIRS] = lane.movers[seat].held == index, lane.movers[1 - seat].held == index
            slot[OFFSET_X], slot[OFFSET_Y] = item.x - own.x, item.y - own.y
        for column in range(WALLS, SCENE_WIDTH):
            row[column] = params.start[column]
        if len(row) > SCENE_WIDTH:
            row[SCENE_WIDTH] = lane.steps / params.horizon


@kernel
def _load_fixtures(lane: Any, row: Any) -> None:
    lane.half_width, lane.half_height = row[ARENA], row[ARENA + 1]
    lane.goal_count, lane.body_count = 0, FIRST_ITEM + lane.item_count
    for at in range(WALLS, ARENA, 4):
        left, bottom, right, top = row[at], row[at + 1], row[at + 2], row[at + 3]
        if right == left and top == bottom:
            continue
        if at >= GOALS:
            goal = lane.goals[lane.goal_count]
            goal.left, goal.bottom, goal.right, goal.top = left, bottom, right, top
            lane.goal_count += 1
            continue
        wall = lane.bodies[lane.body_count]
        lane.body_count += 1
        wall.shape, wall.corner_count, wall.skin, wall.friction = NOTHING, 4, WALL_SKIN, WALL_FRICTION
        wall.left, wall.right = left - WALL_SKIN, right + WALL_SKIN
        wall.bottom, wall.top = bottom - WALL_SKIN, top + WALL_SKIN
        for corner in range(4):
            wall.corners[corner, 0] = right if corner == 0 or corner == 3 else left
            wall.corners[corner, 1] = top if corner < 2 else bottom


@kernel
def load_scene(lane: Any, row: Any) -> None:
    """Set a lane to what a row shows, with the row's own mover in seat 0."""
    lane.item_count = 0
    for index in range(FIRST_ITEM + MOST_ITEMS):
        body, shape, scale = lane.bodies[index], CIRCLE, MOVER_RADIUS
        if index < FIRST_ITEM:
            block, mover = row[index * MOVER_WIDTH :], lane.movers[index]
            mover.held, mover.vx, mover.vy, mover.spin = NOTHING, block[VX], block[VY], block[SPIN]
            body.friction = MOVER_FRICTION
        else:
            block = row[ITEMS + (index - FIRST_ITEM) * ITEM_WIDTH :]
            if block[SCALE] <= 0:
                break
            lane.item_count += 1
            for code in range(SHAPE_COUNT):
                shape = code if block[SHAPE + code] > 0.5 else shape
            for code in range(SIZE_COUNT):
                body.size = code if block[SIZE + code] > 0.5 else body.size
            scale, body.mass, body.friction = block[SCALE], block[MASS], ITEM_FRICTION
            body.delivered = block[DELIVERED] > 0.5
            for seat in range(2):
                lane.movers[seat].held = index if block[MINE + seat] > 0.5 else lane.movers[seat].held
        body.x, body.y, body.cos, body.sin = block[X], block[Y], block[COS], block[SIN]
        body.angle = math.atan2(body.sin, body.cos)
        give_shape(body, shape, scale)
        place(body)
    _load_fixtures(lane, row)
