"""The one rule for rows of probabilities that users bring."""

from collections.abc import Callable

import numpy as np

from decisiongym.core.errors import InputError

_TOLERANCE = 1e-4
_ROUNDING = 1e-12


def row_scales(sums: np.ndarray, row_name: Callable[[int], str]) -> np.ndarray:
    """What to divide each row by. A row whose sum is not within 1e-4 of 1 is refused by name."""
    errors = np.abs(sums - 1)
    wrong = np.flatnonzero(errors > _TOLERANCE + _ROUNDING)
    if len(wrong):
        raise InputError(f"{row_name(wrong[0])} sums to {sums[wrong[0]]:.10g}, not 1")
    # Rows that are right to rounding stay as they are, so that a stored model comes back bit for bit.
    return np.where(errors > _ROUNDING, sums, 1)
