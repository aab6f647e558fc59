"""The rules of a battle. In each tick all units fire, then move, and then push one another apart."""

import math

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED
from decisiongym.core.streams import uniform
from decisiongym.envs.teamwork.combat.enemies import enemy_action
from decisiongym.envs.teamwork.combat.world import (
    FIELD_SIZE,
    FIRST_ATTACK,
    NOBODY,
    STOP,
    TICK_SECONDS,
    TICKS_PER_STEP,
    WIN_BONUS,
    CombatLane,
    CombatParams,
    X,
    Y,
    direction_of,
    is_within,
    noise,
    squared_distance,
    target_of,
)

_TEAM_START_X = FIELD_SIZE / 4
_ENEMY_START_X = 3 * FIELD_SIZE / 4
_START_Y = FIELD_SIZE / 2
_START_SPREAD = 2.0
_LEAST_DELAY = -TICK_SECONDS  # The noise in a cooldown.
_MOST_DELAY = 2 * TICK_SECONDS
_SOFTENING = 1e-6  # Keeps the push finite between units in one spot.


@kernel
def reset(params: CombatParams, lane: CombatLane) -> None:
    """Draw up the two sides, with full health and ready to fire."""
    lane.team_return = 0.0
    for seat in range(params.team_size):
        lane.own_reward[seat] = 0.0
    for unit in range(len(lane.health)):
        lane.health[unit] = params.units[unit].health
        lane.cooldowns[unit] = 0.0
        lane.actions[unit] = STOP
    if not lane.is_arranged:
        _scatter(params, lane)
        _push_apart(params, lane)
    lane.is_arranged = False
    for unit in range(len(lane.health)):
        # The start, turned about the centre: an enemy that heads there crosses the field.
        lane.waypoints[unit, X] = FIELD_SIZE - lane.positions[unit, X]
        lane.waypoints[unit, Y] = FIELD_SIZE - lane.positions[unit, Y]
    _write_masks(params, lane)


@kernel
def step(params: CombatParams, lane: CombatLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Play every unit's action through eight ticks, and pay for the health that the enemies lost."""
    team_size = params.team_size
    units = len(lane.health)
    for seat in range(team_size):
        lane.actions[seat] = actions[seat]
    for enemy in range(team_size, units):
        lane.actions[enemy] = enemy_action(params, lane, enemy)

    enemy_health = _mean_health(params, lane, team_size, units)
    for _ in range(TICKS_PER_STEP):
        _fire(params, lane)
        _move_and_take_hits(params, lane)
        _push_apart(params, lane)
    _write_masks(params, lane)

    enemy_health_left = _mean_health(params, lane, team_size, units)
    team_lives = _mean_health(params, lane, 0, team_size) > 0
    reward = enemy_health - enemy_health_left
    if team_lives and enemy_health_left == 0:
        reward += WIN_BONUS
    lane.team_return += reward
    for seat in range(team_size):
        lane.own_reward[seat] = reward / team_size
        rewards[seat] = reward
    return RUNNING if team_lives and enemy_health_left > 0 else TERMINATED


@kernel
def _scatter(params: CombatParams, lane: CombatLane) -> None:
    for unit in range(len(lane.health)):
        start_x = _TEAM_START_X if unit < params.team_size else _ENEMY_START_X
        lane.positions[unit, X] = start_x + _START_SPREAD * (2 * uniform(lane) - 1)
        lane.positions[unit, Y] = _START_Y + _START_SPREAD * (2 * uniform(lane) - 1)


@kernel
def _mean_health(params: CombatParams, lane: CombatLane, first: int, stop: int) -> float:
    """Return the mean share of their health that these units have left."""
    total = 0.0
    for unit in range(first, stop):
        total += lane.health[unit] / params.units[unit].health
    return total / (stop - first)


@kernel
def _fire(params: CombatParams, lane: CombatLane) -> None:
    """Let each unit that is ready shoot at a target in range. The other units' weapons cool."""
    for unit in range(len(lane.health)):
        stats = params.units[unit]
        target = target_of(params.team_size, unit, lane.actions[unit])
        if target != NOBODY and lane.cooldowns[unit] <= 0 and is_within(lane, unit, target, stats.range):
            lane.hits[target] += stats.damage
            lane.cooldowns[unit] = stats.cooldown + _LEAST_DELAY + (_MOST_DELAY - _LEAST_DELAY) * noise(params, lane)
        else:
            lane.cooldowns[unit] -= TICK_SECONDS


@kernel
def _move_and_take_hits(params: CombatParams, lane: CombatLane) -> None:
    """Move the living, who die if they touch the border."""
    for unit in range(len(lane.health)):
        if lane.health[unit] == 0:
            continue
        stride = params.units[unit].speed * TICK_SECONDS
        east, north = direction_of(lane.actions[unit])
        x = min(max(lane.positions[unit, X] + stride * east, 0.0), FIELD_SIZE)
        y = min(max(lane.positions[unit, Y] + stride * north, 0.0), FIELD_SIZE)
        lane.positions[unit, X] = x
        lane.positions[unit, Y] = y
        is_inside = 0 < x < FIELD_SIZE and 0 < y < FIELD_SIZE
        lane.health[unit] = max(lane.health[unit] - lane.hits[unit], 0.0) if is_inside else 0.0
        lane.hits[unit] = 0.0


@kernel
def _push_apart(params: CombatParams, lane: CombatLane) -> None:
    """Move each of two living units that overlap away from the other, by half the overlap."""
    units = len(lane.health)
    for unit in range(units):
        if lane.health[unit] == 0:
            continue
        for other in range(unit + 1, units):
            touching = params.units[unit].radius + params.units[other].radius
            squared = squared_distance(lane, unit, other)
            if squared >= touching**2 or lane.health[other] == 0:
                continue
            share = max(touching / (math.sqrt(squared) + _SOFTENING) - 1, 0.0) / 2
            for axis in range(2):
                push = share * (lane.positions[unit, axis] - lane.positions[other, axis])
                lane.pushes[unit, axis] += push
                lane.pushes[other, axis] -= push
    for unit in range(units):
        for axis in range(2):
            lane.positions[unit, axis] += lane.pushes[unit, axis]
            lane.pushes[unit, axis] = 0.0


@kernel
def _write_masks(params: CombatParams, lane: CombatLane) -> None:
    """The living may move, and attack the enemies in range. The dead may only stop."""
    seats, actions = lane.action_mask.shape
    for seat in range(seats):
        for move in range(STOP):
            lane.action_mask[seat, move] = lane.health[seat] > 0
        lane.action_mask[seat, STOP] = True
        for attack in range(FIRST_ATTACK, actions):
            enemy = target_of(seats, seat, attack)
            lane.action_mask[seat, attack] = is_within(lane, seat, enemy, params.units[seat].range)
