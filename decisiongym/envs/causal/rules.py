"""The rules that discrete and linear models share: a round samples the model under the arm's intervention."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, stored
from decisiongym.core.normal import normal
from decisiongym.envs.causal.structure import MOST_VARIABLES, StructuralModel
from decisiongym.envs.common.bandit import BanditLane, observe_last_round

_CAPACITIES = (16, 128, MOST_VARIABLES)  # The numbers of variables that a lane has room for. Each is compiled apart.


class NetworkLane(BanditLane):
    """The last sample of the model."""

    values: np.ndarray = stored(np.int32, MOST_VARIABLES)
    """The index of each variable's state. A smaller model gets a shorter array."""


class ModelParams(Protocol):
    """What the parameters of both kinds of model have. Variables are numbered as in the model."""

    @property
    def rounds(self) -> int:
        """The number of pulls in an episode."""

    @property
    def order(self) -> np.ndarray:
        """The variables, causes before effects."""

    @property
    def arm_start(self) -> np.ndarray:
        """Where each arm's entries begin in the lists of what arms set, and then where the last one's end."""

    @property
    def weights(self) -> np.ndarray:
        """The weight of each reward in the scalar reward."""

    @property
    def observed(self) -> np.ndarray:
        """The variables that are not hidden."""

    @property
    def reward_noise(self) -> float:
        """The standard deviation of the normal noise on each reward."""


@kernel
def reset(params: ModelParams, lane: NetworkLane) -> None:
    """Begin with no arm played, and all variables and rewards at 0."""
    arms = len(params.arm_start) - 1
    lane.arm = arms
    lane.choice = arms
    for variable in range(len(params.order)):
        lane.values[variable] = 0
    for reward in range(len(params.weights)):
        lane.rewards[reward] = 0.0


@kernel
def end_round(params: ModelParams, lane: NetworkLane, arm: int, rewards: np.ndarray) -> int:
    """Once the lane holds the arm's sample and what it pays: add any noise, pay, and return the lane's status."""
    lane.arm = arm
    lane.choice = arm
    for reward in range(len(params.weights)):
        if params.reward_noise > 0:
            lane.rewards[reward] += params.reward_noise * normal(lane)
        if rewards.ndim == 1:  # This is decided when the kernel is compiled.
            rewards[0] += params.weights[reward] * lane.rewards[reward]
        else:
            rewards[0, reward] = lane.rewards[reward]
    return TERMINATED if lane.steps >= params.rounds else RUNNING


@kernel
def copy_observed(params: ModelParams, lane: NetworkLane, variables: np.ndarray) -> None:
    """Write the observed variables, in the order of the graph's nodes."""
    for place in range(len(params.observed)):
        variables[place] = lane.values[params.observed[place]]


@kernel
def observe_sample(params: ModelParams, lane: NetworkLane, out: np.ndarray) -> None:
    """Show the last round, and the observed variables."""
    observe_last_round(lane, out)
    copy_observed(params, lane, out[0].variables[:])


@kernel
def observe_state(params: ModelParams, lane: NetworkLane, out: np.ndarray) -> None:
    """Show the last round, and all variables, the hidden ones too."""
    observe_last_round(lane, out)
    for variable in range(len(params.order)):
        out[0].variables[variable] = lane.values[variable]


def capacity_for(model: StructuralModel) -> int:
    """How many variables the lanes of this model have room for."""
    return min(size for size in _CAPACITIES if size >= len(model.variables))


def indices_of(model: StructuralModel, names: Iterable[str]) -> np.ndarray:
    """The numbers by which kernels know these variables."""
    index_of = {name: index for index, name in enumerate(model.variables)}
    return np.array([index_of[name] for name in names], np.int64)


def starts_of(lengths: Iterable[int]) -> np.ndarray:
    """Where each of several joined lists begins, and then where the last one ends."""
    return np.cumsum([0, *lengths], dtype=np.int64)
