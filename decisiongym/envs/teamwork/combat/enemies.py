"""How the enemies act: as SMAX's heuristic does."""

import math

from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.teamwork.combat.world import (
    FIRST_ATTACK,
    NOBODY,
    CombatLane,
    CombatParams,
    X,
    Y,
    is_within,
    move_towards,
    noise,
    squared_distance,
    target_of,
)


@kernel
def enemy_action(params: CombatParams, lane: CombatLane, enemy: int) -> int:
    """Attack a unit in range; or else chase one in sight; or else head for the waypoint."""
    target = _unit_to_attack(params, lane, enemy)
    if target != NOBODY:
        return FIRST_ATTACK + params.team_size - 1 - target
    chased = _unit_to_chase(params, lane, enemy)
    goal = lane.waypoints[enemy] if chased == NOBODY else lane.positions[chased]
    return move_towards(goal[X] - lane.positions[enemy, X], goal[Y] - lane.positions[enemy, Y])


@kernel
def _unit_to_attack(params: CombatParams, lane: CombatLane, enemy: int) -> int:
    """Return its last target while that stays in range, and otherwise the closest unit in range."""
    reach = params.units[enemy].range
    last_target = target_of(params.team_size, enemy, lane.actions[enemy])
    if last_target != NOBODY and is_within(lane, enemy, last_target, reach):
        return last_target
    closest = NOBODY
    least = math.inf
    for unit in range(params.team_size - 1, -1, -1):
        if is_within(lane, enemy, unit, reach) and squared_distance(lane, enemy, unit) < least:
            closest = unit
            least = squared_distance(lane, enemy, unit)
    return closest


@kernel
def _unit_to_chase(params: CombatParams, lane: CombatLane, enemy: int) -> int:
    """Return one of the units in its sight, drawn anew in each step."""
    sight = params.units[enemy].sight
    seen = 0
    for unit in range(params.team_size):
        seen += is_within(lane, enemy, unit, sight)
    to_pass = int(noise(params, lane) * seen)
    for unit in range(params.team_size - 1, -1, -1):
        if is_within(lane, enemy, unit, sight):
            if to_pass == 0:
                return unit
            to_pass -= 1
    return NOBODY
