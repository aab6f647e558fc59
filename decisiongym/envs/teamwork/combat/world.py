"""The field, the units and the state of a battle. Units are numbered with the team's first, and then the enemies."""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import Record, stored
from decisiongym.core.streams import uniform
from decisiongym.envs.teamwork.task import TeamworkLane

X = 0
Y = 1
FIELD_SIZE = 32.0
TICKS_PER_STEP = 8
TICK_SECONDS = 1 / 16
WIN_BONUS = 1.0

NORTH = 0
EAST = 1
SOUTH = 2
WEST = 3
STOP = 4
FIRST_ATTACK = 5
"""The team's action ``FIRST_ATTACK + j`` attacks enemy j. The enemies count the team's units from the last."""

NOBODY = -1
DRAWN = -1.0
"""The value of ``CombatParams.fixed_noise`` with which the noise is random."""


class Unit(Record):
    """What a kind of unit can do. Lengths are in those of the field, and times in seconds."""

    kind: int = stored(np.int64)
    """Its place among SMAX's six kinds, of which we have three."""
    speed: float = stored(np.float64)
    damage: float = stored(np.float64)
    range: float = stored(np.float64)
    sight: float = stored(np.float64)
    radius: float = stored(np.float64)
    health: float = stored(np.float64)
    cooldown: float = stored(np.float64)


KINDS = 6
MARINE = (0, 3.15, 9, 5, 9, 0.375, 45, 0.61)
STALKER = (2, 4.13, 13, 6, 10, 0.625, 160, 1.87)
ZEALOT = (3, 3.15, 8, 2, 9, 0.5, 150, 0.86)

SCENARIOS = {
    "3m": ([MARINE] * 3, [MARINE] * 3),
    "3s_vs_5z": ([STALKER] * 3, [ZEALOT] * 5),
    "5m_vs_6m": ([MARINE] * 5, [MARINE] * 6),
    "8m_vs_9m": ([MARINE] * 8, [MARINE] * 9),
    "10m_vs_11m": ([MARINE] * 10, [MARINE] * 11),
}
"""The team's units and the enemies, each as the fields of ``Unit``."""


class CombatLane(TeamworkLane):
    """The state of one battle. The arrays have a row for each unit, unless they say otherwise."""

    positions: np.ndarray = stored(np.float64, 1, 2)
    health: np.ndarray = stored(np.float64, 1)
    """A unit is dead at 0."""
    cooldowns: np.ndarray = stored(np.float64, 1)
    """The seconds until it can fire. They go on falling below 0."""
    actions: np.ndarray = stored(np.int64, 1)
    """The latest."""
    waypoints: np.ndarray = stored(np.float64, 1, 2)
    """Where an enemy heads while it sees nobody."""
    hits: np.ndarray = stored(np.float64, 1)
    """The damage of the present tick. All units fire at once, so it is taken only after the last has."""
    pushes: np.ndarray = stored(np.float64, 1, 2)
    """Likewise, how far the others push it."""
    action_mask: np.ndarray = stored(np.int8, 1, 1)
    """(seats, actions): 1 for each action that would have an effect."""
    is_arranged: int = stored(np.uint8)
    """Whether a reset option has set the positions, for the next reset to keep."""


class CombatParams(NamedTuple):
    """A scenario."""

    units: np.ndarray
    """A ``Unit`` for each."""
    team_size: int
    fixed_noise: float


@kernel
def noise(params: CombatParams, lane: CombatLane) -> float:
    """Return a number from [0, 1) for a chance event in the battle."""
    return uniform(lane) if params.fixed_noise == DRAWN else params.fixed_noise


@kernel
def squared_distance(lane: CombatLane, unit: int, other: int) -> float:
    """Return the square of the distance between two units' centres."""
    x = lane.positions[other, X] - lane.positions[unit, X]
    y = lane.positions[other, Y] - lane.positions[unit, Y]
    return x * x + y * y


@kernel
def is_within(lane: CombatLane, unit: int, other: int, distance: float) -> bool:
    """Return whether both units live, and are nearer to each other than this."""
    return lane.health[unit] > 0 and lane.health[other] > 0 and squared_distance(lane, unit, other) < distance**2


@kernel
def target_of(team_size: int, unit: int, action: int) -> int:
    """Return the unit that an action attacks, or ``NOBODY``."""
    if action < FIRST_ATTACK:
        return NOBODY
    number = action - FIRST_ATTACK
    return team_size + number if unit < team_size else team_size - 1 - number


@kernel
def direction_of(action: int) -> tuple[int, int]:
    """Return the (x, y) along which an action moves. North is +y."""
    return int(action == EAST) - int(action == WEST), int(action == NORTH) - int(action == SOUTH)


@kernel
def move_towards(x: float, y: float) -> int:
    """Return the move that gains the most along (x, y). Of equal ones, it is the first."""
    most = max(abs(x), abs(y))
    if y == most:
        return NORTH
    if x == most:
        return EAST
    return SOUTH if -y == most else WEST
