"""The disk cache of compiled kernels: one checksummed file for each function and signature.

Numba's own cache goes by the age of one source file, so it serves old rules after an edit elsewhere,
and it fails for good on a damaged file or a read-only folder. This one stands in for it.
"""

import hashlib
import os
import pickle
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from decisiongym.core.errors import InputError
from decisiongym.core.io.files import write_file

_SUFFIX = ".kernel"
_CHECKSUM_BYTES = 32
_UNUSED_SECONDS = 30 * 24 * 3600


def cache_folder() -> Path:
    """Under ``$NUMBA_CACHE_DIR`` if that is set, else in the user's cache folder."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return Path(chosen, "decisiongym") if chosen else user_cache_path("decisiongym")


class KernelCache(NullCache):
    """What a numba dispatcher calls before and after it compiles."""

    def __init__(self, name: str, digest: str) -> None:
        self._name = name
        self._digest = digest

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        """The cached machine code for these argument types, if there is any."""
        path = self._path(signature)
        try:
            data = path.read_bytes()
            checksum = data[:_CHECKSUM_BYTES]
            payload = data[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() != checksum:
                return None
            context.refresh()
            result = CompileResult._rebuild(context, *pickle.loads(payload))
        except Exception:  # Whatever is wrong with the entry, compiling again replaces it.
            return None
        with suppress(OSError):
            path.touch()  # An entry that is in use is never pruned.
        return result

    def save_overload(self, signature: Any, result: CompileResult) -> None:
        """Keep what was just compiled, unless another process could not load it."""
        if result.library.has_dynamic_globals or "__main__" in _spell(signature):
            return
        payload = dumps(result._reduce())
        with suppress(InputError, OSError):  # An unwritable cache costs time only.
            write_file(self._path(signature), hashlib.sha256(payload).digest() + payload)
            _prune_unused_entries()

    def _path(self, signature: Any) -> Path:
        machine = cpu_target.target_context.codegen().magic_tuple()
        versions = (numba.__version__, np.__version__, sys.version, numba.config.BOUNDSCHECK)
        key = hashlib.sha256(repr((self._digest, _spell(signature), machine, versions)).encode())
        return cache_folder() / f"{self._name}-{key.hexdigest()[:32]}{_SUFFIX}"


def _prune_unused_entries() -> None:
    for entry in cache_folder().glob(f"*{_SUFFIX}"):
        if time.time() - entry.stat().st_mtime > _UNUSED_SECONDS:
            entry.unlink()


def _spell(signature: Any) -> str:
    """The types in full. Their own names leave out a named tuple's fields and its module."""
    if isinstance(signature, numba.types.BaseNamedTuple):
        origin = signature.instance_class
        return f"{origin.__module__}.{origin.__qualname__}{signature.fields}{_spell(tuple(signature))}"
    if isinstance(signature, tuple | numba.types.BaseTuple):
        return f"({', '.join(map(_spell, signature))})"
    return str(signature)
