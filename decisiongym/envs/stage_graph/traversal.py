"""Compiled passes over a directed graph. The successors of node u are ``targets[offsets[u]:offsets[u + 1]]``."""

import numpy as np

from decisiongym.core.jit.kernels import compiled


@compiled
def sort_topologically(
    offsets: np.ndarray, targets: np.ndarray, in_degrees: np.ndarray, order: np.ndarray, depths: np.ndarray
) -> int:
    """Run Kahn's algorithm, and return how many nodes it placed: all of them, unless the graph has a cycle.

    Args:
        offsets: Where each node's edges begin.
        targets: Where each edge leads.
        in_degrees: How many edges enter each node. Only those from nodes that were not placed are left in it.
        order: Is filled with the nodes, each before its successors.
        depths: Zeros, which become the number of edges on the longest path to each node.
    """
    placed = 0
    for node in range(len(order)):
        if in_degrees[node] == 0:
            order[placed] = node
            placed += 1
    expanded = 0
    while expanded < placed:
        node = order[expanded]
        expanded += 1
        for edge in range(offsets[node], offsets[node + 1]):
            target = targets[edge]
            depths[target] = max(depths[target], depths[node] + 1)
            in_degrees[target] -= 1
            if in_degrees[target] == 0:
                order[placed] = target
                placed += 1
    return placed


@compiled
def spread_backwards(offsets: np.ndarray, targets: np.ndarray, order: np.ndarray, bits: np.ndarray) -> None:
    """Set in each node's row of ``bits`` those of every node that it reaches. ``order`` is topological."""
    for index in range(len(order) - 1, -1, -1):
        node = order[index]
        for edge in range(offsets[node], offsets[node + 1]):
            for word in range(bits.shape[1]):
                bits[node, word] |= bits[targets[edge], word]


@compiled
def relax_backwards(offsets: np.ndarray, targets: np.ndarray, order: np.ndarray, distances: np.ndarray) -> None:
    """Lower each node's distance to one more than the least of its successors'. ``order`` is topological."""
    for index in range(len(order) - 1, -1, -1):
        node = order[index]
        for edge in range(offsets[node], offsets[node + 1]):
            distances[node] = min(distances[node], distances[targets[edge]] + 1)
