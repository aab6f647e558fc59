"""Single-precision arithmetic for kernels: matrix products through BLAS, and an exponential that vectorises.

Unlike the rest of the kernels' tools, importing this loads numba.
"""

import functools
import math
from contextlib import AbstractContextManager

import numpy as np
import scipy.linalg.cython_blas  # noqa: F401  (The BLAS that numba calls. It must be loaded to be held to one thread.)
from numba import types
from threadpoolctl import ThreadpoolController

from decisiongym.core.jit.kernels import kernel

# The routine behind numba's own np.dot. That one needs the allocator, and can neither add to its result nor take a
# block of a wider matrix.
_MATRIX = (types.voidptr, types.intp)  # Its first element, and the distance between its rows.
_gemm = types.ExternalFunction(
    "numba_xxgemm",
    types.intc(*[types.char] * 3, *[types.intp] * 3, types.voidptr, *_MATRIX, *_MATRIX, types.voidptr, *_MATRIX),
)
_SINGLE = ord("s")
_AS_IT_IS = ord("n")
_TRANSPOSED = ord("t")
_ZERO = np.zeros(1, np.float32)
_ONE = np.ones(1, np.float32)
# Up to this many multiplications, OpenBLAS does not copy its factors first, which is nearly twice as fast.
_SMALL_PRODUCT = 1_000_000

_LOG2_E = np.float32(1.4426950408889634)
# ln 2 in two parts. The first has so few bits that its product with a whole number is exact.
_LN2_HIGH = np.float32(0.693359375)
_LN2_LOW = np.float32(-2.12194440e-4)
_LARGEST_EXPONENT = np.float32(30)


@kernel
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray, add: bool) -> None:
    """Write ``left @ right`` to ``out``, or ``add`` it. Columns of ``left`` beyond ``len(right)`` are ignored.

    All three are C-contiguous float32 matrices. The shapes are not checked.
    """
    kept = _ONE if add else _ZERO
    block = _block_rows(right.size, len(out))
    for first in range(0, len(out), block):
        last = first + block
        _product(left[first:last], _AS_IT_IS, right, out[first:last], kept)


@kernel
def add_transposed_product(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """Add ``left.T @ right`` to ``out``. Columns of ``left`` beyond ``len(out)`` are ignored."""
    block = _block_rows(out.size, len(right))
    for first in range(0, len(right), block):
        last = first + block
        _product(left[first:last], _TRANSPOSED, right[first:last], out, _ONE)


@kernel
def _block_rows(work_per_row: int, rows: int) -> int:
    """How many rows to multiply at a time, so that each product is a small one if it can be."""
    fitting = _SMALL_PRODUCT // work_per_row // 16 * 16
    return fitting if fitting > 0 else max(rows, 1)


@kernel
def _product(left: np.ndarray, left_form: int, right: np.ndarray, out: np.ndarray, kept: np.ndarray) -> None:
    # BLAS stores by columns, so it sees each matrix transposed, and is asked for outᵀ = rightᵀ·leftᵀ.
    _gemm(
        _SINGLE,
        _AS_IT_IS,
        left_form,
        out.shape[1],
        out.shape[0],
        len(right),
        _ONE.ctypes.data,
        right.ctypes.data,
        right.shape[1],
        left.ctypes.data,
        left.shape[1],
        kept.ctypes.data,
        out.ctypes.data,
        out.shape[1],
    )


@kernel
def clip(value: np.float32, low: np.float32, high: np.float32) -> np.float32:
    """The value held between two limits. NaN stays NaN."""
    value = low if value < low else value
    return high if value > high else value


@kernel
def exp(value: np.float32) -> np.float32:
    """eˣ to float32's precision, with x held within ±30 so that no product of it is denormal, which is slow.

    With x = n·ln 2 + r, it is 2ⁿ times the Taylor series of eʳ. A loop that calls libm's is not vectorised.
    """
    x = clip(value, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)
    n = np.floor(x * _LOG2_E + np.float32(0.5))
    r = x - n * _LN2_HIGH - n * _LN2_LOW
    series = np.float32(1 / 120) + r * (np.float32(1 / 720) + r * np.float32(1 / 5040))
    series = np.float32(1 / 6) + r * (np.float32(1 / 24) + r * series)
    series = np.float32(1) + r * (np.float32(1) + r * (np.float32(1 / 2) + r * series))
    power_of_two = np.int32((np.int32(n) + 127) << 23).view(np.float32)
    return series * power_of_two


@kernel
def sigmoid(value: np.float32) -> np.float32:
    """1 / (1 + e⁻ˣ)."""
    return np.float32(1) / (np.float32(1) + exp(-value))


@kernel
def tanh(value: np.float32) -> np.float32:
    """The hyperbolic tangent."""
    return np.float32(2) * sigmoid(value + value) - np.float32(1)


def aligned_zeros(*shape: int) -> np.ndarray:
    """A float32 array that begins on a cache line, where BLAS reads it fastest and always rounds alike."""
    size = math.prod(shape)
    room = np.zeros(size + 16, np.float32)
    first = -room.ctypes.data % 64 // 4
    return room[first : first + size].reshape(shape)


def one_blas_thread() -> AbstractContextManager[object]:
    """Inside, BLAS uses one thread. More only slow small products down."""
    return _thread_pools().limit(limits=1, user_api="blas")


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
