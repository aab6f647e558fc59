"""Keeping the C library from handing large arrays back to the system after every step."""

import ctypes
import functools
import platform

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_LARGEST_KEPT_BLOCK_BYTES = 32 * 2**20


@functools.cache
def keep_freed_memory() -> None:
    """Let glibc reuse freed blocks of up to 32 MiB. Other C libraries are left alone.

    Otherwise each step's copy of a large observation takes fresh pages, whose faults cost five times the step. Glibc
    reaches these thresholds by itself once it has freed so large a block, but not if an environment variable tunes it,
    as one does in Dask's workers.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_KEPT_BLOCK_BYTES)
