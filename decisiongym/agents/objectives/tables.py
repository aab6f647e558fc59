"""Taking back the tables of a saved agent."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError


def restore_tables(tables: Mapping[str, np.ndarray], stored: Mapping[str, Any]) -> None:
    """Overwrite each table with the stored one of its name, or raise an ``InputError`` if that has another shape."""
    for name, table in tables.items():
        if np.shape(stored[name]) != table.shape:
            raise InputError(f"the stored {name} have the shape {np.shape(stored[name])}, not {table.shape}")
        table[...] = stored[name]
