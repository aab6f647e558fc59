"""The discrete action form, and the way between it and (m, θ, grasp)."""

import numpy as np

COURSES = 16
WAIT, GRASP, FIRST_FORWARD = 0, 1, 2
FIRST_REVERSE = FIRST_FORWARD + COURSES

_TURNS = (2 * np.arange(COURSES) / COURSES + 1) % 2 - 1
COMMANDS = np.array([(0, 0, 0), (0, 0, 1), *((throttle, turn, 0) for throttle in (1, -1) for turn in _TURNS)])
"""The (m, θ, grasp) of each discrete action."""


def to_discrete(commands: np.ndarray, thresholds: np.ndarray | float = 0.5) -> np.ndarray:
    """The nearest discrete action to each command. It waits where |m| is at most the threshold."""
    throttle, turn, grasp = np.moveaxis(commands, -1, 0)
    course = np.rint(turn * COURSES / 2).astype(np.int64) % COURSES
    moving = np.where(throttle > 0, FIRST_FORWARD, FIRST_REVERSE) + course
    return np.where(grasp > 0.5, GRASP, np.where(np.abs(throttle) > thresholds, moving, WAIT))
