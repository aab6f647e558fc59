"""The outlines of shapes and of text, as Matplotlib paths with y pointing down."""

import functools
import os
import re

import matplotlib
import numpy as np
from matplotlib.font_manager import get_font
from matplotlib.path import Path

_CODES = {"M": Path.MOVETO, "L": Path.LINETO, "Q": Path.CURVE3, "C": Path.CURVE4}
_CORNER_HANDLE = 0.448  # How far from a rounded corner's tip its control points lie, in radii.
_GLYPH_POINTS = 1000  # Glyphs are read at a size so large that hinting does not bend them.
_MIDDLE_OF_LINE = 0.36  # Above the baseline, as a share of the font's size.
_MOST_SHORTENED_CHARACTERS = 200


@functools.lru_cache(maxsize=4096)
def parse_path(commands: str) -> Path:
    """Return the path that SVG's absolute commands M, L, Q, C and Z describe."""
    vertices: list[np.ndarray] = []
    codes = []
    for command, numbers in re.findall(r"([MLQCZ])([^MLQCZ]*)", commands):
        if command == "Z":
            vertices.append(vertices[0])
            codes.append(Path.CLOSEPOLY)
            continue
        points = np.array(numbers.replace(",", " ").split(), float).reshape(-1, 2)
        vertices.extend(points)
        codes.extend([_CODES[command]] * len(points))
    return Path(np.array(vertices), codes)


@functools.lru_cache(maxsize=4096)
def rounded_box(width: float, height: float, radius: float) -> Path:
    """Return a rectangle that has its top left corner at the origin."""
    radius = min(radius, width / 2, height / 2)
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)], float)
    if radius <= 0:
        return Path(corners[[0, 1, 2, 3, 0]], closed=True)
    leaving = radius * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
    arriving = np.roll(leaving, 1, axis=0)
    arcs = [corners - arriving, corners - _CORNER_HANDLE * arriving, corners + _CORNER_HANDLE * leaving]
    vertices = np.stack([*arcs, corners + leaving], axis=1).reshape(-1, 2)
    codes = [Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4] * 4
    return Path(np.vstack([vertices, vertices[0]]), [Path.MOVETO, *codes[1:], Path.CLOSEPOLY])


@functools.cache
def _glyph(character: str, bold: bool) -> tuple[Path, float]:
    """Return a character's outline and its width at size 1. One that DejaVu lacks is a box."""
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    font = get_font(os.path.join(matplotlib.get_data_path(), "fonts", "ttf", name))
    font.set_size(_GLYPH_POINTS, 72)
    glyph = font.load_glyph(font.get_char_index(ord(character)))
    vertices, codes = font.get_path()
    outline = Path(vertices * (1, -1) / _GLYPH_POINTS, codes)
    return outline, glyph.linearHoriAdvance / 2**16 / _GLYPH_POINTS


def text_width(words: str, bold: bool = False) -> float:
    """Return the width of a line of text at size 1."""
    return sum(_glyph(character, bold)[1] for character in words)


@functools.lru_cache(maxsize=4096)
def text_outline(words: str, bold: bool) -> Path:
    """Return a line of text at size 1, with the middle of its left end at the origin."""
    glyphs = [_glyph(character, bold) for character in words]
    lefts = np.cumsum([0, *(width for _, width in glyphs)])
    vertices = [glyph.vertices + (left, _MIDDLE_OF_LINE) for (glyph, _), left in zip(glyphs, lefts, strict=False)]  # noqa: RUF005
    return Path(np.concatenate(vertices), np.concatenate([np.asarray(glyph.codes) for glyph, _ in glyphs]))


def shortened(words: str, bold: bool, width: float) -> str:
    """Return the words, with so much of their middle left out that they fit this width at size 1."""
    shown = words
    kept_at_each_end = min(len(words), _MOST_SHORTENED_CHARACTERS) // 2
    while kept_at_each_end > 1 and text_width(shown, bold) > width:
        kept_at_each_end -= 1
        shown = f"{words[:kept_at_each_end]}…{words[-kept_at_each_end:]}"
    return shown
