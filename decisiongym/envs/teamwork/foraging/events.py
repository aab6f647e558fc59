"""Foraging's events: in which order the food is loaded."""

import numpy as np

from decisiongym.core.events import Bias, EventCounter
from decisiongym.core.jit.kernels import compiled
from decisiongym.envs.teamwork.foraging.rules import COLUMN, LEVEL, ROW

# In degrees clockwise from north. Along none of them do two cells of a small field lie equally far.
_BEARINGS = np.arange(2, 360, 5)
_LOADED = 0  # The first event. One for each bearing follows.
_PAY_IN_ORDER = 0.5
_CHARGE_OUT_OF_ORDER = 0.75  # More than the item is worth, so that a biased partner would rather leave it.


class ForagingEvents(EventCounter):
    """``loaded`` is any item that a player helped to load, and ``farthest_N`` the one farthest along the bearing N."""

    def __init__(self, food: int) -> None:
        self.names = ["loaded", *(f"farthest_{bearing}" for bearing in _BEARINGS)]
        self._food = food
        self._down = -np.cos(np.radians(_BEARINGS))
        self._right = np.sin(np.radians(_BEARINGS))

    def count(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        counts = np.zeros((*actions.shape[:2], len(self.names)), np.float32)
        _count_loads(states, self._food, self._down, self._right, counts)
        return counts

    def draw_bias(self, rng: np.random.Generator) -> Bias:
        """Pay for loading in order along one bearing, and charge for any other order."""
        bearing = rng.choice(_BEARINGS)
        return {"loaded": -_CHARGE_OUT_OF_ORDER, f"farthest_{bearing}": _CHARGE_OUT_OF_ORDER + _PAY_IN_ORDER}


@compiled
def _count_loads(states: np.ndarray, food: int, down: np.ndarray, right: np.ndarray, counts: np.ndarray) -> None:
    for index in range(len(states)):
        lane = states[index]
        for seat in range(counts.shape[1]):
            if lane.own_reward[seat] <= 0:
                continue
            counts[index, seat, _LOADED] = 1
            loaded = lane.food[lane.loading[seat]]
            for bearing in range(len(down)):
                is_farthest = True
                for item in range(food):
                    other = lane.food[item]
                    lead = (other[ROW] - loaded[ROW]) * down[bearing]
                    lead += (other[COLUMN] - loaded[COLUMN]) * right[bearing]
                    is_farthest &= other[LEVEL] == 0 or lead <= 0
                counts[index, seat, 1 + bearing] = is_farthest
