"""The cooks, the food and the fittings of a kitchen. Each is drawn round the origin, and a cell is one unit wide."""

from collections.abc import Sequence

from decisiongym.envs.kitchen import codes
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import FAINT, GOAL, INK, SHADOW, STEEL, WALL, WHITE, Colour, blend, darker, lighter
from decisiongym.viz.figures import RIM, Person, draw_verdict

_ONION: Colour = (238, 204, 110)
_TOMATO: Colour = (228, 78, 58)
_LEAF: Colour = (104, 160, 72)
_ONION_SOUP: Colour = (232, 184, 72)
_CRATE: Colour = (160, 116, 74)
_FLAME: Colour = (255, 128, 48)

_TOQUE = (
    "M -.14 -.27 L -.15 -.36 C -.3 -.4 -.22 -.58 -.1 -.52 C -.07 -.62 .07 -.62 .1 -.52 "
    "C .22 -.58 .3 -.4 .15 -.36 L .14 -.27 Z"
)
_ITEM_SIZE = 0.46
_CRATE_SPOTS = ((-0.16, -0.13), (0.16, -0.13), (0, 0), (-0.17, 0.12), (0.17, 0.12))
_POT_SPOTS = ((-0.14, -0.14), (0.14, -0.14), (0, -0.08))
_BOWL_SPOTS = ((-0.15, -0.03), (0.15, -0.03), (0, 0.08))


def draw_item(canvas: Canvas, item: int, size: float = _ITEM_SIZE) -> None:
    """Draw an onion, a tomato, a dish or a soup, or nothing."""
    canvas = canvas.at((0, 0), size)
    if item == codes.ONION:
        canvas.shape("M -.03 -.3 L -.13 -.56 L 0 -.44 L .1 -.58 L .05 -.3 Z", _LEAF, rim=0.03)
        canvas.shape(
            "M 0 -.42 C .1 -.22 .42 -.2 .42 .08 C .42 .48 -.42 .48 -.42 .08 C -.42 -.2 -.1 -.22 0 -.42 Z",
            _ONION,
            rim=0.045,
        )
        canvas.shape(
            "M -.05 -.24 Q -.32 .08 -.11 .33 M .05 -.24 Q .32 .08 .11 .33", darker(_ONION, 0.22), outline=0.035
        )
    elif item == codes.TOMATO:
        canvas.ellipse((0, 0.04), (0.42, 0.36), _TOMATO, rim=0.045)
        canvas.shape("M -.29 .02 Q -.28 -.1 -.2 -.14", lighter(_TOMATO, 0.6), outline=0.06)
        canvas.shape(
            "M 0 -.46 L .07 -.33 .26 -.33 .12 -.23 .16 -.1 0 -.19 -.16 -.1 -.12 -.23 -.26 -.33 -.07 -.33 Z", _LEAF
        )
    elif item != codes.NOTHING:
        canvas.ellipse((0, 0.05), (0.54, 0.38), STEEL, rim=0.035)
        canvas.ellipse((0, 0), (0.56, 0.38), WHITE, rim=0.035)
        if item == codes.DISH:
            canvas.ellipse((0, 0.01), (0.34, 0.21), FAINT)
            return
        canvas.ellipse((0, 0.01), (0.42, 0.27), _soup_colour(item), rim=0.02)
        for spot, ingredient in zip(_BOWL_SPOTS, _ingredients(item), strict=False):
            canvas.ellipse(spot, (0.08, 0.05), lighter(_ONION if ingredient == codes.ONION else _TOMATO, 0.5))


def _ingredients(soup: int) -> list[int]:
    onions, tomatoes = codes.RECIPES[soup]
    return [codes.ONION] * onions + [codes.TOMATO] * tomatoes


def _soup_colour(soup: int) -> Colour:
    onions, tomatoes = codes.RECIPES[soup]
    return blend(_ONION_SOUP, _TOMATO, tomatoes / (onions + tomatoes))


def draw_supply(canvas: Canvas, item: int) -> None:
    """Draw a stack of dishes, or a crate of an ingredient."""
    if item == codes.DISH:
        canvas.ellipse((0, 0.17), (0.35, 0.21), SHADOW)
        for y in (0.11, 0.04, -0.03, -0.1):
            draw_item(canvas.at((0, y)), item, 0.58)
        return
    canvas.box((-0.39, -0.33), (0.78, 0.66), _CRATE, 0.05, rim=RIM)
    canvas.box((-0.34, -0.28), (0.68, 0.5), darker(_CRATE, 0.4), 0.03)
    for spot in _CRATE_SPOTS:
        draw_item(canvas.at(spot), item, 0.36)
    canvas.box((-0.39, 0.2), (0.78, 0.14), _CRATE, 0.03, rim=RIM)


