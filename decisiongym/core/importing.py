"""Finding objects by import path."""

import functools
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from decisiongym.core.aliases import current_path
from decisiongym.core.errors import InputError
from decisiongym.core.io.text import locate

remembered: dict[str, type] = {}
"""Registered classes that no import can find, by the path that they would have."""


def path_of(kind: type | Callable[..., object]) -> str:
    """The ``module:name`` of a class or a function."""
    return f"{kind.__module__}:{kind.__qualname__}"


def is_bundled(path: str) -> bool:
    """Whether an import path leads into this package."""
    return path.startswith("decisiongym.")


def is_importable(path: str) -> bool:
    """Whether another process can import it, which it cannot if a script or a function's body defines it."""
    return not path.startswith("__main__:") and "<locals>" not in path


def remember(kind: type) -> str:
    """The import path of a class, under which ``load_object`` will find it even if it is not importable."""
    path = path_of(kind)
    if not is_importable(path):
        remembered[path] = kind
    return path


def load_object(path: str) -> Any:
    """What ``package.module:Name`` or ``folder/file.py:Name`` stands for.

    A user's module may also lie in the current folder, or beside the experiment file being read.

    Raises:
        InputError: The module cannot be imported, or it has no such name.
    """
    if path in remembered:
        return remembered[path]
    origin, _, name = current_path(path).rpartition(":")
    module = _import_file(origin) if origin.endswith(".py") else _import_module(origin)
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise InputError(f"{origin!r} has no {name!r}") from None


def _import_module(name: str) -> ModuleType:
    if not is_bundled(name):
        _add_to_path(locate(".").absolute(), Path.cwd())
    return _import(name, name)


def _import_file(origin: str) -> ModuleType:
    file = locate(origin).absolute()
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    _add_to_path(file.parent)
    module = _import(file.stem, origin)
    imported_file = getattr(module, "__file__", None)
    if not imported_file or not file.samefile(imported_file):
        raise InputError(f"cannot import {file}: another module is called {file.stem!r}. Rename the file")
    return module


def _add_to_path(*folders: Path) -> None:
    for folder in folders:
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
    importlib.invalidate_caches()


def _import(name: str, origin: str) -> ModuleType:
    """Import a module. An error calls it ``origin``, as the user did."""
    try:
        return importlib.import_module(name)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot import {origin!r}: {type(error).__name__}: {error}") from error
