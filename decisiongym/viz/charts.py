"""The look of every chart. Figures are made without pyplot, so no display or global state is involved."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from decisiongym.core.errors import InputError
from decisiongym.core.io.files import write_file
from decisiongym.core.io.text import FilePath
from decisiongym.core.names import printable

INK = "#21252e"
MUTED = "#6c7380"
FAINT = "#e5e7eb"
# Okabe and Ito's colours for colour-blind readers, then five of Paul Tol's.
PALETTE = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#d55e00",
    "#56b4e9",
    "#882255",
    "#999933",
    "#332288",
    "#44aa99",
    "#661100",
)
_MARKERS = "osD^vPX<>*h"
_MOST_LEGEND_COLUMNS = 4
_LEGEND_CHARACTERS = 64  # What fits across a figure.
_HANDLE_CHARACTERS = 6  # The room that an entry's marker and spacing take.
# For each format, the metadata that leaves out the date, so that the same figure gives the same bytes.
_FORMATS: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
_SAVING: Any = {"pdf.fonttype": 42, "svg.hashsalt": "decisiongym"}  # Journals refuse Type 3 fonts.


def new_figure(width: float = 5.6, height: float = 3.4) -> Figure:
    """An empty figure of this size in inches."""
    return Figure((width, height), layout="constrained")


def new_axes(figure: Figure, x_label: str, y_label: str, place: tuple[int, int, int] = (1, 1, 1)) -> Axes:
    """The figure's one chart, or the one at a ``place`` of (rows, columns, number)."""
    axes = figure.add_subplot(*place, axisbelow=True)
    axes.set_xlabel(x_label, size=9.5)
    axes.set_ylabel(y_label, size=9.5)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(MUTED)
    axes.tick_params(labelsize=8.5, color=MUTED)
    axes.grid(color=FAINT, linewidth=0.7)
    return axes


def series_style(index: int) -> dict[str, Any]:
    """The colour and marker of the agent at this place in its experiment."""
    return {"color": PALETTE[index % len(PALETTE)], "marker": _MARKERS[index % len(_MARKERS)]}


def literal(name: str) -> str:
    """A user's name, kept from being read as a formula."""
    return printable(name).replace("$", r"\$")


def add_legend(figure: Figure, entries: Sequence[tuple[Any, str]]) -> None:
    """Put a legend below the chart. The entries are explicit, since Matplotlib hides labels that start with ``_``."""
    handles, labels = zip(*entries, strict=True)
    entry_characters = _HANDLE_CHARACTERS + max(len(label) for label in labels)
    columns = max(1, min(_MOST_LEGEND_COLUMNS, _LEGEND_CHARACTERS // entry_characters))
    shown = [f" {literal(label)}" for label in labels]
    figure.legend(
        handles, shown, loc="outside lower center", ncols=columns, frameon=False, fontsize=8.5, handletextpad=0.3
    )


def figure_bytes(figure: Figure, kind: str) -> bytes:
    """The figure as ``pdf``, ``svg`` or ``png``. The same figure gives the same bytes."""
    buffer = io.BytesIO()
    with matplotlib.rc_context(_SAVING), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # It is drawn as a box.
        figure.savefig(buffer, format=kind, dpi=130, metadata=_FORMATS[kind])
    return buffer.getvalue()


def figure_format(path: FilePath) -> str:
    """The format that the file's extension asks for."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _FORMATS:
        raise InputError(f"{path}: a figure's name must end in .pdf, .svg or .png")
    return kind


def save_figure(figure: Figure, path: FilePath) -> None:
    """Write the figure in the format of the file's extension."""
    write_file(path, figure_bytes(figure, figure_format(path)))
