"""Finding objects by import path."""

import functools
import importlib
import sys
from pathlib import Path
from typing import Any

from decisiongym.core.aliases import current_path
from decisiongym.core.errors import InputError
from decisiongym.core.io.text import locate


def path_of(kind: Any) -> str:
    """The ``module:name`` of a class."""
    return f"{kind.__module__}:{kind.__qualname__}"


def load_object(path: str) -> Any:
    """What ``package.module:Name`` or ``folder/file.py:Name`` stands for.

    A user's module may also lie in the current folder, or beside the experiment file being read.
    """
    origin, _, name = current_path(path).rpartition(":")
    file = locate(origin).absolute() if origin.endswith(".py") else None
    if file is not None and not file.is_file():
        raise InputError(f"{file}: no such file")
    if not origin.startswith("decisiongym."):
        folders = [file.parent] if file else [locate(".").absolute(), Path.cwd()]
        sys.path += [folder for folder in dict.fromkeys(map(str, folders)) if folder not in sys.path]
        importlib.invalidate_caches()
    try:
        module = importlib.import_module(file.stem if file else origin)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot import {origin!r}: {type(error).__name__}: {error}") from error
    if file is not None and not file.samefile(getattr(module, "__file__", None) or file.parent):
        raise InputError(f"cannot import {file}: another module is called {file.stem!r}. Rename the file")
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise InputError(f"{origin!r} has no {name!r}") from None
