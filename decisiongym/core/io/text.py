"""The one reader of the text files that users bring."""

import codecs
import gzip
import hashlib
import json
import math
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from decisiongym.core.errors import InputError

FilePath = str | os.PathLike[str]

_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 20
_STRAY_BYTES_AS_LATIN_1 = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}

_reading: ContextVar[tuple[Path, dict[str, str]] | None] = ContextVar("reading", default=None)


@contextmanager
def reading_from(folder: Path) -> Iterator[dict[str, str]]:
    """Inside, relative paths start at ``folder``. Yields the SHA-256 of each text read, by path.

    Only a task knows which of its options name files, so an experiment listens here instead.
    """
    digests: dict[str, str] = {}
    token = _reading.set((folder, digests))
    try:
        yield digests
    finally:
        _reading.reset(token)


def locate(path: FilePath) -> Path:
    """Where ``read_text`` looks for ``path``."""
    reading = _reading.get()
    return (reading[0] if reading else Path()) / os.path.expanduser(path)


def read_text(path: FilePath, limit_bytes: int) -> str:
    """The file's text with ``\\n`` line ends, whichever way it was encoded or compressed."""
    found = locate(path)
    try:
        text = _decode(_read_bytes(found, limit_bytes))
    except FileNotFoundError:
        raise InputError(f"{found}: no such file") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{found}: damaged gzip data ({error})") from None
    except UnicodeError as error:
        raise InputError(f"{found}: damaged text ({error})") from None
    except OSError as error:
        raise InputError(f"{found}: {error.strerror}") from None
    if "\0" in text:
        raise InputError(f"{found}: not a text file")
    # A byte-order mark may stand mid-file where files were joined; old editors end on Ctrl-Z.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").rstrip("\x1a")
    if reading := _reading.get():
        reading[1][os.fspath(path)] = hashlib.sha256(text.encode()).hexdigest()
    return text


def parse_json(text: str, path: FilePath, first_line: int = 1) -> Any:
    """The JSON value in ``text``, which begins at this line of the file."""
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError:
            return json.loads(text.replace("\xa0", " "))  # Text pasted from a web page has no-break spaces.
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{first_line + error.lineno - 1}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}:{first_line}: not usable as JSON: {error}") from None


def read_json(path: FilePath, limit_bytes: int) -> Any:
    """The value in a JSON file."""
    return parse_json(read_text(path, limit_bytes), path)


def to_number(word: str) -> float | None:
    """The finite number that a word spells, if any."""
    try:
        value = float(word)
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in word else None


def to_whole(value: Any) -> int | None:
    """The whole number that a value stands for, if any, also when it was saved as 2.0 or "2"."""
    number = None if isinstance(value, bool) else to_number(str(value))
    return int(number) if number is not None and number.is_integer() and abs(number) < 2**53 else None


def _read_bytes(path: Path, limit: int) -> bytes:
    too_large = InputError(f"{path}: larger than this format's limit of {limit / 2**20:,.0f} MiB")
    if path.stat().st_size > limit:
        raise too_large
    with open(path, "rb") as file:
        source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
        data = bytearray()
        while chunk := source.read(_CHUNK_BYTES):
            data += chunk
            if len(data) > limit:
                raise too_large
    return bytes(data)


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return data.decode("utf-32")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    if data[:2].count(0) == 1:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return data.decode("utf-8", "surrogateescape").translate(_STRAY_BYTES_AS_LATIN_1)
