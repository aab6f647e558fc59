"""What the teamwork views share."""

from typing import Any

from decisiongym.core.lanes import RUNNING
from decisiongym.viz import canvas as drawing
from decisiongym.viz.canvas import Canvas


def seat_colour(lane: Any, seat: int) -> drawing.Colour:
    """Partners are orange. A lane that has no partners has no seat marked as controlled."""
    return drawing.BLUE if lane["controlled"][seat] or not lane["controlled"].any() else drawing.ORANGE


def team_canvas(lane: Any, horizon: int) -> Canvas:
    """A frame with the step and the team's return at its top."""
    canvas, progress = Canvas(640, 400), lane["steps"] / horizon if lane["status"] == RUNNING else 1
    canvas.header(f"Step {lane['steps']} of {horizon}", f"team return {lane['team_return']:.2f}", progress)
    return canvas


def draw_key(
    canvas: Canvas, lane: Any, at: drawing.Point, step: drawing.Point, *more: tuple[str, drawing.Colour]
) -> None:
    """What the colours mean."""
    partnered = lane["controlled"].any()
    entries = [("controlled", drawing.BLUE), *[("partner", drawing.ORANGE)] * bool(partnered), *more]
    for place, (word, colour) in enumerate(entries):
        x, y = at[0] + place * step[0], at[1] + place * step[1]
        canvas.disc((x, y), 6, colour)
        canvas.text(word, (x + 13, y), 13, drawing.MUTED)
