"""Progress bars, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, ProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress_bar(title: str, total: int | None, shown: bool = True) -> Iterator[Callable[[int, str], None]]:
    """Show a progress bar, or where there is no terminal log a line now and then.

    Args:
        title: What is being done.
        total: The amount of work, or None or 0 if it is unknown.
        shown: Whether to show anything at all.

    Yields:
        A function to call with the amount done and a status.
    """
    console = Console(stderr=True)
    draws_bar = shown and console.is_terminal
    logs_lines = shown and not console.is_terminal
    logged_at = time.monotonic()
    with Progress(*_columns(title, total), console=console, expand=True, transient=True, disable=not draws_bar) as bar:
        task = bar.add_task("", total=total or None)

        def update(done: int, status: str) -> None:
            nonlocal logged_at
            bar.update(task, completed=min(done, total) if total else done, description=status)
            if logs_lines and time.monotonic() - logged_at > _SECONDS_BETWEEN_LINES:
                logged_at = time.monotonic()
                heading = f"{title} {done:,}/{total:,}" if total else title
                console.out(heading, status, highlight=False)

        yield update


def _columns(title: str, total: int | None) -> list[ProgressColumn]:
    columns: list[ProgressColumn] = [TextColumn(title, markup=False), BarColumn(24)]
    if total:
        columns.append(MofNCompleteColumn())
    columns.append(TimeElapsedColumn())
    status_layout = Column(no_wrap=True, overflow="ellipsis", ratio=1)
    columns.append(TextColumn("{task.description}", "dim", markup=False, table_column=status_layout))
    return columns
