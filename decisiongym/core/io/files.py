"""Writing a file so that it is either whole or untouched."""

import gzip
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import FilePath, checked_path
from decisiongym.core.names import printable

PARTIAL_PREFIX = ".partial-"


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path with the same extension, and move it onto ``path`` if the block succeeds."""
    target = Path(os.path.expanduser(checked_path(path)))
    partial = target.parent / f"{PARTIAL_PREFIX}{secrets.token_hex(6)}{target.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with open(partial, "rb+") as file:
            os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_file(path: FilePath, content: str | bytes) -> None:
    """Write text (as UTF-8) or bytes atomically."""
    with replacing(path) as partial:
        partial.write_bytes(printable(content).encode() if isinstance(content, str) else content)


def write_lines(path: FilePath, lines: Iterable[str]) -> None:
    """Write a text file atomically, compressed if its name ends in ``.gz``."""
    data = printable("".join(f"{line}\n" for line in lines)).encode()
    if os.fspath(path).lower().endswith(".gz"):
        data = gzip.compress(data, mtime=0)
    write_file(path, data)


def check_writable(path: FilePath) -> None:
    """Refuse an output path now, rather than after the long work that would fill it."""
    target = Path(os.path.expanduser(checked_path(path))).absolute()
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    nearest = next(folder for folder in target.parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write {path}: {nearest} is not a writable folder")


def check_unicode_path(path: FilePath, library: str) -> None:
    """Refuse a path with undecodable bytes, on behalf of a library that cannot open one."""
    name = os.fspath(path)
    if printable(name) != name:
        raise InputError(f"{printable(name)}: {library} cannot open a path that is not valid Unicode. Rename it")
