"""Records: JSON values with NumPy arrays among them. They are what gets stored and digested."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError


def to_json(value: object, on_array: Callable[[np.ndarray], Any] = np.ndarray.tolist) -> Any:
    """``value`` in JSON's types. An object joins in by defining ``to_record()``."""
    if value is None or isinstance(value, str | bool | int | float):
        return value
    if isinstance(value, np.ndarray):
        return on_array(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, bytes):
        return on_array(np.frombuffer(value, np.uint8))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): to_json(item, on_array) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [to_json(item, on_array) for item in value]
    if hasattr(value, "to_record"):
        return to_json(value.to_record(), on_array)
    raise InputError(f"{value!r:.80} cannot be stored: use numbers, text, lists and tables")


def digest(value: object) -> str:
    """A SHA-256 of the record's content."""

    text = json.dumps(to_json(value, _array_fingerprint), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def _array_fingerprint(array: np.ndarray) -> list[object]:
    return [array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()]


def check_format(record: object, name: str, version: int, source: object) -> None:
    """Refuse a stored record of another format, or of a version newer than ``version``."""
    if not isinstance(record, dict) or record.get("format") != name or "version" not in record:
        raise InputError(f"{source}: not a {name} file")
    if record["version"] not in range(1, version + 1):
        raise InputError(
            f"{source}: format version {record['version']}, but this release reads up to {version}. Upgrade decisiongym"
        )
