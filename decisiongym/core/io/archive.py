"""A record in a zip file: ``record.json`` and one ``.npy`` member for each array. No pickle."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.names import table_of
from decisiongym.core.records import to_json

_INDEX = "record.json"
_ARRAY_TAG = "$array"
_LIMIT_BYTES = 16 * 2**30


def pack(record: object) -> bytes:
    """The archive's bytes, which depend on the record alone."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:

        def add(name: str, data: bytes | str) -> None:
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)

        def add_array(array: np.ndarray) -> dict[str, str]:
            name = f"arrays/{len(archive.filelist)}.npy"
            data = io.BytesIO()
            np.save(data, array, allow_pickle=False)
            add(name, data.getvalue())
            return {_ARRAY_TAG: name}

        add(_INDEX, json.dumps(to_json(record, add_array), indent=1))
    return buffer.getvalue()


def read_archive(path: Path) -> bytes:
    """The bytes of an archive on disk."""
    try:
        if path.stat().st_size > _LIMIT_BYTES:
            raise InputError(f"{path}: larger than an archive's limit of {_LIMIT_BYTES >> 30} GiB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def unpack(data: bytes, source: object) -> Any:
    """The record, or None for a zip file that holds none. ``source`` names the data in errors."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if _INDEX not in archive.namelist():
                return None
            if sum(member.file_size for member in archive.filelist) > _LIMIT_BYTES:
                raise ValueError(f"it unpacks to more than {_LIMIT_BYTES >> 30} GiB")

            def with_arrays(pairs: list[tuple[str, Any]]) -> Any:
                item = table_of(pairs)
                if item.keys() != {_ARRAY_TAG}:
                    return item
                return np.load(io.BytesIO(archive.read(item[_ARRAY_TAG])), allow_pickle=False)

            return json.loads(archive.read(_INDEX), object_pairs_hook=with_arrays)
    except Exception as error:  # Between them, zipfile, json and NumPy raise a dozen kinds for damaged bytes.
        raise InputError(f"{source}: damaged, or not an archive ({error})") from None
