"""The kitchen's events, and the biases that trained partners have for them."""

from collections.abc import Sequence

import numpy as np

from decisiongym.core.events import Bias, EventCounter, draw_amounts
from decisiongym.envs.kitchen import codes

_AMOUNTS: dict[str, Sequence[float]] = {
    "onion_pickup": (-5, -3, 1),
    "dish_pickup": (-15, -8, 3),
    "potting": (-6, -4, 5),
    "soup_pickup": (-18, -10, 10),
    "delivery": (-15, -8, 10),
    "counter_drop": (-2, 0.2),
    "stay": (-0.1, 0.1, 0.3),
}
# A bias must leave a soup worth making, so that a cook shuns a job only where the other can take it over.
_EVENTS_IN_A_SOUP = {
    "onion_pickup": 3,
    "potting": 3,
    "counter_drop": 4,
    "dish_pickup": 1,
    "soup_pickup": 1,
    "delivery": 1,
}
_MOST_PENALTY = 20  # For a soup that one cook makes alone.
_WORK = [codes.POTTING, codes.SOUP_PICKUP, codes.DELIVERY]
_LEAST_SHARE_OF_WORK = 0.1


class KitchenEvents(EventCounter):
    """The events of ``info["events"]``."""

    def __init__(self) -> None:
        self.names = codes.EVENTS
        self._earlier: np.ndarray | int = 0

    def count(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        totals = states["events"].astype(np.float32)
        is_later_step = states["steps"] > 1
        counts = totals - self._earlier * is_later_step[:, None, None]
        self._earlier = totals
        return counts

    def draw_bias(self, rng: np.random.Generator) -> Bias:
        while True:
            bias = draw_amounts(_AMOUNTS, rng)
            penalty = sum(count * max(-bias.get(event, 0), 0) for event, count in _EVENTS_IN_A_SOUP.items())
            if penalty <= _MOST_PENALTY:
                return bias

    def contributes(self, partner: np.ndarray, response: np.ndarray) -> bool:
        """Work is potting, plating, serving, and leaving on a counter what the other cook then takes."""
        handed_over = max(response[codes.COUNTER_PICKUP] - response[codes.COUNTER_DROP], 0)
        work = partner[_WORK].sum() + handed_over
        return bool(work >= _LEAST_SHARE_OF_WORK * (work + response[_WORK].sum()))
