"""The shape of a kitchen's floor: where each cook can walk, and where two can get past each other.

A *side* is the part of the floor that one cook can walk on. The sides are the same unless the cooks are walled apart,
or the floor is a single line of cells, on which they can never change places.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.grid import MOST_CELLS
from decisiongym.envs.kitchen.layout import Layout

NO_JUNCTION = MOST_CELLS
"""The distance to a junction when there is none that way."""

_LONGEST_DETOUR = 14  # In steps, from one side of a cook to the other.


class Floor(NamedTuple):
    """What the two cooks can walk on."""

    sides: tuple[np.ndarray, np.ndarray]
    """The floor cells of each side."""
    ranks: np.ndarray
    """By cell: a number that is greater for the cook on side 1 than for the other. All are 0 if the sides are one."""
    is_walled: bool
    """Whether the cooks never meet."""
    is_narrow: bool
    """Whether one cook may have to back a long way to let the other by."""
    junction_distances: np.ndarray
    """By cell and move: the steps to the nearest junction for a cook that backs away from that direction."""


def floor_of(layout: Layout) -> Floor:
    """Return the floor that the cooks can reach from where they start."""
    neighbours = _neighbours(layout)
    first, second = (_distances(neighbours, start) for start in layout.start.cells.tolist())
    is_walled = first.keys() != second.keys()
    ends = sorted(cell for cell in first if len(neighbours[cell]) == 1)
    is_line = len(ends) > 0 and all(len(neighbours[cell]) <= 2 for cell in first)

    ranks = np.zeros(len(layout.tiles), np.int64)
    if is_walled:
        ranks[list(second)] = 1
        sides = (list(first), list(second))
    elif is_line:
        line = list(_distances(neighbours, ends[0]))
        ranks[line] = np.arange(len(line))
        sides = (line[:-1], line[1:])
    else:
        sides = (list(first), list(first))

    junction_distances = np.full((len(layout.tiles), codes.DIRECTION_COUNT), NO_JUNCTION)
    for cell in first:
        for move, offset in enumerate(layout.offsets.tolist()):
            if cell + offset in neighbours:
                junction_distances[cell, move] = _distance_to_junction(neighbours, cell, cell + offset)
    is_narrow = not is_walled and (is_line or any(_is_bottleneck(neighbours, cell) for cell in first))
    return Floor((np.array(sides[0]), np.array(sides[1])), ranks, is_walled, is_narrow, junction_distances)


def _neighbours(layout: Layout) -> dict[int, list[int]]:
    """Return the floor cells next to each floor cell."""
    floor = set(layout.floor.tolist())
    offsets = layout.offsets.tolist()
    return {cell: [cell + offset for offset in offsets if cell + offset in floor] for cell in floor}


def _distances(neighbours: dict[int, list[int]], start: int, blocked: int | None = None) -> dict[int, int]:
    """Return the steps to each cell that can be walked to without entering ``blocked``, the nearest first."""
    distances = {start: 0}
    queue = [start]
    for cell in queue:
        for neighbour in neighbours[cell]:
            if neighbour not in distances and neighbour != blocked:
                distances[neighbour] = distances[cell] + 1
                queue.append(neighbour)
    return distances


def _distance_to_junction(neighbours: dict[int, list[int]], cell: int, behind: int) -> int:
    """Count the steps from ``cell``, away from ``behind``, to a cell that has two ways on."""
    for steps in range(len(neighbours)):
        onward = [neighbour for neighbour in neighbours[cell] if neighbour != behind]
        if len(onward) > 1:
            return steps
        if not onward:
            break
        behind = cell
        cell = onward[0]
    return NO_JUNCTION


def _is_bottleneck(neighbours: dict[int, list[int]], cell: int) -> bool:
    """Whether this cell is in a passage, and a cook on it leaves the other no short way round."""
    if len(neighbours[cell]) != 2:
        return False
    before, after = neighbours[cell]
    return _distances(neighbours, before, blocked=cell).get(after, MOST_CELLS) > _LONGEST_DETOUR
