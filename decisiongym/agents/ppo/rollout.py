"""What the PPO keeps of the steps between two updates."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class NetworkMemory(NamedTuple):
    """What the networks remember of an episode, with a row for each seat of each lane. Most have no columns."""

    actor: np.ndarray
    encoder: np.ndarray
    """POAM's."""
    last_action: np.ndarray
    """As features, for POAM's encoder."""
    critic: np.ndarray

    def copy(self) -> "NetworkMemory":
        """One that shares no array with this."""
        return NetworkMemory(*(array.copy() for array in self))


@dataclass
class Rollout:
    """Steps of all lanes. An array is (steps, lanes, seats, ...) unless it says otherwise.

    Partners' seats are kept too. The next rollout overwrites the arrays.
    """

    inputs: np.ndarray
    """The standardised observation, then any embedding of the teammates, then any state for a central critic.

    The compiled back end leaves out features that have never varied.
    """
    features: int
    """The size of the whole observation."""
    actions: np.ndarray
    """A column for each component: its index from 0, or its value scaled to ±1."""
    masks: np.ndarray
    """Which discrete actions were allowed. Without masks it has no columns."""
    log_probs: np.ndarray
    """Of the actions, in the controlled seats."""
    rewards: np.ndarray
    """Each seat's own, divided by the running scale of the returns."""
    values: np.ndarray
    next_values: np.ndarray
    """The value of what each step led to: 0 after a terminal step, and the last observation's after a time limit."""
    ended: np.ndarray
    """(steps, lanes): whether the step was an episode's last."""
    starts: np.ndarray
    """Whether the networks' memory was cleared before the step, as it is at an episode's start."""
    controlled: np.ndarray
    """Whether the learner held the seat."""
    phases: np.ndarray
    """The phase of each step, in a method with several ``phases``. Otherwise it is 0."""
    partner: np.ndarray
    """(steps, lanes): the partners' place in ``task.pool``, or -1."""
    encoder_inputs: np.ndarray
    """For POAM: the standardised observation, then the action before it. Otherwise it has no columns."""
    memory: NetworkMemory
    """Before the first step."""
    reward_scale: float = 1.0
    """What the rewards were multiplied by."""


def by_row(array: np.ndarray) -> np.ndarray:
    """A view of a (steps, lanes, seats, ...) array with those three axes as one."""
    steps, lanes, seats = array.shape[:3]
    return array.reshape(steps * lanes * seats, *array.shape[3:])
