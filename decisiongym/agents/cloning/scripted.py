"""Demonstrations played by agents, on the training split."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from decisiongym.agents.partners import agent_of
from decisiongym.agents.random_agent import RandomAgent
from decisiongym.core.agent import Agent
from decisiongym.core.demonstrations import Demonstrations, Episode, episode_from_states
from decisiongym.core.errors import InputError
from decisiongym.core.importing import load_object
from decisiongym.core.partner import is_saved_agent, parse_partner, parse_pools, pool_of
from decisiongym.core.simulator import STEP, Simulator
from decisiongym.core.spaces import export
from decisiongym.core.streams import derive_keys, derive_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.seated import form_for
from decisiongym.wrappers.stack import make_simulator

T = TypeVar("T", bound=Task)

_MOST_LANES = 512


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
    gives a task's ``Demonstrator``s.
    """
    task = with_training_partners(task)
    demonstrators, played = _demonstrators(task, given), list[Episode]()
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


def _demonstrators(task: Task, given: Any) -> list[Demonstrator]:
    if (
        isinstance(given, str)
        and ":" in given
        and not is_saved_agent(given)
        and inspect.isfunction(make := load_object(given))
    ):
        return list(make(task))
    if isinstance(task, TeamTask):
        pool = task.pool if given is None else pool_of(parse_pools(given), "train", task.default_partners)
    elif given is None:
        raise InputError(f"{task.name} has no partners to imitate: give the setting demonstrations, or demonstrators")
    else:
        pool = [parse_partner(entry) for entry in (given if isinstance(given, list | tuple) else [given])]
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
    memory, slip_memory = (
        agent.initial_state(keys) if hasattr(agent, "initial_state") else None,
        slipper.initial_state(~keys),
    )
    states, actions, rewards = [simulator.states.copy()], list[np.ndarray](), list[np.ndarray]()
    while running.any():
        first = np.full(len(keys), not actions)
        seen = simulator.observe(form)[shown]
        meant, memory = agent.predict(export(seen), state=memory, episode_start=first)
        played, slipped = np.array(meant), generator.random(len(keys)) < slips
        played[slipped] = slipper.act(seen, slip_memory, first, False)[slipped]
        simulator.actions[shown] = played
        after = simulator.advance(running * np.uint8(STEP))
        if hasattr(agent, "feedback") and not task.hides_rewards:
            memory = agent.feedback(memory, after.reward[shown])
        running = ~(after.terminated | after.truncated)
        states.append(simulator.states.copy())
        rewards.append(after.reward.copy())
        actions.append(simulator.actions.copy())
        actions[-1][shown] = meant
    trails, moves, earned = (np.stack(rows, axis=1) for rows in (states, actions, rewards))
    for lane, steps in enumerate(simulator.states["steps"]):
        trail = trails[lane, : steps + 1]
        yield episode_from_states(task, trail, moves[lane, :steps], earned[lane, :steps], shown[lane], forms)
