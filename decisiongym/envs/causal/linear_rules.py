"""Sampling a linear model under an arm's intervention."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.lanes import stored
from decisiongym.core.normal import fill_normal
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
    edge_cause: np.ndarray
    edge_effect: np.ndarray
    """The edges are in the causal order of their effects."""
    edge_weight: np.ndarray
    first_edge: np.ndarray
    """Where the edges into each variable begin."""
    edge_count: np.ndarray
    """How many there are."""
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
    values = lane.values[: len(params.order)]
    fill_normal(lane, values)  # A set variable takes its draw too, so that all arms meet the same noise.
    for variable in range(len(values)):
        values[variable] = params.intercepts[variable] + params.noise[variable] * values[variable]
    next_edge = int64(0)
    for entry in range(params.arm_start[arm], params.arm_start[arm + 1]):
        variable = params.arm_variable[entry]
        _follow_edges(params, values, next_edge, params.first_edge[variable])
        values[variable] = params.arm_value[entry]
        next_edge = params.first_edge[variable] + params.edge_count[variable]
    _follow_edges(params, values, next_edge, len(params.edge_weight))
    for reward in range(len(params.weights)):
        lane.rewards[reward] = params.reward_factor[reward] * values[params.reward_variable[reward]]
    return end_round(params, lane, arm, rewards)


@kernel
def _follow_edges(params: LinearParams, values: np.ndarray, first: int, stop: int) -> None:
    """Add each of these edges' causes to its effect. The indices are unsigned, so that no lookup tests their sign."""
    for edge in range(np.uint64(first), np.uint64(stop)):
        values[params.edge_effect[edge]] += params.edge_weight[edge] * values[params.edge_cause[edge]]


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
    edges = [(cause, effect) for effect in model.order for cause in model.parents[effect]]
    starts_by_rank = starts_of(len(model.parents[name]) for name in model.order)
    params = LinearParams(
        rounds=rounds,
        order=indices_of(model, model.order),
        intercepts=np.array(list(model.intercepts.values())),
        noise=np.array(list(model.noise.values())),
        edge_cause=indices_of(model, (cause for cause, _ in edges)).astype(np.uint64),
        edge_effect=indices_of(model, (effect for _, effect in edges)).astype(np.uint64),
        edge_weight=np.array([model.weights[effect][cause] for cause, effect in edges], np.float64),
        first_edge=starts_by_rank[[rank[name] for name in model.variables]],
        edge_count=np.array([len(parents) for parents in model.parents.values()], np.int64),
        arm_start=starts_of(len(arm) for arm in arms),
        arm_variable=indices_of(model, (name for name, _ in assignments)),
        arm_value=np.array([value for _, value in assignments], np.float64),
        reward_variable=indices_of(model, payoffs),
        reward_factor=np.concatenate(list(payoffs.values())),
        weights=weights,
        observed=indices_of(model, model.graph.nodes).astype(np.uint64),
        reward_noise=reward_noise,
    )
    lane = LinearLane.dtype(values=(capacity_for(model),))
    return Rules(lane, params, reset, step)
