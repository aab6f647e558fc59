"""The discrete actions, and how they correspond to commands (throttle m, course θ in units of π, grasp)."""

import numpy as np

COURSES = 16
"""The number of directions in which a discrete action can drive."""

WAIT = 0
GRASP = 1
FIRST_FORWARD = 2
FIRST_REVERSE = FIRST_FORWARD + COURSES

_COURSE_VALUES = (2 * np.arange(COURSES) / COURSES + 1) % 2 - 1
_FORWARD = [(1, course, 0) for course in _COURSE_VALUES]
_REVERSE = [(-1, course, 0) for course in _COURSE_VALUES]
COMMANDS = np.array([(0, 0, 0), (0, 0, 1), *_FORWARD, *_REVERSE])
"""The (m, θ, grasp) of each discrete action."""


def to_discrete(commands: np.ndarray, thresholds: np.ndarray | float = 0.5) -> np.ndarray:
    """The nearest discrete action to each command. It is to wait where |m| is at most the threshold."""
    throttle, course, grasp = np.moveaxis(commands, -1, 0)
    direction = np.rint(course * COURSES / 2).astype(np.int64) % COURSES
    driving = np.where(throttle > 0, FIRST_FORWARD, FIRST_REVERSE) + direction
    driving_or_waiting = np.where(np.abs(throttle) > thresholds, driving, WAIT)
    return np.where(grasp > 0.5, GRASP, driving_or_waiting)
