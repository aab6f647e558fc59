"""CooT's training data: episodes with each training partner, labelled by that partner's best response."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from decisiongym.agents.kitchen.responses import response_agents, task_in_seat
from decisiongym.core.simulator import Buffers
from decisiongym.core.spaces import flatten_rows
from decisiongym.core.streams import derive_keys, derive_seed
from decisiongym.envs.kitchen.codes import ACTION_COUNT
from decisiongym.envs.kitchen.task import Kitchen
from decisiongym.episodes.loop import begin_episodes, play_episodes
from decisiongym.loading.seat_policies import StyledPolicy
from decisiongym.wrappers.stack import make_simulator

SEED_LABEL = "lessons"
"""The label from which the dataset's seeds are derived. Another would give other results for the same seed."""

REWARD = -1
"""Where the reward stands in a step's row."""


class Dataset(NamedTuple):
    """Steps by pairing, episode and time. A pairing is a partner and a seat.

    Each episode is held once, and training makes its contexts by indexing.
    """

    steps: np.ndarray
    """Each step's row, as ``step_rows`` gives it, in half precision."""
    labels: np.ndarray
    """The best response's action in each step."""


def row_length(task: Kitchen, form: str) -> int:
    """Return the length of the rows that ``step_rows`` gives for observations of this form."""
    return spaces.flatdim(task.forms[form].space) + ACTION_COUNT + 1


def step_rows(task: Kitchen, observations: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    """Return one row for each step: its flat observation, its action one-hot, and its scaled reward."""
    one_hot_actions = flatten_rows(task.action_space, actions)
    return np.hstack([observations, one_hot_actions, scaled_rewards(task, rewards)[:, None]], dtype=np.float32)


def scaled_rewards(task: Kitchen, rewards: np.ndarray) -> np.ndarray:
    """Return rewards in units of the most valuable soup."""
    return (rewards / np.abs(task.layout.values).max()).astype(np.float32)


def gather_dataset(
    task: Kitchen, form: str, episodes: int, detours: float, slips: float | Sequence[float], seed: int
) -> Dataset:
    """Play and label episodes with each partner of the task's pool, in each seat.

    Without detours and slips, a context would give its partner away by the agent's own actions. In play it does not.

    Args:
        task: The task, with its partners.
        form: The observation form to record.
        episodes: How many episodes each pairing gets.
        detours: The share of the episodes that the response to another partner plays.
        slips: The share of the actions that are random, or several shares that a pairing's episodes take in turn.
        seed: The seed of all the draws.
    """
    slips_by_episode = np.resize(slips, episodes)
    parts = [
        _gather_in_seat(task, seat, responses, form, detours, slips_by_episode, derive_seed(seed, f"seat {seat}"))
        for seat, responses in response_agents(task).items()
    ]
    return Dataset(
        steps=np.concatenate([part.steps for part in parts]),
        labels=np.concatenate([part.labels for part in parts]),
    )


class _ResponseBatch:
    """Plays one episode in each lane, with the response that ``response_by_lane`` names."""

    def __init__(self, responses: Sequence[StyledPolicy], response_by_lane: np.ndarray, keys: np.ndarray) -> None:
        self._agent = responses[0]
        self._styles = np.concatenate([response.styles for response in responses])
        self._response_by_lane = response_by_lane
        self._memory = self._agent.initial_state(keys)

    def choose(self, observations: np.ndarray, step: int) -> np.ndarray:
        """Return each lane's action."""
        actions = np.zeros(len(observations), np.int64)
        starts = np.full(len(observations), step == 0)
        self._agent.act_in_styles(self._styles, self._response_by_lane, observations, self._memory, starts, actions)
        return actions


def _gather_in_seat(
    task: Kitchen,
    seat: int,
    responses: Sequence[StyledPolicy],
    form: str,
    detours: float,
    slips_by_episode: np.ndarray,
    seed: int,
) -> Dataset:
    """Each episode has a lane, and two responses share its seat: the expert gives the labels, and the actor plays."""
    generator = np.random.default_rng(seed)
    episodes = len(slips_by_episode)
    partners = np.arange(len(responses)).repeat(episodes)
    slips = np.tile(slips_by_episode, len(responses))
    lanes = len(partners)
    episode_keys, response_keys = derive_keys(seed, SEED_LABEL, 2 * lanes).reshape(2, lanes)
    simulator = make_simulator(task_in_seat(task, seat, responses[0].observation), lanes)
    start = begin_episodes(simulator, episode_keys, {"partner": partners})

    is_detour = generator.random(lanes) < detours
    expert = _ResponseBatch(responses, partners, response_keys)
    actor = _ResponseBatch(responses, np.where(is_detour, generator.permutation(partners), partners), response_keys)

    steps = np.zeros((lanes, task.horizon, row_length(task, form)), np.float16)
    labels = np.zeros((lanes, task.horizon), np.int64)

    def act(latest: Buffers) -> None:
        """Record all of the coming step but its reward. Every lane is at the same step."""
        step = simulator.states["steps"][0]
        seen = np.ascontiguousarray(latest.observation[:, seat])
        labels[:, step] = expert.choose(seen, step)
        actions = actor.choose(seen, step)
        slipped = generator.random(lanes) < slips
        actions[slipped] = generator.integers(ACTION_COUNT, size=slipped.sum())
        observations = flatten_rows(task.forms[form].space, simulator.observe(form)[:, seat])
        steps[:, step] = step_rows(task, observations, actions, np.zeros(lanes))
        simulator.actions[:, seat] = actions

    for step, after in enumerate(play_episodes(simulator, start, act)):
        steps[:, step, REWARD] = scaled_rewards(task, after.reward[:, seat])

    shape = (len(responses), episodes, task.horizon)
    return Dataset(steps.reshape(*shape, -1), labels.reshape(shape))
