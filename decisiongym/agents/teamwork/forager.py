"""A scripted forager."""

import math
import typing
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from decisiongym.agents.teamwork.scripted import Scripted
from decisiongym.core.agent import Memory
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.options import Probability, option
from decisiongym.core.streams import draw
from decisiongym.envs.teamwork.foraging import Foraging
from decisiongym.envs.teamwork.foraging_rules import EAST, LOAD, NORTH, offset

Convention = Literal["nearest", "first", "last", "largest", "smallest", "central", "alone"]
_CONVENTIONS = typing.get_args(Convention)
_NEAREST, _FIRST, _LAST, _LARGEST, _SMALLEST, _CENTRAL, _ALONE = range(len(_CONVENTIONS))


@dataclass(frozen=True)
class ForagerSettings:
    convention: Convention = option("nearest", "Which food it goes for. 'alone': the nearest that it can load alone.")
    noise: Probability = option(0.05, "The chance of a random action.")


@kernel
def _cost(seen: np.ndarray, food: int, item: int, convention: int) -> float:
    """It goes for the item that costs least."""
    row, column, level, own = seen[3 * item], seen[3 * item + 1], seen[3 * item + 2], 3 * food
    distance = 1.0 * abs(row - seen[own]) + abs(column - seen[own + 1])
    if convention == _CENTRAL:
        for other in range(own + 3, len(seen), 3):
            distance += (seen[other + 2] > 0) * (abs(row - seen[other]) + abs(column - seen[other + 1]))
    if convention in (_FIRST, _LAST):
        return 1.0 * item if convention == _FIRST else -1.0 * item
    if convention in (_LARGEST, _SMALLEST):
        return 1.0 * level if convention == _SMALLEST else -1.0 * level
    return distance + 1000 * (convention == _ALONE and level > seen[own + 2])


@kernel
def _approach(seen: np.ndarray, food: int, item: int, stream: np.ndarray) -> int:
    """The move to the free cell that is nearest to a side of the item. Ties fall at random."""
    own, best, least = 3 * food, int64(0), math.inf
    for move in range(NORTH, EAST + 1):
        down, right = offset(move)
        row, column, cost = seen[own] + down, seen[own + 1] + right, math.inf
        for side in range(NORTH, EAST + 1):
            down, right = offset(side)
            cost = min(cost, abs(seen[3 * item] + down - row) + abs(seen[3 * item + 1] + right - column))
        for thing in range(0, len(seen), 3):
            cost += 9 * ((seen[thing] == row) & (seen[thing + 1] == column) & (seen[thing + 2] > 0))
        # Now and then the noise outweighs a detour, which frees two runners who want the same cell.
        cost += 9 * (min(row, column) < 0) + 2.6 * draw(stream) ** 3
        if cost < least:
            best, least = move, cost
    return best


@compiled
def _forage(food: int, convention: int, noise: float, observations: Any, streams: Any, actions: Any) -> None:
    for row in range(len(actions)):
        seen, target, least, chance = observations[row], int64(-1), math.inf, draw(streams[row])
        for item in range(food):
            cost = _cost(seen, food, item, convention) if seen[3 * item + 2] > 0 else math.inf
            if cost < least:
                target, least = item, cost
        if chance < noise:
            actions[row] = int(chance / noise * (LOAD + 1))
        elif target < 0:
            actions[row] = NORTH + int(4 * draw(streams[row]))
        elif abs(seen[3 * target] - seen[3 * food]) + abs(seen[3 * target + 1] - seen[3 * food + 1]) == 1:
            actions[row] = LOAD
        else:
            actions[row] = _approach(seen, food, target, streams[row])


class Forager(Scripted):
    """Walks to the food that its convention picks, and loads. It wanders while it sees none."""

    Settings, plays, form = ForagerSettings, Foraging, "list"

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        convention, actions = _CONVENTIONS.index(self.settings.convention), np.empty(len(observation), np.int64)
        _forage(self.task.options.food, convention, self.settings.noise, observation, memory[0], actions)
        return actions
