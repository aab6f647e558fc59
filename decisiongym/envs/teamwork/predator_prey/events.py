"""The events of predator-prey: where each predator keeps itself."""

from collections.abc import Sequence

import numpy as np

from decisiongym.core.events import Bias, EventCounter, draw_amounts
from decisiongym.core.jit.kernels import compiled
from decisiongym.envs.teamwork.predator_prey.world import CATCH_DISTANCE, NONE, PREDATORS, PREY, X, Y

# What each step is paid, where a catch pays 2 or 3.
_AMOUNTS: dict[str, Sequence[float]] = {
    "east_of_prey": (-0.15, 0.15, 0.3),
    "north_of_prey": (-0.15, 0.15, 0.3),
    "ahead_of_prey": (-0.3, -0.15, 0.15, 0.3),
    "near_prey": (-0.2, 0.2, 0.4),
    "near_centre": (-0.15, 0.15, 0.3),
    "in_east": (-0.15, 0.15),
    "in_north": (-0.15, 0.15),
    "coasting": (0.05, 0.1),
}
_EAST_OF_PREY, _NORTH_OF_PREY, _AHEAD, _NEAR_PREY, _NEAR_CENTRE, _IN_EAST, _IN_NORTH, _COASTING = range(len(_AMOUNTS))
_CENTRE_RADIUS = 0.5


class PredatorEvents(EventCounter):
    """Each event is a step spent in some place, or without pushing."""

    def __init__(self) -> None:
        self.names = list(_AMOUNTS)

    def count(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        counts = np.zeros((*actions.shape[:2], len(self.names)), np.float32)
        _count_places(states, actions, counts)
        return counts

    def draw_bias(self, rng: np.random.Generator) -> Bias:
        return draw_amounts(_AMOUNTS, rng)


@compiled
def _count_places(states: np.ndarray, actions: np.ndarray, counts: np.ndarray) -> None:
    for index in range(len(states)):
        lane = states[index]
        for seat in range(PREDATORS):
            events = counts[index, seat]
            x = lane.positions[seat, X]
            y = lane.positions[seat, Y]
            dx = x - lane.positions[PREY, X]
            dy = y - lane.positions[PREY, Y]
            events[_EAST_OF_PREY] = dx > 0
            events[_NORTH_OF_PREY] = dy > 0
            events[_AHEAD] = dx * lane.velocities[PREY, X] + dy * lane.velocities[PREY, Y] > 0
            events[_NEAR_PREY] = dx * dx + dy * dy < CATCH_DISTANCE**2
            events[_NEAR_CENTRE] = x * x + y * y < _CENTRE_RADIUS**2
            events[_IN_EAST] = x > 0
            events[_IN_NORTH] = y > 0
            events[_COASTING] = actions[index, seat] == NONE
