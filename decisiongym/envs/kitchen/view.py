"""The kitchen from above, with a panel on each cook."""

from collections.abc import Sequence

import numpy as np

from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.layout import Layout
from decisiongym.envs.kitchen.rules import dispensed_item
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, RED, WHITE, Canvas, Colour, Point, blend

# In pixels. The floor plan is centred in its area.
_WIDTH = 640
_HEIGHT = 400
_AREA_LEFT = 20
_AREA_TOP = 66
_AREA_WIDTH = 450
_AREA_HEIGHT = 320
_PANEL_LEFT = 488
_PANEL_RIGHT = 620

_COOK_COLOURS = (BLUE, GREEN)
_FLOOR: Colour = (246, 241, 231)
_WOOD: Colour = (203, 178, 143)
_CRATE: Colour = (150, 120, 86)
_STEEL: Colour = (74, 80, 92)
_ONION: Colour = (240, 196, 64)
_ONION_SOUP: Colour = (226, 150, 30)

_PANEL_EVENTS = {codes.POTTING: "potted", codes.COUNTER_DROP: "put down", codes.DELIVERY: "served"}
_HEAP_SPOTS = ((0, -0.58), (-0.52, 0.34), (0.52, 0.34))  # Where three things lie in a heap, in radii of the heap.


