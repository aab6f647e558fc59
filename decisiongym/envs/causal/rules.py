"""The rules of the causal bandit: sample the model under the arm's intervention."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, stored
from decisiongym.core.streams import uniform
from decisiongym.core.task import Rules
from decisiongym.envs.causal.model import MOST_VARIABLES, Model, State
from decisiongym.envs.common.bandit import BanditLane, observe_last_round

_CAPACITIES = (16, 128, MOST_VARIABLES)  # The numbers of variables that a lane has room for. Each is compiled apart.
_UNSET = -1


class NetworkLane(BanditLane):
    """The last sample of the model."""

    values: np.ndarray = stored(np.int32, MOST_VARIABLES)
    """The index of each variable's state. A smaller model gets a shorter array."""


class NetworkParams(NamedTuple):
    """A model and its arms as flat arrays, with the variables numbered as in the model.

    Lists of unequal lengths are joined into one array. List i then runs from ``*_start[i]`` to ``*_start[i + 1]``.
    """

    rounds: int
    order: np.ndarray
    """The variables, causes before effects."""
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
    """The weight of each reward in the scalar reward."""
    observed: np.ndarray
    """The variables that are not hidden."""


@kernel
def reset(params: NetworkParams, lane: NetworkLane) -> None:
    """Begin with no arm played, and all variables and rewards at 0."""
    arms = len(params.arm_start) - 1
    lane.arm = arms
    lane.choice = arms
    for variable in range(len(params.order)):
        lane.values[variable] = 0
    for reward in range(len(params.weights)):
        lane.rewards[reward] = 0.0


@kernel
def pull(params: NetworkParams, lane: NetworkLane, arm: int) -> int:
    """Sample the model under the arm's intervention, note the rewards in the lane, and return its status."""
    values = lane.values
    lane.arm = arm
    lane.choice = arm
    _intervene(params, values, arm)
    for variable in params.order:
        draw = uniform(lane)  # A set variable takes its draw too, so that all arms meet the same noise.
        if values[variable] == _UNSET:
            values[variable] = _sample_variable(params, values, variable, draw)
    for reward in range(len(params.weights)):
        state = values[params.reward_variable[reward]]
        lane.rewards[reward] = params.reward_value[reward, state]
    return TERMINATED if lane.steps >= params.rounds else RUNNING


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


@kernel
def step_with_scalar_reward(params: NetworkParams, lane: NetworkLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Pull the arm, and pay the weighted sum of the rewards."""
    status = pull(params, lane, int64(actions[0]))
    for reward in range(len(params.weights)):
        rewards[0] += params.weights[reward] * lane.rewards[reward]
    return status


@kernel
def step_with_vector_reward(params: NetworkParams, lane: NetworkLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Pull the arm, and pay each reward on its own."""
    status = pull(params, lane, int64(actions[0]))
    for reward in range(len(params.weights)):
        rewards[0, reward] = lane.rewards[reward]
    return status


@kernel
def observe_sample(params: NetworkParams, lane: NetworkLane, out: np.ndarray) -> None:
    """Show the last round, and the observed variables."""
    observe_last_round(lane, out)
    for place in range(len(params.observed)):
        out[0].variables[place] = lane.values[params.observed[place]]


@kernel
def observe_state(params: NetworkParams, lane: NetworkLane, out: np.ndarray) -> None:
    """Show the last round, and all variables, the hidden ones too."""
    observe_last_round(lane, out)
    for variable in range(len(params.order)):
        out[0].variables[variable] = lane.values[variable]


def rules_of(
    model: Model,
    arms: Sequence[Mapping[str, State]],
    payoffs: Mapping[str, np.ndarray],
    weights: np.ndarray,
    rounds: int,
    vector_reward: bool,
) -> Rules:
    """The kernels, with this model and these arms as their parameters.

    ``payoffs`` has what each state of each reward variable pays.
    """
    index_of = {name: index for index, name in enumerate(model.variables)}

    def indices(names: Iterable[str]) -> np.ndarray:
        return np.array([index_of[name] for name in names], np.int64)

    running_sums = [table.cumsum(axis=-1) for table in model.tables.values()]
    arm_states = [model.state_index(name, state) for arm in arms for name, state in arm.items()]
    params = NetworkParams(
        rounds=rounds,
        order=indices(model.order),
        sizes=np.array([len(states) for states in model.states.values()], np.int64),
        parent_start=_starts(len(parents) for parents in model.parents.values()),
        parent=indices(parent for parents in model.parents.values() for parent in parents),
        table_start=_starts(table.size for table in running_sums),
        cumulative=np.concatenate([(table / table[..., -1:]).ravel() for table in running_sums]),
        arm_start=_starts(len(arm) for arm in arms),
        arm_variable=indices(name for arm in arms for name in arm),
        arm_state=np.array(arm_states, np.int64),
        reward_variable=indices(payoffs),
        reward_value=_padded_rows(list(payoffs.values())),
        weights=weights,
        observed=indices(model.graph.nodes),
    )
    capacity = min(size for size in _CAPACITIES if size >= len(model.variables))
    step = step_with_vector_reward if vector_reward else step_with_scalar_reward
    return Rules(NetworkLane.dtype(values=(capacity,)), params, reset, step)


def _starts(lengths: Iterable[int]) -> np.ndarray:
    """Where each of several joined lists begins, and then where the last one ends."""
    return np.cumsum([0, *lengths], dtype=np.int64)


def _padded_rows(rows: Sequence[np.ndarray]) -> np.ndarray:
    padded = np.zeros((len(rows), max(len(row) for row in rows)))
    for index, row in enumerate(rows):
        padded[index, : len(row)] = row
    return padded
