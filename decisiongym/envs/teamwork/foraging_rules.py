"""The rules of level-based foraging."""

from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, lane_type
from decisiongym.core.streams import below
from decisiongym.envs.teamwork.task import MOST_SEATS, TEAM_FIELDS

NONE, NORTH, SOUTH, WEST, EAST, LOAD = range(6)
MOST_FOOD, HIGHEST_LEVEL, LOADERS_NEEDED = 16, 2, 3
ROW, COLUMN, LEVEL = range(3)
RELATIVE_FEATURES = 6
_ATTEMPTS, _NO_FOOD = 1000, -1

LANE = lane_type(
    *TEAM_FIELDS,
    ("positions", np.int16, (MOST_SEATS, 2)),
    ("levels", np.int16, (MOST_SEATS,)),
    ("food", np.int16, (MOST_FOOD, 3)),  # In row-major order. What has been loaded has level 0.
    ("targets", np.int16, (MOST_SEATS, 2)),
    ("loading", np.int16, (MOST_SEATS,)),  # The food that each player tried to load.
    ("total_food", np.int32),
    ("arranged", np.uint8, (3,)),  # Which of positions, levels and food the next reset keeps.
)


class OrchardParams(NamedTuple):
    """The task's options."""

    size: int
    players: int
    food: int
    sight: int
    cooperative: bool


@kernel
def offset(action: int) -> tuple[int, int]:
    """In rows and columns."""
    return (action == SOUTH) - (action == NORTH), (action == EAST) - (action == WEST)


@kernel
def _food_at(params: OrchardParams, lane: Any, row: int, column: int) -> int:
    found = _NO_FOOD
    for item in range(params.food):
        if (lane.food[item, ROW] == row) & (lane.food[item, COLUMN] == column) & (lane.food[item, LEVEL] > 0):
            found = item
    return found


@kernel
def _is_taken(lane: Any, players: int, row: int, column: int) -> bool:
    taken = False
    for player in range(players):
        taken |= (lane.positions[player, ROW] == row) & (lane.positions[player, COLUMN] == column)
    return taken


@kernel
def _place_players(params: OrchardParams, lane: Any) -> None:
    placed = 0
    while placed < params.players:
        row, column = below(lane, params.size), below(lane, params.size)
        if not _is_taken(lane, placed, row, column) and _food_at(params, lane, row, column) == _NO_FOOD:
            lane.positions[placed, ROW], lane.positions[placed, COLUMN] = row, column
            placed += 1


@kernel
def _weakest_crew(params: OrchardParams, lane: Any) -> int:
    """The sum of the three lowest levels."""
    total, wanted = 0, min(LOADERS_NEEDED, params.players)
    for level in range(1, HIGHEST_LEVEL + 1):
        for player in range(params.players):
            if wanted > 0 and lane.levels[player] == level:
                total, wanted = total + level, wanted - 1
    return total


@kernel
def _place_food(params: OrchardParams, lane: Any) -> None:
    """Off the border, not touching other food, and not within two cells of it in line. Some may find no room."""
    placed, highest = 0, _weakest_crew(params, lane)
    for _ in range(_ATTEMPTS):
        row, column = 1 + below(lane, params.size - 2), 1 + below(lane, params.size - 2)
        crowded = _is_taken(lane, params.players, row, column)
        for item in range(placed):
            crowded |= abs(lane.food[item, ROW] - row) + abs(lane.food[item, COLUMN] - column) <= 2
        if crowded:
            continue
        slot, cell = placed, row * params.size + column
        while slot > 0 and lane.food[slot - 1, ROW] * params.size + lane.food[slot - 1, COLUMN] > cell:
            for part in range(3):
                lane.food[slot, part] = lane.food[slot - 1, part]
            slot -= 1
        lane.food[slot, ROW], lane.food[slot, COLUMN] = row, column
        lane.food[slot, LEVEL] = highest if params.cooperative else 1 + below(lane, highest)
        placed += 1
        if placed == params.food:
            return


@kernel
def reset(params: OrchardParams, lane: Any) -> None:
    for item in range(0 if lane.arranged[2] else params.food):
        lane.food[item, ROW], lane.food[item, COLUMN], lane.food[item, LEVEL] = -1, -1, 0
    for player in range(params.players):
        lane.own_reward[player], lane.loading[player] = 0.0, _NO_FOOD
        if not lane.arranged[1]:
            lane.levels[player] = 1 + below(lane, HIGHEST_LEVEL)
    if not lane.arranged[0]:
        _place_players(params, lane)
    if not lane.arranged[2]:
        _place_food(params, lane)
    lane.arranged[0] = lane.arranged[1] = lane.arranged[2] = 0
    lane.team_return, lane.total_food = 0.0, 0
    for item in range(params.food):
        lane.total_food += lane.food[item, LEVEL]


