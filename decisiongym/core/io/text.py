"""The one reader of the text files that users bring."""

import gzip
import hashlib
import json
import math
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from decisiongym.core.errors import InputError
from decisiongym.core.names import table_of

FilePath = str | os.PathLike[str]

_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 20
# These UTF-16 and UTF-32 need a byte-order mark. Latin-1 takes the five bytes that Windows-1252 leaves out.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
# UTF-16 without a mark fits nearly any bytes, so it is a candidate only where half of the first character is zero.
_ENCODINGS_BY_LEADING_ZEROS = {(False, True): ["utf_16_le"], (True, False): ["utf_16_be"]}
_BYTE_ORDER_MARK = "\ufeff"
_CTRL_Z = "\x1a"
_NO_BREAK_SPACE = "\xa0"


class _Reading(NamedTuple):
    folder: Path
    """Where relative paths start."""
    digests: dict[str, str]
    """The SHA-256 of each text that has been read, by path."""


_reading: ContextVar[_Reading | None] = ContextVar("reading", default=None)


@contextmanager
def reading_from(folder: Path) -> Iterator[dict[str, str]]:
    """Inside, relative paths start at ``folder``. Yields the SHA-256 of each text read, by path.

    Only a task knows which of its options name files, so an experiment listens here instead.
    """
    digests: dict[str, str] = {}
    token = _reading.set(_Reading(folder, digests))
    try:
        yield digests
    finally:
        _reading.reset(token)


def checked_path(path: FilePath) -> FilePath:
    """The path, unless it has a character that the system could not even look up."""
    with suppress(UnicodeEncodeError):
        if b"\0" not in os.fsencode(path):
            return path
    raise InputError(f"{os.fspath(path)!r} cannot be the name of a file")


def locate(path: FilePath) -> Path:
    """Where ``read_text`` looks for ``path``."""
    reading = _reading.get()
    folder = reading.folder if reading else Path()
    return folder / os.path.expanduser(checked_path(path))


def read_text(path: FilePath, limit_bytes: int) -> str:
    """The file's text with ``\\n`` line ends, whichever way it was encoded, and unpacked if it is gzip data.

    Raises:
        InputError: The file cannot be read, is no text, or holds more than ``limit_bytes``.
    """
    found = locate(path)
    try:
        data = _read_bytes(found, limit_bytes)
    except FileNotFoundError:
        raise InputError(f"{found}: no such file") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{found}: damaged gzip data ({error})") from None
    except OSError as error:
        raise InputError(f"{found}: {error.strerror}") from None
    text = _decode(data)
    if text is None or "\0" in text:
        raise InputError(f"{found}: not a text file, or damaged text")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace(_BYTE_ORDER_MARK, "")  # One may stand mid-file, where files were joined.
    text = text.rstrip(_CTRL_Z)  # Old editors end a file with it.
    reading = _reading.get()
    if reading:
        reading.digests[os.fspath(path)] = hashlib.sha256(text.encode()).hexdigest()
    return text


def parse_json(text: str, path: FilePath, first_line: int = 1) -> Any:
    """The JSON value in ``text``, which begins at this line of the file. No key may have two values."""
    try:
        try:
            return json.loads(text, object_pairs_hook=table_of)
        except json.JSONDecodeError:
            spaced = text.replace(_NO_BREAK_SPACE, " ")  # Text pasted from a web page has them.
            return json.loads(spaced, object_pairs_hook=table_of)
    except InputError as error:
        place = path if "\n" in text.strip() else f"{path}:{first_line}"
        raise InputError(f"{place}: {error}") from None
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


def to_whole(value: object) -> int | None:
    """The whole number that a value stands for, if any, also when it was saved as 2.0 or "2"."""
    if isinstance(value, bool):
        return None
    number = to_number(str(value))
    if number is None or not number.is_integer() or abs(number) >= 2**53:
        return None
    return int(number)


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


def _decode(data: bytes) -> str | None:
    """The text, or None if the bytes are in none of the encodings."""
    import charset_normalizer  # Importing the package loads this module, and should stay quick.

    # The library judges samples by how much they look like prose, which names, symbols and grids do not. With empty
    # samples it goes by the byte-order mark, and then by which encoding is the first that fits all the bytes.
    candidates = _ENCODINGS_BY_LEADING_ZEROS.get((data[:1] == b"\0", data[1:2] == b"\0"), _ENCODINGS)
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=candidates, preemptive_behaviour=False
    ).best()
    return None if match is None else str(match)
