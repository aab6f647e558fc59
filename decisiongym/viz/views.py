"""How a task's view becomes a frame: the scene alone, or the dashboard, which is the scene with panels round it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.task import View
from decisiongym.viz.canvas import Canvas, Point
from decisiongym.viz.colours import FAINT, MUTED, Colour
from decisiongym.viz.look import DASHBOARD, Cast, Look
from decisiongym.viz.outlines import text_width

Trail = Sequence[Any]
"""A lane's state after each step of the episode so far."""

# The dashboard's layout, in its pixels at the default size.
DASHBOARD_SIZE = (640, 400)
PANEL_WIDTH = 210
PANEL_HEIGHT = 300
_LEFT = 20
_RIGHT = 620
_HEADER_Y = 26
_BODY_TOP = 64
_PANEL_GAP = 20
_FOOTER_Y = 382

_SCENE_SIDE = 640  # The longer side of a scene at the default size, in pixels.
_KEY_SHARE = 0.075  # The height of the key under a scene, as a share of the scene's mean side.
_KEY_HEIGHT = 26  # In the units in which it is written.
_LEAST_KEY_PIXELS = 8  # A lower key could not be read, and leaves its room to the scene.


class Header(NamedTuple):
    """The strip at the top of a dashboard."""

    left: str
    right: str
    progress: float
    """The share of the episode that is over."""


