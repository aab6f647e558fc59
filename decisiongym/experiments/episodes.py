"""The one loop in which any agent plays a task."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from decisiongym.core.agent import Predictor
from decisiongym.core.errors import InputError
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.simulator import STEP, Buffers, Simulator
from decisiongym.core.spaces import export
from decisiongym.core.streams import derive_keys, derive_seed
from decisiongym.core.task import Task
from decisiongym.wrappers.stack import Wrap, make_simulator, parse_wrap

T = TypeVar("T")

_MOST_LANES, _MOST_MEMORY_BYTES = 4096, 64 * 2**20


class Player:
    """An agent, and the task in the form that it needs. Refuses an agent that does not fit."""

    def __init__(self, agent: Predictor, task: Task, wrap: Wrap = ()) -> None:
        if not callable(getattr(agent, "predict", None)):
            raise InputError(f"{agent!r:.60} is not an agent: it has no predict method. See make_agent and load_agent")
        if misused := [layer.name for layer in parse_wrap(wrap) if getattr(layer.kind, "training_only", False)]:
            raise InputError(f"the wrapper {misused[0]!r} is for training only")
        form = getattr(agent, "observation", None)
        self.agent, self.wrap = agent, wrap
        self.task = task.replace(observation=form) if isinstance(form, str) else task
        probe = self.simulator(1)
        for name, offered in (("observation_space", probe.observation_space), ("action_space", task.action_space)):
            if getattr(agent, name, offered) != offered:
                raise InputError(
                    f"the agent's {name} is {getattr(agent, name)}, but the task's is {offered}. "
                    "If it was trained behind wrappers, pass the same wrap"
                )
        # SB3's DQN explores with one coin for the whole batch, so it is run greedily.
        self._greedy = hasattr(agent, "exploration_rate")
        lane_bytes = sum(array.nbytes for array in self._memory(np.zeros(1, np.uint64)) or ())
        lane_bytes += probe.states.nbytes + 12 * int(np.prod(probe.observation_space.shape or 1))
        self.most_lanes = int(np.clip(_MOST_MEMORY_BYTES // lane_bytes, 1, _MOST_LANES))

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

    def begin(
        self, simulator: Simulator, keys: np.ndarray, options: Mapping[str, Any] | None = None
    ) -> tuple[Buffers, Any]:
        """Reset every lane, and make the agent's memory. ``keys`` are as in ``play``."""
        everyone = np.ones(simulator.lanes, bool)
        simulator.reseed(keys[:, 0], everyone)
        memory = self._memory((keys[:, 1:] ^ derive_keys(0, "seats", self.task.seats)).reshape(-1))
        return simulator.restart(everyone, None, options), memory

    def play(
        self, simulator: Simulator, keys: np.ndarray, options: Mapping[str, Any] | None = None
    ) -> Iterator[Buffers]:
        """Play one episode in each lane, and yield after the reset and after each step.

        ``keys`` has a row for each lane: the key of the episode, then of the agent's own stream.
        A lane that has ended stands still, with reward 0.
        """
        after, memory = self.begin(simulator, keys, options)
        running, rows = np.ones(simulator.lanes, bool), simulator.lanes * self.task.seats
        feedback = None if self.task.hides_rewards else getattr(self.agent, "feedback", None)
        first = np.ones(rows, bool)
        yield after
        while running.any():
            observation = export(after.observation.reshape(rows, *after.observation.shape[2:]))
            answer = self.agent.predict(observation, state=memory, episode_start=first, deterministic=self._greedy)
            if not isinstance(answer, tuple) or len(answer) != 2:
                raise InputError(f"predict must return (actions, state), not {answer!r:.60}")
            action, memory = np.asarray(answer[0]), answer[1]
            if action.shape[:1] != (rows,):
                raise InputError(
                    f"predict was given a batch of {rows} observations, and returned actions of shape {action.shape}"
                )
            simulator.load_actions(action.reshape(simulator.lanes, self.task.seats, *action.shape[1:]))
            after, first = simulator.advance(running * np.uint8(STEP)), np.zeros(rows, bool)
            if feedback:
                memory = feedback(memory, after.reward.reshape(rows, *after.reward.shape[2:]).copy())
            running = ~(after.terminated | after.truncated)
            yield after


def episode_keys(seed: int, purpose: str, episodes: int) -> np.ndarray:
    """The ``keys`` of ``Player.play``."""
    return derive_keys(seed, purpose, 2 * episodes).reshape(episodes, 2)


def in_batches(player: Player, seed: int, episodes: int, play: Callable[[np.ndarray, slice], T]) -> list[T]:
    """Call ``play`` with the keys of each batch of a seed's evaluation episodes, and its place among them."""
    keys = episode_keys(seed, "evaluation", episodes)
    batches = [slice(first, first + player.most_lanes) for first in range(0, episodes, player.most_lanes)]
    # An outside agent may sample from the global generators.
    with seeded_globals(derive_seed(seed, "evaluation globals")):
        return [play(keys[batch], batch) for batch in batches]


def sample_returns(
    player: Player, seed: int, episodes: int, discount: float = 1.0, options: Mapping[str, np.ndarray] | None = None
) -> np.ndarray:
    """The first seat's return in each episode. ``options`` are reset options, with a value for each episode."""

    def returns(keys: np.ndarray, batch: slice) -> Any:
        chosen = {name: values[batch] for name, values in (options or {}).items()}
        steps = player.play(player.simulator(len(keys)), keys, chosen)
        next(steps)
        return sum(discount**step * after.reward[:, 0] for step, after in enumerate(steps))

    return np.concatenate(in_batches(player, seed, episodes, returns))
