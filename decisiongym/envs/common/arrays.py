"""Reading the arrays that users bring."""

import numpy as np

from decisiongym.core.errors import InputError


def number_array(values: object, name: str) -> np.ndarray:
    """``values`` as an array of floats, or an ``InputError`` that calls them ``name``."""
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a rectangular array of numbers") from None


def finite_array(values: object, name: str) -> np.ndarray:
    """A copy of ``number_array``'s result, in which NaN and infinity are refused too."""
    array = np.array(number_array(values, name), order="C")
    if not np.isfinite(array).all():
        raise InputError(f"{name} must hold finite numbers only")
    return array
