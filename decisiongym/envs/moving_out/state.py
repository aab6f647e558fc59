"""The state of a lane. Lengths are in the arena's units, angles in radians, and times in seconds."""

import numpy as np

from decisiongym.core.lanes import lane_type
from decisiongym.envs.moving_out.shapes import MOST_CORNERS

MOST_ITEMS, MOST_WALLS, MOST_GOALS, MOST_CONTACTS = 8, 8, 4, 48
# ``lane.bodies`` holds the two movers, then the items, then the walls.
FIRST_ITEM = 2
NOTHING = -1

STEP_SECONDS, TOP_SPEED = 0.1, 0.6
MOVER_RADIUS, WALL_SKIN = 0.12, 0.01
HAND_OFFSET, HAND_RANGE = 0.095, 0.04
GOAL_MARGIN = 0.05
MOST_TURN, SLOW_TURN = 0.5, 0.4
"""A mover turns by at most the first in a step, and is slow while it is the second or more off its course."""
SLOW = 0.1
MOVER_FRICTION, ITEM_FRICTION, WALL_FRICTION, BORDER_FRICTION = 0.5, 0.4, 0.8, 2.0


def _reals(names: str) -> list[tuple[str, type]]:
    return [(name, np.float64) for name in names.split()]


def _integers(names: str) -> list[tuple[str, type]]:
    return [(name, np.int32) for name in names.split()]


BOX = np.dtype(_reals("left bottom right top"), align=True)

BODY = np.dtype(
    [
        *_reals("left bottom right top"),  # The bounding box, skin included.
        *_reals("x y angle cos sin"),
        *_reals("skin reach friction scale mass"),  # A body is the points within ``skin`` of its polygon.
        ("distance", np.float64),  # An item's walkable distance to the nearest goal.
        *_integers("corner_count shape size delivered"),
        ("corners", np.float64, (MOST_CORNERS, 2)),
    ],
    align=True,
)

MOVER = np.dtype(
    [
        *_reals("throttle course push_x push_y"),  # The command, and its velocity as a share of the top speed.
        *_reals("vx vy spin"),  # The mean over the last step.
        *_integers("held found"),  # Indices of bodies.
    ],
    align=True,
)

ASSEMBLY = np.dtype(
    [
        *_reals("x y"),  # The pivot.
        *_reals("wanted_vx wanted_vy wanted_spin vx vy spin inverse_inertia"),
        ("speed_limit", np.float64),  # No point of it moves faster, whatever it hits. 0: it stands still.
        ("count", np.int32),
        ("members", np.int32, (3,)),
        ("near", np.int64, (3,)),  # For each member, a bit for each body that it could touch in this step.
    ],
    align=True,
)
"""What moves as one rigid body: a mover and its load, or both movers and theirs."""

CONTACT = np.dtype(_reals("nx ny normal_arm tangent_arm gap friction normal_impulse tangent_impulse"), align=True)

LANE = lane_type(
    ("controlled", np.int32, (2,)),  # Wide, so that the record has no padding, which NumPy does not copy.
    *_integers("item_count body_count goal_count contact_count"),
    *_integers("waiting_steps joint_steps"),
    *_reals("half_width half_height"),
    *_reals("completion distance first_distance approach consistency_sum"),
    ("movers", MOVER, (2,)),
    ("goals", BOX, (MOST_GOALS,)),
    ("assemblies", ASSEMBLY, (2,)),
    ("bodies", BODY, (FIRST_ITEM + MOST_ITEMS + MOST_WALLS,)),
    ("contacts", CONTACT, (MOST_CONTACTS,)),
)