def draw_hatch(canvas: Canvas) -> None:
    """Draw the place to which soups are brought: a cloche on a mat of the goal's colour."""
    canvas.box((-0.41, -0.36), (0.82, 0.72), GOAL, 0.08, rim=RIM)
    canvas.box((-0.35, -0.3), (0.7, 0.6), lighter(GOAL, 0.45), 0.05, outline=0.015)
    canvas.disc((0, -0.17), 0.04, WHITE, rim=RIM)
    canvas.shape("M -.23 .11 C -.23 -.24 .23 -.24 .23 .11 Z", lighter(STEEL, 0.75), rim=RIM)
    canvas.shape("M .08 -.07 Q .15 -.02 .16 .05", STEEL, outline=0.025)
    canvas.box((-0.28, 0.11), (0.56, 0.06), WHITE, 0.03, rim=RIM)


def draw_pot(canvas: Canvas, content: int, progress: float | None) -> None:
    """Draw a pot on its stove. ``progress`` is the share of the cooking that is done, or None before it starts."""
    is_ready = progress is not None and progress >= 1
    canvas.box((-0.43, -0.38), (0.86, 0.78), WALL, 0.07, rim=RIM)
    canvas.ellipse((0, 0.15), (0.33, 0.14), INK)
    if progress is not None and not is_ready:
        for x, y in ((-0.29, 0.17), (0.29, 0.17), (-0.17, 0.25), (0.17, 0.25), (0, 0.28)):
            canvas.at((x, y), angle=1.5 * x).shape("M 0 -.15 C .12 0 .05 .04 0 .04 C -.05 .04 -.12 0 0 -.15 Z", _FLAME)
    canvas.box((-0.38, -0.07), (0.76, 0.07), lighter(STEEL, 0.3), 0.035, rim=RIM)  # The handles.
    canvas.shape("M -.29 -.12 L -.27 .1 C -.25 .26 .25 .26 .27 .1 L .29 -.12 Z", STEEL, rim=RIM)
    canvas.shape("M -.2 .03 L -.19 .11", lighter(STEEL, 0.7), outline=0.035)
    canvas.ellipse((0, -0.12), (0.3, 0.15), lighter(STEEL, 0.6), rim=RIM)
    canvas.ellipse((0, -0.12), (0.255, 0.115), darker(STEEL, 0.6) if progress is None else _soup_colour(content))
    if is_ready:
        for x in (-0.12, 0, 0.12):
            canvas.at((x, -0.15)).shape("M 0 0 C -.08 -.08 .08 -.12 0 -.21", WHITE, outline=0.03)  # Steam.
        draw_verdict(canvas, (0.28, 0.25), 0.11)
        return
    if content != codes.NOTHING:
        for spot, ingredient in zip(_POT_SPOTS, _ingredients(content), strict=False):
            draw_item(canvas.at(spot), ingredient, 0.24)
    if progress is not None:
        canvas.box((-0.34, 0.315), (0.68, 0.06), WHITE, 0.03)
        canvas.box((-0.34, 0.315), (0.68 * progress, 0.06), GOAL, 0.03)


def draw_cook(canvas: Canvas, colour: Colour, seat: int, facing: Sequence[int], held: int) -> None:
    """Draw a cook with an apron and a toque, and what it holds on the side that it faces."""
    cook = Person(canvas, colour, facing, seat)
    canvas = cook.canvas
    hands: Sequence[tuple[float, float]]
    if cook.is_sideways:
        load, hands = (0.32, 0.1), [(0.22, 0.18)]
    elif cook.is_turned_away:
        load, hands = (0.3, -0.14), [(-0.23, 0.22), (0.27, 0)]
    else:
        load, hands = (0, 0.23), [(-0.17, 0.24), (0.17, 0.24)]

    cook.draw_body()
    if cook.is_sideways:
        canvas.shape("M .07 .1 L .15 .1 L .16 .33 L .04 .33 Z", WHITE, rim=RIM)
    elif cook.is_turned_away:
        canvas.shape("M -.17 .2 L .17 .2 M -.05 .28 L 0 .2 L .05 .28", WHITE, outline=0.025)
    else:
        canvas.shape(
            "M -.06 .11 L .06 .11 L .07 .19 L .11 .2 L .11 .33 L -.11 .33 L -.11 .2 L -.07 .19 Z", WHITE, rim=RIM
        )
    cook.draw_arms(() if held == codes.NOTHING else hands)
    cook.draw_head()
    canvas.shape(_TOQUE, WHITE, rim=RIM)
    canvas.shape("M -.06 -.33 L -.07 -.42 M .06 -.33 L .07 -.42", FAINT, outline=0.02)
    canvas.box((-0.165, -0.3), (0.33, 0.095), colour, 0.025, rim=RIM)
    draw_item(canvas.at(load), held, 0.4)
