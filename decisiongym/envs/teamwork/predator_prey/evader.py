"""The scripted prey. It is part of the task's rules, and draws from the lane's own stream."""

import math

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.streams import below, uniform
from decisiongym.envs.teamwork.predator_prey.world import (
    ACTION_COUNT,
    NONE,
    OBSTACLE_RADIUS,
    OBSTACLES,
    PREDATORS,
    PREY,
    PREY_RADIUS,
    PredatorPreyLane,
    X,
    Y,
    heading,
)

_NOISE = 0.1  # The chance of a random action.
_FORESIGHT = 0.3  # The seconds that it looks ahead.
# Over that time, it expects a body to keep this share of its velocity, and its own push to add this speed.
_KEPT_VELOCITY = 0.5
_PUSHED_SPEED = 0.6

_SAFE_EXTENT = 0.8  # Beyond this distance from the centre along an axis, the arena's edge is a danger.
_EDGE_WEIGHT = 2000
_OBSTACLE_WEIGHT = 100
_SOFTENING = 0.02  # Keeps a predator's danger finite where they meet.


@kernel
def evade(lane: PredatorPreyLane) -> int:
    """Return the action that leads to the least danger a moment from now, or now and then a random one."""
    if uniform(lane) < _NOISE:
        return below(lane, ACTION_COUNT)
    best_action = int64(NONE)
    least_danger = math.inf
    for action in range(ACTION_COUNT):
        push_x, push_y = heading(action)
        velocity_x = _KEPT_VELOCITY * lane.velocities[PREY, X] + _PUSHED_SPEED * push_x
        velocity_y = _KEPT_VELOCITY * lane.velocities[PREY, Y] + _PUSHED_SPEED * push_y
        x = lane.positions[PREY, X] + _FORESIGHT * velocity_x
        y = lane.positions[PREY, Y] + _FORESIGHT * velocity_y
        danger = _danger_at(lane, x, y)
        if danger < least_danger:
            best_action = action
            least_danger = danger
    return best_action


@kernel
def _danger_at(lane: PredatorPreyLane, x: float, y: float) -> float:
    """Add up the danger at a point from the arena's edge, the predators and the obstacles."""
    beyond_x = max(abs(x) - _SAFE_EXTENT, 0.0)
    beyond_y = max(abs(y) - _SAFE_EXTENT, 0.0)
    danger = _EDGE_WEIGHT * (beyond_x**2 + beyond_y**2)
    for predator in range(PREDATORS):
        dx = lane.positions[predator, X] + _KEPT_VELOCITY * _FORESIGHT * lane.velocities[predator, X] - x
        dy = lane.positions[predator, Y] + _KEPT_VELOCITY * _FORESIGHT * lane.velocities[predator, Y] - y
        danger += 1 / (dx * dx + dy * dy + _SOFTENING)
    for obstacle in range(OBSTACLES):
        squared_distance = (lane.landmarks[obstacle, X] - x) ** 2 + (lane.landmarks[obstacle, Y] - y) ** 2
        danger += _OBSTACLE_WEIGHT * max((OBSTACLE_RADIUS + PREY_RADIUS) ** 2 - squared_distance, 0.0)
    return danger