class SceneView(ABC):
    """The view of a bundled task. It draws shapes in units of its own, so it is sharp at any size."""

    size: Point
    """The scene's width and height, in its units."""
    has_panel: ClassVar[bool] = True
    """Whether the dashboard has a panel. Without one the scene takes its place too."""

    @abstractmethod
    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        """Draw the last state, between the origin and ``size``."""

    @abstractmethod
    def header(self, trail: Trail) -> Header:
        """Return what the dashboard says at its top."""

    def draw_panel(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        """Draw what the dashboard shows beside the scene, within ``PANEL_WIDTH`` and ``PANEL_HEIGHT``."""
        return

    def footer(self, trail: Trail) -> str:
        """Return what the dashboard says at its foot."""
        return ""

    def draw(self, trail: Trail) -> np.ndarray:
        """Return the dashboard at its default size. Only the lane's own marks then tell who is a partner."""
        lane = trail[-1]
        has_partners = "controlled" in lane.dtype.names and lane["controlled"].any()
        partner_seats = np.flatnonzero(lane["controlled"] == 0).tolist() if has_partners else []
        return Picture(self, trail, Cast(tuple(partner_seats)), DASHBOARD).pixels()


class Picture:
    """One frame, which can be drawn by itself or into a larger page.

    A view that gives only pixels, as a user's does, has no dashboard of ours round it. Its pixels are resized.
    """

    def __init__(self, view: View, trail: Trail, cast: Cast, look: Look) -> None:
        self._trail = trail
        self._cast = cast
        self._look = look
        self._source = view if isinstance(view, SceneView) else view.draw(trail)
        self._key = cast.key() if look.style == "scene" else {}

    @property
    def size(self) -> tuple[int, int]:
        """Its width and height in pixels."""
        return self._look.size or self._default_size()

    def pixels(self) -> np.ndarray:
        """Return it as (height, width, 3) bytes."""
        if not isinstance(self._source, SceneView) and self._look == DASHBOARD:
            return np.array(self._source)  # The view may draw its next frame into the same array.
        canvas = Canvas(*self.size)
        self.draw_on(canvas)
        return canvas.pixels()

    def draw_on(self, canvas: Canvas) -> None:
        """Draw it between the canvas's origin and ``size``."""
        source = self._source
        if isinstance(source, SceneView) and self._look.style == "dashboard":
            _draw_dashboard(canvas.fitted((0, 0), self.size, DASHBOARD_SIZE), source, self._trail, self._cast)
            return
        width, height = self._scene_size
        key_height = self._key_height
        fitted = canvas.fitted((0, 0), self.size, (width, height + key_height))
        if key_height * fitted.pixels_per_unit >= _LEAST_KEY_PIXELS:
            scale = key_height / _KEY_HEIGHT
            _draw_key(fitted.at((0, height + 0.55 * key_height), scale), self._key, width / scale, centred=True)
        else:
            fitted = canvas.fitted((0, 0), self.size, (width, height))
        if isinstance(source, SceneView):
            source.draw_scene(fitted.clipped(source.size), self._trail, self._cast)
        else:
            fitted.bitmap(np.asarray(source, np.uint8))

    @property
    def _scene_size(self) -> Point:
        if isinstance(self._source, SceneView):
            return self._source.size
        shape = np.shape(self._source)
        if len(shape) != 3 or shape[2] != 3 or 0 in shape:
            raise InputError(f"a view must draw an array of shape (height, width, 3), and this one's is {shape}")
        return shape[1], shape[0]

    @property
    def _key_height(self) -> float:
        return _KEY_SHARE * sum(self._scene_size) / 2 if self._key else 0

    def _default_size(self) -> tuple[int, int]:
        width, height = self._scene_size
        if not isinstance(self._source, SceneView):
            return round(width), round(height + self._key_height)
        if self._look.style == "dashboard":
            return DASHBOARD_SIZE
        height += self._key_height
        scale = _SCENE_SIDE / max(width, height)
        return max(round(scale * width), 1), max(round(scale * height), 1)


def _draw_dashboard(canvas: Canvas, view: SceneView, trail: Trail, cast: Cast) -> None:
    width = _RIGHT - _LEFT
    header = view.header(trail)
    title_width = canvas.text(header.left, (_LEFT, _HEADER_Y), 17, bold=True, width=0.55 * width)
    room = width - title_width - _PANEL_GAP
    canvas.text(header.right, (_RIGHT, _HEADER_Y), 17, anchor="midright", bold=header.progress >= 1, width=room)
    draw_bar(canvas, (_LEFT, 47), (width, 4), header.progress, MUTED)

    scene_width = width - PANEL_WIDTH - _PANEL_GAP if view.has_panel else width
    scene_canvas = canvas.fitted((_LEFT, _BODY_TOP), (scene_width, PANEL_HEIGHT), view.size)
    view.draw_scene(scene_canvas.clipped(view.size), trail, cast)
    view.draw_panel(canvas.at((_RIGHT - PANEL_WIDTH, _BODY_TOP)), trail, cast)

    footer = view.footer(trail)
    key_width = _draw_key(canvas.at((_LEFT, _FOOTER_Y)), cast.key(), width / 2 if footer else width)
    canvas.text(footer, (_RIGHT, _FOOTER_Y), 13, MUTED, "midright", width=width - key_width)


def _draw_key(canvas: Canvas, entries: Mapping[str, Colour], width: float, centred: bool = False) -> float:
    """Write names after dots of their colours, in a row at most this wide. Return how wide it is."""
    size = 13
    dot_width = 16
    gap = 16
    room_for_names = width - len(entries) * (dot_width + gap) + gap
    lengths = [size * text_width(name) for name in entries]
    # The first name is the agent's, which is short. The others share what is left.
    longest = max(room_for_names - sum(lengths[:1]), 0) / max(len(entries) - 1, 1)
    x = max(room_for_names - sum(lengths), 0) / 2 if centred else 0
    for name, colour in entries.items():
        canvas.disc((x + 5.5, 0), 5.5, colour)
        x += dot_width + canvas.text(name, (x + dot_width, 0), size, width=max(longest, lengths[0])) + gap
    return x


def draw_bar(canvas: Canvas, corner: Point, size: Point, share: float, colour: Colour) -> None:
    """Draw a bar that is filled from the left up to this share."""
    radius = size[1] / 3
    canvas.box(corner, size, FAINT, radius)
    canvas.box(corner, (size[0] * min(share, 1), size[1]), colour, radius)


def draw_legend(canvas: Canvas, top: float, entries: Mapping[str, Colour]) -> None:
    """List in a panel what colours mean, with a line for each."""
    for line, (label, colour) in enumerate(entries.items()):
        y = top + 24 * line
        canvas.disc((7, y), 6, colour)
        canvas.text(label, (21, y), 13, MUTED, width=PANEL_WIDTH - 21)
