"""The rules of predator-prey: discs that are pushed, and push one another."""

import math
from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.lanes import RUNNING, lane_type
from decisiongym.core.streams import below, uniform
from decisiongym.envs.teamwork.task import TEAM_FIELDS

PREDATORS, PREY, BODIES, OBSTACLES = 3, 3, 4, 2
PREDATOR_RADIUS, PREY_RADIUS, OBSTACLE_RADIUS, CATCH_DISTANCE = 0.075, 0.05, 0.2, 0.225
PREDATOR_PUSH, PREY_PUSH, PREDATOR_SPEED, PREY_SPEED = 3.0, 4.0, 1.0, 1.3
SECONDS, KEPT_SPEED = 0.1, 0.75
ACTIONS, FEATURES, PREY_FEATURES = 5, 16, 14
SCRIPTED, WRAPPED, SEATED = 0, 1, 2  # Who moves the prey.

_STIFFNESS, _SOFTNESS = 100.0, 0.001
_NO_FORCE_BEYOND = 45 * _SOFTNESS  # There the force is below 1e-20.
_DISTANCE_COST = 0.01
_FORESIGHT, _EVADER_MARGIN, _EVADER_NOISE = 0.3, 0.8, 0.1

LANE = lane_type(
    *TEAM_FIELDS,
    ("positions", np.float64, (BODIES, 2)),
    ("velocities", np.float64, (BODIES, 2)),
    ("landmarks", np.float64, (OBSTACLES, 2)),
    ("forces", np.float64, (BODIES, 2)),
    ("prey_action", np.int64),
    ("arranged", np.uint8, (3,)),  # Which of the first three fields the next reset keeps.
)


class ChaseParams(NamedTuple):
    """Who moves the prey."""

    prey: int


@kernel
def reset(params: ChaseParams, lane: Any) -> None:
    for axis in range(2):
        for body in range(BODIES):
            if not lane.arranged[0]:
                lane.positions[body, axis] = 2 * uniform(lane) - 1
            if not lane.arranged[1]:
                lane.velocities[body, axis] = 0.0
            lane.own_reward[body] = 0.0
        for obstacle in range(0 if lane.arranged[2] else OBSTACLES):
            lane.landmarks[obstacle, axis] = 0.9 * (2 * uniform(lane) - 1)
    lane.arranged[0] = lane.arranged[1] = lane.arranged[2] = 0
    lane.team_return = 0.0


@kernel
def heading(action: int) -> tuple[float, float]:
    """The actions are none, +x, −x, +y and −y."""
    return 1.0 * (action == 1) - 1.0 * (action == 2), 1.0 * (action == 3) - 1.0 * (action == 4)


@kernel
def _evade(lane: Any) -> int:
    """The action that leads to the least danger a moment from now: from predators, obstacles and the arena's edge."""
    if uniform(lane) < _EVADER_NOISE:
        return below(lane, ACTIONS)
    best, least = int64(0), math.inf
    for action in range(ACTIONS):
        push_x, push_y = heading(action)
        x = lane.positions[PREY, 0] + _FORESIGHT * (0.5 * lane.velocities[PREY, 0] + 0.6 * push_x)
        y = lane.positions[PREY, 1] + _FORESIGHT * (0.5 * lane.velocities[PREY, 1] + 0.6 * push_y)
        danger = 2000 * (max(abs(x) - _EVADER_MARGIN, 0.0) ** 2 + max(abs(y) - _EVADER_MARGIN, 0.0) ** 2)
        for body in range(PREDATORS):
            dx = lane.positions[body, 0] + 0.5 * _FORESIGHT * lane.velocities[body, 0] - x
            dy = lane.positions[body, 1] + 0.5 * _FORESIGHT * lane.velocities[body, 1] - y
            danger += 1 / (dx * dx + dy * dy + 0.02)
        for obstacle in range(OBSTACLES):
            squared = (lane.landmarks[obstacle, 0] - x) ** 2 + (lane.landmarks[obstacle, 1] - y) ** 2
            danger += 100 * max((OBSTACLE_RADIUS + PREY_RADIUS) ** 2 - squared, 0.0)
        if danger < least:
            best, least = action, danger
    return best


@kernel
def _repulsion(dx: float, dy: float, touching: float) -> tuple[float, float]:
    """100·k·softplus((r₁ + r₂ − d) / k) along the line between two centres. Bodies at one point feel none."""
    squared = dx * dx + dy * dy
    if squared > (touching + _NO_FORCE_BEYOND) ** 2 or squared == 0:
        return 0.0, 0.0
    distance = math.sqrt(squared)
    depth = (touching - distance) / _SOFTNESS
    force = _STIFFNESS * _SOFTNESS * (max(depth, 0.0) + math.log1p(math.exp(-abs(depth)))) / distance
    return force * dx, force * dy


