"""CooT's training data: episodes with each training partner, labelled by that partner's best response."""

from typing import NamedTuple

import numpy as np

from decisiongym.agents.kitchen.cook import Cook, style_rows
from decisiongym.agents.kitchen.responses import best_responses, seated
from decisiongym.core.simulator import STEP
from decisiongym.core.spaces import flatten_rows
from decisiongym.core.streams import derive_keys
from decisiongym.envs.kitchen.task import Kitchen


class Lessons(NamedTuple):
    """Each episode is held once, by pairing, episode and step. A context is a few indices into them."""

    steps: np.ndarray
    """What ``step_rows`` gives, in half precision."""
    labels: np.ndarray
    """The best response's action."""


def step_rows(task: Kitchen, observations: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    """Flat observations, each with the action taken and the reward, in soups of the best kind."""
    chosen = flatten_rows(task.action_space, actions)
    return np.hstack([observations, chosen, rewards[:, None] / np.abs(task.layout.values).max()], dtype=np.float32)


def gather_lessons(task: Kitchen, form: str, episodes: int, detours: float, slips: float, seed: int) -> Lessons:
    """``episodes`` for each pairing.

    In a share ``detours`` of them another partner's response plays, and a share ``slips`` of all actions is random.
    Otherwise a context would give its partner away by the agent's own actions, which it does not in play.
    """
    responses, generator = best_responses(task), np.random.default_rng(seed)
    lanes = [pairing for pairing in responses for _ in range(episodes)]
    keys = derive_keys(seed, "lessons", 2 * len(lanes)).reshape(2, -1)
    simulator = seated(task.replace(observation="lossless"), lanes, keys[0])
    own, seats = simulator.controlled, np.array([pairing.seat for pairing in lanes])
    teacher, player = Cook(task), Cook(task)
    teacher.styles = np.repeat(style_rows(list(responses.values())), episodes)
    player.styles = teacher.styles.copy()
    for seat in np.unique(seats):
        strays = (seats == seat) & (generator.random(len(lanes)) < detours)
        player.styles[strays] = generator.choice(teacher.styles[seats == seat], strays.sum())
    memories = [cook.initial_state(keys[1]) for cook in (teacher, player)]
    operations, never = np.full(len(lanes), STEP, np.uint8), np.zeros(len(lanes), bool)
    space, rows, labels = task.forms[form].space, [], []
    for _ in range(task.horizon):
        seen, shown = simulator.observe("lossless")[own], flatten_rows(space, simulator.observe(form)[own])
        labels.append(teacher.act(seen, memories[0], never, False))
        actions, slipped = player.act(seen, memories[1], never, False), generator.random(len(lanes)) < slips
        actions[slipped] = generator.integers(task.action_space.n, size=slipped.sum())
        simulator.actions[own] = actions
        rows.append(step_rows(task, shown, actions, simulator.advance(operations).reward[own]).astype(np.float16))
    shape = (len(responses), episodes, task.horizon)
    return Lessons(np.stack(rows, axis=1).reshape(*shape, -1), np.stack(labels, axis=1).reshape(shape))
