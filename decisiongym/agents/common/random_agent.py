"""The floor of every comparison."""

import functools

import numpy as np

from decisiongym.core.agent import Agent, Memory, NoSettings
from decisiongym.core.spaces import FARTHEST_BOUND, bounds, shape_of
from decisiongym.core.streams import uniforms

_LEAST_DRAW = 2.0**-54  # A draw of 0 has no finite normal quantile.


class RandomAgent(Agent[NoSettings]):
    """Picks uniformly among the actions.

    As in ``Box.sample``, a component with one bound is exponential from there, and one with none is normal.
    """

    @functools.cached_property
    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Those of the action space, with infinity for any that is too far away to draw up to."""
        low, high = bounds(self.action_space)
        if low.dtype.kind != "f":
            return low.astype(np.float64), high.astype(np.float64)
        return np.where(low > -FARTHEST_BOUND, low, -np.inf), np.where(high < FARTHEST_BOUND, high, np.inf)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        space = self.action_space
        low, high = self._bounds
        draws = uniforms(memory[0], len(low))
        if np.dtype(space.dtype).kind != "f":
            actions = low + np.floor(draws * (high - low + 1))
        elif np.isfinite(high - low).all():
            actions = low + draws * (high - low)
        else:
            actions = _unbounded_quantiles(draws, low, high)
        return actions.astype(space.dtype).reshape(-1, *shape_of(space))


def _unbounded_quantiles(draws: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Turn uniform draws into values between bounds, of which some are infinite."""
    from scipy.special import ndtri

    has_low = np.isfinite(low)
    has_high = np.isfinite(high)
    low = np.where(has_low, low, 0)
    high = np.where(has_high, high, 0)
    exponential = -np.log1p(-draws)
    choices = [low + draws * (high - low), low + exponential, high - exponential]
    return np.select([has_low & has_high, has_low, has_high], choices, ndtri(draws.clip(_LEAST_DRAW)))
