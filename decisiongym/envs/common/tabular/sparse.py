"""Sparse matrices whose rows are probability distributions."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array, sparray

from decisiongym.core.errors import InputError
from decisiongym.core.probabilities import row_scales


def stochastic(matrix: np.ndarray | sparray, row_name: Callable[[int], str]) -> csr_array:
    """A copy whose rows sum to 1, with sorted int32 indices.

    Raises:
        InputError: A row is far from a distribution. The message calls it what ``row_name`` does.
    """
    rows = csr_array(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    entry_rows = row_of_entries(rows)
    invalid = np.flatnonzero(~(rows.data > 0))  # Written so that NaN is caught too.
    if len(invalid):
        raise InputError(f"{row_name(entry_rows[invalid[0]])} holds {rows.data[invalid[0]]}, which is no probability")
    sums = np.bincount(entry_rows, rows.data, rows.shape[0])
    rows.data /= row_scales(sums, row_name)[entry_rows]
    rows.indices = rows.indices.astype(np.int32)
    rows.indptr = rows.indptr.astype(np.int32)
    return rows


def point_masses(columns: np.ndarray | list[int], width: int) -> csr_array:
    """The matrix whose row i is certain of ``columns[i]``."""
    count = len(columns)
    return csr_array((np.ones(count), columns, np.arange(count + 1)), (count, width))


def row_of_entries(rows: csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))


def groups_and_offsets(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes laid end to end: each item's group, and its offset within the group."""
    groups = np.repeat(np.arange(len(counts)), counts)
    group_starts = np.cumsum(counts) - counts
    return groups, np.arange(len(groups)) - group_starts[groups]


def sparse_record(rows: csr_array) -> dict[str, Any]:
    """The matrix as arrays and JSON values."""
    return {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr, "shape": rows.shape}


def sparse_from_record(record: Mapping[str, Any]) -> csr_array:
    """The matrix that ``sparse_record`` described. A damaged record raises a ``KeyError`` or a ``ValueError``."""
    rows = csr_array((record["data"], record["indices"], record["indptr"]), tuple(record["shape"]))
    rows.check_format(full_check=True)  # Kernels check no bounds.
    return rows
