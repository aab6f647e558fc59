"""The rules of the causal bandit: sample the model under the arm's intervention."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, lane_type
from decisiongym.core.streams import uniform
from decisiongym.core.task import Rules
from decisiongym.envs.causal.model import MOST_VARIABLES, Model
from decisiongym.envs.causal.task import COMMON_FIELDS

_CAPACITIES = (16, 128, MOST_VARIABLES)  # Few, since each size is compiled apart.
_UNSET = -1


class NetworkParams(NamedTuple):
    """Variables are numbered as in the model. Each ``*_start`` array says where one's entries begin."""

    rounds: int
    order: np.ndarray
    sizes: np.ndarray
    parent_start: np.ndarray
    parent: np.ndarray
    table_start: np.ndarray
    cumulative: np.ndarray
    arm_start: np.ndarray
    arm_variable: np.ndarray
    arm_state: np.ndarray
    reward_variable: np.ndarray
    reward_value: np.ndarray
    """By reward and state."""
    weights: np.ndarray
    observed: np.ndarray


@kernel
def reset(params: NetworkParams, lane: Any) -> None:
    lane.arm = lane.choice = len(params.arm_start) - 1
    for variable in range(len(params.order)):
        lane.values[variable] = 0
    for reward in range(len(params.weights)):
        lane.rewards[reward] = 0.0


@kernel
def sample(params: NetworkParams, lane: Any, arm: int) -> int:
    """A set variable takes its draw too, so that arms meet the same noise."""
    values = lane.values
    lane.arm = lane.choice = arm
    for variable in range(len(params.order)):
        values[variable] = _UNSET
    for entry in range(params.arm_start[arm], params.arm_start[arm + 1]):
        values[params.arm_variable[entry]] = params.arm_state[entry]
    for variable in params.order:
        draw = uniform(lane)
        if values[variable] == _UNSET:
            row = state = 0
            for entry in range(params.parent_start[variable], params.parent_start[variable + 1]):
                row = row * params.sizes[params.parent[entry]] + values[params.parent[entry]]
            first = params.table_start[variable] + row * params.sizes[variable]
            for entry in range(first, first + params.sizes[variable] - 1):
                state += params.cumulative[entry] <= draw
            values[variable] = state
    for reward in range(len(params.weights)):
        lane.rewards[reward] = params.reward_value[reward, values[params.reward_variable[reward]]]
    return TERMINATED if lane.steps >= params.rounds else RUNNING


@kernel
def step_with_scalar_reward(params: NetworkParams, lane: Any, actions: np.ndarray, rewards: np.ndarray) -> int:
    status = sample(params, lane, int64(actions[0]))
    for reward in range(len(params.weights)):
        rewards[0] += params.weights[reward] * lane.rewards[reward]
    return status


@kernel
def step_with_vector_reward(params: NetworkParams, lane: Any, actions: np.ndarray, rewards: np.ndarray) -> int:
    status = sample(params, lane, int64(actions[0]))
    for reward in range(len(params.weights)):
        rewards[0, reward] = lane.rewards[reward]
    return status


@kernel
def observe_last_round(params: Any, lane: Any, out: np.ndarray) -> None:
    """The part that every bandit shows."""
    out[0].arm = lane.arm
    for reward in range(len(out[0].rewards)):
        out[0].rewards[reward] = lane.rewards[reward]


@kernel
def observe_sample(params: NetworkParams, lane: Any, out: np.ndarray) -> None:
    observe_last_round(params, lane, out)
    for place in range(len(params.observed)):
        out[0].variables[place] = lane.values[params.observed[place]]


@kernel
def observe_state(params: NetworkParams, lane: Any, out: np.ndarray) -> None:
    observe_last_round(params, lane, out)
    for variable in range(len(params.order)):
        out[0].variables[variable] = lane.values[variable]


def rules_of(
    model: Model,
    arms: Sequence[Mapping[str, Any]],
    values: Mapping[str, np.ndarray],
    weights: np.ndarray,
    rounds: int,
    vector_reward: bool,
) -> Rules:
    """The kernels, with this model and these arms as their parameters."""
    number = {name: index for index, name in enumerate(model.variables)}

    def numbered(names: Any) -> np.ndarray:
        return np.array([number[name] for name in names], np.int64)

    def starts(lengths: Any) -> np.ndarray:
        return np.cumsum([0, *lengths], dtype=np.int64)

    reward_value = np.zeros((len(values), max(map(len, values.values()))))
    for row, own in zip(reward_value, values.values(), strict=True):
        row[: len(own)] = own
    running = [table.cumsum(axis=-1) for table in model.tables.values()]
    params = NetworkParams(
        rounds=rounds,
        order=numbered(model.order),
        sizes=np.array([len(states) for states in model.states.values()], np.int64),
        parent_start=starts(map(len, model.parents.values())),
        parent=numbered(parent for own in model.parents.values() for parent in own),
        table_start=starts(table.size for table in running),
        cumulative=np.concatenate([(table / table[..., -1:]).ravel() for table in running]),
        arm_start=starts(map(len, arms)),
        arm_variable=numbered(name for arm in arms for name in arm),
        arm_state=np.array([model.state_index(*setting) for arm in arms for setting in arm.items()], np.int64),
        reward_variable=numbered(values),
        reward_value=reward_value,
        weights=weights,
        observed=numbered(model.graph.nodes),
    )
    capacity = next(size for size in _CAPACITIES if size >= len(number))
    lane = lane_type(*COMMON_FIELDS, ("values", np.int32, (capacity,)))
    return Rules(lane, params, reset, step_with_vector_reward if vector_reward else step_with_scalar_reward)
