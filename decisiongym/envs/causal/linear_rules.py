"""Sampling a linear model under an arm's intervention."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.lanes import stored
from decisiongym.core.normal import normal
from decisiongym.core.task import Rules
from decisiongym.envs.causal.arms import Arm
from decisiongym.envs.causal.linear import LinearModel
from decisiongym.envs.causal.rewards import Payoffs
from decisiongym.envs.causal.rules import NetworkLane, capacity_for, end_round, indices_of, reset, starts_of
from decisiongym.envs.causal.structure import MOST_VARIABLES


class LinearLane(NetworkLane):
    """The last sample of a linear model."""

    values: np.ndarray = stored(np.float64, MOST_VARIABLES)
    """The value of each variable. A smaller model gets a shorter array."""


class LinearParams(NamedTuple):
    """A model and its arms as flat arrays. ``ModelParams`` explains the fields that are not explained here.

    Lists of unequal lengths are joined into one array. List i then runs from ``*_start[i]`` to ``*_start[i + 1]``.
    """

    rounds: int
    order: np.ndarray
    intercepts: np.ndarray
    noise: np.ndarray
    """The standard deviation of each variable's own noise."""
    parent_start: np.ndarray
    parent: np.ndarray
    parent_weight: np.ndarray
    arm_start: np.ndarray
    arm_variable: np.ndarray
    """The variables that each arm sets, causes before effects."""
    arm_value: np.ndarray
    reward_variable: np.ndarray
    reward_factor: np.ndarray
    weights: np.ndarray
    observed: np.ndarray
    reward_noise: float


@kernel
def step(params: LinearParams, lane: LinearLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Draw every variable that the arm does not set, and pay the rewards."""
    arm = int64(actions[0])
    values = lane.values
    next_set = params.arm_start[arm]
    for variable in params.order:
        # A set variable takes its draw too, so that all arms meet the same noise.
        value = params.intercepts[variable] + params.noise[variable] * normal(lane)
        if next_set < params.arm_start[arm + 1] and params.arm_variable[next_set] == variable:
            value = params.arm_value[next_set]
            next_set += 1
        else:
            for entry in range(params.parent_start[variable], params.parent_start[variable + np.uint64(1)]):
                value += params.parent_weight[entry] * values[params.parent[entry]]
        values[variable] = value
    for reward in range(len(params.weights)):
        lane.rewards[reward] = params.reward_factor[reward] * values[params.reward_variable[reward]]
    return end_round(params, lane, arm, rewards)


def linear_rules(
    model: LinearModel,
    arms: Sequence[Arm],
    payoffs: Payoffs,
    weights: np.ndarray,
    rounds: int,
    reward_noise: float,
) -> Rules:
    """The kernels, with this model and these arms as their parameters."""
    rank = {name: place for place, name in enumerate(model.order)}
    assignments = [(name, arm[name]) for arm in arms for name in sorted(arm, key=rank.__getitem__)]
    rows = model.weights.values()
    # The indices are unsigned, so that no lookup tests for a negative one.
    params = LinearParams(
        rounds=rounds,
        order=indices_of(model, model.order).astype(np.uint64),
        intercepts=np.array(list(model.intercepts.values())),
        noise=np.array(list(model.noise.values())),
        parent_start=starts_of(len(row) for row in rows).astype(np.uint64),
        parent=indices_of(model, (parent for row in rows for parent in row)).astype(np.uint64),
        parent_weight=np.array([weight for row in rows for weight in row.values()], np.float64),
        arm_start=starts_of(len(arm) for arm in arms),
        arm_variable=indices_of(model, (name for name, _ in assignments)).astype(np.uint64),
        arm_value=np.array([value for _, value in assignments], np.float64),
        reward_variable=indices_of(model, payoffs),
        reward_factor=np.concatenate(list(payoffs.values())),
        weights=weights,
        observed=indices_of(model, model.graph.nodes).astype(np.uint64),
        reward_noise=reward_noise,
    )
    lane = LinearLane.dtype(values=(capacity_for(model),))
    return Rules(lane, params, reset, step)
