"""The rules of level-based foraging."""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, stored
from decisiongym.core.streams import below
from decisiongym.envs.teamwork.task import MOST_SEATS, TeamworkLane

NONE, NORTH, SOUTH, WEST, EAST, LOAD = range(6)
ACTION_COUNT = LOAD + 1

MOST_FOOD = 16
HIGHEST_LEVEL = 2
"""A player's level is from 1 to this."""
MOST_LOADERS = 3
"""No food needs more players than this to load it."""

# The numbers of a food item. A position has the first two.
ROW, COLUMN, LEVEL = range(3)
# The flags of ``lane.arranged``.
KEEP_POSITIONS, KEEP_LEVELS, KEEP_FOOD = range(3)

_PLACING_ATTEMPTS = 1000
_NO_FOOD = -1


class ForagingLane(TeamworkLane):
    """The state of one field."""

    positions: np.ndarray = stored(np.int16, MOST_SEATS, 2)
    """Each player's row and column."""
    levels: np.ndarray = stored(np.int16, MOST_SEATS)
    """Each player's level."""
    food: np.ndarray = stored(np.int16, MOST_FOOD, 3)
    """Each item's row, column and level, in row-major order. An item that has been loaded has level 0."""
    targets: np.ndarray = stored(np.int16, MOST_SEATS, 2)
    """The row and column in which each player meant to end this step."""
    loading: np.ndarray = stored(np.int16, MOST_SEATS)
    """The item that each player tried to load in this step, or −1."""
    total_food: int = stored(np.int32)
    """The sum of the food's levels at the reset."""
    arranged: np.ndarray = stored(np.uint8, 3)
    """Whether reset options have set the positions, the levels and the food, which the next reset then keeps."""


class ForagingParams(NamedTuple):
    """The task's options."""

    size: int
    players: int
    food: int
    sight: int
    cooperative: bool


@kernel
def offset(action: int) -> tuple[int, int]:
    """Return how many rows down and columns right an action moves."""
    down = (action == SOUTH) - (action == NORTH)
    right = (action == EAST) - (action == WEST)
    return down, right


@kernel
def _food_at(params: ForagingParams, lane: ForagingLane, row: int, column: int) -> int:
    """Return the item on a cell, or ``_NO_FOOD``. Tests are joined by ``&``, which compiles without branches."""
    found = _NO_FOOD
    for item in range(params.food):
        if (lane.food[item, ROW] == row) & (lane.food[item, COLUMN] == column) & (lane.food[item, LEVEL] > 0):
            found = item
    return found


@kernel
def _is_occupied(lane: ForagingLane, players: int, row: int, column: int) -> bool:
    """Return whether one of the first ``players`` players stands on a cell."""
    occupied = False
    for player in range(players):
        occupied |= (lane.positions[player, ROW] == row) & (lane.positions[player, COLUMN] == column)
    return occupied


@kernel
def _food_left(params: ForagingParams, lane: ForagingLane) -> int:
    """Return the sum of the levels of the food on the field."""
    total = 0
    for item in range(params.food):
        total += lane.food[item, LEVEL]
    return total


@kernel
def reset(params: ForagingParams, lane: ForagingLane) -> None:
    """Draw the players' levels, their positions and the food, unless reset options have set them."""
    if not lane.arranged[KEEP_FOOD]:
        _clear_food(params, lane)
    for player in range(params.players):
        lane.own_reward[player] = 0.0
        lane.loading[player] = _NO_FOOD
        if not lane.arranged[KEEP_LEVELS]:
            lane.levels[player] = 1 + below(lane, HIGHEST_LEVEL)
    if not lane.arranged[KEEP_POSITIONS]:
        _place_players(params, lane)
    if not lane.arranged[KEEP_FOOD]:
        _place_food(params, lane)
    for flag in range(len(lane.arranged)):
        lane.arranged[flag] = False
    lane.team_return = 0.0
    lane.total_food = _food_left(params, lane)


@kernel
def _clear_food(params: ForagingParams, lane: ForagingLane) -> None:
    for item in range(params.food):
        lane.food[item, ROW] = -1
        lane.food[item, COLUMN] = -1
        lane.food[item, LEVEL] = 0


@kernel
def _place_players(params: ForagingParams, lane: ForagingLane) -> None:
    placed = 0
    while placed < params.players:
        row = below(lane, params.size)
        column = below(lane, params.size)
        if not _is_occupied(lane, placed, row, column) and _food_at(params, lane, row, column) == _NO_FOOD:
            lane.positions[placed, ROW] = row
            lane.positions[placed, COLUMN] = column
            placed += 1


