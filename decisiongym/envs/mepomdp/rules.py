"""The rules of every multi-environment POMDP: sample the model."""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, Lane, stored
from decisiongym.core.streams import below, uniform
from decisiongym.core.task import Rules
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.sampling import bisection_depth, cumulative_rows, draw_entry
from decisiongym.envs.common.tabular.sparse import row_of_entries

NO_REQUEST = 0


class ModelLane(Lane):
    """The state of one episode."""

    start: int = stored(np.int32)
    """The start that the episode began from."""
    state: int = stored(np.int32)
    symbol: int = stored(np.int32)
    """The latest observation."""
    action: int = stored(np.int32)
    """The latest action, for the views."""
    reward: float = stored(np.float64)
    """The latest reward, for the views."""
    request: int = stored(np.int32)
    """One more than the start that the next reset must take, or ``NO_REQUEST``."""


class SamplingParams(NamedTuple):
    """A model's starts (``initial_*``), transitions and emissions, each in the form that ``draw_entry`` takes."""

    horizon: int
    states: int
    no_symbol_yet: int
    """What is observed before the first action."""
    initial_start: np.ndarray
    initial_state: np.ndarray
    initial_cumulative: np.ndarray
    initial_depth: int
    transition_start: np.ndarray
    transition_state: np.ndarray
    transition_cumulative: np.ndarray
    transition_depth: int
    emission_start: np.ndarray
    emission_symbol: np.ndarray
    emission_cumulative: np.ndarray
    emission_depth: int
    rewards: np.ndarray
    """One for each of the model's outcomes."""
    reward_start: np.ndarray
    """Where each transition's rewards begin, one for each observation. Empty if each transition has just one."""


@kernel
def reset(params: SamplingParams, lane: ModelLane) -> None:
    """Take the requested start or a random one, and draw the first state from it."""
    random_start = below(lane, len(params.initial_start) - 1)
    lane.start = random_start if lane.request == NO_REQUEST else lane.request - 1
    lane.request = NO_REQUEST
    entry = draw_entry(params.initial_start, params.initial_cumulative, lane.start, params.initial_depth, uniform(lane))
    lane.state = params.initial_state[entry]
    lane.symbol = params.no_symbol_yet
    lane.action = 0
    lane.reward = 0.0


@kernel
def step(params: SamplingParams, lane: ModelLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Draw the next state and then the observation, and pay that outcome's reward."""
    lane.action = actions[0]
    first_row = lane.action * params.states

    row = first_row + lane.state
    transition = draw_entry(
        params.transition_start, params.transition_cumulative, row, params.transition_depth, uniform(lane)
    )
    lane.state = params.transition_state[transition]

    row = first_row + lane.state
    emission = draw_entry(params.emission_start, params.emission_cumulative, row, params.emission_depth, uniform(lane))
    lane.symbol = params.emission_symbol[emission]

    outcome = transition
    if len(params.reward_start):
        outcome = emission + np.uint64(params.reward_start[transition] - params.emission_start[row])
    lane.reward = params.rewards[outcome]
    rewards[0] = lane.reward
    return TERMINATED if lane.steps >= params.horizon else RUNNING


@kernel
def observe_symbol(params: SamplingParams, lane: ModelLane, out: np.ndarray) -> None:
    """The form ``symbol``."""
    out[0] = lane.symbol


@kernel
def observe_state(params: SamplingParams, lane: ModelLane, out: np.ndarray) -> None:
    """The form ``state``."""
    out[0] = lane.state


def rules_of(model: Model, horizon: int) -> Rules:
    """The kernels, with this model as their parameters."""
    params = SamplingParams(
        horizon=horizon,
        states=len(model.states),
        no_symbol_yet=len(model.observations),
        initial_start=model.starts.indptr,
        initial_state=model.starts.indices,
        initial_cumulative=cumulative_rows(model.starts),
        initial_depth=bisection_depth(model.starts),
        transition_start=model.transitions.indptr,
        transition_state=model.transitions.indices,
        transition_cumulative=cumulative_rows(model.transitions),
        transition_depth=bisection_depth(model.transitions),
        emission_start=model.emissions.indptr,
        emission_symbol=model.emissions.indices,
        emission_cumulative=cumulative_rows(model.emissions),
        emission_depth=bisection_depth(model.emissions),
        rewards=model.rewards,
        reward_start=_reward_starts(model),
    )
    return Rules(ModelLane.dtype(), params, reset, step)


def _reward_starts(model: Model) -> np.ndarray:
    if not model.rewards_by_observation:
        return np.zeros(0, np.int64)
    states = len(model.states)
    actions = row_of_entries(model.transitions) // states
    observation_counts = np.diff(model.emissions.indptr)[actions * states + model.transitions.indices]
    return np.cumsum(observation_counts, dtype=np.int64) - observation_counts
