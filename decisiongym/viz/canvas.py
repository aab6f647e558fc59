"""The drawing kit of every view. A canvas records shapes, which become pixels of any size or a vector PDF."""

import copy
import io
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox
from PIL import Image

from decisiongym.core.names import printable
from decisiongym.viz import outlines
from decisiongym.viz.colours import INK, WHITE, Colour, darker

Point = Sequence[float] | np.ndarray
Points = Sequence[Point] | np.ndarray
Anchor = Literal["midleft", "center", "midright"]

_DPI = 72  # So a point, in which Matplotlib measures lines, is one pixel.
_RIM_DARKNESS = 0.5
_LEAST_TEXT_PIXELS = 4  # Smaller text is a smudge, and is left out.
_SHARE_LEFT_OF_ANCHOR = {"midleft": 0.0, "center": 0.5, "midright": 1.0}
_CIRCLE = Path.unit_circle()


class _Shape(NamedTuple):
    """A path on the page, whose unit is the pixel and whose y points up."""

    path: Path
    matrix: np.ndarray
    clip: Bbox | None
    fill: Colour | None
    stroke: Colour
    stroke_width: float
    round_ends: bool

    def paint(self, renderer: RendererBase) -> None:
        context = renderer.new_gc()
        context.set_snap(False)
        context.set_capstyle("round" if self.round_ends else "butt")
        context.set_clip_rectangle(self.clip)
        context.set_linewidth(self.stroke_width)
        context.set_foreground(_rgba(self.stroke))
        renderer.draw_path(context, self.path, Affine2D(self.matrix), self.fill and _rgba(self.fill))
        context.restore()


class _Bitmap(NamedTuple):
    """Pixels on the page."""

    image: Image.Image
    left: int
    bottom: int

    def paint(self, renderer: RendererBase) -> None:
        context = renderer.new_gc()
        rows_upwards = np.array(self.image.convert("RGBA"))[::-1].copy()
        renderer.draw_image(context, self.left, self.bottom, rows_upwards)
        context.restore()


class _Page(Artist):
    """Everything that has been drawn, in order."""

    def __init__(self) -> None:
        super().__init__()
        self.marks: list[_Shape | _Bitmap] = []

    def draw(self, renderer: RendererBase) -> None:
        for mark in self.marks:
            mark.paint(renderer)


def _rgba(colour: Colour) -> tuple[float, float, float, float]:
    opacity = colour[3] / 255 if len(colour) == 4 else 1.0
    return colour[0] / 255, colour[1] / 255, colour[2] / 255, opacity


