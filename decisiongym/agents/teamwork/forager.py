"""``forager``: a scripted player of level-based foraging.

Its kernels read one seat's observation in the form ``list``. There ``food`` is the number of entries for food, and so
also the number of the player's own entry.
"""

import math
import typing
from dataclasses import dataclass
from typing import Literal

import numpy as np

from decisiongym.agents.teamwork.scripted import Scripted
from decisiongym.core.agent import Memory
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.lanes import Record, stored
from decisiongym.core.options import Probability, option
from decisiongym.core.streams import draw
from decisiongym.envs.teamwork.foraging.observations import ENTRY_SIZE
from decisiongym.envs.teamwork.foraging.rules import ACTION_COUNT, COLUMN, EAST, LEVEL, LOAD, NONE, NORTH, ROW, offset
from decisiongym.envs.teamwork.foraging.task import Foraging
from decisiongym.loading.seat_policies import SKIPPED_ROW

Convention = Literal["nearest", "first", "last", "largest", "smallest", "central", "alone"]
_CONVENTIONS = typing.get_args(Convention)
_NEAREST, _FIRST, _LAST, _LARGEST, _SMALLEST, _CENTRAL, _ALONE = range(len(_CONVENTIONS))

_NO_ITEM = -1
_MOVE_COUNT = 4
# Costs, in steps.
_TOO_HEAVY_COST = 1000  # For "alone", of an item that it cannot load by itself.
_BLOCKED_COST = 9  # Of a move onto food, onto a player, or over the top or left edge.
_JITTER = 2.6  # The most that chance adds to a move. It can outweigh a detour, which frees two who want one cell.


@dataclass(frozen=True)
class ForagerSettings:
    """The settings of ``forager``."""

    convention: Convention = option(
        "nearest",
        "Which food it goes for: the `nearest`, the `first` or `last` in row-major order, the `largest` or "
        "`smallest`, the nearest to the whole team (`central`), or the nearest that it can load `alone`.",
    )
    noise: Probability = option(0.05, "The chance that it takes a random action in a step.")


class ForagerStyle(Record):
    """``ForagerSettings`` for kernels. The convention is its index among the choices."""

    convention: int = stored(np.int64)
    noise: float = stored(np.float64)


class Forager(Scripted[ForagerSettings]):
    """Walks to the food that its convention picks, and loads. It wanders while it sees none."""

    Settings = ForagerSettings
    plays = Foraging
    form = "list"
    task: Foraging

    @property
    def styles(self) -> np.ndarray:
        convention = _CONVENTIONS.index(self.settings.convention)
        return np.array([(convention, self.settings.noise)], ForagerStyle.dtype())

    def act_in_styles(
        self,
        styles: np.ndarray,
        style_by_row: np.ndarray,
        observation: np.ndarray,
        memory: Memory,
        episode_start: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        _forage(self.task.options.food, styles, style_by_row, observation, memory[0], actions)


@compiled
def _forage(
    food: int,
    styles: np.ndarray,
    style_by_row: np.ndarray,
    observations: np.ndarray,
    streams: np.ndarray,
    actions: np.ndarray,
) -> None:
    """Write one action for each row of ``observations`` that is not skipped."""
    for row in range(len(actions)):
        if style_by_row[row] == SKIPPED_ROW:
            continue
        style = styles[style_by_row[row]]
        observation = observations[row]
        stream = streams[row]
        chance = draw(stream)
        if chance < style.noise:
            actions[row] = int(chance / style.noise * ACTION_COUNT)
            continue
        item = _choose_item(observation, food, style.convention)
        if item == _NO_ITEM:
            actions[row] = NORTH + int(_MOVE_COUNT * draw(stream))
        elif _distance(observation, item, food) == 1:
            actions[row] = LOAD
        else:
            actions[row] = _approach(observation, food, item, stream)


@kernel
def _position(observation: np.ndarray, entry: int) -> tuple[float, float]:
    return observation[ENTRY_SIZE * entry + ROW], observation[ENTRY_SIZE * entry + COLUMN]


@kernel
def _level(observation: np.ndarray, entry: int) -> float:
    """Return the level of an entry, which is 0 if the entry is empty."""
    return observation[ENTRY_SIZE * entry + LEVEL]


@kernel
def _distance(observation: np.ndarray, entry: int, other_entry: int) -> float:
    row, column = _position(observation, entry)
    other_row, other_column = _position(observation, other_entry)
    return abs(row - other_row) + abs(column - other_column)


@kernel
def _choose_item(observation: np.ndarray, food: int, convention: int) -> int:
    """Return the first visible item that costs least, or ``_NO_ITEM``."""
    best_item = int64(_NO_ITEM)
    least_cost = math.inf
    for item in range(food):
        if _level(observation, item) > 0:
            cost = _item_cost(observation, food, item, convention)
            if cost < least_cost:
                best_item = item
                least_cost = cost
    return best_item


@kernel
def _item_cost(observation: np.ndarray, food: int, item: int, convention: int) -> float:
    level = _level(observation, item)
    if convention == _FIRST:
        return item
    if convention == _LAST:
        return -item
    if convention == _SMALLEST:
        return level
    if convention == _LARGEST:
        return -level
    cost = _distance(observation, item, food)
    if convention == _CENTRAL:
        for teammate in range(food + 1, len(observation) // ENTRY_SIZE):
            if _level(observation, teammate) > 0:
                cost += _distance(observation, item, teammate)
    if convention == _ALONE and level > _level(observation, food):
        cost += _TOO_HEAVY_COST
    return cost


@kernel
def _approach(observation: np.ndarray, food: int, item: int, stream: np.ndarray) -> int:
    """Return the move to the free cell that is nearest to a side of the item. Ties fall at random."""
    own_row, own_column = _position(observation, food)
    item_row, item_column = _position(observation, item)
    best_move = int64(NONE)
    least_cost = math.inf
    for move in range(NORTH, EAST + 1):
        down, right = offset(move)
        row = own_row + down
        column = own_column + right
        cost = _steps_to_a_side(abs(item_row - row), abs(item_column - column))
        cost += _BLOCKED_COST * _count_entries_at(observation, row, column)
        edge_cost = _BLOCKED_COST if min(row, column) < 0 else 0
        cost += edge_cost + _JITTER * draw(stream) ** 3
        if cost < least_cost:
            best_move = move
            least_cost = cost
    return best_move


@kernel
def _steps_to_a_side(rows_away: float, columns_away: float) -> float:
    """Count the steps to the nearest cell beside an item that lies so far away."""
    to_top_or_bottom = abs(rows_away - 1) + columns_away
    to_left_or_right = rows_away + abs(columns_away - 1)
    return min(to_top_or_bottom, to_left_or_right)


@kernel
def _count_entries_at(observation: np.ndarray, row: float, column: float) -> int:
    count = 0
    for entry in range(len(observation) // ENTRY_SIZE):
        entry_row, entry_column = _position(observation, entry)
        count += (entry_row == row) & (entry_column == column) & (_level(observation, entry) > 0)
    return count