@kernel
def _place_food(params: ForagingParams, lane: ForagingLane) -> None:
    """Place food off the border, and more than two moves from other food. Some may find no room."""
    highest_level = _weakest_loaders_level(params, lane)
    placed = 0
    for _ in range(_PLACING_ATTEMPTS):
        row = 1 + below(lane, params.size - 2)
        column = 1 + below(lane, params.size - 2)
        is_crowded = _is_occupied(lane, params.players, row, column)
        for item in range(placed):
            is_crowded |= abs(lane.food[item, ROW] - row) + abs(lane.food[item, COLUMN] - column) <= 2
        if is_crowded:
            continue
        level = highest_level if params.cooperative else 1 + below(lane, highest_level)
        _insert_food(params, lane, placed, row, column, level)
        placed += 1
        if placed == params.food:
            return


@kernel
def _weakest_loaders_level(params: ForagingParams, lane: ForagingLane) -> int:
    """Return the sum of the three lowest levels of players."""
    total = 0
    counted = 0
    for level in range(1, HIGHEST_LEVEL + 1):
        for player in range(params.players):
            if counted < MOST_LOADERS and lane.levels[player] == level:
                total += level
                counted += 1
    return total


@kernel
def _insert_food(params: ForagingParams, lane: ForagingLane, placed: int, row: int, column: int, level: int) -> None:
    """Add an item to the ``placed`` ones, so that they stay in row-major order."""
    cell = row * params.size + column
    slot = placed
    while slot > 0 and lane.food[slot - 1, ROW] * params.size + lane.food[slot - 1, COLUMN] > cell:
        for number in range(LEVEL + 1):
            lane.food[slot, number] = lane.food[slot - 1, number]
        slot -= 1
    lane.food[slot, ROW] = row
    lane.food[slot, COLUMN] = column
    lane.food[slot, LEVEL] = level


@kernel
def step(params: ForagingParams, lane: ForagingLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Move the players, and then load food. An episode terminates when none is left."""
    for player in range(params.players):
        _choose_target(params, lane, player, actions[player])
        lane.loading[player] = _adjacent_food(params, lane, player) if actions[player] == LOAD else _NO_FOOD
    _move_players(params, lane)
    team_reward = _load_food(params, lane)
    lane.team_return += team_reward
    for player in range(params.players):
        rewards[player] = team_reward
    return RUNNING if _food_left(params, lane) else TERMINATED


@kernel
def _choose_target(params: ForagingParams, lane: ForagingLane, player: int, action: int) -> None:
    """A move off the field or onto food counts as none."""
    row = lane.positions[player, ROW]
    column = lane.positions[player, COLUMN]
    down, right = offset(action)
    is_inside = 0 <= row + down < params.size and 0 <= column + right < params.size
    is_free = is_inside and _food_at(params, lane, row + down, column + right) == _NO_FOOD
    lane.targets[player, ROW] = row + down if is_free else row
    lane.targets[player, COLUMN] = column + right if is_free else column


@kernel
def _adjacent_food(params: ForagingParams, lane: ForagingLane, player: int) -> int:
    """Return the first item next to a player, looking north, south, west and east; or ``_NO_FOOD``."""
    for side in range(NORTH, EAST + 1):
        down, right = offset(side)
        item = _food_at(params, lane, lane.positions[player, ROW] + down, lane.positions[player, COLUMN] + right)
        if item != _NO_FOOD:
            return item
    return _NO_FOOD


@kernel
def _move_players(params: ForagingParams, lane: ForagingLane) -> None:
    """A player moves to its target unless another has the same."""
    for player in range(params.players):
        row = lane.targets[player, ROW]
        column = lane.targets[player, COLUMN]
        claims = 0
        for other in range(params.players):
            claims += (lane.targets[other, ROW] == row) & (lane.targets[other, COLUMN] == column)
        if claims == 1:
            lane.positions[player, ROW] = row
            lane.positions[player, COLUMN] = column


@kernel
def _load_food(params: ForagingParams, lane: ForagingLane) -> float:
    """Remove each item whose loaders are strong enough, share its worth by their levels, and return the total."""
    team_reward = 0.0
    for player in range(params.players):
        lane.own_reward[player] = 0.0
        item = lane.loading[player]
        if item == _NO_FOOD:
            continue
        strength = 0
        for other in range(params.players):
            if lane.loading[other] == item:
                strength += lane.levels[other]
        if strength >= lane.food[item, LEVEL]:
            lane.own_reward[player] = lane.levels[player] * lane.food[item, LEVEL] / (strength * lane.total_food)
            team_reward += lane.own_reward[player]
    for player in range(params.players):
        if lane.own_reward[player] > 0:
            lane.food[lane.loading[player], LEVEL] = 0
    return team_reward
