"""The observation forms of predator-prey. Each is a list of (x, y) pairs."""

import numpy as np
from gymnasium import spaces

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.task import Form
from decisiongym.envs.teamwork.predator_prey.world import BODIES, OBSTACLES, PREY, PredatorPreyLane, PredatorPreyParams

# Where the parts of the form "bodies" begin. Obstacles and other bodies are relative to the observer.
OWN_VELOCITY = 0
OWN_POSITION = 2
OBSTACLE_OFFSETS = 4
BODY_OFFSETS = 8
PREY_OFFSET = 12  # For a predator, the prey is the last of the other bodies.
PREY_VELOCITY = 14
_PREDATOR_FEATURES = 16
PREY_FEATURES = PREY_VELOCITY  # The prey observes all that comes before.

# Where the parts of the form "state" begin, after the bodies' positions.
_STATE_VELOCITIES = 2 * BODIES
_STATE_LANDMARKS = 4 * BODIES
_STATE_FEATURES = _STATE_LANDMARKS + 2 * OBSTACLES

_BOUND = 1e5  # Bodies may leave the arena. They would need some 10⁵ steps to come near this.


def forms() -> dict[str, Form]:
    """Return the forms by name."""
    return {
        "bodies": Form(spaces.Box(-_BOUND, _BOUND, (_PREDATOR_FEATURES,)), observe_bodies),
        "prey": Form(spaces.Box(-_BOUND, _BOUND, (PREY_FEATURES,)), observe_as_prey),
        "state": Form(spaces.Box(-_BOUND, _BOUND, (_STATE_FEATURES,)), observe_state, privileged=True),
    }


@kernel
def observe_bodies(params: PredatorPreyParams, lane: PredatorPreyLane, out: np.ndarray) -> None:
    """Write what each seat's own body observes. A seated prey has zeros in place of the prey's velocity."""
    for seat in range(len(out)):
        write_surroundings(lane, seat, out[seat])
        for axis in range(2):
            out[seat, PREY_VELOCITY + axis] = 0.0 if seat == PREY else lane.velocities[PREY, axis]


@kernel
def observe_as_prey(params: PredatorPreyParams, lane: PredatorPreyLane, out: np.ndarray) -> None:
    """Write for every seat what the prey observes."""
    for seat in range(len(out)):
        write_surroundings(lane, int64(PREY), out[seat])


@kernel
def observe_state(params: PredatorPreyParams, lane: PredatorPreyLane, out: np.ndarray) -> None:
    """Write for every seat all positions, then all velocities, and then the obstacles."""
    for seat in range(len(out)):
        for axis in range(2):
            for body in range(BODIES):
                out[seat, 2 * body + axis] = lane.positions[body, axis]
                out[seat, _STATE_VELOCITIES + 2 * body + axis] = lane.velocities[body, axis]
            for obstacle in range(OBSTACLES):
                out[seat, _STATE_LANDMARKS + 2 * obstacle + axis] = lane.landmarks[obstacle, axis]


@kernel
def write_surroundings(lane: PredatorPreyLane, body: int, features: np.ndarray) -> None:
    """Write a body's velocity and position, and then the obstacles and the other bodies relative to it."""
    for axis in range(2):
        position = lane.positions[body, axis]
        features[OWN_VELOCITY + axis] = lane.velocities[body, axis]
        features[OWN_POSITION + axis] = position
        for obstacle in range(OBSTACLES):
            features[OBSTACLE_OFFSETS + 2 * obstacle + axis] = lane.landmarks[obstacle, axis] - position
        for order in range(BODIES - 1):
            other = order if order < body else order + 1
            features[BODY_OFFSETS + 2 * order + axis] = lane.positions[other, axis] - position
