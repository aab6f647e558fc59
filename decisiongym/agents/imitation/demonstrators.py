"""Demonstrations played by agents, on the training split."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from decisiongym.agents.common.random_agent import RandomAgent
from decisiongym.core.agent import Agent
from decisiongym.core.demonstrations import Demonstrations, Episode
from decisiongym.core.errors import InputError
from decisiongym.core.importing import load_object
from decisiongym.core.partner import Partner, is_saved_agent, parse_partner, parse_pools, pool_of
from decisiongym.core.records import digest
from decisiongym.core.simulator import STEP, Simulator
from decisiongym.core.spaces import export
from decisiongym.core.streams import derive_keys, derive_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.loading.outside import agent_of
from decisiongym.wrappers.partner_slot import form_for
from decisiongym.wrappers.stack import make_simulator

T = TypeVar("T", bound=Task)

_MOST_LANES = 512
_MOST_KEPT, _MOST_KEPT_BYTES = 4, 512 * 2**20

_recent: dict[str, Demonstrations] = {}


class Demonstrator(NamedTuple):
    """An agent that shows how it is done."""

    agent: Any
    options: Mapping[str, Any] | None = None
    """Reset options for its episodes, such as the ``partner`` and the ``seat`` that it suits."""


def demonstrate(
    task: Task, given: Any, episodes: int, seed: int, forms: Sequence[str], slips: float = 0.0
) -> Demonstrations:
    """Episodes shared out among the demonstrators. In a team, each plays with the task's training partners.

    ``given`` is a pool of agents, None for the training partners themselves, or the import path of a function that
    gives a task's ``Demonstrator``s. The result may be shared with other callers, so leave its arrays as they are.
    """
    task = with_training_partners(task)
    pool, partners = _pool(task, given), task.pool if isinstance(task, TeamTask) else []
    if not all(entry.is_scripted for entry in [*partners, *([] if isinstance(pool, str) else pool)]):
        return _demonstrate(task, pool, episodes, seed, forms, slips)
    # Agents of one seed often ask for the same episodes, which may take longer to play than to learn.
    key = digest([task.identity(), pool, episodes, seed, forms, slips])
    _recent[key] = played = _recent.pop(key, None) or _demonstrate(task, pool, episodes, seed, forms, slips)
    while len(_recent) > _MOST_KEPT or sum(map(_size, _recent.values())) > _MOST_KEPT_BYTES:
        del _recent[next(iter(_recent))]
    return played


def _size(demonstrations: Demonstrations) -> int:
    return sum(rows.nbytes for episode in demonstrations.episodes for rows in episode.observations.values())


def _demonstrate(
    task: Task, pool: str | list[Partner], episodes: int, seed: int, forms: Sequence[str], slips: float
) -> Demonstrations:
    demonstrators, played = _demonstrators(task, pool), list[Episode]()
    np.random.default_rng(seed).shuffle(demonstrators)  # With few episodes, the first are not always the ones to play.
    for place, demonstrator in enumerate(demonstrators):
        share = len(range(place, episodes, len(demonstrators)))
        for first in range(0, share, _MOST_LANES):
            simulator = make_simulator(task, min(share - first, _MOST_LANES))
            played += _play(simulator, demonstrator, derive_seed(seed, f"{place} {first}"), forms, slips)
    return Demonstrations.of(task, played, "scripted demonstrators")


def with_training_partners(task: T) -> T:
    """The training split; in a team, with the default partners unless the task names others."""
    task = task.replace(split="train")
    return task.with_partners() if isinstance(task, TeamTask) else task


def _pool(task: Task, given: Any) -> str | list[Partner]:
    """The demonstrators' entries, or the import path of a function."""
    if isinstance(given, str) and ":" in given and not is_saved_agent(given) and inspect.isfunction(load_object(given)):
        return given
    if isinstance(task, TeamTask):
        return task.pool if given is None else pool_of(parse_pools(given), "train", task.default_partners)
    if given is None:
        raise InputError(f"{task.name} has no partners to imitate: give the setting demonstrations, or demonstrators")
    return [parse_partner(entry) for entry in (given if isinstance(given, list | tuple) else [given])]


def _demonstrators(task: Task, pool: str | list[Partner]) -> list[Demonstrator]:
    if isinstance(pool, str):
        return list(load_object(pool)(task))
    demonstrators = []
    for entry in pool:
        try:
            agent = agent_of(entry, task)
        except InputError as error:
            raise InputError(f"the demonstrator {entry.label!r}: {error}") from None
        if isinstance(agent, Agent) and agent.learns_without_seed and isinstance(entry.source, str):
            agent.learn()  # A solver.
        demonstrators.append(Demonstrator(agent))
    return demonstrators


def _play(
    simulator: Simulator, demonstrator: Demonstrator, seed: int, forms: Sequence[str], slips: float
) -> Iterator[Episode]:
    task, lanes, (agent, options) = simulator.task, simulator.lanes, demonstrator
    form, generator = form_for(agent, task), np.random.default_rng(seed)
    running = np.ones(lanes, bool)
    simulator.reseed(derive_keys(seed, "episodes", lanes), running)
    simulator.restart(running, None, options)
    shown, slipper = simulator.controlled.copy(), RandomAgent(task, seed)
    keys = derive_keys(seed, "demonstrator", shown.sum())
    memory = agent.initial_state(keys) if hasattr(agent, "initial_state") else None
    slip_memory, actions, rewards = slipper.initial_state(~keys), list[np.ndarray](), list[np.ndarray]()
    observations = {name: [simulator.observe(name).copy()] for name in forms}
    while running.any():
        seen, first = simulator.observe(form)[shown], np.full(len(keys), not actions)
        meant, memory = agent.predict(export(seen), state=memory, episode_start=first)
        simulator.actions[shown] = meant
        if slips:
            slipped = (generator.random(len(keys)) < slips).reshape(-1, *[1] * (np.ndim(meant) - 1))
            simulator.actions[shown] = np.where(slipped, slipper.act(seen, slip_memory, first, False), meant)
        after = simulator.advance(running * np.uint8(STEP))
        if hasattr(agent, "feedback") and not task.hides_rewards:
            memory = agent.feedback(memory, after.reward[shown])
        running = ~(after.terminated | after.truncated)
        for name, rows in observations.items():
            rows.append(simulator.observe(name).copy())
        rewards.append(after.reward.copy())
        actions.append(simulator.actions.astype(task.action_space.dtype))
        actions[-1][shown] = meant
    moves, earned, *views = (np.stack(rows, axis=1) for rows in (actions, rewards, *observations.values()))
    for lane, steps in enumerate(simulator.states["steps"]):
        sights = {name: view[lane, : steps + 1] for name, view in zip(observations, views, strict=True)}
        yield Episode(sights, moves[lane, :steps], earned[lane, :steps], bool(after.terminated[lane]), shown[lane])
