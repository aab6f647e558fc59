"""CooT's training data: episodes with each training partner, labelled by that partner's best response."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from decisiongym.agents.kitchen.responses import best_responses, seat_cooks, task_in_seat
from decisiongym.agents.kitchen.style import Style, style_records
from decisiongym.core.simulator import Buffers
from decisiongym.core.spaces import flatten_rows
from decisiongym.core.streams import derive_keys, derive_seed
from decisiongym.envs.kitchen.codes import ACTION_COUNT
from decisiongym.envs.kitchen.task import Kitchen
from decisiongym.episodes.loop import begin_episodes, play_episodes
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


def gather_dataset(task: Kitchen, form: str, episodes: int, detours: float, slips: float, seed: int) -> Dataset:
    """Play and label episodes with each partner of the task's pool, in each seat.

    Without detours and slips, a context would give its partner away by the agent's own actions. In play it does not.

    Args:
        task: The task, with its partners.
        form: The observation form to record.
        episodes: How many episodes each pairing gets.
        detours: The share of the episodes that the response to another partner plays.
        slips: The share of the actions that are random.
        seed: The seed of all the draws.
    """
    parts = [
        _gather_in_seat(task, seat, responses, form, episodes, detours, slips, derive_seed(seed, f"seat {seat}"))
        for seat, responses in best_responses(task).items()
    ]
    return Dataset(
        steps=np.concatenate([part.steps for part in parts]),
        labels=np.concatenate([part.labels for part in parts]),
    )


def _gather_in_seat(
    task: Kitchen, seat: int, responses: list[Style], form: str, episodes: int, detours: float, slips: float, seed: int
) -> Dataset:
    """Each episode has a lane, and two cooks share its seat: the expert gives the labels, and the actor plays."""
    generator = np.random.default_rng(seed)
    partners = np.arange(len(responses)).repeat(episodes)
    lanes = len(partners)
    episode_keys, cook_keys = derive_keys(seed, SEED_LABEL, 2 * lanes).reshape(2, lanes)
    simulator = make_simulator(task_in_seat(task, seat), lanes)
    start = begin_episodes(simulator, episode_keys, {"partner": partners})

    expert_styles = style_records(responses)[partners]
    is_detour = generator.random(lanes) < detours
    actor_styles = np.where(is_detour, generator.permutation(expert_styles), expert_styles)
    expert = seat_cooks(simulator, seat, expert_styles, cook_keys)
    actor = seat_cooks(simulator, seat, actor_styles, cook_keys)

    steps = np.zeros((lanes, task.horizon, row_length(task, form)), np.float16)
    labels = np.zeros((lanes, task.horizon), np.int64)

    def act(latest: Buffers) -> None:
        """Record all of the coming step but its reward. Every lane is at the same step."""
        step = simulator.states["steps"][0]
        labels[:, step] = expert.choose(latest.observation)
        actions = actor.choose(latest.observation)
        slipped = generator.random(lanes) < slips
        actions[slipped] = generator.integers(ACTION_COUNT, size=slipped.sum())
        observations = flatten_rows(task.forms[form].space, simulator.observe(form)[:, seat])
        steps[:, step] = step_rows(task, observations, actions, np.zeros(lanes))
        actor.submit(actions)

    for step, after in enumerate(play_episodes(simulator, start, act)):
        steps[:, step, REWARD] = scaled_rewards(task, after.reward[:, seat])

    shape = (len(responses), episodes, task.horizon)
    return Dataset(steps.reshape(*shape, -1), labels.reshape(shape))
