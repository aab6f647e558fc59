"""Running an agent on a task, for scores and rollouts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from decisiongym.core.agent import Predictor
from decisiongym.core.errors import InputError
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.limits import Episodes
from decisiongym.core.options import checked
from decisiongym.core.simulator import Buffers, Simulator
from decisiongym.core.streams import derive_keys, derive_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.episodes.loop import SeatedAgent, SeatIndex, begin_episodes, play_episodes
from decisiongym.loading.outside import AgentAdapter
from decisiongym.wrappers.stack import (
    Wrap,
    has_opponents,
    make_simulator,
    parse_wrap,
    task_and_wrap,
    with_teams_opponents,
)

T = TypeVar("T")
ResetOptions = Mapping[str, Any] | Sequence[Mapping[str, Any] | None] | None

_MOST_LANES = 4096
_MOST_MEMORY_BYTES = 64 * 2**20
_BYTES_PER_FEATURE = 12  # An observation is held three times over, in single precision.


class EpisodeRunner:
    """An agent, with the task in the observation form that it needs.

    In a team the agent takes the controlled seats, and the pool of the task's split takes the others. Opponents play
    the seats outside the team, at random unless the task names them. In any other task the agent takes every seat,
    or only one if ``wrap`` names opponents.

    Args:
        agent: Any object with ``predict``.
        task: The task to play.
        wrap: The wrappers that an outside agent was trained behind.
        greedy: Whether the agent acts with ``deterministic=True``.

    Raises:
        InputError: The agent does not fit the task, or a wrapper is for training only.
    """

    def __init__(self, agent: Predictor, task: Task, wrap: Wrap = (), greedy: bool = False) -> None:
        self._adapter = AgentAdapter(agent)
        for layer in parse_wrap(wrap):
            if getattr(layer.kind, "training_only", False):
                raise InputError(f"the wrapper {layer.name!r} is for training only")
        self.agent = agent
        self.wrap = wrap
        task, _ = task_and_wrap(task, wrap, {})
        self.task = task.replace(observation=self._adapter.form(task))
        if isinstance(self.task, TeamTask):
            self.task = self.task.with_partners()
        self._greedy = greedy or self._adapter.must_be_greedy
        probe = self.simulator(1)
        mismatch = self._adapter.mismatch(probe.observation_space, probe.action_space)
        if mismatch:
            raise InputError(f"the agent's {mismatch}. If it was trained behind wrappers, pass the same wrap")
        self.most_lanes = int(np.clip(_MOST_MEMORY_BYTES // self._lane_bytes(probe), 1, _MOST_LANES))
        """How many episodes are played at once."""

    def _lane_bytes(self, probe: Simulator) -> int:
        """Estimate the memory that one lane takes, from a simulator of one lane."""
        memory = self._adapter.initial_state(np.zeros(1, np.uint64)) or ()
        seat_bytes = sum(array.nbytes for array in memory)
        seat_bytes += _BYTES_PER_FEATURE * int(np.prod(probe.observation_space.shape or 1))
        return probe.states.nbytes + self.task.seats * seat_bytes

    @property
    def labels(self) -> list[str]:
        """The labels of the partners that the agent may meet."""
        return [partner.label for partner in self.task.pool] if isinstance(self.task, TeamTask) else []

    @property
    def privileged(self) -> bool:
        """Whether the agent uses what the problem hides."""
        return self._adapter.privileged or self.task.forms[self.task.options.observation].privileged

    def simulator(self, lanes: int) -> Simulator:
        """Build a simulator that shows the agent what it expects."""
        return make_simulator(self.task, lanes, wrap=with_teams_opponents(self.task, self.wrap))

    def begin(
        self, simulator: Simulator, keys: np.ndarray, options: Mapping[str, Any] | None = None
    ) -> tuple[Buffers, Any]:
        """Reset every lane, and return the buffers and the agent's fresh memory. ``keys`` are as in ``play``."""
        start = begin_episodes(simulator, keys[:, 0], options)
        copy_keys = keys[:, 1:] ^ derive_keys(0, "seats", self._copies_per_lane(options))
        return start, self._adapter.initial_state(copy_keys.reshape(-1))

    def last_states(self, keys: np.ndarray, options: ResetOptions = None) -> np.ndarray:
        """Play one episode for each row of ``keys``, as ``play`` does, and return the lanes in which they ended."""
        simulator = self.simulator(len(keys))
        for _ in self.play(simulator, keys, options):
            pass
        return simulator.states

    def play(
        self, simulator: Simulator, keys: np.ndarray, options: ResetOptions = None, episodes: int = 1
    ) -> Iterator[Buffers]:
        """Play episodes in each lane, one after another. The agent's memory carries over between them.

        Args:
            simulator: One that ``self.simulator`` built.
            keys: A row for each lane, as ``episode_keys`` gives: the key of its episodes, then of the agent's stream.
            options: Reset options for the first episode, or a list with those of each.
            episodes: How many episodes each lane plays.

        Yields:
            The simulator's buffers after each reset and after each step. A lane that has ended stands still, with
            reward 0, until all have.
        """
        by_episode = dict(enumerate(options if isinstance(options, Sequence) else [options]))
        copies = self._copies_per_lane(by_episode.get(0))
        start, memory = self.begin(simulator, keys, by_episode.get(0))
        for episode in range(episodes):
            if episode > 0:
                start = simulator.restart(np.ones(simulator.lanes, bool), None, by_episode.get(episode))
            yield start
            seats = self._seats(simulator, copies)
            seated = SeatedAgent(self._adapter, simulator, seats, memory, self._greedy, use_masks=True)
            for after in play_episodes(simulator, start, seated.act):
                seated.give_feedback(after.reward)
                yield after
            memory = seated.memory

    def _copies_per_lane(self, options: Mapping[str, Any] | None) -> int:
        """Return how many copies of the agent a lane needs: the most seats that it may control."""
        if not isinstance(self.task, TeamTask):
            return 1 if has_opponents(self.task, self.wrap) else self.task.seats
        return int(np.max((options or {}).get("num_controlled", self.task.controlled_counts)))

    def _seats(self, simulator: Simulator, copies: int) -> SeatIndex:
        """Return the copies' seats. Where a lane controls fewer, the spare copies watch from partners' seats."""
        if self.task.seats == 1:
            return slice(None), 0
        return np.arange(simulator.lanes).repeat(copies), simulator.seating.order[:, :copies].flatten()


