"""What a unit observes, in SMAX's layout: a row for each other unit, with teammates first, and then its own numbers."""

import numpy as np
from gymnasium import spaces

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.task import Form
from decisiongym.envs.teamwork.combat.world import (
    FIELD_SIZE,
    FIRST_ATTACK,
    KINDS,
    TICK_SECONDS,
    TICKS_PER_STEP,
    CombatLane,
    CombatParams,
    X,
    Y,
    direction_of,
    is_within,
)

# Columns of both another unit's row and a unit's own.
HEALTH = 0
POSITION = 1
# The rest of another unit's row.
LAST_MOVE = 3
LAST_ATTACK = 5
COOLDOWN = 6
KIND = 7
ROW_WIDTH = KIND + KINDS
# The rest of its own.
OWN_COOLDOWN = 3
OWN_KIND = 4
OWN_WIDTH = OWN_KIND + KINDS


def forms(params: CombatParams, horizon: int) -> dict[str, Form]:
    """Return the observation forms of a scenario."""
    units = len(params.units)
    # Others can push a unit past the border, where it lives until the next tick.
    high = np.ones(ROW_WIDTH * (units - 1) + OWN_WIDTH, np.float32)
    high[-OWN_WIDTH + POSITION : -OWN_WIDTH + OWN_COOLDOWN] = 2
    state_limit = max(2 * FIELD_SIZE, horizon * TICKS_PER_STEP * TICK_SECONDS)
    state_space = spaces.Box(-state_limit, state_limit, ((OWN_WIDTH + 2) * units + params.team_size,))
    return {
        "units": Form(spaces.Box(-np.ones_like(high), high), observe_units),
        "state": Form(state_space, observe_state, privileged=True),
    }


@kernel
def observe_units(params: CombatParams, lane: CombatLane, out: np.ndarray) -> None:
    """Write what each seat sees. The row of a unit that is dead or out of sight is zero, and the dead see nothing."""
    for seat in range(len(out)):
        seen = out[seat]
        for column in range(len(seen)):
            seen[column] = 0
        if lane.health[seat] == 0:
            continue
        for other in range(len(lane.health)):
            if other != seat and is_within(lane, seat, other, params.units[seat].sight):
                row = other if other < seat else other - 1
                _write_other(params, lane, seat, other, seen[ROW_WIDTH * row :])
        own = seen[-OWN_WIDTH:]
        own[HEALTH] = lane.health[seat] / params.units[seat].health
        own[POSITION + X] = lane.positions[seat, X] / FIELD_SIZE
        own[POSITION + Y] = lane.positions[seat, Y] / FIELD_SIZE
        own[OWN_COOLDOWN] = cooldown_share(params, lane, seat)
        own[OWN_KIND + params.units[seat].kind] = 1


@kernel
def _write_other(params: CombatParams, lane: CombatLane, seat: int, other: int, row: np.ndarray) -> None:
    sight = params.units[seat].sight
    action = lane.actions[other]
    row[HEALTH] = lane.health[other] / params.units[other].health
    row[POSITION + X] = (lane.positions[other, X] - lane.positions[seat, X]) / sight
    row[POSITION + Y] = (lane.positions[other, Y] - lane.positions[seat, Y]) / sight
    row[LAST_MOVE + X], row[LAST_MOVE + Y] = direction_of(action)
    if action >= FIRST_ATTACK:
        opponents = len(lane.health) - params.team_size if other < params.team_size else params.team_size
        row[LAST_ATTACK] = action / (FIRST_ATTACK + opponents - 1)
    row[COOLDOWN] = cooldown_share(params, lane, other)
    row[KIND + params.units[other].kind] = 1


@kernel
def cooldown_share(params: CombatParams, lane: CombatLane, unit: int) -> float:
    """Return the share of its cooldown that a unit has still to wait."""
    return min(max(lane.cooldowns[unit] / params.units[unit].cooldown, 0.0), 1.0)


@kernel
def observe_state(params: CombatParams, lane: CombatLane, out: np.ndarray) -> None:
    """Write each living unit's own numbers, unscaled but for health; each unit's side and kind; and the seat."""
    units = len(lane.health)
    sides = OWN_WIDTH * units
    kinds = sides + units
    seats = kinds + units
    for seat in range(len(out)):
        state = out[seat]
        for column in range(len(state)):
            state[column] = 0
        for unit in range(units):
            stats = params.units[unit]
            if lane.health[unit] > 0:
                own = state[OWN_WIDTH * unit :]
                own[HEALTH] = lane.health[unit] / stats.health
                own[POSITION + X] = lane.positions[unit, X]
                own[POSITION + Y] = lane.positions[unit, Y]
                own[OWN_COOLDOWN] = lane.cooldowns[unit]
                own[OWN_KIND + stats.kind] = 1
            state[sides + unit] = unit >= params.team_size
            state[kinds + unit] = stats.kind
        state[seats + seat] = 1
