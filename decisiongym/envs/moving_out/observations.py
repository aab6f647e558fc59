"""The kernels that write the observation forms. ``columns`` has their layout."""

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.moving_out import columns
from decisiongym.envs.moving_out.geometry import item_at_hand
from decisiongym.envs.moving_out.state import FIRST_ITEM, NOTHING, Body, MovingOutLane, MovingOutParams


@kernel
def _write_pose(body: Body, row: np.ndarray, start: int) -> None:
    row[start + columns.X] = body.x
    row[start + columns.Y] = body.y
    row[start + columns.COS] = body.cos
    row[start + columns.SIN] = body.sin


@kernel
def _write_movers(lane: MovingOutLane, seat: int, row: np.ndarray) -> None:
    """Write the seat's own block, and then its partner's."""
    for block in range(2):
        shown_seat = seat if block == 0 else 1 - seat
        mover = lane.movers[shown_seat]
        start = block * columns.MOVER_WIDTH
        _write_pose(lane.bodies[shown_seat], row, start)
        row[start + columns.HOLDING] = -1.0 if mover.held == NOTHING else 1.0
        row[start + columns.VX] = mover.vx
        row[start + columns.VY] = mover.vy
        row[start + columns.SPIN] = mover.spin


@kernel
def _write_item(item: Body, slot: np.ndarray) -> None:
    """Write the part of a zeroed slot that every form has."""
    _write_pose(item, slot, 0)
    slot[columns.SHAPE + item.shape] = 1.0
    slot[columns.SIZE + item.size] = 1.0


@kernel
def observe_original(params: MovingOutParams, lane: MovingOutLane, out: np.ndarray) -> None:
    """Write the original's 121 numbers for each seat."""
    for seat in range(2):
        row = out[seat]
        for column in range(columns.ORIGINAL_WIDTH):
            row[column] = 0.0
        _write_movers(lane, seat, row)
        for number in range(lane.item_count):
            slot = row[columns.ORIGINAL_ITEMS + number * columns.ORIGINAL_ITEM_WIDTH :]
            _write_item(lane.bodies[FIRST_ITEM + number], slot)


@kernel
def observe_scene(params: MovingOutParams, lane: MovingOutLane, out: np.ndarray) -> None:
    """Write the ``scene`` form for each seat. Rows with a column more get ``state``, which adds the time used."""
    for seat in range(2):
        row = out[seat]
        observer = lane.bodies[seat]
        partner = lane.bodies[1 - seat]
        for column in range(columns.WALLS):
            row[column] = 0.0

        _write_movers(lane, seat, row)
        row[columns.PARTNER_OFFSET] = partner.x - observer.x
        row[columns.PARTNER_OFFSET + 1] = partner.y - observer.y
        row[columns.AT_HAND] = lane.movers[seat].held == NOTHING and item_at_hand(lane, seat) != NOTHING

        for index in range(FIRST_ITEM, FIRST_ITEM + lane.item_count):
            item = lane.bodies[index]
            slot = row[columns.ITEMS + (index - FIRST_ITEM) * columns.ITEM_WIDTH :]
            _write_item(item, slot)
            slot[columns.SCALE] = item.scale
            slot[columns.MASS] = item.mass
            slot[columns.HELD_BY_SELF] = lane.movers[seat].held == index
            slot[columns.HELD_BY_PARTNER] = lane.movers[1 - seat].held == index
            slot[columns.DELIVERED] = item.delivered
            slot[columns.OFFSET_X] = item.x - observer.x
            slot[columns.OFFSET_Y] = item.y - observer.y

        for column in range(columns.WALLS, columns.SCENE_WIDTH):
            row[column] = params.start[column]
        if len(row) > columns.SCENE_WIDTH:
            row[columns.SCENE_WIDTH] = lane.steps / params.horizon