def episode_keys(seed: int, purpose: str, episodes: int) -> np.ndarray:
    """Return the ``keys`` of ``EpisodeRunner.play``, which no other seed or purpose shares."""
    checked(Episodes, episodes, "the number of episodes in all")
    return derive_keys(seed, purpose, 2 * episodes).reshape(episodes, 2)


def in_batches(runner: EpisodeRunner, seed: int, episodes: int, play: Callable[[np.ndarray, slice], T]) -> list[T]:
    """Split a seed's evaluation episodes into batches, and return ``play(keys, batch)`` for each.

    ``batch`` is the slice of all the episodes that those keys belong to.
    """
    keys = episode_keys(seed, "evaluation", episodes)
    batches = [slice(first, first + runner.most_lanes) for first in range(0, episodes, runner.most_lanes)]
    # An outside agent may sample from the global generators.
    with seeded_globals(derive_seed(seed, "evaluation globals")):
        return [play(keys[batch], batch) for batch in batches]


def own_rewards(simulator: Simulator, after: Buffers) -> np.ndarray:
    """Return each lane's reward in the agent's own seat. If it controls several, that is the first of them."""
    if simulator.task.seats == 1:
        return after.reward[:, 0]
    return after.reward[np.arange(simulator.lanes), simulator.seating.order[:, 0]]


def sample_returns(
    runner: EpisodeRunner,
    seed: int,
    episodes: int,
    discount: float = 1.0,
    options: Mapping[str, np.ndarray] | None = None,
) -> np.ndarray:
    """Play a seed's evaluation episodes, and return the return of the agent's own seat in each.

    Args:
        runner: The agent and the task.
        seed: With the same seed, all agents meet the same episodes.
        episodes: How many to play.
        discount: The factor by which each step counts less than the one before.
        options: Reset options, each with one value for each episode.

    Returns:
        An array of shape (episodes,), or (episodes, objectives) if the reward is a vector.
    """

    def batch_returns(keys: np.ndarray, batch: slice) -> np.ndarray:
        simulator = runner.simulator(len(keys))
        batch_options = {name: values[batch] for name, values in (options or {}).items()}
        steps = runner.play(simulator, keys, batch_options)
        start = next(steps)
        returns = np.zeros(own_rewards(simulator, start).shape)
        for step, after in enumerate(steps):
            returns += discount**step * own_rewards(simulator, after)
        return returns

    return np.concatenate(in_batches(runner, seed, episodes, batch_returns))
