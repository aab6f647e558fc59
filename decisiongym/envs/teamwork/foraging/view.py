"""Foragers and apples on a meadow."""

import numpy as np

from decisiongym.envs.teamwork.foraging.rules import ForagingParams
from decisiongym.envs.teamwork.view import MEADOW, TeamView
from decisiongym.viz.canvas import Canvas, Point
from decisiongym.viz.colours import GOAL, MUTED, SHADOW, WHITE, Colour, darker, lighter, translucent
from decisiongym.viz.figures import FRONT, RIM, Person, draw_chequers, draw_track, draw_verdict
from decisiongym.viz.look import Cast
from decisiongym.viz.views import PANEL_WIDTH, Trail

_APPLE: Colour = (84, 180, 96)
_STRAW: Colour = (240, 218, 156)
_STALK: Colour = (110, 76, 48)
_TRACK_STEPS = 7


class ForagingView(TeamView):
    """The unit is a cell. Each forager and each apple has a badge with its level."""

    def __init__(self, params: ForagingParams, horizon: int) -> None:
        super().__init__(horizon)
        self._params = params
        self.size = (params.size, params.size)

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        lane = trail[-1]
        players = self._params.players
        draw_chequers(canvas, self._params.size, self._params.size, MEADOW, contrast=0.05)
        canvas.box((0, 0), self.size, darker(MEADOW, 0.25), outline=0.008 * self._params.size)
        for player in range(players):
            track = [_centre(past["positions"][player]) for past in trail[-_TRACK_STEPS:]]
            draw_track(canvas, track, cast.colour(player), 0.09)
        for item, (row, column, level) in enumerate(lane["food"][: self._params.food]):
            if row >= 0:  # Otherwise it found no room on the field.
                _draw_food(canvas.at(_centre((row, column))), level, is_tried=item in lane["loading"][:players])

        positions = lane["positions"][:players]
        for player in np.argsort(positions[:, 0], kind="stable").tolist():
            # Players that share a cell are drawn smaller, beside one another.
            sharing = np.flatnonzero((positions == positions[player]).all(axis=1)).tolist()
            shift = (sharing.index(player) + 0.5) / len(sharing) - 0.5
            place = canvas.at(_centre(positions[player])).at((shift, 0), 1.05 if len(sharing) == 1 else 0.8)
            is_loading = lane["steps"] > 0 and lane["loading"][player] >= 0
            _draw_forager(place, cast.colour(player), player, _facing(trail, player), is_loading)
            _draw_level(place, lane["levels"][player], cast.colour(player))

    def draw_panel(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        lane = trail[-1]
        row_height = min(200 / self._params.players, 40)
        for player in range(self._params.players):
            y = row_height * (player + 0.5)
            _draw_forager(canvas.at((18, y), 0.9 * row_height), cast.colour(player), player, FRONT, is_loading=False)
            canvas.text(cast.name(player), (44, y))
            canvas.text(f"level {lane['levels'][player]}", (PANEL_WIDTH, y), 13, MUTED, "midright")
        left = np.count_nonzero(lane["food"][: self._params.food, 2] > 0)
        canvas.text(f"Apples left: {left}", (0, 232), bold=True)
        canvas.text("To load one, the levels beside it", (0, 258), 12, MUTED)
        canvas.text("must add up to its own.", (0, 276), 12, MUTED)


def _centre(position: Point) -> Point:
    row, column = position
    return column + 0.5, row + 0.5


def _facing(trail: Trail, player: int) -> tuple[int, int]:
    """A forager faces the apple that it tries to load, or else the way that it has just gone."""
    lane = trail[-1]
    position = lane["positions"][player]
    if lane["steps"] and lane["loading"][player] >= 0:
        down, right = lane["food"][lane["loading"][player], :2] - position
    else:
        down, right = position - trail[max(len(trail) - 2, 0)]["positions"][player]
    return (int(right), int(down)) if right or down else FRONT


def _draw_food(canvas: Canvas, level: int, is_tried: bool) -> None:
    """Draw an apple, which glows while someone tries to load it. One that has been loaded leaves a tick."""
    if is_tried:
        canvas.disc((0, 0), 0.5, translucent(GOAL, 0.22))
    if not level:
        draw_verdict(canvas, (0, 0), 0.26 if is_tried else 0.13)
        return
    canvas.ellipse((0, 0.34), (0.26, 0.07), SHADOW)
    canvas.shape("M 0 -.16 Q -.01 -.3 -.07 -.38", _STALK, outline=0.045)
    canvas.shape("M 0 -.27 Q .06 -.46 .26 -.41 Q .2 -.22 0 -.27 Z", darker(GOAL, 0.1), rim=RIM)
    apple = "M 0 -.18 C .42 -.38 .42 .2 .16 .34 Q .08 .38 0 .34 Q -.08 .38 -.16 .34 C -.42 .2 -.42 -.38 0 -.18 Z"
    canvas.shape(apple, _APPLE, rim=RIM)
    canvas.shape("M -.22 .04 Q -.24 -.09 -.14 -.12", lighter(_APPLE, 0.65), outline=0.05)
    _draw_level(canvas, level, GOAL)


def _draw_forager(canvas: Canvas, colour: Colour, seat: int, facing: tuple[int, int], is_loading: bool) -> None:
    forager = Person(canvas, colour, facing, seat)
    if not is_loading:
        forager.draw()
    elif forager.is_sideways:
        forager.draw([(0.36, 0.06)])
    else:
        reach = -0.12 if forager.is_turned_away else 0.32
        forager.draw([(-0.28, reach), (0.28, reach)])
    hat = forager.canvas
    hat.ellipse((0, -0.235), (0.3, 0.07), _STRAW, rim=RIM)
    hat.shape("M -.16 -.25 C -.17 -.47 .17 -.47 .16 -.25 Q 0 -.2 -.16 -.25 Z", _STRAW, rim=RIM)
    hat.shape("M -.155 -.32 Q 0 -.28 .155 -.32 L .16 -.25 Q 0 -.2 -.16 -.25 Z", colour)


def _draw_level(canvas: Canvas, level: int, colour: Colour) -> None:
    centre = (0.3, 0.29)
    canvas.disc(centre, 0.16, WHITE)
    canvas.disc(centre, 0.16, colour, outline=0.03)
    canvas.text(str(level), centre, 0.23, darker(colour, 0.4), "center", bold=True)
