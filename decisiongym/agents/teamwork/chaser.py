"""``chaser``: a scripted predator."""

import math
from dataclasses import dataclass

import numpy as np

from decisiongym.agents.teamwork.scripted import Scripted
from decisiongym.core.agent import Memory
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.lanes import Record, stored
from decisiongym.core.options import NonNegative, Positive, Probability, option
from decisiongym.core.streams import draw
from decisiongym.envs.teamwork.predator_prey import world
from decisiongym.envs.teamwork.predator_prey.observations import (
    BODY_OFFSETS,
    OBSTACLE_OFFSETS,
    OWN_POSITION,
    OWN_VELOCITY,
    PREY_OFFSET,
    PREY_VELOCITY,
)
from decisiongym.envs.teamwork.predator_prey.task import PredatorPrey
from decisiongym.envs.teamwork.predator_prey.world import X, Y
from decisiongym.loading.seat_policies import SKIPPED_ROW

_BRAKING = 0.15  # In seconds. It steers from where its velocity would take it in this time.
_CLEARANCE = world.OBSTACLE_RADIUS + world.PREDATOR_RADIUS + 0.1  # It skirts an obstacle whose centre is nearer.
_SPREAD_WEIGHT = 0.2
_SOFTENING = 0.05  # Keeps the push from a teammate finite where they meet.


@dataclass(frozen=True)
class ChaserSettings:
    """The settings of ``chaser``."""

    lead: NonNegative = option(0.0, "It aims at where the prey will be in this many seconds.")
    flank: float = option(
        0.0, "It aims to the left of a far prey by this share of their distance, or to the right if it is negative."
    )
    spread: NonNegative = option(0.0, "How strongly it keeps away from its teammates while the prey is far.")
    reach: Positive = option(1000.0, "It returns to the centre while the prey is farther away than this.")
    noise: Probability = option(0.05, "The chance that it takes a random action in a step.")


class ChaserStyle(Record):
    """``ChaserSettings`` for kernels."""

    lead: float = stored(np.float64)
    flank: float = stored(np.float64)
    spread: float = stored(np.float64)
    reach: float = stored(np.float64)
    noise: float = stored(np.float64)


class Chaser(Scripted[ChaserSettings]):
    """A scripted predator, whose settings are its convention."""

    Settings = ChaserSettings
    plays = PredatorPrey
    form = "bodies"

    @property
    def styles(self) -> np.ndarray:
        style = self.settings
        return np.array([(style.lead, style.flank, style.spread, style.reach, style.noise)], ChaserStyle.dtype())

    def act_in_styles(
        self,
        styles: np.ndarray,
        style_by_row: np.ndarray,
        observation: np.ndarray,
        memory: Memory,
        episode_start: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        _chase(styles, style_by_row, observation, memory[0], actions)


@compiled
def _chase(
    styles: np.ndarray, style_by_row: np.ndarray, observations: np.ndarray, streams: np.ndarray, actions: np.ndarray
) -> None:
    """Write one action for each row of ``observations`` that is not skipped."""
    for row in range(len(actions)):
        if style_by_row[row] == SKIPPED_ROW:
            continue
        style = styles[style_by_row[row]]
        chance = draw(streams[row])
        if chance < style.noise:
            actions[row] = int(chance / style.noise * world.ACTION_COUNT)
            continue
        observation = observations[row]
        x, y = _aim(observation, style.lead, style.flank, style.spread, style.reach)
        x, y = _skirt_obstacles(observation, x, y)
        x -= _BRAKING * observation[OWN_VELOCITY + X]
        y -= _BRAKING * observation[OWN_VELOCITY + Y]
        actions[row] = _push_towards(x, y)


@kernel
def _aim(observation: np.ndarray, lead: float, flank: float, spread: float, reach: float) -> tuple[float, float]:
    """Return the point that it heads for, relative to itself."""
    prey_x = observation[PREY_OFFSET + X]
    prey_y = observation[PREY_OFFSET + Y]
    distance = math.sqrt(prey_x**2 + prey_y**2)
    if distance > reach:
        return -1.0 * observation[OWN_POSITION + X], -1.0 * observation[OWN_POSITION + Y]
    farness = min(max(2 * distance - 0.4, 0.0), 1.0)  # It rises from 0 at a distance of 0.2 to 1 at 0.7.
    x = prey_x + lead * observation[PREY_VELOCITY + X] - farness * flank * prey_y
    y = prey_y + lead * observation[PREY_VELOCITY + Y] + farness * flank * prey_x
    for start in range(BODY_OFFSETS, PREY_OFFSET, 2):
        teammate_x = observation[start + X]
        teammate_y = observation[start + Y]
        push = _SPREAD_WEIGHT * farness * spread / (teammate_x**2 + teammate_y**2 + _SOFTENING)
        x -= push * teammate_x
        y -= push * teammate_y
    return x, y


@kernel
def _skirt_obstacles(observation: np.ndarray, x: float, y: float) -> tuple[float, float]:
    """Return the aim (x, y), turned along the rim of any obstacle that is in the way."""
    for start in range(OBSTACLE_OFFSETS, BODY_OFFSETS, 2):
        obstacle_x = observation[start + X]
        obstacle_y = observation[start + Y]
        is_near = obstacle_x * obstacle_x + obstacle_y * obstacle_y < _CLEARANCE**2
        is_ahead = obstacle_x * x + obstacle_y * y > 0
        if is_near and is_ahead:
            aims_to_its_left = obstacle_x * y - obstacle_y * x > 0
            turn = 1.0 if aims_to_its_left else -1.0
            x = -turn * obstacle_y
            y = turn * obstacle_x
    return x, y


@kernel
def _push_towards(x: float, y: float) -> int:
    """Return the action that pushes along the longer axis of (x, y)."""
    if abs(x) > abs(y):
        return world.LEFT if x < 0 else world.RIGHT
    return world.DOWN if y < 0 else world.UP
