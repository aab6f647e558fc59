"""What the views of the teamwork tasks share."""

from collections.abc import Mapping

import numpy as np

from decisiongym.core.lanes import RUNNING
from decisiongym.viz.canvas import BLUE, MUTED, ORANGE, Canvas, Colour, Point


def seat_colour(lane: np.void, seat: int) -> Colour:
    """Return orange for a partner's seat, and blue for any other."""
    is_partner = _has_partners(lane) and not lane["controlled"][seat]
    return ORANGE if is_partner else BLUE


def team_canvas(lane: np.void, horizon: int) -> Canvas:
    """Return a new frame with the step and the team's return at its top."""
    canvas = Canvas(640, 400)
    progress = lane["steps"] / horizon if lane["status"] == RUNNING else 1
    canvas.header(f"Step {lane['steps']} of {horizon}", f"team return {lane['team_return']:.2f}", progress)
    return canvas


def draw_legend(canvas: Canvas, lane: np.void, start: Point, spacing: Point, others: Mapping[str, Colour]) -> None:
    """Draw what the seats' colours mean, and then the ``others``. Each entry lies ``spacing`` beyond the last."""
    entries = {"controlled": BLUE}
    if _has_partners(lane):
        entries["partner"] = ORANGE
    entries.update(others)
    for index, (label, colour) in enumerate(entries.items()):
        x = start[0] + index * spacing[0]
        y = start[1] + index * spacing[1]
        canvas.disc((x, y), 6, colour)
        canvas.text(label, (x + 13, y), 13, MUTED)


def _has_partners(lane: np.void) -> bool:
    """Only the partners wrapper marks seats as controlled, so a lane without partners has no mark."""
    return bool(lane["controlled"].any())