@kernel
def _aim(params: OrchardParams, lane: Any, player: int, action: int) -> None:
    """Note where the player means to be, and what it means to load."""
    row, column = lane.positions[player, ROW], lane.positions[player, COLUMN]
    down, right = offset(action)
    inside = 0 <= row + down < params.size and 0 <= column + right < params.size
    free = inside and _food_at(params, lane, row + down, column + right) == _NO_FOOD
    lane.targets[player, ROW], lane.targets[player, COLUMN] = row + free * down, column + free * right
    lane.loading[player] = _NO_FOOD
    for side in range(EAST if action == LOAD else NONE, NONE, -1):  # North comes last, and so has priority.
        down, right = offset(side)
        item = _food_at(params, lane, row + down, column + right)
        if item != _NO_FOOD:
            lane.loading[player] = item


@kernel
def _move(params: OrchardParams, lane: Any) -> None:
    for player in range(params.players):
        row, column, claims = lane.targets[player, ROW], lane.targets[player, COLUMN], 0
        for other in range(params.players):
            claims += (lane.targets[other, ROW] == row) & (lane.targets[other, COLUMN] == column)
        if claims == 1:
            lane.positions[player, ROW], lane.positions[player, COLUMN] = row, column


@kernel
def _load(params: OrchardParams, lane: Any) -> float:
    team = 0.0
    for player in range(params.players):
        item, strength = lane.loading[player], 0
        lane.own_reward[player] = 0.0
        if item != _NO_FOOD:
            for other in range(params.players):
                strength += lane.levels[other] * (lane.loading[other] == item)
            if strength >= lane.food[item, LEVEL]:
                lane.own_reward[player] = lane.levels[player] * lane.food[item, LEVEL] / (strength * lane.total_food)
                team += lane.own_reward[player]
    for player in range(params.players):
        if lane.own_reward[player] > 0:
            lane.food[lane.loading[player], LEVEL] = 0
    return team


@kernel
def step(params: OrchardParams, lane: Any, actions: np.ndarray, rewards: np.ndarray) -> int:
    for player in range(params.players):
        _aim(params, lane, player, actions[player])
    _move(params, lane)
    team, left = _load(params, lane), 0
    lane.team_return += team
    for player in range(params.players):
        rewards[player] = team
    for item in range(params.food):
        left += lane.food[item, LEVEL]
    return RUNNING if left else TERMINATED


@kernel
def _look(params: OrchardParams, lane: Any, seat: int, sight: int, out: np.ndarray) -> None:
    row, column = lane.positions[seat, ROW], lane.positions[seat, COLUMN]
    top, left = max(row - sight, 0), max(column - sight, 0)
    for slot in range(params.food + params.players):
        out[3 * slot], out[3 * slot + 1], out[3 * slot + 2] = -1, -1, 0
    slot = 0
    for item in range(params.food):
        down, right, level = lane.food[item, ROW], lane.food[item, COLUMN], lane.food[item, LEVEL]
        if level > 0 and max(abs(down - row), abs(right - column)) <= sight:
            out[3 * slot], out[3 * slot + 1], out[3 * slot + 2] = down - top, right - left, level
            slot += 1
    slot = params.food
    for place in range(params.players):
        player = seat if place == 0 else place - (place <= seat)
        down, right = lane.positions[player, ROW] - top, lane.positions[player, COLUMN] - left
        if min(down, right) >= 0 and max(down, right) <= 2 * sight:
            out[3 * slot], out[3 * slot + 1], out[3 * slot + 2] = down, right, lane.levels[player]
            slot += 1


@kernel
def observe_list(params: OrchardParams, lane: Any, out: np.ndarray) -> None:
    for seat in range(params.players):
        _look(params, lane, seat, params.sight, out[seat])


@kernel
def observe_state(params: OrchardParams, lane: Any, out: np.ndarray) -> None:
    for seat in range(params.players):
        _look(params, lane, seat, params.size, out[seat])


@kernel
def observe_relative(params: OrchardParams, lane: Any, out: np.ndarray) -> None:
    """The same knowledge, as offsets from the player, with the food nearest first.

    Each thing has its offset, the offset's signs, its level, and whether it is adjacent. The plain list is
    written first and then widened from its end, so that no other memory is needed.
    """
    for seat in range(params.players):
        own = out[seat]
        _look(params, lane, seat, params.sight, own)
        row, column = own[3 * params.food], own[3 * params.food + 1]
        for slot in range(params.food + params.players - 1, -1, -1):
            level, at = own[3 * slot + 2], RELATIVE_FEATURES * slot
            down, right = (own[3 * slot] - row) * (level > 0), (own[3 * slot + 1] - column) * (level > 0)
            own[at], own[at + 1], own[at + 2], own[at + 3] = down, right, np.sign(down), np.sign(right)
            own[at + 4], own[at + 5] = level, abs(down) + abs(right) == 1
        for slot in range(1, params.food):
            at = RELATIVE_FEATURES * slot
            while at > 0 and own[at + 4] > 0 and _steps_away(own, at) < _steps_away(own, at - RELATIVE_FEATURES):
                for part in range(at - RELATIVE_FEATURES, at):
                    own[part], own[part + RELATIVE_FEATURES] = own[part + RELATIVE_FEATURES], own[part]
                at -= RELATIVE_FEATURES


@kernel
def _steps_away(features: np.ndarray, at: int) -> float:
    return abs(features[at]) + abs(features[at + 1])
