"""The bundled games, unscaled, each with weights under which it is harmonic.

``curved`` and ``disconnected`` are the two examples of Legacci et al.'s supplement to their paper on adaptive FTRL+.
"""

from collections.abc import Mapping
from typing import NamedTuple

from numpy.typing import ArrayLike


class Preset(NamedTuple):
    """A harmonic game."""

    payoffs: ArrayLike
    weights: ArrayLike


PRESETS: Mapping[str, Preset] = {
    "curved": Preset(
        payoffs=[
            [[[-4, -4], [7, 1]], [[1, 0], [0, 1]]],
            [[[15, -2], [1, -2]], [[1, -2], [0, 0]]],
            [[[-7, 1], [-1, -1]], [[-1, 1], [1, -1]]],
        ],
        weights=[[1, 2], [1, 3], [1, 4]],
    ),
    "disconnected": Preset(
        payoffs=[
            [[[-18, 7], [1, 3]], [[-9, 9], [2, -9]]],
            [[[3, 16], [8, 0]], [[-3, -6], [-6, 8]]],
            [[[21, 7], [1, 5]], [[-5, 7], [9, 7]]],
        ],
        weights=[[1, 1], [1, 1], [1, 1]],
    ),
    "pennies": Preset(payoffs=[[[1, -1], [-1, 1]], [[-1, 1], [1, -1]]], weights=[[1, 1], [1, 1]]),
    "rock-paper-scissors": Preset(
        payoffs=[[[0, -1, 1], [1, 0, -1], [-1, 1, 0]], [[0, 1, -1], [-1, 0, 1], [1, -1, 0]]],
        weights=[[1, 1, 1], [1, 1, 1]],
    ),
}
