"""Random streams that belong to one lane each, and the seeds behind them.

A stream is a key and a counter, and draw n is SplitMix64's output for ``key + n·GOLDEN``.
So a lane's draws depend on nothing around it, and copying two integers copies its future.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from decisiongym.core.errors import InputError
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import Stream
from decisiongym.core.options import is_integer

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)

# The columns of the arrays that ``new_streams`` makes.
_KEY = 0
_COUNTER = 1


@kernel
def _unit_interval(key: Any, counter: Any) -> Any:
    """SplitMix64's output as a number in [0, 1), for one key and counter or for arrays of them."""
    bits = key + counter * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@kernel
def uniform(lane: Stream) -> float:
    """Draw a number from a lane's own random stream, inside a kernel.

    Args:
        lane: The lane that the kernel was handed.

    Returns:
        A uniform draw from [0, 1).
    """
    lane.counter += np.uint64(1)
    return _unit_interval(lane.key, lane.counter)


@kernel
def below(lane: Stream, count: int) -> int:
    """Draw a whole number from a lane's own random stream, inside a kernel.

    Args:
        lane: The lane that the kernel was handed.
        count: How many numbers there are to choose from.

    Returns:
        A uniform draw from 0 to ``count − 1``.
    """
    return int(uniform(lane) * count)


@kernel
def draw(stream: np.ndarray) -> float:
    """The next draw from [0, 1) of one row of ``new_streams``, for a kernel that has no lane."""
    stream[_COUNTER] += np.uint64(1)
    return _unit_interval(stream[_KEY], stream[_COUNTER])


def new_streams(keys: ArrayLike) -> np.ndarray:
    """One row of (key, counter) for each key, for code outside kernels."""
    key_column = np.asarray(keys).reshape(-1)
    streams = np.zeros((len(key_column), 2), np.uint64)
    streams[:, _KEY] = key_column
    return streams


def uniforms(streams: np.ndarray, count: int = 1, where: np.ndarray | None = None) -> np.ndarray:
    """Draw numbers from each lane's own random stream, outside kernels.

    An agent that draws in this way acts in a lane as it would alone, whatever the batch around it.

    Args:
        streams: The lanes' streams, which are advanced in place. Inside ``Agent.act`` they are ``memory[0]``.
        count: How many numbers to draw from each.
        where: A mask of the lanes that draw. None stands for all.

    Returns:
        Uniform draws from [0, 1), with a row for each lane that draws and ``count`` columns.
    """
    rows = slice(None) if where is None else where
    counters = streams[rows, _COUNTER, None] + np.arange(1, count + 1, dtype=np.uint64)
    streams[rows, _COUNTER] = counters[:, -1]
    return _unit_interval(streams[rows, _KEY, None], counters)


def choose(probabilities: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The index that each uniform draw picks from its row of ``probabilities``, or from the only row."""
    cumulative = np.cumsum(probabilities, axis=-1, dtype=np.float64)
    return (cumulative <= draws.reshape(-1, 1) * cumulative[..., -1:]).sum(axis=-1)


def check_seed(seed: Any) -> int:
    """``seed`` as a Python integer."""
    if not is_integer(seed) or seed < 0:
        raise InputError(f"a seed is a whole number from 0 up, not {seed!r}")
    return int(seed)


def derive_keys(seed: int, purpose: str, count: int) -> np.ndarray:
    """Stream keys that no other seed or purpose shares. A larger count extends a smaller one."""
    label = int.from_bytes(hashlib.sha256(purpose.encode(errors="surrogatepass")).digest()[:8])
    return np.random.SeedSequence(check_seed(seed), spawn_key=(label,)).generate_state(count, np.uint64)


def derive_seed(seed: int, purpose: str) -> int:
    """A seed for another library: below 2³¹, so that adding a lane's index keeps it below 2³²."""
    return int(derive_keys(seed, purpose, 1)[0]) >> 33


def key_from(generator: np.random.Generator) -> int:
    """The key that an environment with this ``np_random`` gives its lane."""
    return int(generator.bit_generator.random_raw())


def lane_seeds(seed: int | Sequence[int | None] | None, lanes: int) -> list[int | None]:
    """One seed for each lane, by Gymnasium's rule: lane i gets ``seed + i``."""
    if seed is None:
        return [None] * lanes
    if not isinstance(seed, list | tuple | np.ndarray):
        first = check_seed(seed)
        return list(range(first, first + lanes))
    if len(seed) != lanes:
        raise InputError(f"{len(seed)} seeds were given for {lanes} lanes")
    return [None if entry is None else check_seed(entry) for entry in seed]
