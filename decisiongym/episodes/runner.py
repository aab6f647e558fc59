"""The one loop in which any agent plays a task."""

import inspect
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from decisiongym.core.agent import Predictor
from decisiongym.core.errors import InputError
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.simulator import STEP, Buffers, Simulator
from decisiongym.core.spaces import export
from decisiongym.core.streams import derive_keys, derive_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.partner_slot import form_for
from decisiongym.wrappers.stack import Wrap, make_simulator, parse_wrap, task_of

T = TypeVar("T")
ResetOptions = Mapping[str, Any] | Sequence[Mapping[str, Any] | None] | None

_MOST_LANES, _MOST_MEMORY_BYTES = 4096, 64 * 2**20


class EpisodeRunner:
    """An agent, and the task in the form that it needs. Refuses an agent that does not fit.

    In a team it takes the controlled seats, and the pool of the task's split the others.
    """

    def __init__(self, agent: Predictor, task: Task, wrap: Wrap = (), greedy: bool = False) -> None:
        if not callable(getattr(agent, "predict", None)):
            raise InputError(f"{agent!r:.60} is not an agent: it has no predict method. See make_agent and load_agent")
        if misused := [layer.name for layer in parse_wrap(wrap) if getattr(layer.kind, "training_only", False)]:
            raise InputError(f"the wrapper {misused[0]!r} is for training only")
        self.agent, self.wrap = agent, wrap
        self.task = task_of(task, wrap, {}).replace(observation=form_for(agent, task))
        if isinstance(self.task, TeamTask):
            if self.task.team_size != self.task.seats:
                raise InputError(f"nobody plays {self.task.seat_names[-1]}: only parallel_env gives that seat out")
            self.task = self.task.with_partners()
        self._takes_masks = "action_masks" in inspect.signature(agent.predict).parameters
        probe = self.simulator(1)
        for name, offered in (("observation_space", probe.observation_space), ("action_space", probe.action_space)):
            if getattr(agent, name, offered) != offered:
                raise InputError(
                    f"the agent's {name} is {getattr(agent, name)}, but the task's is {offered}. "
                    "If it was trained behind wrappers, pass the same wrap"
                )
        # SB3's DQN explores with one coin for the whole batch, so it is run greedily.
        self._greedy = greedy or hasattr(agent, "exploration_rate")
        lane_bytes = sum(array.nbytes for array in self._memory(np.zeros(1, np.uint64)) or ())
        lane_bytes += 12 * int(np.prod(probe.observation_space.shape or 1))
        lane_bytes = probe.states.nbytes + task.seats * lane_bytes
        self.most_lanes = int(np.clip(_MOST_MEMORY_BYTES // lane_bytes, 1, _MOST_LANES))

    @property
    def labels(self) -> list[str]:
        """Of the partners that it may meet."""
        return [partner.label for partner in self.task.pool] if isinstance(self.task, TeamTask) else []

    @property
    def privileged(self) -> bool:
        """Whether the agent uses what the problem hides."""
        return (
            bool(getattr(self.agent, "privileged", False)) or self.task.forms[self.task.options.observation].privileged
        )

    def simulator(self, lanes: int) -> Simulator:
        """One that shows the agent what it expects."""
        return make_simulator(self.task, lanes, wrap=self.wrap)

    def _memory(self, keys: np.ndarray) -> Any:
        initial_state = getattr(self.agent, "initial_state", None)
        return initial_state(keys) if initial_state else None

    def _seats(self, options: Mapping[str, Any] | None = None) -> int:
        """How many copies of the agent a lane needs."""
        if not isinstance(self.task, TeamTask):
            return self.task.seats
        return int(np.max((options or {}).get("num_controlled", self.task.controlled_counts)))

    def begin(
        self, simulator: Simulator, keys: np.ndarray, options: Mapping[str, Any] | None = None
    ) -> tuple[Buffers, Any]:
        """Reset every lane, and make the agent's memory. ``keys`` are as in ``play``."""
        everyone = np.ones(simulator.lanes, bool)
        simulator.reseed(keys[:, 0], everyone)
        after = simulator.restart(everyone, None, options)
        return after, self._memory((keys[:, 1:] ^ derive_keys(0, "seats", self._seats(options))).reshape(-1))

    def play(
        self, simulator: Simulator, keys: np.ndarray, options: ResetOptions = None, episodes: int = 1
    ) -> Iterator[Buffers]:
        """Play episodes in each lane, and yield after each reset and after each step.

        ``keys`` has a row for each lane: the key of the episodes, then of the agent's own stream. ``options`` are
        for the first reset, or a list with those of each. A lane that has ended stands still, with reward 0,
        until all have. The agent's memory carries over.
        """
        first, *later = [*(options if isinstance(options, Sequence) else [options]), *[None] * episodes][:episodes]
        after, memory = self.begin(simulator, keys, first)
        for episode in range(episodes):
            if episode:
                after = simulator.restart(np.ones(simulator.lanes, bool), None, later[episode - 1])
            yield after
            memory = yield from self._play_out(simulator, after, memory, self._seats(first))

    def _play_out(self, simulator: Simulator, after: Buffers, memory: Any, seats: int) -> Generator[Buffers, None, Any]:
        running, rows = np.ones(simulator.lanes, bool), simulator.lanes * seats
        # Where a lane has fewer controlled seats, the spare copies look on from partners' seats, and are ignored.
        where = np.arange(simulator.lanes).repeat(seats), simulator.seating.order[:, :seats].flatten()
        own = where if self.task.seats > 1 else (slice(None), 0)
        feedback = None if self.task.hides_rewards else getattr(self.agent, "feedback", None)
        first = np.ones(rows, bool)
        while running.any():
            masks = self.task.action_masks(simulator.states) if self._takes_masks else None
            answer = self.agent.predict(
                export(after.observation[own]),
                state=memory,
                episode_start=first,
                deterministic=self._greedy,
                **({} if masks is None else {"action_masks": masks}),
            )
            if not isinstance(answer, tuple) or len(answer) != 2:
                raise InputError(f"predict must return (actions, state), not {answer!r:.60}")
            action, memory = np.asarray(answer[0]), answer[1]
            if action.shape[:1] != (rows,):
                raise InputError(
                    f"predict was given a batch of {rows} observations, and returned actions of shape {action.shape}"
                )
            joint = np.zeros((simulator.lanes, self.task.seats, *action.shape[1:]), action.dtype)
            joint[own] = action
            simulator.load_actions(joint)
            after, first = simulator.advance(running * np.uint8(STEP)), np.zeros(rows, bool)
            if feedback:
                memory = feedback(memory, after.reward[own].copy())
            running = ~(after.terminated | after.truncated)
            yield after
        return memory


def episode_keys(seed: int, purpose: str, episodes: int) -> np.ndarray:
    """The ``keys`` of ``EpisodeRunner.play``."""
    return derive_keys(seed, purpose, 2 * episodes).reshape(episodes, 2)


def in_batches(runner: EpisodeRunner, seed: int, episodes: int, play: Callable[[np.ndarray, slice], T]) -> list[T]:
    """Call ``play`` with the keys of each batch of a seed's evaluation episodes, and its place among them."""
    keys = episode_keys(seed, "evaluation", episodes)
    batches = [slice(first, first + runner.most_lanes) for first in range(0, episodes, runner.most_lanes)]
    # An outside agent may sample from the global generators.
    with seeded_globals(derive_seed(seed, "evaluation globals")):
        return [play(keys[batch], batch) for batch in batches]


def sample_returns(
    runner: EpisodeRunner,
    seed: int,
    episodes: int,
    discount: float = 1.0,
    options: Mapping[str, np.ndarray] | None = None,
) -> np.ndarray:
    """The first seat's return in each episode. ``options`` are reset options, with a value for each episode."""

    def returns(keys: np.ndarray, batch: slice) -> Any:
        chosen = {name: values[batch] for name, values in (options or {}).items()}
        steps = runner.play(runner.simulator(len(keys)), keys, chosen)
        next(steps)
        return sum(discount**step * after.reward[:, 0] for step, after in enumerate(steps))

    return np.concatenate(in_batches(runner, seed, episodes, returns))
