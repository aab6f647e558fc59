"""Watching which of the user's modules a job runs, and which files it opens."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from decisiongym.experiments.config.file_bundles import is_installed
from decisiongym.experiments.execution.store import checksum_of

_OVERWRITING = os.O_WRONLY | os.O_TRUNC | os.O_APPEND

_generated_modules: set[Path] = set()
"""Source files that this process wrote and then ran, as torch does. They are not the user's."""


class LoadedModule(NamedTuple):
    """A module of the user's, as a job loaded it."""

    name: str | None
    """None for a file that was run without being imported."""
    checksum: str | None


@dataclass
class Footprint:
    """What a job has touched. The paths are absolute."""

    modules: dict[Path, LoadedModule] = field(default_factory=dict)
    read: set[Path] = field(default_factory=set)
    """The files that it read, and the folders that it listed, before it wrote to them."""
    written: set[Path] = field(default_factory=set)

    def add(self, other: "Footprint") -> None:
        """Count what a later part of the same job has touched."""
        self.modules = other.modules | self.modules
        self.read |= other.read - self.written
        self.written |= other.written


class _Watch:
    """Listens to Python's audit events. Files that compiled code opens by itself raise none."""

    def __init__(self) -> None:
        self._checksums: dict[Path, str | None] = {}
        self._read: set[str] = set()
        self._written: set[str] = set()

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Take note of an event."""
        if event == "open":
            self._note(arguments[0], is_writing=bool(arguments[2] & _OVERWRITING))
        elif event in ("os.listdir", "os.scandir"):
            self._note(arguments[0], is_writing=False)
        elif event == "os.rename":
            self._note(arguments[1], is_writing=True)
        elif event == "exec":
            self._note_source(getattr(arguments[0], "co_filename", ""))

    def _note(self, file: object, is_writing: bool) -> None:
        if not isinstance(file, str | bytes | os.PathLike):
            return
        with suppress(OSError):  # The current folder is gone, which is the job's own concern.
            path = os.path.abspath(os.fsdecode(file))
            if is_writing:
                self._written.add(path)
            elif path not in self._written:
                self._read.add(path)

    def _note_source(self, origin: str) -> None:
        """A module's checksum is taken as it is loaded, since the user may edit it while the job runs."""
        if not os.path.isfile(origin) or is_installed(origin):
            return
        file = Path(origin).resolve()
        if os.path.abspath(origin) in self._written:
            _generated_modules.add(file)
        elif file not in _generated_modules:
            self._checksums.setdefault(file, checksum_of(file))

    def footprint(self, with_earlier_modules: bool) -> Footprint:
        """What has been touched so far. ``footprint_so_far`` explains the argument."""
        modules = {file: LoadedModule(None, checksum) for file, checksum in self._checksums.copy().items()}
        if modules or with_earlier_modules:
            for name, module in sys.modules.copy().items():
                # Asking a lazy module for an attribute could import more, so its dictionary is read.
                origin = getattr(module, "__dict__", {}).get("__file__")
                if name.startswith("__") or not isinstance(origin, str) or is_installed(origin):
                    continue
                file = Path(origin).resolve()
                if file in modules:
                    modules[file] = modules[file]._replace(name=name)
                elif with_earlier_modules and file.is_file() and file not in _generated_modules:
                    modules[file] = LoadedModule(name, checksum_of(file))
        return Footprint(modules, _users_files(self._read), _users_files(self._written))


def _users_files(paths: set[str]) -> set[Path]:
    return {Path(path) for path in paths.copy() if not is_installed(path)}


_watches: list[_Watch] = []


@functools.cache
def _listen() -> None:
    """Add the one audit hook of this process, which can never be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        for watch in _watches[-1:]:
            watch.hear(event, arguments)

    sys.addaudithook(hook)


@contextmanager
def watching() -> Iterator[None]:
    """Inside, ``footprint_so_far`` tells what this process has touched. An outer watch does not hear of that."""
    _listen()
    _watches.append(_Watch())
    try:
        yield
    finally:
        _watches.pop()


def footprint_so_far(with_earlier_modules: bool) -> Footprint:
    """What has been touched since ``watching`` began.

    Args:
        with_earlier_modules: Whether to count every loaded module of the user's, and not only those whose source ran
            meanwhile. That adds compiled ones, and those that a job in the user's own process finds loaded.
    """
    return _watches[-1].footprint(with_earlier_modules) if _watches else Footprint()
