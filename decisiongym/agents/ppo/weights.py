"""A network's weights in one vector, which both back ends and the optimiser work on in place."""

from collections.abc import Collection, Mapping

import numpy as np

from decisiongym.core.jit.numerics import aligned_zeros

_CACHE_LINE = 16  # In floats.


class Weights:
    """Named arrays that are views of one float32 vector. Names and shapes are those of torch's modules.

    ``hidden`` names the matrices that Muon may train. They lie last in the vector.
    """

    def __init__(self, initial: Mapping[str, np.ndarray], hidden: Collection[str]) -> None:
        self.names = list(initial)
        self.hidden = [name for name in initial if name in hidden]
        self._shapes = {name: array.shape for name, array in initial.items()}
        self._by_columns = {name for name, array in initial.items() if not array.flags.c_contiguous}
        self._spans: dict[str, slice] = {}
        size = 0
        for name in sorted(initial, key=lambda name: name in hidden):
            self._spans[name] = slice(size, size + initial[name].size)
            size += -(-initial[name].size // _CACHE_LINE) * _CACHE_LINE
        self.first_hidden = self._spans[self.hidden[0]].start if self.hidden else size
        """Where the hidden matrices begin in the vector."""
        self.vector = aligned_zeros(size)
        self.gradient = aligned_zeros(size)
        """Of the latest minibatch's loss, laid out like ``vector``."""
        for name, array in initial.items():
            self[name][...] = array

    def __getitem__(self, name: str) -> np.ndarray:
        return self.part(self.vector, name)

    def part(self, vector: np.ndarray, name: str) -> np.ndarray:
        """The view of any vector of this layout that belongs to a name."""
        order = "F" if name in self._by_columns else "C"
        return vector[self._spans[name]].reshape(self._shapes[name], order=order)  # type: ignore[call-overload]
