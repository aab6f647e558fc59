"""The episode loop, and an agent that takes some seats in it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.simulator import STEP, Buffers, Simulator
from decisiongym.core.spaces import export
from decisiongym.loading.outside import AgentAdapter

SeatIndex = tuple[np.ndarray, np.ndarray] | tuple[slice, int]
"""Picks seats out of an array of (lanes, seats, ...): a lane and a seat for each row, or one seat of every lane."""


def begin_episodes(simulator: Simulator, keys: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
    """Give each lane the random stream of its key, and reset it with these reset options."""
    every_lane = np.ones(simulator.lanes, bool)
    simulator.reseed(keys, every_lane)
    return simulator.restart(every_lane, None, options)


def play_episodes(simulator: Simulator, start: Buffers, act: Callable[[Buffers], object]) -> Iterator[Buffers]:
    """Play one episode in each lane. A lane that has ended stands still, with reward 0, until all have.

    Args:
        simulator: A simulator whose lanes have just been reset.
        start: What that reset returned.
        act: Called before each step with the latest buffers. It sets the controlled seats' actions, by writing to
            ``simulator.actions`` or through ``simulator.load_actions``.

    Yields:
        The simulator's buffers after each step. The next step overwrites them.
    """
    latest = start
    running = np.ones(simulator.lanes, bool)
    while running.any():
        act(latest)
        latest = simulator.advance(running * np.uint8(STEP))
        running = ~(latest.terminated | latest.truncated)
        yield latest


class SeatedAgent:
    """Copies of one agent in some seats of a simulator, with their memory. Each copy is a row of its batches.

    Args:
        adapter: The agent.
        simulator: The simulator that it plays in.
        seats: The seat of each copy.
        memory: What ``adapter.initial_state`` gave for the copies.
        deterministic: Passed to ``predict``. None leaves the agent its own default.
        use_masks: Whether an agent that takes action masks is given the task's.
    """

    def __init__(
        self,
        adapter: AgentAdapter,
        simulator: Simulator,
        seats: SeatIndex,
        memory: Any,
        deterministic: bool | None = None,
        use_masks: bool = False,
    ) -> None:
        self.adapter = adapter
        self.simulator = simulator
        self.seats = seats
        self.memory = memory
        adapter.take_seats(memory, np.indices(simulator.controlled.shape)[1][seats])
        self.episode_start = np.ones(len(simulator.controlled[seats]), bool)
        """Whether each copy has yet to act in its episode."""
        self._deterministic = deterministic
        self._use_masks = use_masks and adapter.takes_masks

    def choose(self, observations: np.ndarray) -> np.ndarray:
        """Return each copy's action, given all the observations as (lanes, seats, ...)."""
        rows = len(self.episode_start)
        masks = self.simulator.action_masks() if self._use_masks else None
        if masks is not None:
            masks = masks[self.seats]
        actions, self.memory = self.adapter.predict(
            export(observations[self.seats]), self.memory, self.episode_start, self._deterministic, masks
        )
        if actions.shape[:1] != (rows,):
            raise InputError(
                f"predict was given a batch of {rows} observations, and returned actions of shape {actions.shape}"
            )
        self.episode_start = np.zeros(rows, bool)
        return actions

    def submit(self, actions: np.ndarray) -> None:
        """Hand the simulator one action for each copy, to be checked and played in the next step."""
        joint = np.zeros((self.simulator.lanes, self.simulator.task.seats, *actions.shape[1:]), actions.dtype)
        joint[self.seats] = actions
        self.simulator.load_actions(joint)

    def act(self, latest: Buffers) -> None:
        """Choose and submit actions. This is an ``act`` for ``play_episodes``."""
        self.submit(self.choose(latest.observation))

    def give_feedback(self, rewards: np.ndarray) -> None:
        """Tell each copy its seat's reward, if the agent takes feedback and the task allows it."""
        if self.adapter.feedback is not None and not self.simulator.task.hides_rewards:
            self.memory = self.adapter.feedback(self.memory, rewards[self.seats].copy())
