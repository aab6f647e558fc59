"""The state of a lane, the parameters that lanes share, and the physical constants.

Lengths are in the arena's units, angles in radians, and times in seconds. Angle 0 faces +y.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.core.lanes import Lane, Record, stored
from decisiongym.envs.moving_out.shapes import MOST_CORNERS

MOST_ITEMS = 8
MOST_WALLS = 8
MOST_GOALS = 4
MOST_CONTACTS = 48

FIRST_ITEM = 2
"""The index of the first item in ``lane.bodies``, which holds the two movers, then the items, then the walls."""
NOTHING = -1
"""Stands in the place of an index where there is none."""

STEP_SECONDS = 0.1
TOP_SPEED = 0.6
MOVER_RADIUS = 0.12
WALL_SKIN = 0.01
HAND_OFFSET = 0.095
"""How far ahead of a mover's centre its hand is."""
HAND_RANGE = 0.04
"""How near to the hand an item's outline must be for a grasp to find it."""
GOAL_MARGIN = 0.05
"""How far a delivered item may stick out of its goal."""
MOST_TURN = 0.5
"""The greatest angle by which a mover turns in one step."""
SLOW_TURN = 0.4
"""A mover is slow while its heading is at least this far off its course."""
SLOW = 0.1
"""The share of its speed that a slow mover keeps."""

MOVER_FRICTION = 0.5
ITEM_FRICTION = 0.4
WALL_FRICTION = 0.8
BORDER_FRICTION = 2.0


class Bounds(Record):
    """A box whose sides lie along the axes."""

    left: float = stored(np.float64)
    bottom: float = stored(np.float64)
    right: float = stored(np.float64)
    top: float = stored(np.float64)


class Body(Bounds):
    """A mover, an item or a wall: the points within ``skin`` of a polygon. Its bounds include the skin."""

    x: float = stored(np.float64)
    y: float = stored(np.float64)
    angle: float = stored(np.float64)
    cos: float = stored(np.float64)
    sin: float = stored(np.float64)
    skin: float = stored(np.float64)
    reach: float = stored(np.float64)
    """The radius of the circle around it."""
    friction: float = stored(np.float64)
    scale: float = stored(np.float64)
    mass: float = stored(np.float64)
    distance: float = stored(np.float64)
    """An item's walkable distance to the nearest goal, or 0 once it is delivered."""
    corner_count: int = stored(np.int32)
    """1 for a disc."""
    shape: int = stored(np.int32)
    """An index of ``SHAPES``, or ``NOTHING`` for a wall."""
    size: int = stored(np.int32)
    """An item's index of ``SIZES``."""
    delivered: int = stored(np.int32)
    corners: np.ndarray = stored(np.float64, MOST_CORNERS, 2)
    """The polygon in the arena's frame, anticlockwise."""


class Mover(Record):
    """What a mover has beside its body: its command, its velocity and its hold."""

    throttle: float = stored(np.float64)
    course: float = stored(np.float64)
    push_x: float = stored(np.float64)
    """With ``push_y``, the commanded velocity as a share of the top speed."""
    push_y: float = stored(np.float64)
    vx: float = stored(np.float64)
    """With ``vy`` and ``spin``, its mean velocity over the last step."""
    vy: float = stored(np.float64)
    spin: float = stored(np.float64)
    held: int = stored(np.int32)
    """The index of the body that it holds, or ``NOTHING``."""
    found: int = stored(np.int32)
    """The index of the body that its grasp found in this step, or ``NOTHING``."""


class Assembly(Record):
    """What moves as one rigid body: a mover and its load, or both movers and theirs."""

    x: float = stored(np.float64)
    """With ``y``, the pivot that it turns about."""
    y: float = stored(np.float64)
    wanted_vx: float = stored(np.float64)
    """With ``wanted_vy`` and ``wanted_spin``, the velocity that the commands ask for."""
    wanted_vy: float = stored(np.float64)
    wanted_spin: float = stored(np.float64)
    vx: float = stored(np.float64)
    """With ``vy`` and ``spin``, the velocity that the contacts allow."""
    vy: float = stored(np.float64)
    spin: float = stored(np.float64)
    inverse_inertia: float = stored(np.float64)
    """0 for a mover without a load, whose motor holds its heading."""
    speed_limit: float = stored(np.float64)
    """No point of it moves faster, whatever it hits. It is 0 if the assembly stands still."""
    count: int = stored(np.int32)
    members: np.ndarray = stored(np.int32, 3)
    """The indices of its ``count`` bodies."""
    near: np.ndarray = stored(np.int64, 3)
    """For each member, a bit for each body that it could touch in this step."""


class Contact(Record):
    """A point at which an assembly touches something, or may do so within a substep."""

    nx: float = stored(np.float64)
    """With ``ny``, the unit normal. It points the way that the assembly must go to open the gap."""
    ny: float = stored(np.float64)
    normal_arm: float = stored(np.float64)
    """The lever, about the assembly's pivot, of a force along the normal."""
    tangent_arm: float = stored(np.float64)
    """The lever of a force along the tangent."""
    gap: float = stored(np.float64)
    """Negative where the bodies overlap."""
    friction: float = stored(np.float64)
    normal_impulse: float = stored(np.float64)
    tangent_impulse: float = stored(np.float64)


class MovingOutLane(Lane):
    """The state of one episode of Moving Out."""

    controlled: np.ndarray = stored(np.int32, 2)
    """1 for each seat that no partner holds. It is wide so that the record has no padding, which NumPy won't copy."""
    item_count: int = stored(np.int32)
    body_count: int = stored(np.int32)
    goal_count: int = stored(np.int32)
    contact_count: int = stored(np.int32)
    waiting_steps: int = stored(np.int32)
    """Steps in which a heavy item had one holder, and nobody carried a small one."""
    joint_steps: int = stored(np.int32)
    """Steps in which both movers held one item."""
    half_width: float = stored(np.float64)
    half_height: float = stored(np.float64)
    completion: float = stored(np.float64)
    """The share of the items that are delivered."""
    distance: float = stored(np.float64)
    """The sum of the items' walkable distances to a goal."""
    first_distance: float = stored(np.float64)
    """That sum at the episode's start."""
    approach: float = stored(np.float64)
    """How far the movers are from holding something useful. The shaping reward is its fall."""
    consistency_sum: float = stored(np.float64)
    """The action consistency, summed over the joint steps."""
    movers: np.ndarray = stored(Mover, 2)
    goals: np.ndarray = stored(Bounds, MOST_GOALS)
    assemblies: np.ndarray = stored(Assembly, 2)
    bodies: np.ndarray = stored(Body, FIRST_ITEM + MOST_ITEMS + MOST_WALLS)
    contacts: np.ndarray = stored(Contact, MOST_CONTACTS)
    """Scratch space for the assembly that is being solved."""


LANE = MovingOutLane.dtype()


class MovingOutParams(NamedTuple):
    """What all the lanes of one task share."""

    start: np.ndarray
    """The map, as a row of the ``scene`` form."""
    distances: np.ndarray
    """The walkable distance to a goal, on a grid."""
    horizon: int
    progress_weight: float
    """The weight in the reward of the fall in ``lane.distance``."""
    approach_weight: float
    """The weight in the reward of the fall in ``lane.approach``."""
    randomise: bool
    shapes: np.ndarray
    """The indices of the shapes that a randomised item may get."""
    scales: tuple[float, float]
    """The least and the greatest factor on a randomised item's scale."""
    masses: tuple[float, float]
    """The least and the greatest factor on a randomised item's mass."""
