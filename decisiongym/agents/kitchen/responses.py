"""The best scripted response to each partner, found by search over a cook's habits."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from decisiongym.agents.imitation.demonstrators import Demonstrator, with_training_partners
from decisiongym.agents.kitchen.cook import Cook
from decisiongym.agents.kitchen.style import JOBS, PLACES, ROUTES, Style, style_records
from decisiongym.core.options import values_of
from decisiongym.core.simulator import STEP, Simulator
from decisiongym.core.streams import derive_keys
from decisiongym.envs.kitchen.task import Kitchen
from decisiongym.wrappers.stack import make_simulator

# Habits that only pay together are searched together, in this order.
_WHERE = {"pot": ("any", "first", "last"), "counter": PLACES}
_STAGES = (_WHERE, {"job": JOBS, "route": ROUTES}, _WHERE)
_STEPS_PER_CANDIDATE = 19_200  # In each seat. They are shared out among the pool.
_EPISODES = (2, 24)  # The fewest and the most for a candidate with one partner.
_SHAPING = 0.25  # Credit for unfinished soups, which tells apart candidates that serve equally many.
_HABIT_COST = 0.02  # The share of the return that a habit must add, so that chance does not choose among equals.
_MOST_LANES = 4096


Responses = dict[int, list[Style]]
"""For each seat that the agent may be given, the response to each partner of the pool."""


def seats_of(task: Kitchen) -> list[int]:
    """Those that the agent may be given."""
    return list(range(task.seats)) if task.options.seat is None else [task.options.seat]


def alone_in(task: Kitchen, seat: int) -> Kitchen:
    """The task with one controlled seat, in the form that a cook reads."""
    return task.with_partners().replace(seat=seat, num_controlled=1, observation="lossless")


def begin(task: Kitchen, partners: np.ndarray, keys: np.ndarray) -> Simulator:
    """A simulator at the start of an episode, with these members of the pool in its lanes."""
    simulator, everyone = make_simulator(task, len(keys)), np.ones(len(keys), bool)
    simulator.reseed(keys, everyone)
    simulator.restart(everyone, None, {"partner": partners})
    return simulator


def mean_returns(
    task: Kitchen, seat: int, styles: Sequence[Sequence[Style]], episodes: int, purpose: str
) -> np.ndarray:
    """Of cooks of ``styles[i]`` with partner i. All meet the same random draws, so habits that change nothing tie."""
    task, keys = alone_in(task, seat), derive_keys(0, purpose, episodes)
    rows = np.array([style_records(tried) for tried in styles])
    partner, tried, episode = np.indices((*rows.shape, episodes)).reshape(3, -1)
    cooks, returns = Cook(task), np.zeros(len(partner))
    for lanes in np.array_split(np.arange(len(partner)), -(-len(partner) // _MOST_LANES)):
        simulator, memory = (
            begin(task, partner[lanes], keys[episode[lanes]]),
            cooks.initial_state(~keys[episode[lanes]]),
        )
        operations, never = np.full(len(lanes), STEP, np.uint8), np.zeros(len(lanes), bool)
        cooks.styles, seen = rows[partner[lanes], tried[lanes]], simulator.observe("lossless")
        for _ in range(task.horizon):
            simulator.actions[:, seat] = cooks.act(seen[:, seat].copy(), memory, never, False)
            seen, reward, *_ = simulator.advance(operations)
            returns[lanes] += reward[:, seat]
    return returns.reshape(*rows.shape, episodes).mean(axis=2)


def best_responses(task: Kitchen) -> Responses:
    """To the partners of the task's split. They are the same for every seed, and are remembered for default pools."""
    task = task.with_partners().replace(shaping=_SHAPING, event_rewards=None, task_weight=1.0)
    if task.given_partners():
        return {seat: _search(task, seat) for seat in seats_of(task)}
    key = (task.rules_digest, task.options.split, task.options.seat, len(task.pool))
    if key not in _found:
        _found[key] = {seat: _search(task, seat) for seat in seats_of(task)}
    return _found[key]


def _search(task: Kitchen, seat: int) -> list[Style]:
    best = [Style()] * len(task.pool)
    episodes = int(np.clip(_STEPS_PER_CANDIDATE // (len(best) * task.horizon), *_EPISODES))
    for number, stage in enumerate(_STAGES):
        changes: list[dict[str, Any]] = [
            dict(zip(stage, values, strict=True)) for values in itertools.product(*stage.values())
        ]
        tried = [[dataclasses.replace(style, **change) for change in changes] for style in best]
        habits = np.array([[_habits(style) for style in styles] for styles in tried])
        merit = mean_returns(task, seat, tried, episodes, f"stage {number}") * (1 - _HABIT_COST * habits)
        best = [styles[place] for styles, place in zip(tried, merit.argmax(axis=1), strict=True)]
    return best


def _habits(style: Style) -> int:
    return sum(value != getattr(Style, name) for name, value in values_of(style).items())


def demonstrators(task: Kitchen) -> list[Demonstrator]:
    """Each training partner's best response, for ``bc``."""
    return [
        Demonstrator(Cook(task, **values_of(style)), {"partner": partner, "seat": seat})
        for seat, styles in best_responses(with_training_partners(task)).items()
        for partner, style in enumerate(styles)
    ]


_found: dict[tuple[object, ...], Responses] = {}
