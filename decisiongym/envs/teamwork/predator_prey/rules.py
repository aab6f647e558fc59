"""The rules of predator-prey: discs of unit mass that are pushed, and push one another."""

import math

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING
from decisiongym.core.streams import uniform
from decisiongym.envs.teamwork.predator_prey import world
from decisiongym.envs.teamwork.predator_prey.evader import evade
from decisiongym.envs.teamwork.predator_prey.world import (
    BODIES,
    OBSTACLES,
    PREDATORS,
    PREY,
    PredatorPreyLane,
    PredatorPreyParams,
    X,
    Y,
)

_STEP_SECONDS = 0.1
_KEPT_VELOCITY = 0.75  # The share that damping leaves in each step.
_PREDATOR_PUSH = 3.0
_PREY_PUSH = 4.0
_PREDATOR_TOP_SPEED = 1.0
_PREY_TOP_SPEED = 1.3
_LANDMARK_EXTENT = 0.9  # Obstacles start within this of the centre along each axis, and bodies within 1.

_STIFFNESS = 100.0
_SOFTNESS = 0.001
_NO_FORCE_BEYOND = 45 * _SOFTNESS  # Across a wider gap the force is below 1e-20.

_PREDATORS_TO_CATCH = 2
_DISTANCE_COST = 0.01  # What a predator pays in each step for each unit of its distance to the prey.


@kernel
def reset(params: PredatorPreyParams, lane: PredatorPreyLane) -> None:
    """Begin an episode."""
    scatter(lane)


@kernel
def step(params: PredatorPreyParams, lane: PredatorPreyLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Play one step with the scripted prey, with a seated one, or with the action that the prey wrapper wrote."""
    if params.prey == world.SCRIPTED:
        lane.prey_action = evade(lane)
    elif params.prey == world.SEATED:
        lane.prey_action = actions[PREY]
    return chase(lane, actions, rewards)


@kernel
def scatter(lane: PredatorPreyLane) -> None:
    """Scatter the bodies, at rest, and the obstacles, but for what reset options have set."""
    for axis in range(2):
        for body in range(BODIES):
            if not lane.arranged[world.KEEP_POSITIONS]:
                lane.positions[body, axis] = 2 * uniform(lane) - 1
            if not lane.arranged[world.KEEP_VELOCITIES]:
                lane.velocities[body, axis] = 0.0
        if not lane.arranged[world.KEEP_LANDMARKS]:
            for obstacle in range(OBSTACLES):
                lane.landmarks[obstacle, axis] = _LANDMARK_EXTENT * (2 * uniform(lane) - 1)
    for flag in range(len(lane.arranged)):
        lane.arranged[flag] = False
    for body in range(BODIES):
        lane.own_reward[body] = 0.0
    lane.team_return = 0.0


@kernel
def chase(lane: PredatorPreyLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Push and move the bodies, and pay the predators. An episode never terminates: it is truncated."""
    _apply_actions(lane, actions)
    _add_contacts(lane)
    _move_bodies(lane)
    team_reward = _pay_predators(lane)
    lane.team_return += team_reward
    for seat in range(len(rewards)):
        rewards[seat] = -team_reward if seat == PREY else team_reward
    return RUNNING


@kernel
def _apply_actions(lane: PredatorPreyLane, actions: np.ndarray) -> None:
    for body in range(BODIES):
        action = lane.prey_action if body == PREY else actions[body]
        push = _PREY_PUSH if body == PREY else _PREDATOR_PUSH
        x, y = world.heading(action)
        lane.forces[body, X] = push * x
        lane.forces[body, Y] = push * y


@kernel
def _add_contacts(lane: PredatorPreyLane) -> None:
    for body in range(BODIES):
        x = lane.positions[body, X]
        y = lane.positions[body, Y]
        radius = world.PREY_RADIUS if body == PREY else world.PREDATOR_RADIUS
        for predator in range(body):  # The prey is the last body, so all before any body are predators.
            dx = x - lane.positions[predator, X]
            dy = y - lane.positions[predator, Y]
            force_x, force_y = _repulsion(dx, dy, radius + world.PREDATOR_RADIUS)
            lane.forces[body, X] += force_x
            lane.forces[body, Y] += force_y
            lane.forces[predator, X] -= force_x
            lane.forces[predator, Y] -= force_y
        for obstacle in range(OBSTACLES):
            dx = x - lane.landmarks[obstacle, X]
            dy = y - lane.landmarks[obstacle, Y]
            force_x, force_y = _repulsion(dx, dy, radius + world.OBSTACLE_RADIUS)
            lane.forces[body, X] += force_x
            lane.forces[body, Y] += force_y


@kernel
def _repulsion(dx: float, dy: float, contact_distance: float) -> tuple[float, float]:
    """Return the force on a disc whose centre lies (dx, dy) from another's. Discs at one point feel none.

    At a distance d, its size is 100·k·softplus((contact_distance − d) / k), where k is the softness.
    """
    squared_distance = dx * dx + dy * dy
    if squared_distance > (contact_distance + _NO_FORCE_BEYOND) ** 2 or squared_distance == 0:
        return 0.0, 0.0
    distance = math.sqrt(squared_distance)
    depth = (contact_distance - distance) / _SOFTNESS
    softplus = max(depth, 0.0) + math.log1p(math.exp(-abs(depth)))
    scale = _STIFFNESS * _SOFTNESS * softplus / distance
    return scale * dx, scale * dy


@kernel
def _move_bodies(lane: PredatorPreyLane) -> None:
    for body in range(BODIES):
        velocity_x = _KEPT_VELOCITY * lane.velocities[body, X] + _STEP_SECONDS * lane.forces[body, X]
        velocity_y = _KEPT_VELOCITY * lane.velocities[body, Y] + _STEP_SECONDS * lane.forces[body, Y]
        speed = math.sqrt(velocity_x * velocity_x + velocity_y * velocity_y)
        top_speed = _PREY_TOP_SPEED if body == PREY else _PREDATOR_TOP_SPEED
        scale = top_speed / max(speed, top_speed)
        lane.velocities[body, X] = scale * velocity_x
        lane.velocities[body, Y] = scale * velocity_y
        lane.positions[body, X] += _STEP_SECONDS * scale * velocity_x
        lane.positions[body, Y] += _STEP_SECONDS * scale * velocity_y


@kernel
def _pay_predators(lane: PredatorPreyLane) -> float:
    """Each near predator earns 1 if there are two or more, and each pays for its distance. Return the sum."""
    distances = (distance_to_prey(lane, 0), distance_to_prey(lane, 1), distance_to_prey(lane, 2))
    near = 0
    for distance in distances:
        near += distance < world.CATCH_DISTANCE
    team_reward = 0.0
    for predator in range(PREDATORS):
        catches = near >= _PREDATORS_TO_CATCH and distances[predator] < world.CATCH_DISTANCE
        prize = 1.0 if catches else 0.0
        lane.own_reward[predator] = prize - _DISTANCE_COST * distances[predator]
        team_reward += lane.own_reward[predator]
    lane.own_reward[PREY] = -team_reward
    return team_reward


@kernel
def distance_to_prey(lane: PredatorPreyLane, predator: int) -> float:
    dx = lane.positions[predator, X] - lane.positions[PREY, X]
    dy = lane.positions[predator, Y] - lane.positions[PREY, Y]
    return math.sqrt(dx * dx + dy * dy)
