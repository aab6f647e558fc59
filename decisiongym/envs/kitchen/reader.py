"""Overcooked-AI's ``.layout`` files. They are Python literals, and are never run."""

import ast
import os
import re
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.io.text import FilePath, locate, read_text
from decisiongym.envs.kitchen.grid import RowError
from decisiongym.envs.kitchen.layout import CLASSICS, Layout, classic

_MOST_FILE_BYTES = 2**20
_LITERAL_NODES = (ast.Dict, ast.List, ast.Tuple, ast.Constant, ast.UnaryOp, ast.USub, ast.UAdd)
_NOT_FINITE = re.compile(r"\b(inf|infinity|nan)\b", re.IGNORECASE)


def as_layout(source: object) -> Layout:
    """Return the layout that the option ``layout`` stands for.

    Args:
        source: A built-in name, the path of a file, a grid as text or as a list of rows, or the table that a file
            would hold.

    Raises:
        InputError: The source is none of these, or its layout is wrong.
    """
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
    """Return the layout in a file. Unless it names itself, it is named after the file.

    Raises:
        InputError: The file is no layout. The message gives the line, where one is to blame.
    """
    text = read_text(path, _MOST_FILE_BYTES).replace("\xa0", " ")
    nodes = _value_nodes(_parse(text, path), path)
    table: dict[str, Any] = {"layout_name": Path(path).name.partition(".")[0]}
    for key, node in nodes.items():
        try:
            table[key] = ast.literal_eval(node)
        except (ValueError, TypeError, RecursionError):
            raise InputError(f"{path}:{node.lineno}: the value of {key!r} is not a plain literal") from None
    try:
        return Layout(table)
    except RowError as error:
        line = nodes["grid"].lineno + _lines_above_row(table["grid"], error.row)
        raise InputError(f"{path}:{line}: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse(text: str, path: FilePath) -> ast.Dict:
    source = f"({text}\n)"  # In brackets, any indentation will do.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python's advice on escapes is not meant for a layout's author.
            tree = ast.parse(source, mode="eval").body
    except SyntaxError as error:
        last_line = text.rstrip().count("\n") + 1
        line = min(error.lineno or 1, last_line)
        raise InputError(f"{path}:{line}: not a Python literal ({error.msg}). Code in a layout is never run") from None
    except (RecursionError, MemoryError):
        raise InputError(f"{path}: nested too deeply for a layout") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.expr):
            _check_literal(node, source, path)
    if not isinstance(tree, ast.Dict):
        raise InputError(f"{path}: a layout is a table in braces, with the key 'grid'")
    return tree


def _check_literal(node: ast.expr, source: str, path: FilePath) -> None:
    """Refuse code, a number that no float can hold, and a table at any depth that repeats a key."""
    if not isinstance(node, _LITERAL_NODES):
        code = ast.get_source_segment(source, node) or ""
        numbers = ", and only finite numbers" if _NOT_FINITE.search(code) else ""
        raise InputError(f"{path}:{node.lineno}: {code!r:.60} is code, but a layout holds only literals{numbers}")
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float) and node.value > sys.float_info.max:
        raise InputError(f"{path}:{node.lineno}: a number is too large to be finite")
    if isinstance(node, ast.Dict):
        _value_nodes(node, path)


def _value_nodes(tree: ast.Dict, path: FilePath) -> dict[str, ast.expr]:
    """Return a table's unevaluated values by their keys, in lower case. No key may occur twice."""
    nodes: dict[str, ast.expr] = {}
    for key, value in zip(tree.keys, tree.values, strict=True):
        if not (isinstance(key, ast.Constant) and isinstance(key.value, str)):
            raise InputError(f"{path}:{value.lineno}: a key must be text in quotes")
        name = key.value.lower()
        if name in nodes:
            raise InputError(f"{path}:{key.lineno}: the key {key.value!r:.60} occurs twice")
        nodes[name] = value
    return nodes


def _lines_above_row(grid: object, row: int) -> int:
    """Count the lines of a grid's text above one of its rows. The rows of a list may lie anywhere, so it has none."""
    if not isinstance(grid, str):
        return 0
    leading_space = grid.removesuffix(grid.lstrip())
    return leading_space.count("\n") + row
