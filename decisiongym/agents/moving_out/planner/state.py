"""A planner's style, and what it remembers between steps."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from decisiongym.core.options import Probability, option
from decisiongym.envs.moving_out.state import FIRST_ITEM, MOST_ITEMS

Leaning = Annotated[float, Field(ge=-1, le=1)]


@dataclass(frozen=True)
class Style:
    speed: Annotated[float, Field(ge=0.1, le=1)] = option(1.0, "The share of the top speed that it uses.")
    clearance: Annotated[float, Field(ge=0.005, le=0.15)] = option(0.04, "The berth that it likes to keep.")
    order: Leaning = option(0.0, "Items near a goal first (-1), or far ones (1).")
    side: Leaning = option(0.0, "Goes round an item to grasp it: clockwise (-1) or anticlockwise (1).")
    route: Leaning = option(0.0, "Prefers ways to the left (-1) or to the right (1).")
    lead: Probability = option(0.5, "How long it insists in a conflict before it gives way.")
    helpfulness: Probability = option(0.8, "How far it puts heavy items, and a waiting partner, before small items.")
    delay: Annotated[int, Field(ge=0, le=100)] = option(0, "Steps that it hesitates after a grasp or a release.")
    noise: Annotated[float, Field(ge=0, le=1)] = option(0.02, "The standard deviation of its course, in radians.")


# What it is doing. Zeroed memory is a planner that has yet to think.
IDLE, FETCH, PARK, CARRY, DRAG, JOINT, FOLLOW, BACK_OFF, RELEASE = range(9)
MOST_WAYPOINTS = 96

MIND = np.dtype(
    [
        ("key", np.uint64),
        ("counter", np.uint64),
        ("step", np.int32),
        ("mode", np.int32),
        ("due", np.int32),  # The step at which it thinks again.
        ("signature", np.int32),  # The holds and deliveries that it last saw.
        ("since", np.int32),  # The step at which they changed.
        ("paused_until", np.int32),
        ("yields_until", np.int32),
        ("stuck", np.int32),  # Steps in a row in which its command had little effect.
        ("setbacks", np.int32),  # Thoughts in a row that found it stuck.
        ("astray", np.int32),
        ("target", np.int32),  # The item that it fetches, as an index of a body; 0 for none.
        ("spot", np.int32),
        ("cursor", np.int32),
        ("length", np.int32),
        ("expected", np.float64),  # The speed that its last command should have given.
        ("along", np.float64),  # The way that it last pushed along the line to its partner.
        ("shunned_until", np.int32, (FIRST_ITEM + MOST_ITEMS,)),
        # On foot (x, y); alone with a load (x, y, heading, gear); together (x, y, partner's x, partner's y).
        ("path", np.float32, (MOST_WAYPOINTS, 4)),
    ],
    align=True,
)
