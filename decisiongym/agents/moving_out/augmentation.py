"""BASS's two ways to show a policy more partners than the demonstrations have."""

import numpy as np

from decisiongym.agents.moving_out.chunks import Windows
from decisiongym.envs.moving_out import columns

_CELLS = 48  # Windows match if they begin and end in the same cells of a grid with this many on each side.
_HEADING_NOISE = 4.0  # Radians for each unit of noise in position.

_POSITION = slice(columns.X, columns.Y + 1)
_PARTNER_BLOCK = slice(columns.PARTNER, columns.PARTNER + columns.MOVER_WIDTH)
_PARTNER_BUT_SPIN = slice(columns.PARTNER, columns.PARTNER + columns.SPIN)
_PARTNER_POSITION = slice(columns.PARTNER + columns.X, columns.PARTNER + columns.Y + 1)
_PARTNER_COS = columns.PARTNER + columns.COS
_PARTNER_SIN = columns.PARTNER + columns.SIN
_PARTNER_OFFSET = slice(columns.PARTNER_OFFSET, columns.PARTNER_OFFSET + 2)
_ITEM_FLAGS = slice(columns.HELD_BY_SELF, columns.DELIVERED + 1)
_ITEM_OFFSET = slice(columns.OFFSET_X, columns.OFFSET_Y + 1)


def _item_slots(rows: np.ndarray) -> np.ndarray:
    """A view of the rows' items, as (rows, items, columns of a slot)."""
    return rows[:, columns.ITEMS :].reshape(len(rows), -1, columns.ITEM_WIDTH)


def _group_numbers(keys: np.ndarray) -> np.ndarray:
    """A number for each row of small whole numbers, which equal rows share."""
    key_bytes = keys.astype(np.int8).view(f"V{keys.shape[1]}").ravel()  # These sort much faster than rows.
    _, numbers = np.unique(key_bytes, return_inverse=True)
    return numbers


class Augmenter:
    """Gives windows' first observations with the partner changed, as the authors' code changes it.

    Windows match if this mover begins and ends in the same cells. A swap replaces the partner's eight numbers, and
    the noise is added to the first seven, whatever they mean.

    Args:
        windows: The demonstrations.
        arena: Half the arena's width and half its height.
        noise: The standard deviation of the noise.
        swap: The chance that a window gets the partner of a matching one.
    """

    def __init__(self, windows: Windows, arena: tuple[float, float], noise: float, swap: float) -> None:
        self._rows = windows.rows[windows.first]
        self._noise = noise
        self._swap = swap
        positions = np.hstack([self._rows[:, _POSITION], windows.rows[windows.last, _POSITION]])
        cells = np.floor((positions / np.tile(arena, 2) + 1) * _CELLS / 2)
        groups = _group_numbers(self._match_keys(cells))
        sizes = np.bincount(groups)
        self._sorted_by_group = np.argsort(groups, kind="stable")
        # For each window, where its group stands in that order.
        self._group_start = (np.cumsum(sizes) - sizes)[groups]
        self._group_size = sizes[groups]

    def __call__(self, chosen: np.ndarray, generator: np.random.RandomState) -> np.ndarray:
        """The augmented first observations of the windows with these indices."""
        rows = self._rows[chosen]
        matching = self._sorted_by_group[self._group_start[chosen] + generator.randint(self._group_size[chosen])]
        is_swapped = generator.random(len(chosen)) < self._swap
        self._swap_partners(rows, self._rows[np.where(is_swapped, matching, chosen)])
        self._jitter_partners(rows, generator)
        rows[:, _PARTNER_OFFSET] = rows[:, _PARTNER_POSITION] - rows[:, _POSITION]
        slots = _item_slots(rows)
        slots[:, :, _ITEM_OFFSET] = slots[:, :, _POSITION] - rows[:, None, _POSITION]
        return rows

    def _match_keys(self, cells: np.ndarray) -> np.ndarray:
        """A row for each window, which the windows that match share. ``cells`` are where each begins and ends."""
        return cells

    def _swap_partners(self, rows: np.ndarray, donors: np.ndarray) -> None:
        """Give each row its donor's partner."""
        rows[:, _PARTNER_BLOCK] = donors[:, _PARTNER_BLOCK]

    def _jitter_partners(self, rows: np.ndarray, generator: np.random.RandomState) -> None:
        """Add noise to each row's partner."""
        noisy = rows[:, _PARTNER_BUT_SPIN]
        noisy += self._noise * generator.standard_normal(noisy.shape)


class ConsistentAugmenter(Augmenter):
    """Changes the partner so that the scene stays one that could occur.

    Holds and deliveries must match too, and a partner brings along the item that it holds alone. The noise moves and
    turns it, and leaves its hold and its velocity as they are.
    """

    def _match_keys(self, cells: np.ndarray) -> np.ndarray:
        flags = _item_slots(self._rows)[:, :, _ITEM_FLAGS].reshape(len(cells), -1)
        return np.hstack([cells, flags])

    def _swap_partners(self, rows: np.ndarray, donors: np.ndarray) -> None:
        super()._swap_partners(rows, donors)
        slots = _item_slots(rows)
        partner_holds_alone = slots[:, :, columns.HELD_BY_PARTNER] > slots[:, :, columns.HELD_BY_SELF]
        slots[partner_holds_alone] = _item_slots(donors)[partner_holds_alone]

    def _jitter_partners(self, rows: np.ndarray, generator: np.random.RandomState) -> None:
        noise = self._noise * generator.standard_normal((len(rows), 3))
        rows[:, _PARTNER_POSITION] += noise[:, :2]
        heading = (rows[:, _PARTNER_COS] + 1j * rows[:, _PARTNER_SIN]) * np.exp(1j * _HEADING_NOISE * noise[:, 2])
        rows[:, _PARTNER_COS] = heading.real
        rows[:, _PARTNER_SIN] = heading.imag
