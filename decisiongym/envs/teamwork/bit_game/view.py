"""The bit game: three players who hold up their bits, above a sheet of the latest steps."""

import numpy as np

from decisiongym.envs.teamwork.bit_game.rules import PRIZE, SEATS
from decisiongym.envs.teamwork.view import TeamView
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import FAINT, FLOOR, GOAL, MUTED, WHITE, Colour, darker
from decisiongym.viz.figures import RIM, Person, draw_verdict
from decisiongym.viz.look import Cast
from decisiongym.viz.views import Trail

_MOST_COLUMNS = 25
_SHEET_CORNER = (66, 218)
_PITCH = (13.2, 20)  # From one box of the sheet to the next.
_BOX_SIZE = (11, 17)


class BitView(TeamView):
    """The sheet has a column for each step, with a row for each seat's bit and one for the prize."""

    size = (400, 300)
    has_panel = False

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        lane = trail[-1]
        canvas.box((0, 0), (400, 204), FLOOR, 8)
        for seat in range(SEATS):
            bit = int(lane["bits"][seat]) if lane["steps"] else None
            _draw_player(canvas.at((72 + 122 * seat, 128), 130), cast.colour(seat), seat, bit)
        if lane["steps"]:
            draw_verdict(canvas, (24, 24), 13, _is_won(lane))

        sheet = canvas.at(_SHEET_CORNER)
        for row, label in enumerate([*(f"seat {seat}" for seat in range(SEATS)), "prize"]):
            sheet.text(label, (-10, row * _PITCH[1] + _BOX_SIZE[1] / 2), 12, MUTED, "midright")
        played = [past for past in trail[-_MOST_COLUMNS:] if past["steps"]]
        for column in range(min(self.horizon, _MOST_COLUMNS)):
            colours = _column_colours(played[column], cast) if column < len(played) else [None] * (SEATS + 1)
            for row, colour in enumerate(colours):
                corner = (column * _PITCH[0], row * _PITCH[1])
                sheet.box(corner, _BOX_SIZE, colour or FAINT, 3, outline=0 if colour else 0.8)

    def footer(self, trail: Trail) -> str:
        return f"A step pays {PRIZE:g} if exactly one seat picks 1"


def _is_won(lane: np.void) -> bool:
    return bool(lane["bits"].sum() == 1)


def _column_colours(lane: np.void, cast: Cast) -> list[Colour | None]:
    bits = [cast.colour(seat) if lane["bits"][seat] else FAINT for seat in range(SEATS)]
    return [*bits, GOAL if _is_won(lane) else FAINT]


def _draw_player(canvas: Canvas, colour: Colour, seat: int, bit: int | None) -> None:
    """A 1 is held high, and a 0 low."""
    player = Person(canvas, colour, seat=seat)
    if bit is None:
        player.draw()
        return
    hand = (0.3, -0.08) if bit else (0.31, 0.22)
    top = (0.34, -0.58) if bit else (0.38, -0.04)
    sign = canvas.at(top)
    canvas.line([hand, top], darker(FLOOR, 0.5), 0.025)
    sign.box((-0.12, -0.14), (0.24, 0.28), colour if bit else WHITE, 0.04, rim=RIM)
    sign.text(str(bit), (0, 0), 0.22, WHITE if bit else MUTED, "center", bold=True)
    player.draw([(-0.23, 0.22), hand])
