"""The forms in which a model hands its numbers to other code."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Outcomes(NamedTuple):
    """Things that can happen in a step, as parallel arrays. A model orders its own by action and then state."""

    action: np.ndarray
    state: np.ndarray
    next_state: np.ndarray
    observation: np.ndarray | None
    """None where the reward does not depend on it."""
    probability: np.ndarray


class RewardRule(NamedTuple):
    """Rewards as a function of the outcomes, for tables too large to write out."""

    rewards_at: Callable[[Outcomes], np.ndarray]
    by_observation: bool
    """Whether the reward depends on the observation."""


class Tables(NamedTuple):
    """A model as kernels read it, in compressed sparse rows.

    The transitions from state s under action a are the entries from ``transition_start[a·S + s]`` up to the next
    row's start. The observations on reaching s under a are found likewise, through ``emission_start``.
    """

    transition_start: np.ndarray
    transition_state: np.ndarray
    transition_probability: np.ndarray
    emission_start: np.ndarray
    emission_symbol: np.ndarray
    emission_probability: np.ndarray
    reward: np.ndarray
    """The expected reward, by state and action."""

    # ``Model.tables`` is public, and programs may know the fields by these names.

    @property
    def move_start(self) -> np.ndarray:
        """Another name for ``transition_start``."""
        return self.transition_start

    @property
    def move_state(self) -> np.ndarray:
        """Another name for ``transition_state``."""
        return self.transition_state

    @property
    def move_probability(self) -> np.ndarray:
        """Another name for ``transition_probability``."""
        return self.transition_probability

    @property
    def sight_start(self) -> np.ndarray:
        """Another name for ``emission_start``."""
        return self.emission_start

    @property
    def sight_symbol(self) -> np.ndarray:
        """Another name for ``emission_symbol``."""
        return self.emission_symbol

    @property
    def sight_probability(self) -> np.ndarray:
        """Another name for ``emission_probability``."""
        return self.emission_probability
