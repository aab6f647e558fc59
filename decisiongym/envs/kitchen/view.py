"""The kitchen from above, with a panel on each cook."""

from collections.abc import Sequence
from typing import Any

from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.layout import Layout
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, RED, WHITE, Canvas, Colour, Point, blend

_WIDTH, _HEIGHT = 640, 400
_AREA = (20, 66, 450, 320)  # The floor plan's left, top, width and height, at most.
_PANEL_LEFT, _PANEL_RIGHT = 488, 620
_COOKS = (BLUE, GREEN)
_FLOOR: Colour = (246, 241, 231)
_WOOD: Colour = (203, 178, 143)
_CRATE: Colour = (150, 120, 86)
_STEEL: Colour = (74, 80, 92)
_ONION: Colour = (240, 196, 64)
_COUNTED = {"potting": "potted", "counter_drop": "put down", "delivery": "served"}
_SPOTS = ((0, -0.58), (-0.52, 0.34), (0.52, 0.34))  # Of three things in a heap, in radii of the heap.


class KitchenView:
    """Pots show their ingredients and a bar for the cooking. Cooks hold things on the side that they face."""

    def __init__(self, layout: Layout, horizon: int) -> None:
        self._layout, self._horizon = layout, horizon
        left, top, width, height = _AREA
        self._side = side = min(width // layout.width, height // layout.height)
        self._corner = (left + (width - side * layout.width) // 2, top + (height - side * layout.height) // 2)

    def draw(self, trail: Sequence[Any]) -> Any:
        lane, layout, canvas = trail[-1], self._layout, Canvas(_WIDTH, _HEIGHT)
        steps = int(lane["steps"])
        canvas.header(
            layout.name[:28], f"score {lane['score']:g}   step {steps}/{self._horizon}", steps / self._horizon
        )
        for cell, tile in enumerate(layout.tiles):
            self._tile(canvas, self._centre(cell), tile)
        for cell in layout.counters:
            _item(canvas, self._centre(cell), 0.24 * self._side, lane["items"][cell])
        for pot, cell in enumerate(layout.pots):
            self._pot(canvas, self._centre(cell), lane["items"][cell], lane["ticks"][pot])
        for seat in range(len(_COOKS)):
            self._cook(canvas, lane, seat)
            _panel(canvas, lane, seat)
        return canvas.pixels()

    def _centre(self, cell: int) -> Point:
        x, y = divmod(int(cell), self._layout.height)
        return self._corner[0] + (x + 0.5) * self._side, self._corner[1] + (y + 0.5) * self._side

    def _tile(self, canvas: Canvas, centre: Point, tile: int) -> None:
        side = self._side
        _square(canvas, centre, side - 1, _FLOOR if tile == codes.FLOOR else _WOOD)
        if codes.ONIONS <= tile <= codes.DISHES:
            _square(canvas, centre, 0.84 * side, _CRATE)
            for spot in _heap(centre, 0.33 * side):
                _item(canvas, spot, 0.16 * side, codes.ONION + tile - codes.ONIONS)
        elif tile == codes.SERVING:
            _square(canvas, centre, 0.84 * side, INK)
            canvas.text("serve" if side > 40 else "S", centre, max(side // 5, 8), WHITE, "center", bold=True)

    def _pot(self, canvas: Canvas, centre: Point, inside: int, tick: int) -> None:
        side, (x, y) = self._side, centre
        _square(canvas, centre, 0.84 * side, blend(_STEEL, WHITE, 0.7))
        middle = (x, y - 0.06 * side)
        canvas.box((x - 0.39 * side, middle[1] - 0.05 * side), (0.78 * side, 0.1 * side), INK, 2)
        canvas.disc(middle, 0.31 * side, INK)
        canvas.disc(middle, 0.27 * side, _STEEL)
        if inside == codes.NOTHING:
            return
        share = 0 if tick == codes.IDLE else tick / self._layout.times[inside]
        if share < 1:
            onions, tomatoes = codes.RECIPES[inside]
            for spot, kind in zip(
                _heap(middle, 0.23 * side), [codes.ONION] * onions + [codes.TOMATO] * tomatoes, strict=False
            ):
                _item(canvas, spot, 0.105 * side, kind)
        else:
            canvas.disc(middle, 0.27 * side, _soup_colour(inside))
        if share:
            corner = (x - 0.36 * side, y + 0.28 * side)
            canvas.box(corner, (0.72 * side, 0.1 * side), WHITE, 2)
            canvas.box(corner, (0.72 * side * share, 0.1 * side), GREEN if share >= 1 else RED, 2)

    def _cook(self, canvas: Canvas, lane: Any, seat: int) -> None:
        side, (x, y) = self._side, self._centre(lane["cells"][seat])
        across, down = codes.DIRECTIONS[lane["facing"][seat]]

        def at(ahead: float, aside: float = 0) -> Point:
            return x + side * (ahead * across - aside * down), y + side * (ahead * down + aside * across)

        for hand in (-0.21, 0.21):
            canvas.disc(at(0.23, hand), 0.085 * side, blend(_COOKS[seat], INK, 0.35))
        canvas.disc(at(-0.06), 0.31 * side, _COOKS[seat])
        canvas.text(str(seat), at(-0.1), max(round(0.28 * side), 8), WHITE, "center", bold=True)
        _item(canvas, at(0.29), 0.18 * side, lane["held"][seat])


def _square(canvas: Canvas, centre: Point, side: float, colour: Colour) -> None:
    canvas.box((centre[0] - side / 2, centre[1] - side / 2), (side, side), colour, side / 14)


def _heap(centre: Point, radius: float) -> list[Point]:
    return [(centre[0] + radius * x, centre[1] + radius * y) for x, y in _SPOTS]


def _soup_colour(soup: int) -> Colour:
    onions, tomatoes = codes.RECIPES[soup]
    return blend((226, 150, 30), RED, tomatoes / (onions + tomatoes))


def _item(canvas: Canvas, centre: Point, radius: float, item: int) -> None:
    x, y = centre
    if item in (codes.ONION, codes.TOMATO):
        colour = _ONION if item == codes.ONION else RED
        canvas.disc(centre, radius, blend(colour, INK, 0.4))
        canvas.disc(centre, 0.86 * radius, colour)
        tip = [(x - 0.3 * radius, y - 0.6 * radius), (x, y - 1.3 * radius), (x + 0.3 * radius, y - 0.6 * radius)]
        canvas.polygon(tip, blend(GREEN, _ONION, 0.3))
    elif item != codes.NOTHING:
        canvas.disc(centre, 1.15 * radius, MUTED)
        canvas.disc(centre, 1.05 * radius, WHITE)
        canvas.disc(centre, 0.72 * radius, FAINT if item == codes.DISH else _soup_colour(item))


def _panel(canvas: Canvas, lane: Any, seat: int) -> None:
    top = 96 + 140 * seat
    canvas.disc((_PANEL_LEFT + 11, top), 11, _COOKS[seat])
    canvas.text(str(seat), (_PANEL_LEFT + 11, top), 12, WHITE, "center", bold=True)
    is_partner = lane["controlled"].any() and not lane["controlled"][seat]
    canvas.text("partner" if is_partner else f"agent_{seat}", (_PANEL_LEFT + 30, top), 14, bold=True)
    for line, (event, words) in enumerate(_COUNTED.items()):
        y = top + 30 + 22 * line
        canvas.text(words, (_PANEL_LEFT, y), 13, MUTED)
        canvas.text(str(lane["events"][seat, codes.EVENTS.index(event)]), (_PANEL_RIGHT, y), 13, INK, "midright")
