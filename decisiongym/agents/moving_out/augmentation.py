"""BASS's two ways to show a policy more partners than the demonstrations have."""

import numpy as np

from decisiongym.agents.moving_out.chunks import Windows
from decisiongym.envs.moving_out import observations as columns
from decisiongym.envs.moving_out.observations import COS, ITEM_WIDTH, ITEMS, PARTNER, PARTNER_OFFSET, SIN, X, Y

_CELLS = 48
_HEADING_NOISE = 4.0  # Radians for each unit of noise in position.
_PARTNER_BLOCK = slice(PARTNER, PARTNER + columns.MOVER_WIDTH)


def _slots(rows: np.ndarray) -> np.ndarray:
    return rows[:, ITEMS:].reshape(len(rows), -1, ITEM_WIDTH)


class Augmenter:
    """Gives windows' first observations with the partner changed. It draws from NumPy's global generator."""

    def __init__(self, windows: Windows, arena: tuple[float, float], noise: float, swap: float) -> None:
        self._rows, self._noise, self._swap = windows.rows[windows.first], noise, swap
        ends = np.hstack([self._rows[:, :2], windows.rows[windows.last, :2]])
        cells = np.floor((ends / np.tile(arena, 2) + 1) * _CELLS / 2)
        # Holds and deliveries must match too, or the partner would carry what lies elsewhere.
        flags = _slots(self._rows)[:, :, columns.MINE : columns.DELIVERED + 1].reshape(len(cells), -1)
        keys = np.hstack([cells, flags]).astype(np.int8)
        _, groups, sizes = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), return_inverse=True, return_counts=True)
        self._by_group = np.argsort(groups, kind="stable")
        self._group_start, self._group_size = (np.cumsum(sizes) - sizes)[groups], sizes[groups]

    def __call__(self, chosen: np.ndarray) -> np.ndarray:
        rows, count = self._rows[chosen], len(chosen)
        slots = _slots(rows).copy()
        theirs = slots[:, :, columns.THEIRS] > slots[:, :, columns.MINE]

        alike = self._by_group[self._group_start[chosen] + np.random.randint(self._group_size[chosen])]
        donors = self._rows[np.where(np.random.random(count) < self._swap, alike, chosen)]
        rows[:, _PARTNER_BLOCK] = donors[:, _PARTNER_BLOCK]
        slots[theirs] = _slots(donors)[theirs]

        shift, turn = np.split(self._noise * np.random.standard_normal((count, 3)), [2], axis=1)
        heading = (rows[:, PARTNER + COS] + 1j * rows[:, PARTNER + SIN]) * np.exp(1j * _HEADING_NOISE * turn[:, 0])
        rows[:, PARTNER + COS], rows[:, PARTNER + SIN] = heading.real, heading.imag
        rows[:, PARTNER + X : PARTNER + Y + 1] += shift

        rows[:, PARTNER_OFFSET : PARTNER_OFFSET + 2] = rows[:, PARTNER : PARTNER + 2] - rows[:, :2]
        slots[:, :, columns.OFFSET_X : columns.OFFSET_Y + 1] = slots[:, :, :2] - rows[:, None, :2]
        rows[:, ITEMS:] = slots.reshape(count, -1)
        return rows
