"""Variable elimination, recorded once as a list of products, which a kernel replays for each drawn model."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.causal.elimination import Factor, aligned, elimination_order

MOST_PRODUCTS = 20_000_000


class Circuit(NamedTuple):
    """Product i adds ``cells[left[i]] * cells[right[i]]`` to ``cells[target[i]]``."""

    cells: np.ndarray
    """The inputs, a 1, and then scratch space."""
    first_scratch: int
    target: np.ndarray
    left: np.ndarray
    right: np.ndarray


@kernel
def evaluate(circuit: Circuit) -> None:
    """Work out all cells from the inputs."""
    cells = circuit.cells
    for cell in range(circuit.first_scratch, len(cells)):
        cells[cell] = 0.0
    for product in range(len(circuit.target)):
        cells[circuit.target[product]] += cells[circuit.left[product]] * cells[circuit.right[product]]


class CircuitBuilder:
    """Multiplies factors whose values are the indices of cells, and records each product."""

    def __init__(self, inputs: int) -> None:
        self._one = Factor((), np.array(inputs))
        """The empty product, in a cell after the inputs."""
        self._cell_count = inputs + 1
        self._product_count = 0
        self._products: list[np.ndarray] = []

    def sum_product(self, factors: Sequence[Factor], sizes: Mapping[str, int], kept: str, reward: str) -> np.ndarray:
        """The cells of the factors' product, summed over all variables but ``kept``."""
        for variable in elimination_order(factors, sizes, [kept], reward):
            *others, last = [factor for factor in factors if variable in factor.scope]
            factors = [factor for factor in factors if variable not in factor.scope]
            factors.append(self._multiply(self._product(others, sizes), last, sizes, summed=variable))
        return np.broadcast_to(self._product(factors, sizes).values, sizes[kept])

    def _product(self, factors: Sequence[Factor], sizes: Mapping[str, int]) -> Factor:
        product, *others = factors or [self._one]
        for factor in others:
            product = self._multiply(product, factor, sizes)
        return product

    def _multiply(self, left: Factor, right: Factor, sizes: Mapping[str, int], summed: str | None = None) -> Factor:
        axes = list(dict.fromkeys([*left.scope, *right.scope]))
        self._product_count += math.prod(sizes[name] for name in axes)
        if self._product_count > MOST_PRODUCTS:
            raise InputError(f"working out the arms' means takes over {MOST_PRODUCTS:,} products")

        scope = tuple(name for name in axes if name != summed)
        shape = [sizes[name] for name in scope]
        result = Factor(scope, self._cell_count + np.arange(math.prod(shape)).reshape(shape))
        self._cell_count += result.values.size
        cells = np.broadcast_arrays(*(aligned(factor, axes, sizes) for factor in (result, left, right)))
        self._products.append(np.array(cells, np.uint32).reshape(3, -1))
        return result

    def circuit(self) -> Circuit:
        """What has been recorded, with the inputs at 0."""
        target, left, right = np.concatenate(self._products, axis=1)
        cells = np.zeros(self._cell_count)
        cells[self._one.values] = 1.0
        return Circuit(cells, int(self._one.values) + 1, target, left, right)
