"""The robot's floor plan, and the POMDP of finding the goal on it."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.sparse import csr_array

from decisiongym.core.errors import InputError
from decisiongym.envs.common.tabular import limits
from decisiongym.envs.common.tabular.model import Model

Cell = tuple[int, int]
"""A row and a column."""

WALL = "#"
FLOOR = "."
GOAL = "G"
START_TILES = "^>v<"
"""By heading."""

HEADINGS = ("north", "east", "south", "west")
STEPS = ((-1, 0), (0, 1), (1, 0), (0, -1))
"""The change in (row, column) of a move forward, by heading."""

ACTIONS = ("forward", "left", "right", "declare")
FORWARD, LEFT, RIGHT, DECLARE = range(len(ACTIONS))

_SENSORS = {"L": -1, "F": 0, "R": 1}  # Quarter turns from the heading.
_READINGS = np.array(list(product((False, True), repeat=len(_SENSORS))))
"""For each observation, whether each sensor reports a wall."""


class FloorPlan:
    """The rooms and their states. A state is a cell and a heading, but for the last, which follows a declaration.

    Args:
        rows: The plan as text.
        source: What error messages call it.

    Raises:
        InputError: The plan has an unknown tile, has no goal or no start, or is too large.
    """

    def __init__(self, rows: Sequence[str], source: str) -> None:
        tiles = _read_tiles(rows, source)
        self.cells = [cell for cell, tile in tiles.items() if tile != WALL]
        """The cells that the robot can stand on."""
        self.index = {cell: index for index, cell in enumerate(self.cells)}
        self.goals = [cell for cell, tile in tiles.items() if tile == GOAL]
        self.starts = [self.state(cell, START_TILES.index(tile)) for cell, tile in tiles.items() if tile in START_TILES]
        """The states that an episode can begin in."""
        if not self.goals or not self.starts:
            raise InputError(f"{source}: a plan needs a goal (G) and at least one start (^ > v <)")
        self.done = len(HEADINGS) * len(self.cells)
        """The state after a declaration."""
        limits.check_counts(states=self.done + 1, actions=len(ACTIONS))

    def state(self, cell: Cell, heading: int) -> int:
        """The state of standing on a cell. The heading is taken modulo a full turn."""
        return len(HEADINGS) * self.index[cell] + heading % len(HEADINGS)

    def pose(self, state: int) -> tuple[Cell, int]:
        """The cell and the heading of any state but ``done``."""
        index, heading = divmod(state, len(HEADINGS))
        return self.cells[index], heading

    def ahead(self, cell: Cell, heading: int) -> Cell | None:
        """The next cell in that direction, or None for a wall or the plan's edge."""
        down, right = STEPS[heading % len(HEADINGS)]
        neighbour = (cell[0] + down, cell[1] + right)
        return neighbour if neighbour in self.index else None

    def model(self, move_noise: float, sensor_noise: float) -> Model:
        """The POMDP, with these chances that a move or a turn does nothing and that a sensor is wrong."""
        return Model(
            self._transitions(move_noise),
            np.tile(self._emissions(sensor_noise), (len(ACTIONS), 1, 1)),
            self._rewards(),
            initial_states=self.starts,
            states=[f"r{row}c{column}-{heading}" for row, column in self.cells for heading in HEADINGS] + ["done"],
            actions=ACTIONS,
            observations=[_reading_name(reading) for reading in _READINGS],
        )

    def _transitions(self, move_noise: float) -> list[csr_array]:
        state_count = self.done + 1
        intended = np.full((len(ACTIONS), state_count), self.done)
        for state in range(self.done):
            cell, heading = self.pose(state)
            intended[FORWARD, state] = self.state(self.ahead(cell, heading) or cell, heading)
            intended[LEFT, state] = self.state(cell, heading - 1)
            intended[RIGHT, state] = self.state(cell, heading + 1)
        states = np.arange(state_count)
        matrices = []
        for action in range(len(ACTIONS)):
            slip = 0.0 if action == DECLARE else move_noise
            # Each state has two entries: where the action leads, and the state itself.
            rows = np.append(states, states)
            columns = np.append(intended[action], states)
            probabilities = np.repeat([1 - slip, slip], state_count)
            matrices.append(csr_array((probabilities, (rows, columns)), (state_count, state_count)))
        return matrices

    def _emissions(self, sensor_noise: float) -> np.ndarray:
        """The probability of each reading in each state. After a declaration no wall is reported."""
        walls = np.zeros((self.done + 1, len(_SENSORS)), bool)
        for state in range(self.done):
            cell, heading = self.pose(state)
            walls[state] = [self.ahead(cell, heading + turn) is None for turn in _SENSORS.values()]
        sensor_is_right = walls[:, None] == _READINGS
        emissions = np.where(sensor_is_right, 1 - sensor_noise, sensor_noise).prod(axis=2)
        emissions[self.done] = ~_READINGS.any(axis=1)
        return emissions

    def _rewards(self) -> np.ndarray:
        rewards = np.zeros((len(ACTIONS), self.done + 1))
        rewards[DECLARE, : self.done] = -1
        for goal, heading in product(self.goals, range(len(HEADINGS))):
            rewards[DECLARE, self.state(goal, heading)] = 1
        return rewards


def _read_tiles(rows: Sequence[str], source: str) -> dict[Cell, str]:
    """The tile of each cell. Letters may be in either case."""
    tiles = {}
    for row, text in enumerate(rows):
        normalised = text.rstrip().lower().replace(GOAL.lower(), GOAL)
        for column, tile in enumerate(normalised):
            if tile not in WALL + FLOOR + GOAL + START_TILES:
                raise InputError(f"{source}, line {row + 1}: unknown tile {text[column]!r}. Valid: # . G ^ > v <")
            tiles[row, column] = tile
    return tiles


def _reading_name(reading: np.ndarray) -> str:
    sides = "".join(side for side, is_wall in zip(_SENSORS, reading, strict=True) if is_wall)
    return f"walls-{sides or 'none'}"
