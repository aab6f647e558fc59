"""The limit of each kind of size, as a type that ``checked`` and ``parse`` enforce. All lie far above real use."""

from typing import Annotated

from pydantic import Field

from decisiongym.core.errors import InputError

MOST_COUNT = 2_000_000_000
"""The limit of a count that no type here narrows. It fits the 32 bits in which a lane counts its steps."""
MOST_STEPS = 10**12
MOST_LAYERS = 256
MOST_SMALL_COUNT = 65_536
MOST_BYTES = 16 * 2**30

Lanes = Annotated[int, Field(ge=1, le=2**24)]
Workers = Annotated[int, Field(ge=1, le=4096)]
"""Processes or threads."""
Episodes = Annotated[int, Field(ge=1, le=100_000_000)]
"""Episodes of which only the outcome is kept."""
KeptEpisodes = Annotated[int, Field(ge=1, le=1_000_000)]
"""Episodes of which every step is recorded or drawn."""
Steps = Annotated[int, Field(ge=0, le=MOST_STEPS)]
"""A budget of learning."""
PositiveSteps = Annotated[int, Field(ge=1, le=MOST_STEPS)]
Updates = Annotated[int, Field(ge=0, le=MOST_COUNT)]
Width = Annotated[int, Field(ge=1, le=16_384)]
Layers = Annotated[int, Field(ge=1, le=MOST_LAYERS)]
Widths = Annotated[tuple[Width, ...], Field(max_length=MOST_LAYERS)]
BatchSize = Annotated[int, Field(ge=1, le=2**22)]
SmallCount = Annotated[int, Field(ge=1, le=MOST_SMALL_COUNT)]
"""A count that multiplies other sizes, such as the samples for each prompt."""
SmallNatural = Annotated[int, Field(ge=0, le=MOST_SMALL_COUNT)]
FrameRate = Annotated[float, Field(ge=0.01, le=10_000)]

_BYTES_PER_WEIGHT = 16  # In single precision: itself, its gradient, and Adam's two moments.


def check_memory(size_bytes: int, what: str) -> None:
    """Refuse sizes that are each within their limit, but too large together. Call it before allocating ``what``."""
    if size_bytes > MOST_BYTES:
        raise InputError(
            f"too large: {what} would take {size_bytes / 2**30:,.1f} GiB, and the limit is {MOST_BYTES >> 30} GiB"
        )


def check_weights(count: int) -> None:
    """Refuse a network that is too large to train, before it is built."""
    check_memory(count * _BYTES_PER_WEIGHT, f"training a network of {count:,} weights")
