"""What players do, counted step by step. Biased partners are paid for such events, and pools are described by them."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from decisiongym.core.spaces import by_row, flatten_rows

Bias = dict[str, float]
"""What a partner alone is paid for each of its own events, by the event's name."""

_ACTION_PAY = (-0.2, -0.1, -0.05, 0.05, 0.1, 0.2)
_MOST_BIASED_EVENTS = 3


class EventCounter:
    """Counts the events of one simulator. As it stands, an event is an action or a component of one.

    A task with more telling events subclasses it, and returns that from ``TeamTask.event_counter``.
    """

    def __init__(self, action_space: spaces.Space) -> None:
        self._action_space = action_space
        self.names: Sequence[str] = [f"action_{number}" for number in range(spaces.flatdim(action_space))]

    def count(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Return each seat's events in the step just played, as (lanes, seats, events). Call it after every step."""
        return flatten_rows(self._action_space, by_row(actions)).reshape(*actions.shape[:2], -1)

    def draw_bias(self, rng: np.random.Generator) -> Bias:
        """Draw the rewards of one biased partner."""
        return draw_amounts(dict.fromkeys(self.names, _ACTION_PAY), rng)

    def contributes(self, partner: np.ndarray, response: np.ndarray) -> bool:
        """Return whether a partner does some of the work, given its mean events in an episode and its teammate's."""
        return True


def draw_amounts(choices: dict[str, Sequence[float]], rng: np.random.Generator) -> Bias:
    """Draw one to three of these events, and for each one of its amounts."""
    names = list(choices)
    count = rng.integers(1, min(_MOST_BIASED_EVENTS, len(names)) + 1)
    chosen = [names[index] for index in sorted(rng.choice(len(names), count, replace=False))]
    return {name: float(rng.choice(choices[name])) for name in chosen}