@kernel
def _add_contacts(lane: Any) -> None:
    for body in range(BODIES):
        x, y = lane.positions[body, 0], lane.positions[body, 1]
        radius = PREY_RADIUS if body == PREY else PREDATOR_RADIUS
        for other in range(body):
            fx, fy = _repulsion(x - lane.positions[other, 0], y - lane.positions[other, 1], radius + PREDATOR_RADIUS)
            lane.forces[body, 0] += fx
            lane.forces[body, 1] += fy
            lane.forces[other, 0] -= fx
            lane.forces[other, 1] -= fy
        for other in range(OBSTACLES):
            fx, fy = _repulsion(x - lane.landmarks[other, 0], y - lane.landmarks[other, 1], radius + OBSTACLE_RADIUS)
            lane.forces[body, 0] += fx
            lane.forces[body, 1] += fy


@kernel
def _move(lane: Any) -> None:
    for body in range(BODIES):
        vx = KEPT_SPEED * lane.velocities[body, 0] + SECONDS * lane.forces[body, 0]
        vy = KEPT_SPEED * lane.velocities[body, 1] + SECONDS * lane.forces[body, 1]
        top = PREY_SPEED if body == PREY else PREDATOR_SPEED
        scale = top / max(math.sqrt(vx * vx + vy * vy), top)
        lane.velocities[body, 0], lane.velocities[body, 1] = scale * vx, scale * vy
        lane.positions[body, 0] += SECONDS * scale * vx
        lane.positions[body, 1] += SECONDS * scale * vy


@kernel
def _pay(lane: Any) -> float:
    """Each near predator earns 1 if there are two or more, and each pays for its distance."""
    near = 0
    for body in range(PREDATORS):
        dx, dy = lane.positions[body, 0] - lane.positions[PREY, 0], lane.positions[body, 1] - lane.positions[PREY, 1]
        lane.own_reward[body] = math.sqrt(dx * dx + dy * dy)
        near += lane.own_reward[body] < CATCH_DISTANCE
    team = 0.0
    for body in range(PREDATORS):
        distance = lane.own_reward[body]
        lane.own_reward[body] = (near >= 2 and distance < CATCH_DISTANCE) - _DISTANCE_COST * distance
        team += lane.own_reward[body]
    lane.own_reward[PREY] = -team
    return team


@kernel
def step(params: ChaseParams, lane: Any, actions: np.ndarray, rewards: np.ndarray) -> int:
    if params.prey != WRAPPED:
        lane.prey_action = actions[PREY] if params.prey == SEATED else _evade(lane)
    for body in range(BODIES):
        x, y = heading(lane.prey_action if body == PREY else actions[body])
        push = PREY_PUSH if body == PREY else PREDATOR_PUSH
        lane.forces[body, 0], lane.forces[body, 1] = push * x, push * y
    _add_contacts(lane)
    _move(lane)
    team = _pay(lane)
    lane.team_return += team
    for seat in range(len(rewards)):
        rewards[seat] = -team if seat == PREY else team
    return RUNNING


@kernel
def _look(lane: Any, body: int, out: np.ndarray) -> None:
    """Own velocity and position, then the obstacles and the other bodies relative to it."""
    for axis in range(2):
        here = lane.positions[body, axis]
        out[axis], out[2 + axis] = lane.velocities[body, axis], here
        for obstacle in range(OBSTACLES):
            out[4 + 2 * obstacle + axis] = lane.landmarks[obstacle, axis] - here
        for place in range(BODIES - 1):
            out[8 + 2 * place + axis] = lane.positions[place + (place >= body), axis] - here


@kernel
def observe_bodies(params: ChaseParams, lane: Any, out: np.ndarray) -> None:
    for seat in range(len(out)):
        _look(lane, seat, out[seat])
        for axis in range(2):
            out[seat, PREY_FEATURES + axis] = 0.0 if seat == PREY else lane.velocities[PREY, axis]


@kernel
def observe_as_prey(params: ChaseParams, lane: Any, out: np.ndarray) -> None:
    for seat in range(len(out)):
        _look(lane, int64(PREY), out[seat])


@kernel
def observe_state(params: ChaseParams, lane: Any, out: np.ndarray) -> None:
    for seat in range(len(out)):
        for axis in range(2):
            for body in range(BODIES):
                out[seat, 2 * body + axis] = lane.positions[body, axis]
                out[seat, 2 * (BODIES + body) + axis] = lane.velocities[body, axis]
            for obstacle in range(OBSTACLES):
                out[seat, 4 * BODIES + 2 * obstacle + axis] = lane.landmarks[obstacle, axis]
