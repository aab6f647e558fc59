"""The best scripted response to each partner, found by search over a cook's habits."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.agents.cloning.scripted import Demonstrator, with_training_partners
from decisiongym.agents.kitchen.cook import Cook, Style, style_rows
from decisiongym.agents.kitchen.habits import JOBS
from decisiongym.agents.kitchen.plan import PLACES, ROUTES
from decisiongym.core.options import values_of
from decisiongym.core.simulator import STEP, Simulator
from decisiongym.core.streams import derive_keys
from decisiongym.envs.kitchen.task import Kitchen
from decisiongym.wrappers.stack import make_simulator

# Habits that only pay together are searched together, in this order.
_WHERE = {"pot": ("any", "first", "last"), "counter": PLACES}
_STAGES = (_WHERE, {"job": JOBS, "route": ROUTES}, _WHERE)
_STEPS_PER_CANDIDATE, _FEWEST_EPISODES = 38_400, 2  # The steps are shared out among a pool's partners and seats.
_SHAPING = 0.25  # Credit for unfinished soups, which tells apart candidates that serve equally many.
_HABIT_COST = 0.02  # The share of the return that a habit must add, so that chance does not choose among equals.
_MOST_LANES = 4096


class Pairing(NamedTuple):
    """A partner, by its place in the pool, and the seat that is left to the agent."""

    partner: int
    seat: int


def pairings(task: Kitchen) -> list[Pairing]:
    """Every partner of the task's split, with each seat that the agent may be given."""
    seats = range(task.seats) if task.options.seat is None else [task.options.seat]
    return [Pairing(*pair) for pair in itertools.product(range(len(make_simulator(task).labels)), seats)]


def seated(task: Kitchen, lanes: Sequence[Pairing], keys: np.ndarray) -> Simulator:
    """A simulator at the start of an episode, with a lane for each pairing."""
    simulator, everyone = make_simulator(task, len(lanes), num_controlled=1), np.ones(len(lanes), bool)
    simulator.reseed(keys, everyone)
    simulator.restart(everyone, None, dict(zip(Pairing._fields, np.transpose(lanes), strict=True)))
    return simulator


def mean_returns(task: Kitchen, trials: Sequence[tuple[Pairing, Style]], episodes: int, purpose: str) -> np.ndarray:
    """Of a cook of each style in its pairing. All meet the same random draws, so equal habits tie exactly."""
    task, keys = task.replace(observation="lossless"), derive_keys(0, purpose, episodes)
    trial, episode = np.indices((len(trials), episodes)).reshape(2, -1)
    styles, returns = style_rows([style for _, style in trials]), np.zeros(len(trial))
    for lanes in np.array_split(np.arange(len(trial)), -(-len(trial) // _MOST_LANES)):
        simulator = seated(task, [trials[index][0] for index in trial[lanes]], keys[episode[lanes]])
        cooks, own = Cook(task), simulator.controlled
        cooks.styles, memory = styles[trial[lanes]], cooks.initial_state(~keys[episode[lanes]])
        operations, never = np.full(len(lanes), STEP, np.uint8), np.zeros(len(lanes), bool)
        seen = simulator.observe("lossless")
        for _ in range(task.horizon):
            simulator.actions[own] = cooks.act(seen[own], memory, never, False)
            seen, reward, *_ = simulator.advance(operations)
            returns[lanes] += reward[own]
    return returns.reshape(-1, episodes).mean(axis=1)


def best_responses(task: Kitchen) -> dict[Pairing, Style]:
    """For the partners of the task's split. It is the same for every seed, and is remembered for default pools."""
    options = {"shaping": _SHAPING, "event_rewards": None, "task_weight": 1.0, "episodes_per_partner": 1}
    if task.options.partners not in (None, "default"):
        return _search(task.replace(**options))
    shared = {name: getattr(task.options, name) for name in ("cooking", "horizon", "split", "seat")}
    return _search_defaults(task.layout, partners="default", **options, **shared)


@functools.lru_cache(maxsize=16)
def _search_defaults(layout: object, **options: object) -> dict[Pairing, Style]:
    return _search(Kitchen(layout=layout, **options))


def _search(task: Kitchen) -> dict[Pairing, Style]:
    best = dict.fromkeys(pairings(task), Style())
    episodes = max(_STEPS_PER_CANDIDATE // (len(best) * task.horizon), _FEWEST_EPISODES)
    for number, stage in enumerate(_STAGES):
        trials = [(pairing, style) for pairing in best for style in _variations(best[pairing], stage)]
        habits = np.array(
            [sum(value != getattr(Style, name) for name, value in values_of(style).items()) for _, style in trials]
        )
        merit = (mean_returns(task, trials, episodes, f"stage {number}") * (1 - _HABIT_COST * habits)).reshape(
            len(best), -1
        )
        best = dict(trials[row * merit.shape[1] + column] for row, column in enumerate(merit.argmax(axis=1)))
    return best


def _variations(style: Style, stage: dict[str, tuple[str, ...]]) -> Iterator[Style]:
    for values in itertools.product(*stage.values()):
        yield dataclasses.replace(style, **dict(zip(stage, values, strict=True)))


def demonstrators(task: Kitchen) -> list[Demonstrator]:
    """Each training partner's best response, for ``bc``."""
    responses = best_responses(with_training_partners(task))
    return [Demonstrator(Cook(task, **values_of(style)), pairing._asdict()) for pairing, style in responses.items()]
