"""The world of predator-prey: its bodies, their actions, and the state of a lane."""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import stored
from decisiongym.envs.teamwork.task import TeamworkLane

PREDATORS = 3
PREY = 3
"""The prey's number among the bodies, after the predators'."""
BODIES = 4
OBSTACLES = 2

# Lengths are in half-widths of the arena, which reaches from −1 to 1.
PREDATOR_RADIUS = 0.075
PREY_RADIUS = 0.05
OBSTACLE_RADIUS = 0.2
CATCH_DISTANCE = 0.225
"""A predator whose centre is nearer than this to the prey's is near it."""

X, Y = range(2)
NONE, RIGHT, LEFT, UP, DOWN = range(5)
ACTION_COUNT = 5

# Who chooses the prey's action: the scripted evader, an agent inside the prey wrapper, or a fourth seat.
SCRIPTED, WRAPPED, SEATED = range(3)
# The flags of ``lane.arranged``.
KEEP_POSITIONS, KEEP_VELOCITIES, KEEP_LANDMARKS = range(3)


class PredatorPreyLane(TeamworkLane):
    """The state of one chase. Vectors are (x, y), with y pointing up."""

    positions: np.ndarray = stored(np.float64, BODIES, 2)
    velocities: np.ndarray = stored(np.float64, BODIES, 2)
    landmarks: np.ndarray = stored(np.float64, OBSTACLES, 2)
    """The centres of the obstacles."""
    forces: np.ndarray = stored(np.float64, BODIES, 2)
    """The force on each body in this step."""
    prey_action: int = stored(np.int64)
    """The prey's action in this step. The prey wrapper writes it before the step."""
    arranged: np.ndarray = stored(np.uint8, 3)
    """Whether reset options have set the positions, velocities and landmarks, which the next reset then keeps."""


class PredatorPreyParams(NamedTuple):
    """The task's options."""

    prey: int
    """``SCRIPTED``, ``WRAPPED`` or ``SEATED``."""


@kernel
def heading(action: int) -> tuple[float, float]:
    """Return the unit vector along which an action pushes. It is zero for ``NONE``."""
    x = 1.0 * (action == RIGHT) - 1.0 * (action == LEFT)
    y = 1.0 * (action == UP) - 1.0 * (action == DOWN)
    return x, y
