"""Sparse matrices whose rows are probability distributions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from decisiongym.core.errors import InputError
from decisiongym.core.probabilities import row_scales


def stochastic(matrix: Any, row_name: Callable[[int], str]) -> csr_array:
    """A copy whose rows sum to 1, with sorted int32 indices. A row far from that is refused by name."""
    rows = csr_array(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    owners = row_of_entries(rows)
    if len(wrong := np.flatnonzero(~(rows.data > 0))):
        raise InputError(f"{row_name(owners[wrong[0]])} holds {rows.data[wrong[0]]}, which is no probability")
    rows.data /= row_scales(np.bincount(owners, rows.data, rows.shape[0]), row_name)[owners]
    rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return rows


def row_of_entries(rows: csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))


def spread(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes laid end to end: each item's group, and its place within the group."""
    groups = np.repeat(np.arange(len(counts)), counts)
    return groups, np.arange(len(groups)) - (np.cumsum(counts) - counts)[groups]


def cumulative(rows: csr_array) -> np.ndarray:
    """Each entry plus those before it in its row."""
    running = np.cumsum(rows.data)
    return running - np.append(0.0, running)[rows.indptr[:-1]][row_of_entries(rows)]
