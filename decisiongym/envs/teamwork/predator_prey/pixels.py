"""The form ``pixels``: the chase from above, with every position that ``bodies`` holds."""

import numpy as np

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.envs.common import raster
from decisiongym.envs.teamwork.predator_prey import world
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
from decisiongym.viz.colours import ADVERSARY, AGENT, MUTED, Colour

_CENTRE = raster.SIDE / 2
_MARGIN = 0.2  # What is shown beyond the arena, or beyond whatever lies farthest outside it.
_LEAST_RADIUS = 1.5  # In pixels.


@kernel
def observe(params: PredatorPreyParams, lane: PredatorPreyLane, out: np.ndarray) -> None:
    """Draw the chase for each seat. The arena has no walls, so the picture zooms out as far as a body has strayed."""
    zoom = _CENTRE / (_extent(lane) + _MARGIN)
    _draw_arena(lane, zoom, out[0])
    raster.copy_to_other_seats(out)
    for seat in range(len(out)):
        for body in range(BODIES):
            radius = world.PREY_RADIUS if body == PREY else world.PREDATOR_RADIUS
            _draw_disc(out[seat], zoom, lane.positions[body], radius, _body_colour(seat, body))


@kernel
def _extent(lane: PredatorPreyLane) -> float:
    """Return half the side of the least square about the origin that holds the arena, the bodies and the obstacles."""
    extent = 1.0
    for axis in range(2):
        for body in range(BODIES):
            extent = max(extent, abs(lane.positions[body, axis]))
        for obstacle in range(OBSTACLES):
            extent = max(extent, abs(lane.landmarks[obstacle, axis]))
    return extent


@kernel
def _draw_arena(lane: PredatorPreyLane, zoom: float, image: np.ndarray) -> None:
    """The size of the arena's floor tells the zoom."""
    raster.square(image, _CENTRE, _CENTRE, float(raster.SIDE), raster.GREY)
    raster.square(image, _CENTRE, _CENTRE, 2 * zoom, raster.BLACK)
    for obstacle in range(OBSTACLES):
        _draw_disc(image, zoom, lane.landmarks[obstacle], world.OBSTACLE_RADIUS, MUTED)


@kernel
def _draw_disc(image: np.ndarray, zoom: float, position: np.ndarray, radius: float, colour: Colour) -> None:
    x = _CENTRE + zoom * position[X]
    y = _CENTRE - zoom * position[Y]
    raster.disc(image, x, y, max(zoom * radius, _LEAST_RADIUS), colour)


@kernel
def _body_colour(seat: int, body: int) -> Colour:
    """The prey and the predators are each other's adversaries."""
    if seat == PREY:
        return AGENT if body == PREY else raster.member_colour(ADVERSARY, body, int64(PREDATORS))
    return ADVERSARY if body == PREY else raster.teammate_colour(seat, body, int64(PREDATORS))
