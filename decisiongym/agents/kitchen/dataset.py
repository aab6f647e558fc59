"""CooT's training data: episodes with each training partner, labelled by that partner's best response."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from decisiongym.agents.kitchen.cook import Cook
from decisiongym.agents.kitchen.responses import alone_in, begin, best_responses
from decisiongym.agents.kitchen.style import Style, style_records
from decisiongym.core.simulator import STEP
from decisiongym.core.spaces import flatten_rows
from decisiongym.core.streams import derive_keys, derive_seed
from decisiongym.envs.kitchen.task import Kitchen


class Lessons(NamedTuple):
    """By pairing (a partner and a seat), episode and step. Each episode is held once: a context is indices."""

    steps: np.ndarray
    """What ``step_rows`` gives, in half precision."""
    labels: np.ndarray
    """The best response's action."""


def row_length(task: Kitchen, form: str) -> int:
    """Of what ``step_rows`` gives."""
    return spaces.flatdim(task.forms[form].space) + spaces.flatdim(task.action_space) + 1


def step_rows(task: Kitchen, observations: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    """Flat observations, each with the action taken and the reward, in soups of the best kind."""
    chosen = flatten_rows(task.action_space, actions)
    return np.hstack([observations, chosen, rewards[:, None] / np.abs(task.layout.values).max()], dtype=np.float32)


def gather_lessons(task: Kitchen, form: str, episodes: int, detours: float, slips: float, seed: int) -> Lessons:
    """``episodes`` for each pairing.

    In a share ``detours`` of them another partner's response plays, and a share ``slips`` of all actions is random.
    Otherwise a context would give its partner away by the agent's own actions, which it does not in play.
    """
    parts = [
        _in_seat(alone_in(task, seat), styles, form, episodes, detours, slips, derive_seed(seed, f"seat {seat}"))
        for seat, styles in best_responses(task).items()
    ]
    return Lessons(*map(np.concatenate, zip(*parts, strict=True)))


def _in_seat(
    task: Kitchen, styles: list[Style], form: str, episodes: int, detours: float, slips: float, seed: int
) -> Lessons:
    generator, seat, partners = np.random.default_rng(seed), task.options.seat, np.arange(len(styles)).repeat(episodes)
    lanes, space = len(partners), task.forms[form].space
    keys = derive_keys(seed, "lessons", 2 * lanes).reshape(2, lanes)
    simulator, teacher, player = begin(task, partners, keys[0]), Cook(task), Cook(task)
    teacher.styles = style_records(styles)[partners]
    player.styles = np.where(generator.random(lanes) < detours, generator.permutation(teacher.styles), teacher.styles)
    memories = [cook.initial_state(keys[1]) for cook in (teacher, player)]
    operations, never = np.full(lanes, STEP, np.uint8), np.zeros(lanes, bool)
    steps = np.zeros((lanes, task.horizon, row_length(task, form)), np.float16)
    labels = np.zeros((lanes, task.horizon), np.int64)
    for step in range(task.horizon):
        seen, shown = (
            simulator.observe("lossless")[:, seat].copy(),
            flatten_rows(space, simulator.observe(form)[:, seat]),
        )
        labels[:, step] = teacher.act(seen, memories[0], never, False)
        actions, slipped = player.act(seen, memories[1], never, False), generator.random(lanes) < slips
        actions[slipped] = generator.integers(spaces.flatdim(task.action_space), size=slipped.sum())
        simulator.actions[:, seat] = actions
        steps[:, step] = step_rows(task, shown, actions, simulator.advance(operations).reward[:, seat])
    return Lessons(*(part.reshape(len(styles), episodes, *part.shape[1:]) for part in (steps, labels)))
