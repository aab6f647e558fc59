"""Overcooked-AI's ``.layout`` files. They are Python literals, and are never run."""

import ast
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.io.text import FilePath, locate, read_text
from decisiongym.envs.kitchen.layout import CLASSICS, Layout, RowError, classic

_MOST_FILE_BYTES = 2**20
_LITERAL_NODES = (ast.Dict, ast.List, ast.Tuple, ast.Constant, ast.UnaryOp, ast.USub, ast.UAdd, ast.Load)


def as_layout(source: Any) -> Layout:
    """From a built-in name, a file, a list of rows, or the table that a file would hold."""
    if isinstance(source, Layout):
        return source
    if isinstance(source, Mapping):
        return Layout(source)
    if isinstance(source, list | tuple) or (isinstance(source, str) and "\n" in source):
        return Layout({"grid": source})
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a layout is a name, a .layout file or a list of rows, not {source!r:.60}")
    if isinstance(source, str) and source.lower() in CLASSICS:
        return classic(source.lower(), CLASSICS[source.lower()])
    if not Path(source).suffix and not os.path.isfile(locate(source)):
        raise InputError(f"{unknown_name('layout', source, CLASSICS)}; or the path of a .layout file")
    return read_layout(source)


def read_layout(path: FilePath) -> Layout:
    """The layout in a file."""
    text = read_text(path, _MOST_FILE_BYTES).replace("\xa0", " ")
    tree = _parse(text, path)
    table = {"layout_name": Path(path).name.partition(".")[0]}
    lines: dict[str, int] = {}
    for key, value in zip(tree.keys, tree.values, strict=True):
        if not (isinstance(key, ast.Constant) and isinstance(key.value, str)):
            raise InputError(f"{path}:{value.lineno}: a key must be text in quotes")
        if (name := key.value.lower()) in lines:
            raise InputError(f"{path}:{key.lineno}: the key {name!r} occurs twice")
        try:
            table[name], lines[name] = ast.literal_eval(value), value.lineno
        except (ValueError, TypeError, RecursionError):
            raise InputError(f"{path}:{value.lineno}: the value of {name!r} is not a plain literal") from None
    try:
        return Layout(table)
    except RowError as error:
        grid = table["grid"]
        below = grid[: len(grid) - len(grid.lstrip())].count("\n") + error.row if isinstance(grid, str) else 0
        raise InputError(f"{path}:{lines['grid'] + below}: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse(text: str, path: FilePath) -> ast.Dict:
    source = f"({text}\n)"  # In brackets, any indentation will do.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python's advice on escapes is not meant for a layout's author.
            tree = ast.parse(source, mode="eval").body
    except SyntaxError as error:
        line = min(error.lineno or 1, text.rstrip().count("\n") + 1)
        raise InputError(f"{path}:{line}: not a Python literal ({error.msg}). Code in a layout is never run") from None
    except (RecursionError, MemoryError):
        raise InputError(f"{path}: nested too deeply for a layout") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.expr) and not isinstance(node, _LITERAL_NODES):
            code = ast.get_source_segment(source, node)
            raise InputError(f"{path}:{node.lineno}: {code!r:.60} is code, but a layout holds only literals")
    if not isinstance(tree, ast.Dict):
        raise InputError(f"{path}: a layout is a table in braces, with the key 'grid'")
    return tree
