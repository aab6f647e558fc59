"""The one rule for rows of probabilities that users bring."""

from collections.abc import Callable

import numpy as np

from decisiongym.core.errors import InputError

_TOLERANCE, _ROUNDING = 1e-4, 1e-12


def row_scales(sums: np.ndarray, row_name: Callable[[int], str]) -> np.ndarray:
    """What to divide each row by. A row whose sum is not within 1e-4 of 1 is refused by name."""
    if len(wrong := np.flatnonzero(np.abs(sums - 1) > _TOLERANCE + _ROUNDING)):
        raise InputError(f"{row_name(wrong[0])} sums to {sums[wrong[0]]:.10g}, not 1")
    # Rows that are right to rounding stay as they are, so that a stored model comes back bit for bit.
    return np.where(np.abs(sums - 1) > _ROUNDING, sums, 1)
