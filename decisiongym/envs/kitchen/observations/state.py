"""The privileged form ``state``: the whole lane as integers.

It lists each cook's cell, direction and item; each pot's content and tick; each counter's item; and then the seat and
the steps left.
"""

import numpy as np
from gymnasium import spaces

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.task import Form
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import COOKS
from decisiongym.envs.kitchen.layout import Layout
from decisiongym.envs.kitchen.rules import KitchenLane, KitchenParams, pot_content


def form(layout: Layout, horizon: int) -> Form:
    """Return the form for a layout and a horizon, with each number's true bounds."""
    cell = (0, len(layout.tiles) - 1)
    direction = (0, codes.DIRECTION_COUNT - 1)
    item = (0, codes.ITEM_CODES - 1)
    tick = (codes.IDLE, int(layout.times.max()))
    bounds = [cell, direction, item] * COOKS
    bounds += [item, tick] * len(layout.pots)
    bounds += [item] * len(layout.counters)
    bounds += [(0, COOKS - 1), (0, horizon)]
    low, high = np.transpose(bounds)
    return Form(spaces.Box(low, high, dtype=np.int32), observe, privileged=True)


@kernel
def observe(params: KitchenParams, lane: KitchenLane, out: np.ndarray) -> None:
    """Write each seat's numbers."""
    for seat in range(COOKS):
        numbers = out[seat]
        index = 0
        for cook in (seat, 1 - seat):
            numbers[index] = lane.cells[cook]
            numbers[index + 1] = lane.facing[cook]
            numbers[index + 2] = lane.held[cook]
            index += 3
        for pot in range(len(params.pots)):
            numbers[index] = pot_content(params, lane, pot)
            numbers[index + 1] = lane.ticks[pot]
            index += 2
        for cell in params.counters:
            numbers[index] = lane.items[cell]
            index += 1
        numbers[index] = seat
        numbers[index + 1] = params.horizon - lane.steps
