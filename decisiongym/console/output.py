"""What a command hands back, and how it looks in a terminal."""

import io
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table

# The exit codes, beside 0 for success.
RUN_FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130

_WIDTH_IN_A_PIPE = 200


class Outcome(NamedTuple):
    """A command's result, once for programs and once for people."""

    document: object
    """The JSON values that ``--json`` prints."""
    shown: Sequence[RenderableType]
    """The lines and tables that are printed otherwise."""
    exit_code: int = 0


def terminal() -> Console:
    """A console on standard output. Users' names are printed as they are, never as markup."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    width = None if sys.stdout.isatty() else _WIDTH_IN_A_PIPE
    return Console(markup=False, emoji=False, highlight=False, width=width)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], figures: bool = False) -> Table:
    """A table in which no cell is cut short. With ``figures``, all columns but the first are aligned right."""
    columns = [
        Column(heading, justify="right" if figures and index > 0 else "left", overflow="fold")
        for index, heading in enumerate(headings)
    ]
    result = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in rows:
        result.add_row(*row)
    return result


def finite(metrics: Mapping[str, float]) -> dict[str, float | None]:
    """The metrics with None in place of NaN and infinity, which JSON lacks."""
    return {name: value if math.isfinite(value) else None for name, value in metrics.items()}
