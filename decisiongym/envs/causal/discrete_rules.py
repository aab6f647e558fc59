"""Sampling a discrete model under an arm's intervention."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.streams import uniform
from decisiongym.core.task import Rules
from decisiongym.envs.causal.arms import Arm
from decisiongym.envs.causal.model import Model
from decisiongym.envs.causal.rewards import Payoffs
from decisiongym.envs.causal.rules import NetworkLane, capacity_for, end_round, indices_of, reset, starts_of

_UNSET = -1


class NetworkParams(NamedTuple):
    """A model and its arms as flat arrays. ``ModelParams`` explains the fields that are not explained here.

    Lists of unequal lengths are joined into one array. List i then runs from ``*_start[i]`` to ``*_start[i + 1]``.
    """

    rounds: int
    order: np.ndarray
    sizes: np.ndarray
    """The number of states of each variable."""
    parent_start: np.ndarray
    parent: np.ndarray
    """The parents of each variable."""
    table_start: np.ndarray
    cumulative: np.ndarray
    """The table of each variable, with running sums along each row."""
    arm_start: np.ndarray
    arm_variable: np.ndarray
    """The variables that each arm sets."""
    arm_state: np.ndarray
    """The states that it sets them to."""
    reward_variable: np.ndarray
    reward_value: np.ndarray
    """What is paid, as (rewards, states)."""
    weights: np.ndarray
    observed: np.ndarray
    reward_noise: float


@kernel
def step(params: NetworkParams, lane: NetworkLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Draw every variable that the arm does not set, and pay the rewards."""
    arm = int64(actions[0])
    values = lane.values
    _intervene(params, values, arm)
    for variable in params.order:
        draw = uniform(lane)  # A set variable takes its draw too, so that all arms meet the same noise.
        if values[variable] == _UNSET:
            values[variable] = _sample_variable(params, values, variable, draw)
    for reward in range(len(params.weights)):
        state = values[params.reward_variable[reward]]
        lane.rewards[reward] = params.reward_value[reward, state]
    return end_round(params, lane, arm, rewards)


@kernel
def _intervene(params: NetworkParams, values: np.ndarray, arm: int) -> None:
    """Set the arm's variables, and mark all others as unset."""
    for variable in range(len(params.order)):
        values[variable] = _UNSET
    for entry in range(params.arm_start[arm], params.arm_start[arm + 1]):
        values[params.arm_variable[entry]] = params.arm_state[entry]


@kernel
def _sample_variable(params: NetworkParams, values: np.ndarray, variable: int, draw: float) -> int:
    """The state in which a uniform draw falls, in the row of the table that the parents' values select."""
    row = 0
    # The entries are unsigned, so that no lookup tests for a negative one.
    for entry in range(np.uint64(params.parent_start[variable]), np.uint64(params.parent_start[variable + 1])):
        parent = params.parent[entry]
        row = row * params.sizes[parent] + values[parent]
    row_start = params.table_start[variable] + row * params.sizes[variable]
    last_entry = row_start + params.sizes[variable] - 1
    state = 0
    for entry in range(np.uint64(row_start), np.uint64(last_entry)):
        state += params.cumulative[entry] <= draw  # Counting spares a branch that the processor could not predict.
    return state


def discrete_rules(
    model: Model,
    arms: Sequence[Arm],
    payoffs: Payoffs,
    weights: np.ndarray,
    rounds: int,
    reward_noise: float,
) -> Rules:
    """The kernels, with this model and these arms as their parameters."""
    running_sums = [table.cumsum(axis=-1) for table in model.tables.values()]
    arm_states = [model.state_index(name, state) for arm in arms for name, state in arm.items()]
    params = NetworkParams(
        rounds=rounds,
        order=indices_of(model, model.order),
        sizes=np.array([len(states) for states in model.states.values()], np.int64),
        parent_start=starts_of(len(parents) for parents in model.parents.values()),
        parent=indices_of(model, (parent for parents in model.parents.values() for parent in parents)),
        table_start=starts_of(table.size for table in running_sums),
        cumulative=np.concatenate([(table / table[..., -1:]).ravel() for table in running_sums]),
        arm_start=starts_of(len(arm) for arm in arms),
        arm_variable=indices_of(model, (name for arm in arms for name in arm)),
        arm_state=np.array(arm_states, np.int64),
        reward_variable=indices_of(model, payoffs),
        reward_value=_padded_rows(list(payoffs.values())),
        weights=weights,
        observed=indices_of(model, model.graph.nodes),
        reward_noise=reward_noise,
    )
    lane = NetworkLane.dtype(values=(capacity_for(model),))
    return Rules(lane, params, reset, step)


def _padded_rows(rows: Sequence[np.ndarray]) -> np.ndarray:
    padded = np.zeros((len(rows), max(len(row) for row in rows)))
    for index, row in enumerate(rows):
        padded[index, : len(row)] = row
    return padded
