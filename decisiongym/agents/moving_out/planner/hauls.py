"""Planning how to carry an item: the search's problem, and the waypoints of its answer.

Points are complex numbers here, so that turning one is a product.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from decisiongym.agents.moving_out.planner import search
from decisiongym.agents.moving_out.planner.state import ME
from decisiongym.agents.moving_out.planner.survey import BodyFacts, Point, Survey, inner_radius
from decisiongym.envs.moving_out.shapes import CIRCLE, SMALL, UNIT_OUTLINES
from decisiongym.envs.moving_out.state import MOVER_RADIUS

_OUTLINE_SPACING = 0.05
_PATIENCE_ALONE = 1200
_PATIENCE_TOGETHER = 5000
_FIRST_PART = 8  # The number of waypoints at which a partner in the way makes a haul crowded.
_DISC = search.Disc.dtype()


class Haul(NamedTuple):
    """A way to carry an item."""

    path: np.ndarray
    delivers: bool
    gain: float
    """How much nearer to a goal it brings the item."""
    crowded: bool
    """Whether the partner stands in its first part."""


@functools.lru_cache(maxsize=256)
def _cover(shape: int, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The centres and radii of discs that stand for an item: its inner disc, then points along its outline."""
    centres = [0j]
    if shape != CIRCLE:
        corners = scale * UNIT_OUTLINES[shape]
        for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
            count = math.ceil(math.dist(start, end) / _OUTLINE_SPACING)
            for part in range(count):
                x, y = start + (end - start) * part / count
                centres.append(complex(x, y))
    radii = np.zeros(len(centres))
    radii[0] = inner_radius(shape, scale)
    return np.array(centres), radii


def _assembly_discs(item: BodyFacts, holders: list[Point], pivot: complex, heading: float) -> np.ndarray:
    """The discs of a ``HaulProblem``, in the frame of an assembly with this pivot and heading."""
    cover_centres, cover_radii = _cover(item.shape, item.scale)
    holder_offsets = [complex(x, y) - pivot for x, y in holders]
    item_offset = complex(item.x, item.y) - pivot
    cover_offsets = item_offset + cover_centres * np.exp(1j * item.angle)
    centres = np.concatenate([holder_offsets, [item_offset], cover_offsets]) * np.exp(-1j * heading)
    discs = np.zeros(len(centres), _DISC)
    discs["x"] = centres.real
    discs["y"] = centres.imag
    discs["radius"] = np.concatenate([[MOVER_RADIUS] * len(holders), [item.reach], cover_radii])
    return discs


def _problem(survey: Survey, index: int, discs: np.ndarray, holders: int) -> search.HaulProblem:
    is_alone = holders == 1
    if survey.is_small(index):
        moves = search.CARRYING_MOVES
    elif is_alone:
        moves = search.DRAGGING_MOVES
    else:
        moves = search.JOINT_MOVES
    # Before the grasp it does not matter where the partner is: it will have moved by then.
    avoids_partner = is_alone and survey.held[ME] == index
    return search.HaulProblem(
        fields=survey.item_fields(index),
        partner_clearance=survey.partner_clearance if avoids_partner else survey.floor.no_obstacles,
        discs=discs,
        holders=holders,
        moves=moves,
        wanted_clearance=survey.style.clearance,
        patience=_PATIENCE_ALONE if is_alone else _PATIENCE_TOGETHER,
    )


def plan_haul(survey: Survey, index: int, holders: list[Point], heading: float | None = None) -> Haul:
    """Search for a way to carry an item.

    Args:
        survey: The scene.
        index: The index of the item's body.
        holders: Where the one or two holders stand, this mover first.
        heading: The heading of a small item's holder. By default it faces the item.
    """
    item = survey.bodies[index]
    first_x, first_y = holders[0]
    last_x, last_y = holders[-1]
    pivot = complex((first_x + last_x) / 2, (first_y + last_y) / 2)
    if item.size != SMALL:
        heading = 0.0
    elif heading is None:
        heading = math.atan2(pivot.real - item.x, item.y - pivot.imag)

    discs = _assembly_discs(item, holders, pivot, heading)
    problem = _problem(survey, index, discs, len(holders))
    work = survey.floor.workspace
    work.cell_costs.fill(np.inf)
    count, delivers = search.find_haul(survey.floor.lanes, problem, (pivot.real, pivot.imag, heading), work)

    nodes = work.nodes[work.trail[:count][::-1]]
    headings = heading + search.TURN * nodes["turns"]
    pivots = nodes["x"] + 1j * nodes["y"]
    bodies = discs[: len(holders) + 1]
    offsets = bodies["x"] + 1j * bodies["y"]
    tracks = pivots[:, None] + np.exp(1j * headings)[:, None] * offsets  # As [node, the holders and then the item].
    my_track = tracks[:, 0]
    if len(holders) == 1:
        path = np.stack([my_track.real, my_track.imag, headings, nodes["gear"]], axis=1)
    else:
        partner_track = tracks[:, 1]
        path = np.stack([my_track.real, my_track.imag, partner_track.real, partner_track.imag], axis=1)

    gain = 0.0
    if count:
        item_end = tracks[-1, -1]
        gain = survey.to_goal((item.x, item.y)) - survey.to_goal((item_end.real, item_end.imag))
    return Haul(path, delivers, gain, crowded=bool(nodes["crowded"][:_FIRST_PART].any()))
