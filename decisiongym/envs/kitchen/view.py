"""The kitchen, with a panel on each cook."""

import numpy as np

from decisiongym.envs.kitchen import codes, figures
from decisiongym.envs.kitchen.layout import Layout
from decisiongym.envs.kitchen.rules import dispensed_item
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import MUTED, SHADOW, WOOD, Colour, darker, lighter
from decisiongym.viz.figures import FRONT, draw_chequers
from decisiongym.viz.look import Cast
from decisiongym.viz.views import PANEL_WIDTH, Header, SceneView, Trail

_TILES: Colour = (236, 240, 242)
_WORKTOP = lighter(WOOD, 0.15)
_CUPBOARD = darker(WOOD, 0.25)
_CUPBOARD_HEIGHT = 0.14  # Of the front that shows under a worktop, in cells.
_PANEL_EVENTS = {codes.POTTING: "potted", codes.COUNTER_DROP: "put down", codes.DELIVERY: "served"}


class KitchenView(SceneView):
    """The unit is a cell. Pots show their ingredients and a bar for the cooking."""

    def __init__(self, layout: Layout, horizon: int) -> None:
        self._layout = layout
        self._horizon = horizon
        self.size = (layout.width, layout.height)

    def header(self, trail: Trail) -> Header:
        lane = trail[-1]
        status = f"score {lane['score']:g}   step {lane['steps']}/{self._horizon}"
        return Header(self._layout.name, status, lane["steps"] / self._horizon)

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        lane = trail[-1]
        layout = self._layout
        self._draw_room(canvas)
        for cell, tile in enumerate(layout.tiles):
            if codes.ONIONS <= tile <= codes.DISHES:
                figures.draw_supply(self._on_cell(canvas, cell), dispensed_item(tile))
            elif tile == codes.SERVING:
                figures.draw_hatch(self._on_cell(canvas, cell))
        for cell in layout.counters:
            if lane["items"][cell] != codes.NOTHING:
                figures.draw_item(self._on_cell(canvas, cell), lane["items"][cell])
        for cell, tick in zip(layout.pots, lane["ticks"], strict=False):
            content = lane["items"][cell]
            is_idle = content == codes.NOTHING or tick == codes.IDLE
            figures.draw_pot(self._on_cell(canvas, cell), content, None if is_idle else tick / layout.times[content])
        colours = cast.pair_colours()
        for seat in np.argsort(lane["cells"] % layout.height).tolist():  # The nearer cook hides the farther.
            place = self._on_cell(canvas, lane["cells"][seat]).at((0, 0.04))
            figures.draw_cook(place, colours[seat], seat, codes.DIRECTIONS[lane["facing"][seat]], lane["held"][seat])

    def _on_cell(self, canvas: Canvas, cell: int) -> Canvas:
        x, y = divmod(int(cell), self._layout.height)
        return canvas.at((x + 0.5, y + 0.5))

    def _draw_room(self, canvas: Canvas) -> None:
        """Draw the floor and the counters, with the front of each one that has floor before it."""
        width, height = self._layout.width, self._layout.height
        is_floor = np.reshape(self._layout.tiles, (width, height)) == codes.FLOOR
        draw_chequers(canvas.at((0, 0), 0.5), 2 * width, 2 * height, _TILES)
        for x, y in np.argwhere(~is_floor[:, :-1] & is_floor[:, 1:]):
            canvas.box((x, y + 1), (1, _CUPBOARD_HEIGHT + 0.05), SHADOW)
            canvas.box((x, y + 0.9), (1, _CUPBOARD_HEIGHT + 0.1), _CUPBOARD)
            canvas.box((x + 0.38, y + 1.05), (0.24, 0.035), _WORKTOP, 0.02)  # The handle.
        for x, y in np.argwhere(~is_floor):
            canvas.box((x, y), (1, 1), _WORKTOP)
            canvas.box((x, y), (1, 1), darker(_WORKTOP, 0.12), outline=0.02)

    def draw_panel(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        for seat, colour in enumerate(cast.pair_colours()):
            top = 40 + 140 * seat
            figures.draw_cook(canvas.at((36, top + 42), 72), colour, seat, FRONT, codes.NOTHING)
            canvas.text(cast.name(seat), (84, top), 14, bold=True)
            for line, (event, label) in enumerate(_PANEL_EVENTS.items()):
                y = top + 26 + 22 * line
                canvas.text(label, (84, y), 13, MUTED)
                canvas.text(str(trail[-1]["events"][seat, event]), (PANEL_WIDTH, y), 13, anchor="midright")
