"""RockSample's grid, and its POMDP."""

import math
from itertools import combinations

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.envs.common.tabular import limits
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.sparse import point_masses

# The actions: the moves, then sampling, then a check of each rock.
MOVES = {"north": (-1, 0), "south": (1, 0), "east": (0, 1), "west": (0, -1)}
SAMPLE = len(MOVES)
FIRST_CHECK = SAMPLE + 1

OBSERVATIONS = ("none", "good", "bad")
NONE, GOOD, BAD = range(len(OBSERVATIONS))

_EXIT_REWARD = 10.0
_GOOD_ROCK_REWARD = 10.0
_BAD_ROCK_REWARD = -10.0


class RockField:
    """The grid and its states. State ``cell·len(goods) + i`` has the good rocks ``goods[i]``; the last is the exit.

    Args:
        size: The side of the grid.
        rocks: The (row, column) of each rock.
        good: How many rocks are good at the start.

    Raises:
        InputError: There are fewer than ``good`` rocks, or the model would be too large.
    """

    def __init__(self, size: int, rocks: list[tuple[int, int]], good: int) -> None:
        if good > len(rocks):
            raise InputError(f"good = {good}, but there are {len(rocks)} rocks")
        self.size = size
        self.rocks = rocks
        self.good = good
        # Sampling only turns rocks bad, so no larger set of good rocks ever occurs.
        subset_count = sum(math.comb(len(rocks), count) for count in range(good + 1))
        self.exit = size**2 * subset_count
        """The state after leaving the grid."""
        limits.check_counts(states=self.exit + 1, actions=FIRST_CHECK + len(rocks))
        self.goods = [
            frozenset(subset) for count in range(good, -1, -1) for subset in combinations(range(len(rocks)), count)
        ]
        """Every set of good rocks that can occur, the largest first."""
        self.is_good = np.array([[rock in goods for rock in range(len(rocks))] for goods in self.goods])
        """Whether each rock is in each of ``goods``."""

    def model(self) -> Model:
        """The POMDP, with one start for each choice of good rocks."""
        action_count = FIRST_CHECK + len(self.rocks)
        state_count = self.exit + 1
        # Unless a rule below says otherwise, an action changes nothing, pays nothing and observes nothing.
        next_states = np.tile(np.arange(state_count), (action_count, 1))
        rewards = np.zeros((action_count, state_count))
        emissions = np.zeros((action_count, state_count, len(OBSERVATIONS)))
        emissions[..., NONE] = 1
        self._write_moves(next_states, rewards)
        self._write_sampling(next_states[SAMPLE], rewards[SAMPLE])
        self._write_checks(emissions)
        start_count = math.comb(len(self.rocks), self.good)
        return Model(
            point_masses(next_states.ravel(), state_count),
            emissions,
            rewards,
            point_masses(np.arange(start_count), state_count),
            states=self._state_names(),
            actions=[*MOVES, "sample", *(f"check-{rock}" for rock in range(len(self.rocks)))],
            observations=OBSERVATIONS,
            start_names=[_start_name(goods) for goods in self.goods[:start_count]],
        )

    def _grid_states(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, the column and the index into ``goods`` of every state but the exit."""
        cell, subset = np.divmod(np.arange(self.exit), len(self.goods))
        row, column = np.divmod(cell, self.size)
        return row, column, subset

    def _write_moves(self, next_states: np.ndarray, rewards: np.ndarray) -> None:
        """Walls block on three sides, and the east side is the exit."""
        row, column, subset = self._grid_states()
        for action, (down, right) in enumerate(MOVES.values()):
            next_row = np.clip(row + down, 0, self.size - 1)
            next_column = np.maximum(column + right, 0)
            next_state = (next_row * self.size + next_column) * len(self.goods) + subset
            leaves = next_column == self.size
            next_states[action, : self.exit] = np.where(leaves, self.exit, next_state)
            rewards[action, : self.exit] = _EXIT_REWARD * leaves

    def _write_sampling(self, next_states: np.ndarray, rewards: np.ndarray) -> None:
        """Sampling a rock pays by its quality, and leaves it bad."""
        subsets = {goods: index for index, goods in enumerate(self.goods)}
        for rock, (row, column) in enumerate(self.rocks):
            first_state = (row * self.size + column) * len(self.goods)
            at_rock = slice(first_state, first_state + len(self.goods))
            next_states[at_rock] = [first_state + subsets[goods - {rock}] for goods in self.goods]
            rewards[at_rock] = np.where(self.is_good[:, rock], _GOOD_ROCK_REWARD, _BAD_ROCK_REWARD)

    def _write_checks(self, emissions: np.ndarray) -> None:
        """A check is right with the probability 0.5 + 0.5·2^(−distance/⌊size/2⌋), rounded to six places."""
        row, column, subset = self._grid_states()
        for rock, (rock_row, rock_column) in enumerate(self.rocks):
            distance = np.hypot(row - rock_row, column - rock_column)
            accuracy = np.round(0.5 + 0.5 * 2 ** (-distance / (self.size // 2)), 6)
            says_good = np.where(self.is_good[subset, rock], accuracy, 1 - accuracy)
            check = emissions[FIRST_CHECK + rock, : self.exit]
            check[:, NONE] = 0
            check[:, GOOD] = says_good
            check[:, BAD] = 1 - says_good

    def _state_names(self) -> list[str]:
        qualities = ["".join("G" if good else "b" for good in by_rock) for by_rock in self.is_good]
        sides = range(self.size)
        return [f"r{row}c{column}-{quality}" for row in sides for column in sides for quality in qualities] + ["exit"]


def _start_name(goods: frozenset[int]) -> str:
    rocks = " ".join(str(rock) for rock in sorted(goods))
    return f"good: {rocks or 'none'}"