class Canvas:
    """A white page of so many pixels. Coordinates run right and down from its top left.

    ``at`` and ``fitted`` give canvases that draw on the same page in units of their own. A filled shape takes a
    ``rim``, which is the width of a line round it in a darker shade of its colour.
    """

    def __init__(self, width: int, height: int) -> None:
        self._page = _Page()
        self._page_size = (width, height)
        self._matrix = np.array([[1.0, 0, 0], [0, -1, height], [0, 0, 1]])
        self._clip: Bbox | None = None
        self.pixels_per_unit = 1.0
        self.box((0, 0), (width, height), WHITE)

    def at(self, origin: Point, scale: float = 1, angle: float = 0, mirrored: bool = False) -> Self:
        """Return a canvas with this origin and unit, turned clockwise by ``angle`` radians. Mirrored, x runs left."""
        cos = scale * math.cos(angle)
        sin = scale * math.sin(angle)
        sign = -1 if mirrored else 1
        moved = copy.copy(self)
        moved._matrix = self._matrix @ np.array(
            [[sign * cos, -sin, origin[0]], [sign * sin, cos, origin[1]], [0, 0, 1]]
        )
        moved.pixels_per_unit = self.pixels_per_unit * scale
        return moved

    def fitted(self, corner: Point, size: Point, content: Point) -> Self:
        """Return a canvas on which a drawing of the size ``content`` is centred in a box, and as large as fits."""
        scale = min(size[0] / content[0], size[1] / content[1])
        left = corner[0] + (size[0] - scale * content[0]) / 2
        top = corner[1] + (size[1] - scale * content[1]) / 2
        return self.at((left, top), scale)

    def clipped(self, size: Point) -> Self:
        """Return a canvas that draws nothing outside the box from its origin to ``size``."""
        clipped = copy.copy(self)
        clipped._clip = self._on_page((0, 0), size)
        return clipped

    def box(
        self, corner: Point, size: Point, colour: Colour, radius: float = 0, outline: float = 0, rim: float = 0
    ) -> None:
        """Draw a rectangle, which is filled unless ``outline`` gives a line width."""
        if size[0] > 0 and size[1] > 0:
            path = outlines.rounded_box(float(size[0]), float(size[1]), float(radius))
            self._add(path, colour, outline, rim, self._stretched(corner, 1, 1))

    def disc(self, centre: Point, radius: float, colour: Colour, outline: float = 0, rim: float = 0) -> None:
        """Draw a circle, which is filled unless ``outline`` gives a line width."""
        self.ellipse(centre, (radius, radius), colour, outline, rim)

    def ellipse(self, centre: Point, radii: Point, colour: Colour, outline: float = 0, rim: float = 0) -> None:
        """Draw an ellipse, which is filled unless ``outline`` gives a line width."""
        self._add(_CIRCLE, colour, outline, rim, self._stretched(centre, radii[0], radii[1]))

    def polygon(self, points: Points, colour: Colour, outline: float = 0, rim: float = 0) -> None:
        """Draw a polygon, which is filled unless ``outline`` gives a line width."""
        self._add(Path(np.array([*points, points[0]], float), closed=True), colour, outline, rim, self._matrix)

    def shape(self, commands: str, colour: Colour, outline: float = 0, rim: float = 0) -> None:
        """Draw a path of SVG's commands M, L, Q, C and Z, which is filled unless ``outline`` gives a line width."""
        self._add(outlines.parse_path(commands), colour, outline, rim, self._matrix)

    def line(self, points: Points, colour: Colour, width: float = 1, round_ends: bool = True) -> None:
        """Draw an open line through the points."""
        if len(points) > 1:
            self._add(Path(np.array(points, float)), colour, width, 0, self._matrix, round_ends)

    def segments(self, ends: Sequence[Points] | np.ndarray, colour: Colour, width: float = 1) -> None:
        """Draw many straight lines at once, each given by its two ends."""
        if len(ends):
            path = Path(np.reshape(np.array(ends, float), (-1, 2)), [Path.MOVETO, Path.LINETO] * len(ends))
            self._add(path, colour, width, 0, self._matrix)

    def text(
        self,
        words: str,
        at: Point,
        size: float = 13,
        colour: Colour = INK,
        anchor: Anchor = "midleft",
        bold: bool = False,
        width: float | None = None,
    ) -> float:
        """Write one line, shortened in the middle if it is wider than ``width``. Return how wide it is."""
        shown = printable(words)
        if width is not None:
            shown = outlines.shortened(shown, bold, width / size)
        length = size * outlines.text_width(shown, bold)
        if shown.strip() and size * self.pixels_per_unit >= _LEAST_TEXT_PIXELS:
            start = (at[0] - _SHARE_LEFT_OF_ANCHOR[anchor] * length, at[1])
            self._add(outlines.text_outline(shown, bold), colour, 0, 0, self._stretched(start, size, size))
        return length

    def bitmap(self, pixels: np.ndarray) -> None:
        """Draw RGB bytes from the origin, with one unit for each of them. Enlarged, they keep sharp edges."""
        image = Image.fromarray(pixels)
        left, bottom, right, top = np.round(self._on_page((0, 0), image.size).extents).astype(int).tolist()
        factor = math.ceil(self.pixels_per_unit)
        enlarged = image.resize((factor * image.width, factor * image.height), Image.Resampling.NEAREST)
        resized = enlarged.resize((max(right - left, 1), max(top - bottom, 1)), Image.Resampling.LANCZOS)
        self._page.marks.append(_Bitmap(resized, left, bottom))

    def pixels(self) -> np.ndarray:
        """Return the page as (height, width, 3) bytes."""
        renderer = RendererAgg(*self._page_size, _DPI)
        self._page.draw(renderer)
        return np.array(Image.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB"))

    def pdf(self) -> bytes:
        """Return the page as a PDF, with a point for each pixel. The same drawing gives the same bytes."""
        from matplotlib.backends.backend_pdf import FigureCanvasPdf
        from matplotlib.figure import Figure

        width, height = self._page_size
        figure = Figure((width / _DPI, height / _DPI), dpi=_DPI, layout="none")
        figure.add_artist(copy.copy(self._page))
        buffer = io.BytesIO()
        FigureCanvasPdf(figure).print_pdf(buffer, metadata={"CreationDate": None})
        return buffer.getvalue()

    def _stretched(self, origin: Point, across: float, down: float) -> np.ndarray:
        return self._matrix @ np.array([[across, 0, origin[0]], [0, down, origin[1]], [0, 0, 1]])

    def _on_page(self, corner: Point, opposite: Point) -> Bbox:
        points = Affine2D(self._matrix).transform(np.array([corner, opposite], float))
        return Bbox(np.sort(points, axis=0))

    def _add(
        self, path: Path, colour: Colour, outline: float, rim: float, matrix: np.ndarray, round_ends: bool = True
    ) -> None:
        fill = None if outline else colour
        stroke = darker(colour, _RIM_DARKNESS) if rim else colour
        stroke_width = (outline or rim) * self.pixels_per_unit
        self._page.marks.append(_Shape(path, matrix, self._clip, fill, stroke, stroke_width, round_ends))
