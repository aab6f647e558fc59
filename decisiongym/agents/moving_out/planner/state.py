"""A planner's style, and what it remembers between steps."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from decisiongym.core.lanes import Stream, stored
from decisiongym.core.options import Probability, option
from decisiongym.envs.moving_out.state import FIRST_ITEM, MOST_ITEMS

Preference = Annotated[float, Field(ge=-1, le=1)]


@dataclass(frozen=True)
class Style:
    """The planner's settings: the nine ways in which one partner differs from another."""

    speed: Annotated[float, Field(ge=0.1, le=1)] = option(1.0, "The share of the top speed that it uses.")
    clearance: Annotated[float, Field(ge=0.005, le=0.15)] = option(
        0.04, "The distance that it likes to keep from walls and items."
    )
    order: Preference = option(0.0, "Whether it first takes the items near a goal (-1) or those far from one (1).")
    side: Preference = option(0.0, "Whether it goes round an item clockwise (-1) or anticlockwise (1) to grasp it.")
    route: Preference = option(0.0, "Whether it prefers routes on the arena's left (-1) or on its right (1).")
    lead: Probability = option(0.5, "How long it insists in a conflict before it gives way.")
    helpfulness: Probability = option(0.8, "How far it puts heavy items, and a waiting partner, before small items.")
    delay: Annotated[int, Field(ge=0, le=100)] = option(
        0, "The number of steps for which it hesitates after a grasp or a release."
    )
    noise: Annotated[float, Field(ge=0, le=1)] = option(0.02, "The standard deviation of its course, in radians.")


# The planner loads its own observation into a lane, so it is always in seat 0.
ME = 0
PARTNER = 1

# The values of ``mode``.
IDLE = 0
FETCH = 1  # Walk to an item and grasp it.
PARK = 2  # Walk out of the partner's way.
CARRY = 3  # Carry a small item.
DRAG = 4  # Move a middle item alone.
JOINT = 5  # Carry an item with the partner, along its own path.
FOLLOW = 6  # Carry an item wherever the partner takes it.
BACK_OFF = 7  # Reverse out of a jam.
RELEASE = 8

MOST_WAYPOINTS = 96
# The columns of a waypoint. On foot it has only a position.
X = 0
Y = 1
HEADING = 2  # While it moves an item alone.
GEAR = 3  # 1 is forward, -1 reverse, and 0 a turn on the spot.
PARTNER_X = 2  # While both carry.
PARTNER_Y = 3
WAYPOINT_WIDTH = 4


class PlannerState(Stream):
    """What a planner remembers in one lane. Zeroed memory is a planner that has yet to plan."""

    step: int = stored(np.int32)
    mode: int = stored(np.int32)
    replan_at: int = stored(np.int32)
    """The step at which its plan runs out."""
    situation: int = stored(np.int32)
    """The holds and deliveries that it last saw, packed into bits."""
    hold_changed_at: int = stored(np.int32)
    """The step at which it last grasped or released."""
    paused_until: int = stored(np.int32)
    """The step until which it hesitates after that."""
    yields_until: int = stored(np.int32)
    """The step until which it takes no job, so that the partner can pass."""
    stuck: int = stored(np.int32)
    """Steps in a row in which its command had little effect."""
    setbacks: int = stored(np.int32)
    """Plans in a row that ended with it stuck."""
    astray: int = stored(np.int32)
    """1 if it has left its path."""
    target: int = stored(np.int32)
    """The item that it fetches, as the index of a body; 0 for none."""
    spot: int = stored(np.int32)
    """The direction from which it means to grasp that item."""
    waypoint: int = stored(np.int32)
    """The index in ``path`` that it heads for."""
    path_length: int = stored(np.int32)
    expected_speed: float = stored(np.float64)
    """The speed that its last command should have given."""
    push_sign: float = stored(np.float64)
    """Which way it last pushed: along the line to its partner or, while it backs off, along its heading."""
    shunned_until: np.ndarray = stored(np.int32, FIRST_ITEM + MOST_ITEMS)
    """For each body, the step until which it leaves that item alone."""
    path: np.ndarray = stored(np.float32, MOST_WAYPOINTS, WAYPOINT_WIDTH)


PLANNER_STATE = PlannerState.dtype()
