"""The rules of both tasks: sample the model, and pay the weighted sum of the reward vector.

A contest is the case in which the weights are the margins over the rival, and any step may end the episode.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, Lane, stored
from decisiongym.core.streams import uniform
from decisiongym.core.task import Rules
from decisiongym.envs.common.tabular.sampling import bisection_depth, cumulative_rows, draw_entry
from decisiongym.envs.objectives.model import Model


class ObjectivesLane(Lane):
    """The state of one episode. Its arrays have one entry for each objective."""

    state: int = stored(np.int32)
    weights_given: int = stored(np.int32)
    """1 if a reset option has written the next episode's weights."""
    weights: np.ndarray = stored(np.float64, 0)
    vector_reward: np.ndarray = stored(np.float64, 0)
    """What the latest step paid."""


class ObjectivesParams(NamedTuple):
    """A model's start (``initial_*``) and outcomes, in the form that ``draw_entry`` takes, and the task's options."""

    states: int
    actions: int
    initial_start: np.ndarray
    initial_state: np.ndarray
    initial_cumulative: np.ndarray
    initial_depth: int
    outcome_start: np.ndarray
    outcome_state: np.ndarray
    outcome_cumulative: np.ndarray
    outcome_depth: int
    outcome_rewards: np.ndarray
    outcome_ends: np.ndarray
    weights: np.ndarray
    """The weights of every episode. Empty if each reset draws its own."""
    restart: float
    """The chance that a step ends the episode, whatever its outcome."""


@kernel
def reset(params: ObjectivesParams, lane: ObjectivesLane) -> None:
    """Draw the first state, and the weights unless they are given."""
    entry = draw_entry(params.initial_start, params.initial_cumulative, 0, params.initial_depth, uniform(lane))
    lane.state = params.initial_state[entry]
    for objective in range(len(lane.weights)):
        lane.vector_reward[objective] = 0.0
    if lane.weights_given:
        lane.weights_given = 0
    elif len(params.weights):
        for objective in range(len(lane.weights)):
            lane.weights[objective] = params.weights[objective]
    else:
        _draw_weights(lane)


@kernel
def _draw_weights(lane: ObjectivesLane) -> None:
    """Exponential draws, divided by their sum, are uniform on the simplex."""
    total = 0.0
    for objective in range(len(lane.weights)):
        lane.weights[objective] = -np.log(1 - uniform(lane))
        total += lane.weights[objective]
    for objective in range(len(lane.weights)):
        lane.weights[objective] /= total


@kernel
def move(params: ObjectivesParams, lane: ObjectivesLane, action: int) -> int:
    """Draw the action's outcome, and return the lane's status. An ending that leads to no state leaves the last."""
    row = lane.state * params.actions + action
    outcome = draw_entry(params.outcome_start, params.outcome_cumulative, row, params.outcome_depth, uniform(lane))
    if params.outcome_state[outcome] < params.states:
        lane.state = params.outcome_state[outcome]
    for objective in range(len(lane.weights)):
        lane.vector_reward[objective] = params.outcome_rewards[outcome, objective]
    restarts = params.restart > 0 and uniform(lane) < params.restart
    return TERMINATED if restarts or params.outcome_ends[outcome] else RUNNING


@kernel
def step(params: ObjectivesParams, lane: ObjectivesLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Move, and pay the weighted sum."""
    status = move(params, lane, actions[0])
    utility = 0.0
    for objective in range(len(lane.weights)):
        utility += lane.weights[objective] * lane.vector_reward[objective]
    rewards[0] = utility
    return status


@kernel
def step_with_vector(params: ObjectivesParams, lane: ObjectivesLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Move, and pay the vector."""
    status = move(params, lane, actions[0])
    for objective in range(len(lane.weights)):
        rewards[0, objective] = lane.vector_reward[objective]
    return status


@kernel
def observe_state(params: ObjectivesParams, lane: ObjectivesLane, out: np.ndarray) -> None:
    """Write the state alone."""
    out[0] = lane.state


@kernel
def observe_with_weights(params: ObjectivesParams, lane: ObjectivesLane, out: np.ndarray) -> None:
    """Write the state and the weights."""
    out[0].state = lane.state
    for objective in range(len(lane.weights)):
        out[0].weights[objective] = lane.weights[objective]


@kernel
def observe_with_steps(params: ObjectivesParams, lane: ObjectivesLane, out: np.ndarray) -> None:
    """Write the state, the weights and the number of steps taken."""
    observe_with_weights(params, lane, out)
    out[0].steps[0] = lane.steps


def rules_of(model: Model, weights: np.ndarray | None, restart: float, vector_reward: bool) -> Rules:
    """The kernels, with this model as their parameters. With no ``weights``, each reset draws them."""
    start = csr_array(model.start[None])
    params = ObjectivesParams(
        states=model.state_count,
        actions=model.action_count,
        initial_start=start.indptr,
        initial_state=start.indices,
        initial_cumulative=cumulative_rows(start),
        initial_depth=bisection_depth(start),
        outcome_start=model.outcomes.indptr,
        outcome_state=model.outcomes.indices,
        outcome_cumulative=cumulative_rows(model.outcomes),
        outcome_depth=bisection_depth(model.outcomes),
        outcome_rewards=model.rewards,
        outcome_ends=model.ends,
        weights=np.zeros(0) if weights is None else weights,
        restart=restart,
    )
    shape = (len(model.objectives),)
    lane = ObjectivesLane.dtype(weights=shape, vector_reward=shape)
    return Rules(lane, params, reset, step_with_vector if vector_reward else step)
