"""Demonstrations played by agents, on the training split."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from decisiongym.agents.common.random_agent import RandomAgent
from decisiongym.core.agent import Agent, Predictor
from decisiongym.core.agent_source import is_saved_agent
from decisiongym.core.demonstrations import Demonstrations, Episode
from decisiongym.core.errors import InputError
from decisiongym.core.importing import load_object
from decisiongym.core.partner import Partner, members_of, parse_partner, parse_pools, pool_of
from decisiongym.core.records import digest
from decisiongym.core.simulator import Buffers, Simulator
from decisiongym.core.streams import derive_keys, derive_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.episodes.loop import SeatedAgent, begin_episodes, play_episodes
from decisiongym.loading.agents import agent_of
from decisiongym.loading.outside import AgentAdapter
from decisiongym.wrappers.stack import make_simulator, with_teams_opponents

TaskT = TypeVar("TaskT", bound=Task)

_MOST_LANES = 512
_MOST_CACHED = 4
_MOST_CACHED_BYTES = 512 * 2**20

# Agents of one seed often ask for the same episodes, which may take longer to play than to learn from.
_cache: dict[str, Demonstrations] = {}


class Demonstrator(NamedTuple):
    """An agent whose play is recorded."""

    agent: Predictor
    options: Mapping[str, Any] | None = None
    """Reset options for its episodes, such as the ``partner`` and the ``seat`` that it suits."""


def demonstrate(
    task: Task, given: object, episodes: int, seed: int, forms: Sequence[str], slips: float = 0.0
) -> Demonstrations:
    """Record episodes, shared out among the demonstrators. In a team, each plays with the training partners.

    Args:
        task: The task. Its training split is played.
        given: A pool of agents; None for the training partners themselves; or the import path of a function that
            takes the task and returns its ``Demonstrator``s.
        episodes: How many episodes there are in all.
        seed: The seed of the episodes and of the demonstrators' own draws.
        forms: The observation forms to record.
        slips: The probability that a random action is played instead. The demonstrator's action is still recorded.

    Returns:
        The episodes. They may be shared with other callers, so leave their arrays as they are.

    Raises:
        InputError: There is nobody to imitate, or a demonstrator cannot be built.
    """
    task = with_training_partners(task)
    pool = _parse_demonstrators(task, given)
    if not _is_cacheable(task, pool):
        return _record(task, pool, episodes, seed, forms, slips)
    key = digest([task.identity(), pool, episodes, seed, forms, slips])
    demonstrations = _cache.pop(key, None) or _record(task, pool, episodes, seed, forms, slips)
    _cache[key] = demonstrations
    while len(_cache) > _MOST_CACHED or sum(map(_size_in_bytes, _cache.values())) > _MOST_CACHED_BYTES:
        least_recent = next(iter(_cache))
        del _cache[least_recent]
    return demonstrations


def with_training_partners(task: TaskT) -> TaskT:
    """Return the training split. In a team it has the default partners, unless the task names others."""
    task = task.replace(split="train")
    return task.with_partners() if isinstance(task, TeamTask) else task


def _is_cacheable(task: Task, pool: str | list[Partner]) -> bool:
    """Return whether names and settings describe everyone who plays. An object may change between two calls."""
    agents = [] if isinstance(pool, str) else list(pool)
    if isinstance(task, TeamTask):
        agents += task.pool + members_of(task.given_opponents)
    return all(agent.is_scripted for agent in agents)


def _size_in_bytes(demonstrations: Demonstrations) -> int:
    return sum(rows.nbytes for episode in demonstrations.episodes for rows in episode.observations.values())


def _parse_demonstrators(task: Task, given: object) -> str | list[Partner]:
    """Return the demonstrators as a pool, or the import path of the function that makes them."""
    if isinstance(given, str) and _names_a_function(given):
        return given
    if isinstance(task, TeamTask):
        return task.pool if given is None else pool_of(parse_pools(given), "train", task.default_partners)
    if given is None:
        raise InputError(f"{task.name} has no partners to imitate: give the setting demonstrations, or demonstrators")
    entries = given if isinstance(given, list | tuple) else [given]
    return [parse_partner(entry) for entry in entries]


def _names_a_function(name: str) -> bool:
    return ":" in name and not is_saved_agent(name) and inspect.isfunction(load_object(name))


def _build_demonstrators(task: Task, pool: str | list[Partner]) -> list[Demonstrator]:
    if isinstance(pool, str):
        return list(load_object(pool)(task))
    demonstrators = []
    for entry in pool:
        try:
            agent = agent_of(entry, task)
        except InputError as error:
            raise InputError(f"the demonstrator {entry.label!r}: {error}") from None
        is_new_solver = isinstance(entry.source, str) and isinstance(agent, Agent) and agent.learns_without_seed
        if is_new_solver:
            agent.learn()
        demonstrators.append(Demonstrator(agent))
    return demonstrators


def _record(
    task: Task, pool: str | list[Partner], episodes: int, seed: int, forms: Sequence[str], slips: float
) -> Demonstrations:
    demonstrators = _build_demonstrators(task, pool)
    # With fewer episodes than demonstrators, it must not always be the first ones that play.
    np.random.default_rng(seed).shuffle(demonstrators)
    recorded: list[Episode] = []
    for index, demonstrator in enumerate(demonstrators):
        share = len(range(index, episodes, len(demonstrators)))
        for first in range(0, share, _MOST_LANES):
            simulator = make_simulator(task, min(share - first, _MOST_LANES), wrap=with_teams_opponents(task, ()))
            recorded += _record_batch(simulator, demonstrator, derive_seed(seed, f"{index} {first}"), forms, slips)
    return Demonstrations.of(task, recorded, "scripted demonstrators")


class _Slips:
    """Replaces each action by a random one, with some probability."""

    def __init__(self, task: Task, probability: float, seed: int, keys: np.ndarray) -> None:
        self._probability = probability
        self._generator = np.random.default_rng(seed)
        self._random_agent = RandomAgent(task, seed)
        self._memory = self._random_agent.initial_state(keys)

    def apply(self, actions: np.ndarray) -> np.ndarray:
        if not self._probability:
            return actions
        slipped = self._generator.random(len(actions)) < self._probability
        unused = np.zeros(len(actions), bool)  # A random agent looks at neither observations nor episode starts.
        random_actions = self._random_agent.act(unused, self._memory, unused, False)
        return np.where(np.expand_dims(slipped, tuple(range(1, actions.ndim))), random_actions, actions)


def _record_batch(
    simulator: Simulator, demonstrator: Demonstrator, seed: int, forms: Sequence[str], slips: float
) -> Iterator[Episode]:
    """Play and record one episode in each lane."""
    task = simulator.task
    adapter = AgentAdapter(demonstrator.agent)
    agent_form = adapter.form(task)
    start = begin_episodes(simulator, derive_keys(seed, "episodes", simulator.lanes), demonstrator.options)
    demonstrated = simulator.controlled.copy()
    lanes, seats = demonstrated.nonzero()
    keys = derive_keys(seed, "demonstrator", len(lanes))
    seated = SeatedAgent(adapter, simulator, (lanes, seats), adapter.initial_state(keys))
    noise = _Slips(task, slips, seed, ~keys)
    intended: list[np.ndarray] = []

    def act(latest: Buffers) -> None:
        intended.append(seated.choose(simulator.observe(agent_form)))
        seated.submit(noise.apply(intended[-1]))

    observations = {form: [simulator.observe(form).copy()] for form in forms}
    actions = []
    rewards = []
    for after in play_episodes(simulator, start, act):
        seated.give_feedback(after.reward)
        for form, steps in observations.items():
            steps.append(simulator.observe(form).copy())
        rewards.append(after.reward.copy())
        joint_action = simulator.actions.astype(task.action_space.dtype)
        joint_action[demonstrated] = intended.pop()
        actions.append(joint_action)

    observations_by_lane = {form: np.stack(steps, axis=1) for form, steps in observations.items()}
    actions_by_lane = np.stack(actions, axis=1)
    rewards_by_lane = np.stack(rewards, axis=1)
    for lane, length in enumerate(simulator.states["steps"]):
        yield Episode(
            observations={form: steps[lane, : length + 1] for form, steps in observations_by_lane.items()},
            actions=actions_by_lane[lane, :length],
            rewards=rewards_by_lane[lane, :length],
            terminated=bool(after.terminated[lane]),
            demonstrated=demonstrated[lane],
        )
