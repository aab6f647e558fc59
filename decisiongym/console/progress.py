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
    """Yields a function of the amount done and a status. Where there is no terminal, it logs a line now and then."""
    console = Console(stderr=True)
    columns: list[ProgressColumn] = [TextColumn(title, markup=False), BarColumn(24), TimeElapsedColumn()]
    if total:
        columns.insert(2, MofNCompleteColumn())
    status_column = Column(no_wrap=True, overflow="ellipsis", ratio=1)
    columns.append(TextColumn("{task.description}", "dim", markup=False, table_column=status_column))
    last_line = time.monotonic()
    with Progress(
        *columns, console=console, expand=True, transient=True, disable=not (shown and console.is_terminal)
    ) as bar:
        task = bar.add_task("", total=total or None)

        def update(done: int, status: str) -> None:
            nonlocal last_line
            bar.update(task, completed=min(done, total or done), description=status)
            if shown and not console.is_terminal and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                console.out(title, *([f"{done:,}/{total:,}"] if total else []), status, highlight=False)

        yield update
