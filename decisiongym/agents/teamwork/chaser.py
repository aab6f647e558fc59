"""A scripted predator."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from decisiongym.agents.teamwork.scripted import Scripted
from decisiongym.core.agent import Memory
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.options import NonNegative, Positive, Probability, option
from decisiongym.core.streams import draw
from decisiongym.envs.teamwork.particles import ACTIONS, OBSTACLE_RADIUS, OBSTACLES, PREDATOR_RADIUS
from decisiongym.envs.teamwork.predator_prey import PredatorPrey

# Where the parts of a predator's observation begin.
_VELOCITY, _POSITION, _OBSTACLES, _TEAMMATES, _PREY, _PREY_VELOCITY = 0, 2, 4, 8, 12, 14
_BRAKING, _BERTH = 0.15, OBSTACLE_RADIUS + PREDATOR_RADIUS + 0.1


@dataclass(frozen=True)
class ChaserSettings:
    lead: NonNegative = option(0.0, "It aims where the prey will be in so many seconds.")
    flank: float = option(0.0, "It aims this share of its distance to the prey's left; if negative, right.")
    spread: NonNegative = option(0.0, "How strongly it keeps away from teammates while the prey is far.")
    reach: Positive = option(1000.0, "It returns to the centre while the prey is farther than this.")
    noise: Probability = option(0.05, "The chance of a random action.")


@kernel
def _aim(seen: np.ndarray, lead: float, flank: float, spread: float, reach: float) -> tuple[float, float]:
    distance = math.sqrt(seen[_PREY] ** 2 + seen[_PREY + 1] ** 2)
    if distance > reach:
        return -1.0 * seen[_POSITION], -1.0 * seen[_POSITION + 1]
    far = min(max(2 * distance - 0.4, 0.0), 1.0)
    x = seen[_PREY] + lead * seen[_PREY_VELOCITY] - far * flank * seen[_PREY + 1]
    y = seen[_PREY + 1] + lead * seen[_PREY_VELOCITY + 1] + far * flank * seen[_PREY]
    for mate in range(_TEAMMATES, _PREY, 2):
        push = 0.2 * far * spread / (seen[mate] ** 2 + seen[mate + 1] ** 2 + 0.05)
        x, y = x - push * seen[mate], y - push * seen[mate + 1]
    return x, y


@kernel
def _skirt(seen: np.ndarray, x: float, y: float) -> tuple[float, float]:
    """Turn along the rim of an obstacle that is in the way."""
    for obstacle in range(_OBSTACLES, _OBSTACLES + 2 * OBSTACLES, 2):
        ox, oy = seen[obstacle], seen[obstacle + 1]
        if ox * ox + oy * oy < _BERTH**2 and ox * x + oy * y > 0:
            x, y = (-1.0 * oy, 1.0 * ox) if ox * y - oy * x > 0 else (1.0 * oy, -1.0 * ox)
    return x, y


@compiled
def _chase(style: Any, observations: Any, streams: Any, actions: Any) -> None:
    lead, flank, spread, reach, noise = style
    for row in range(len(actions)):
        seen = observations[row]
        x, y = _aim(seen, lead, flank, spread, reach)
        x, y = _skirt(seen, x, y)
        x, y = x - _BRAKING * seen[_VELOCITY], y - _BRAKING * seen[_VELOCITY + 1]
        chance = draw(streams[row])
        actions[row] = 1 + (x < 0) if abs(x) > abs(y) else 3 + (y < 0)
        if chance < noise:
            actions[row] = int(chance / noise * ACTIONS)


class Chaser(Scripted):
    """A scripted predator, whose settings are its convention."""

    Settings, plays, form = ChaserSettings, PredatorPrey, "bodies"

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        own, actions = self.settings, np.empty(len(observation), np.int64)
        _chase((own.lead, own.flank, own.spread, own.reach, own.noise), observation, memory[0], actions)
        return actions
