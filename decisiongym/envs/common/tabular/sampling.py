"""Drawing from the rows of a sparse stochastic matrix inside a kernel."""

import numpy as np
from scipy.sparse import csr_array

from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.common.tabular.sparse import row_of_entries


def cumulative_rows(rows: csr_array) -> np.ndarray:
    """Each stored entry plus those before it in its row."""
    running_total = np.cumsum(rows.data)
    total_before_row = np.append(0.0, running_total)[rows.indptr[:-1]]
    return running_total - total_before_row[row_of_entries(rows)]


def bisection_depth(rows: csr_array) -> int:
    """How many halvings find an entry in the longest row."""
    longest = int(np.diff(rows.indptr).max())
    return (longest - 1).bit_length()


@kernel
def draw_entry(row_start: np.ndarray, cumulative: np.ndarray, row: int, depth: int, draw: float) -> np.uint64:
    """The index of the stored entry of a row that a uniform draw picks.

    It bisects as deep in every row as the longest needs, since the processor could predict neither draw nor row.
    Indices are unsigned, which spares each lookup its test for a negative one.

    Args:
        row_start: The matrix's ``indptr``.
        cumulative: Its ``cumulative_rows``.
        row: The row to draw from.
        depth: Its ``bisection_depth``.
        draw: A number from [0, 1).
    """
    one = np.uint64(1)
    if depth == 0:  # Every row has one entry.
        return np.uint64(row)
    entry = np.uint64(row_start[np.uint64(row)])
    end = np.uint64(row_start[np.uint64(row) + one])
    if depth == 1:
        return entry + np.uint64((cumulative[entry] <= draw) & (entry + one < end))
    count = end - entry
    for _ in range(depth):
        half = count >> one
        entry += half * np.uint64(cumulative[entry + max(half, one) - one] <= draw)
        count -= half
    return entry
