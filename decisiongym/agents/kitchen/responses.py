"""The best response to each partner: the teammate that was trained beside it, or a scripted cook found by search."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from decisiongym.agents.imitation.demonstrators import Demonstrator, with_training_partners
from decisiongym.agents.kitchen.cook import Cook
from decisiongym.agents.kitchen.style import JOBS, PLACES, ROUTES, Style, style_records
from decisiongym.core.options import values_of
from decisiongym.core.simulator import Simulator
from decisiongym.core.streams import derive_keys
from decisiongym.envs.kitchen.task import Kitchen
from decisiongym.episodes.loop import SeatedAgent, begin_episodes, play_episodes
from decisiongym.loading.frozen import FrozenPolicy
from decisiongym.loading.outside import AgentAdapter
from decisiongym.wrappers.stack import make_simulator

# Each stage of the search tries every combination of its settings. Those that only pay together share a stage.
_PLACES_STAGE = {"pot": ("any", "first", "last"), "counter": PLACES}
_WORK_STAGE = {"job": JOBS, "route": ROUTES}
_STAGES: tuple[Mapping[str, Sequence[str]], ...] = (_PLACES_STAGE, _WORK_STAGE, _PLACES_STAGE)

_STEPS_PER_CANDIDATE = 19_200  # In each seat. They are shared out among the pool.
_FEWEST_EPISODES = 2  # For one candidate with one partner.
_MOST_EPISODES = 24
_SHAPING = 0.25  # Credit for unfinished soups, which tells apart candidates that serve equally many.
_PREFERENCE_COST = 0.02  # The share of the return that a preference must add, so that chance does not pick one.
_MOST_LANES = 4096

Responses = dict[int, list[Style]]
"""For each seat that the agent may be given, the response to each partner of the pool."""

_responses_to_default_pools: dict[tuple[object, ...], Responses] = {}


def seats_of(task: Kitchen) -> list[int]:
    """Return the seats that the agent may be given."""
    return list(range(task.seats)) if task.options.seat is None else [task.options.seat]


def task_in_seat(task: Kitchen, seat: int, form: str) -> Kitchen:
    """Return the task with a partner beside this one controlled seat, in this observation form."""
    return task.with_partners().replace(seat=seat, num_controlled=1, observation=form)


def _seat_cooks(simulator: Simulator, seat: int, styles: np.ndarray, keys: np.ndarray) -> SeatedAgent:
    """Put a cook in one seat of every lane, each with its own ``StyleRecord`` and the key of its random stream."""
    cook = Cook(simulator.task)
    cook.styles = styles
    return SeatedAgent(AgentAdapter(cook), simulator, (slice(None), seat), cook.initial_state(keys))


def mean_returns(
    task: Kitchen, seat: int, styles: Sequence[Sequence[Style]], episodes: int, purpose: str
) -> np.ndarray:
    """Measure cooks beside each partner. All meet the same random draws, so styles that play alike tie.

    Args:
        task: The task, whose pool gives the partners.
        seat: The seat of the cooks that are measured.
        styles: For each partner, the same number of candidate styles.
        episodes: How many episodes each candidate plays.
        purpose: The label from which the episodes' keys are derived.

    Returns:
        The mean returns, as (partners, candidates).
    """
    task = task_in_seat(task, seat, Cook.observation)
    keys = derive_keys(0, purpose, episodes)
    records = np.array([style_records(candidates) for candidates in styles])
    shape = (*records.shape, episodes)
    partner, candidate, episode = np.indices(shape).reshape(3, -1)
    returns = np.zeros(len(partner))
    batches = math.ceil(len(returns) / _MOST_LANES)
    for batch in np.array_split(np.arange(len(returns)), batches):
        simulator = make_simulator(task, len(batch))
        episode_keys = keys[episode[batch]]
        start = begin_episodes(simulator, episode_keys, {"partner": partner[batch]})
        cooks = _seat_cooks(simulator, seat, records[partner[batch], candidate[batch]], ~episode_keys)
        for after in play_episodes(simulator, start, cooks.act):
            returns[batch] += after.reward[:, seat]
    return returns.reshape(shape).mean(axis=2)


def best_responses(task: Kitchen) -> Responses:
    """Return the best style found for each seat and each partner of the task's split.

    They are the same for every seed, and those to a default pool are searched for only once.
    """
    task = task.with_partners().replace(shaping=_SHAPING, event_rewards=None, task_weight=1.0)
    if task.given_partners():
        return _search_all_seats(task)
    key = (task.rules_digest, task.options.split, task.options.seat, len(task.pool))
    if key not in _responses_to_default_pools:
        _responses_to_default_pools[key] = _search_all_seats(task)
    return _responses_to_default_pools[key]


def response_agents(task: Kitchen) -> dict[int, Sequence[FrozenPolicy | Cook]]:
    """Return the agent to imitate beside each partner of the task's split, for each seat.

    These are the partners' own teammates, if all have one and they can act as one batch. Otherwise they are cooks.
    """
    teammates = [partner.teammate for partner in task.pool if partner.teammate is not None]
    if len(teammates) == len(task.pool) and len({(teammate.form, teammate.width) for teammate in teammates}) == 1:
        return {seat: [FrozenPolicy(task, teammate) for teammate in teammates] for seat in seats_of(task)}
    return {seat: [Cook(task, **values_of(style)) for style in styles] for seat, styles in best_responses(task).items()}


def demonstrators(task: Kitchen) -> list[Demonstrator]:
    """Return each training partner's best response, for ``bc``. Stored files name this function by its path."""
    found = []
    for seat, agents in response_agents(with_training_partners(task)).items():
        for partner, agent in enumerate(agents):
            found.append(Demonstrator(agent, {"partner": partner, "seat": seat}))
    return found


def _search_all_seats(task: Kitchen) -> Responses:
    return {seat: _search(task, seat) for seat in seats_of(task)}


def _search(task: Kitchen, seat: int) -> list[Style]:
    """Improve the response to each partner stage by stage, beginning with the cook that has no preferences."""
    best = [Style()] * len(task.pool)
    episodes = _STEPS_PER_CANDIDATE // (len(task.pool) * task.horizon)
    episodes = min(max(episodes, _FEWEST_EPISODES), _MOST_EPISODES)
    for number, stage in enumerate(_STAGES):
        candidates = [_variations(style, stage) for style in best]
        returns = mean_returns(task, seat, candidates, episodes, f"stage {number}")
        preferences = np.array([[_count_preferences(style) for style in styles] for styles in candidates])
        winners = (returns * (1 - _PREFERENCE_COST * preferences)).argmax(axis=1)
        best = [styles[winner] for styles, winner in zip(candidates, winners, strict=True)]
    return best


def _variations(style: Style, choices: Mapping[str, Sequence[str]]) -> list[Style]:
    """Return the style with every combination of these settings' values."""
    variations = []
    for values in itertools.product(*choices.values()):
        changes: dict[str, Any] = dict(zip(choices, values, strict=True))
        variations.append(dataclasses.replace(style, **changes))
    return variations


def _count_preferences(style: Style) -> int:
    defaults = values_of(Style())
    return sum(value != defaults[name] for name, value in values_of(style).items())