class KitchenView:
    """Pots show their ingredients and a bar for the cooking. Cooks hold things on the side that they face."""

    def __init__(self, layout: Layout, horizon: int) -> None:
        self._layout = layout
        self._horizon = horizon
        self._side = min(_AREA_WIDTH // layout.width, _AREA_HEIGHT // layout.height)
        """The side of a cell, in pixels."""
        self._left = _AREA_LEFT + (_AREA_WIDTH - self._side * layout.width) // 2
        self._top = _AREA_TOP + (_AREA_HEIGHT - self._side * layout.height) // 2

    def draw(self, trail: Sequence[np.void]) -> np.ndarray:
        """Return the frame of the last state."""
        lane = trail[-1]
        layout = self._layout
        canvas = Canvas(_WIDTH, _HEIGHT)
        steps = int(lane["steps"])
        status = f"score {lane['score']:g}   step {steps}/{self._horizon}"
        canvas.header(layout.name[:28], status, steps / self._horizon)
        for cell, tile in enumerate(layout.tiles):
            self._draw_tile(canvas, self._centre(cell), tile)
        for cell in layout.counters:
            _draw_item(canvas, self._centre(cell), 0.24 * self._side, lane["items"][cell])
        for pot, cell in enumerate(layout.pots):
            self._draw_pot(canvas, self._centre(cell), lane["items"][cell], lane["ticks"][pot])
        for seat in range(codes.COOKS):
            self._draw_cook(canvas, lane, seat)
            _draw_panel(canvas, lane, seat)
        return canvas.pixels()

    def _centre(self, cell: int) -> Point:
        x, y = divmod(int(cell), self._layout.height)
        return self._left + (x + 0.5) * self._side, self._top + (y + 0.5) * self._side

    def _draw_tile(self, canvas: Canvas, centre: Point, tile: int) -> None:
        side = self._side
        _draw_square(canvas, centre, side - 1, _FLOOR if tile == codes.FLOOR else _WOOD)
        if codes.ONIONS <= tile <= codes.DISHES:
            _draw_square(canvas, centre, 0.84 * side, _CRATE)
            for spot in _heap_spots(centre, 0.33 * side):
                _draw_item(canvas, spot, 0.16 * side, dispensed_item(tile))
        elif tile == codes.SERVING:
            _draw_square(canvas, centre, 0.84 * side, INK)
            canvas.text("serve" if side > 40 else "S", centre, max(side // 5, 8), WHITE, "center", bold=True)

    def _draw_pot(self, canvas: Canvas, centre: Point, content: int, tick: int) -> None:
        side = self._side
        x, y = centre
        middle = (x, y - 0.06 * side)
        _draw_square(canvas, centre, 0.84 * side, blend(_STEEL, WHITE, 0.7))
        canvas.box((x - 0.39 * side, middle[1] - 0.05 * side), (0.78 * side, 0.1 * side), INK, 2)  # The handles.
        canvas.disc(middle, 0.31 * side, INK)
        canvas.disc(middle, 0.27 * side, _STEEL)
        if content == codes.NOTHING:
            return
        progress = 0 if tick == codes.IDLE else tick / self._layout.times[content]
        if progress < 1:
            onions, tomatoes = codes.RECIPES[content]
            ingredients = [codes.ONION] * onions + [codes.TOMATO] * tomatoes
            for spot, ingredient in zip(_heap_spots(middle, 0.23 * side), ingredients, strict=False):
                _draw_item(canvas, spot, 0.105 * side, ingredient)
        else:
            canvas.disc(middle, 0.27 * side, _soup_colour(content))
        if progress > 0:
            corner = (x - 0.36 * side, y + 0.28 * side)
            canvas.box(corner, (0.72 * side, 0.1 * side), WHITE, 2)
            canvas.box(corner, (0.72 * side * progress, 0.1 * side), GREEN if progress >= 1 else RED, 2)

    def _draw_cook(self, canvas: Canvas, lane: np.void, seat: int) -> None:
        side = self._side
        colour = _COOK_COLOURS[seat]
        x, y = self._centre(lane["cells"][seat])
        across, down = codes.DIRECTIONS[lane["facing"][seat]]

        def point(ahead: float, aside: float = 0) -> Point:
            """Return the point that lies so many cells in front of the cook, and to its right."""
            return x + side * (ahead * across - aside * down), y + side * (ahead * down + aside * across)

        for hand in (-0.21, 0.21):
            canvas.disc(point(0.23, hand), 0.085 * side, blend(colour, INK, 0.35))
        canvas.disc(point(-0.06), 0.31 * side, colour)
        canvas.text(str(seat), point(-0.1), max(round(0.28 * side), 8), WHITE, "center", bold=True)
        _draw_item(canvas, point(0.29), 0.18 * side, lane["held"][seat])


def _heap_spots(centre: Point, radius: float) -> list[Point]:
    return [(centre[0] + radius * x, centre[1] + radius * y) for x, y in _HEAP_SPOTS]


def _soup_colour(soup: int) -> Colour:
    onions, tomatoes = codes.RECIPES[soup]
    return blend(_ONION_SOUP, RED, tomatoes / (onions + tomatoes))


def _draw_square(canvas: Canvas, centre: Point, side: float, colour: Colour) -> None:
    canvas.box((centre[0] - side / 2, centre[1] - side / 2), (side, side), colour, side / 14)


def _draw_item(canvas: Canvas, centre: Point, radius: float, item: int) -> None:
    x, y = centre
    if item in (codes.ONION, codes.TOMATO):
        colour = _ONION if item == codes.ONION else RED
        canvas.disc(centre, radius, blend(colour, INK, 0.4))
        canvas.disc(centre, 0.86 * radius, colour)
        stalk = [(x - 0.3 * radius, y - 0.6 * radius), (x, y - 1.3 * radius), (x + 0.3 * radius, y - 0.6 * radius)]
        canvas.polygon(stalk, blend(GREEN, _ONION, 0.3))
    elif item != codes.NOTHING:
        canvas.disc(centre, 1.15 * radius, MUTED)
        canvas.disc(centre, 1.05 * radius, WHITE)
        canvas.disc(centre, 0.72 * radius, FAINT if item == codes.DISH else _soup_colour(item))


def _draw_panel(canvas: Canvas, lane: np.void, seat: int) -> None:
    top = 96 + 140 * seat
    canvas.disc((_PANEL_LEFT + 11, top), 11, _COOK_COLOURS[seat])
    canvas.text(str(seat), (_PANEL_LEFT + 11, top), 12, WHITE, "center", bold=True)
    is_partner = lane["controlled"].any() and not lane["controlled"][seat]
    canvas.text("partner" if is_partner else f"agent_{seat}", (_PANEL_LEFT + 30, top), 14, bold=True)
    for line, (event, label) in enumerate(_PANEL_EVENTS.items()):
        y = top + 30 + 22 * line
        canvas.text(label, (_PANEL_LEFT, y), 13, MUTED)
        canvas.text(str(lane["events"][seat, event]), (_PANEL_RIGHT, y), 13, INK, "midright")
