"""The form ``pixels``: what a unit sees, with all that ``units`` holds and nothing more.

At the top left is a map of the unit's surroundings, with the unit at its centre. Two gauges under it give the unit's x
and y on the field. On the right is a card for each unit in sight: the team's in one column, with the observer's first,
and the enemies' in another, in the order of the actions that attack them.
"""

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.common import raster
from decisiongym.envs.teamwork.combat.observations import cooldown_share
from decisiongym.envs.teamwork.combat.world import (
    FIELD_SIZE,
    FIRST_ATTACK,
    STOP,
    CombatLane,
    CombatParams,
    X,
    Y,
    is_within,
    target_of,
)
from decisiongym.viz.colours import ADVERSARY, AGENT, WHITE, Colour

# In pixels.
_MAP_CENTRE = 32.0
_SIGHT_RADIUS = 29.0
_UNIT_GROWTH = 0.4  # Added to a unit's true radius, which is hardly more than a pixel.
_GAUGE_WIDTH = 62.0
_GAUGE_HEIGHT = 4.0
_GAUGES_TOP = 70.0
_GAUGE_SPACING = 7.0
_CARDS_LEFT = 65.0
_CARD_WIDTH = 9.0
_CARD_SPACING = 7.0
_HEALTH_HEIGHT = 3.0
_COOLDOWN_HEIGHT = 1.0
_ACTION_HEIGHT = 2.0
_MOVE_WIDTH = 2.0


@kernel
def observe(params: CombatParams, lane: CombatLane, out: np.ndarray) -> None:
    """Draw what each seat sees. The dead see nothing."""
    for seat in range(len(out)):
        image = out[seat]
        raster.clear(image)
        if lane.health[seat] == 0:
            continue
        for axis in range(2):
            share = min(max(lane.positions[seat, axis] / FIELD_SIZE, 0.0), 1.0)
            raster.gauge(image, 1.0, _GAUGES_TOP + _GAUGE_SPACING * axis, _GAUGE_WIDTH, _GAUGE_HEIGHT, share, AGENT)
        for unit in range(len(lane.health)):
            if is_within(lane, seat, unit, params.units[seat].sight):
                _draw_on_map(params, lane, seat, unit, image)
                _draw_card(params, lane, seat, unit, image)


@kernel
def _unit_colour(params: CombatParams, seat: int, unit: int) -> Colour:
    if unit < params.team_size:
        return raster.teammate_colour(seat, unit, params.team_size)
    return raster.member_colour(ADVERSARY, unit - params.team_size, len(params.units) - params.team_size)


@kernel
def _draw_on_map(params: CombatParams, lane: CombatLane, seat: int, unit: int, image: np.ndarray) -> None:
    """A unit's size tells its kind."""
    zoom = _SIGHT_RADIUS / params.units[seat].sight
    x = _MAP_CENTRE + zoom * (lane.positions[unit, X] - lane.positions[seat, X])
    y = _MAP_CENTRE - zoom * (lane.positions[unit, Y] - lane.positions[seat, Y])
    radius = zoom * params.units[unit].radius + _UNIT_GROWTH
    raster.disc(image, x, y, radius, _unit_colour(params, seat, unit))


@kernel
def _draw_card(params: CombatParams, lane: CombatLane, seat: int, unit: int, image: np.ndarray) -> None:
    """From the top: the unit's health, its cooldown, and for another unit its last action."""
    if unit >= params.team_size:
        left = _CARDS_LEFT + _CARD_WIDTH + 1
        place = unit - params.team_size
    else:
        left = _CARDS_LEFT
        place = 0 if unit == seat else unit + (unit < seat)
    top = _CARD_SPACING * place
    health = lane.health[unit] / params.units[unit].health
    raster.gauge(image, left, top, _CARD_WIDTH, _HEALTH_HEIGHT, health, _unit_colour(params, seat, unit))
    top += _HEALTH_HEIGHT
    raster.gauge(image, left, top, _CARD_WIDTH, _COOLDOWN_HEIGHT, cooldown_share(params, lane, unit), WHITE)
    if unit != seat:
        _draw_action(params, lane, seat, unit, image, left, top + _COOLDOWN_HEIGHT)


@kernel
def _draw_action(
    params: CombatParams, lane: CombatLane, seat: int, unit: int, image: np.ndarray, left: float, top: float
) -> None:
    """An attack is a strip in the target's colour. A move is a white mark in one of four places, north's first."""
    action = lane.actions[unit]
    if action >= FIRST_ATTACK:
        colour = _unit_colour(params, seat, target_of(params.team_size, unit, action))
        raster.box(image, left, top, left + _CARD_WIDTH, top + _ACTION_HEIGHT, colour)
    elif action != STOP:
        left += _MOVE_WIDTH * action
        raster.box(image, left, top, left + _MOVE_WIDTH, top + _ACTION_HEIGHT, WHITE)
