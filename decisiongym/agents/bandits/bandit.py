"""A bandit algorithm as an agent: an ordinary ``predict`` whose memory holds all that it has learned."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from typing_extensions import TypeVar

from decisiongym.agents.bandits.state import (
    NO_ARM,
    BanditMemory,
    BanditParams,
    BanditState,
    Counters,
    record_sample,
)
from decisiongym.core.agent import Agent, Memory
from decisiongym.core.errors import InputError
from decisiongym.core.guards import MOST_COUNTED, is_within, require_within
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.lanes import Stream
from decisiongym.core.lookup import make_task
from decisiongym.core.options import option
from decisiongym.core.registry import name_of_agent
from decisiongym.core.task import Task
from decisiongym.envs.common.bandit import BanditTask
from decisiongym.envs.common.programs import new_program

Algorithm = Callable[[BanditParams, BanditState], int]
"""A kernel that chooses the next of the agent's arms."""
RoundKernel = Callable[[BanditParams, BanditMemory, int, int, np.ndarray], int]
"""A kernel from a lane's index, its observed arm and that arm's rewards to its next action."""

_STREAM = Stream.dtype()
_COUNTERS = Counters.dtype()
_COUNTER_COUNT = len(_COUNTERS.names or ())
_REWARD_SLACK = 1e-6  # For rounding, as a share of a reward's range.
_SUM_SLACK = 0.5  # For rounding too. A posterior can be drawn from until a sum is 2/3 beyond its range.


@dataclass(frozen=True)
class BanditSettings:
    """The settings of most bandit algorithms."""

    arms: str | None = option(None, "Play only the task's arms of this kind, such as `mis`. None: all of them.")


@functools.cache
def round_kernel(choose: Algorithm) -> RoundKernel:
    """A whole round of an algorithm: count the last sample, then spend a query or choose an arm."""

    @kernel
    def play_round(
        params: BanditParams, memory: BanditMemory, lane: int, observed_arm: int, rewards: np.ndarray
    ) -> int:
        # Views of the memory. They are put together here, since numba cannot return a tuple that holds records.
        state = BanditState(
            stream=memory.stream[lane, 0],
            counters=memory.counters[lane, 0],
            pulls=memory.pulls[lane],
            sums=memory.sums[lane],
            notes=memory.notes[lane],
            last_rewards=memory.last_rewards[lane],
            queues=memory.queues[lane],
        )
        record_sample(params, state, observed_arm, rewards)
        if state.counters.round <= params.queries:
            return len(params.arm_of) - 1  # The action after the task's last arm.
        return params.actions[choose(params, state)]

    return play_round


@functools.cache
def _lane_loop(play_round: RoundKernel) -> Callable[..., None]:
    @compiled
    def act_in_lanes(
        params: BanditParams, memory: BanditMemory, arms: np.ndarray, rewards: np.ndarray, actions: np.ndarray
    ) -> None:
        for lane in range(len(actions)):
            actions[lane] = play_round(params, memory, lane, int64(arms[lane]), rewards[lane])

    return act_in_lanes


SettingsT = TypeVar("SettingsT", default=BanditSettings, covariant=True)


class BanditAgent(Agent[SettingsT]):
    """A bandit algorithm. A subclass sets ``choose``.

    It learns within an episode, so ``learn`` has nothing to do and ``episode_start`` clears its memory.
    """

    Settings: ClassVar[type[Any]] = BanditSettings
    choose: ClassVar[Algorithm]
    observation = "sample"
    task: BanditTask

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        task = make_task(task)
        if not isinstance(task, BanditTask):
            raise InputError(f"{name_of_agent(type(self))} is for bandits, and {task.name} is not one")
        super().__init__(task, seed, **settings)
        self.params = _params_for(self.task, self.actions_to_play(), self.queries_to_spend())

    def queries_to_spend(self) -> int:
        """How many of the first rounds it spends on queries."""
        return 0

    def actions_to_play(self) -> np.ndarray:
        """The actions that are its arms: all of the task's, or those of the kind that its settings name."""
        if isinstance(self.settings, BanditSettings) and self.settings.arms is not None:
            return self.task.arms_of_kind(self.settings.arms)
        return np.arange(len(self.task.arms), dtype=np.int64)

    def initial_state(self, keys: Any) -> Memory:
        (streams,) = super().initial_state(keys)
        lanes = len(streams)
        arms = len(self.params.actions)
        rewards = len(self.params.low)
        memory = BanditMemory(
            stream=streams,
            counters=np.zeros((lanes, _COUNTER_COUNT), np.int64),
            pulls=np.zeros((lanes, arms)),
            sums=np.zeros((lanes, arms, rewards)),
            notes=np.zeros((lanes, arms, rewards + 1)),
            last_rewards=np.zeros((lanes, rewards)),
            queues=np.zeros((lanes, rewards)),
        )
        return tuple(memory)

    def kernel_memory(self, memory: Memory) -> BanditMemory:
        """A view of the memory as kernels take it, with records in place of rows of integers."""
        streams, counters, *statistics = memory
        return BanditMemory(streams.view(_STREAM), counters.view(_COUNTERS), *statistics)

    def guard_observation(self, observation: np.ndarray) -> None:
        was_pulled = observation["arm"] < len(self.task.arms)
        scaled = (observation["rewards"][was_pulled] - self.params.low) / self.params.span
        if not is_within(scaled, -_REWARD_SLACK, 1 + _REWARD_SLACK):
            low, high = self.task.reward_range
            raise InputError(f"the observation's rewards are not all in the task's range, from {low} to {high}")

    def guard_memory(self, memory: Memory) -> None:
        state = self.kernel_memory(memory)
        arms = len(self.params.actions)
        rounds = state.counters["round"]
        require_within(rounds, 0, MOST_COUNTED, "rounds")
        require_within(state.counters["next_arm"], 0, arms, "next arms")
        require_within(state.pulls, 0, rounds, "pulls")
        require_within(state.sums, -_SUM_SLACK, state.pulls[..., None] + _SUM_SLACK, "sums")

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        if episode_start.any():
            for array in memory[1:]:  # All but the random streams.
                array[episode_start] = 0
        # Copies are contiguous, so that one compiled loop serves every observation space.
        arms = observation["arm"].copy()
        rewards = observation["rewards"].copy()
        actions = np.zeros(len(observation), np.int64)
        act_in_lanes = _lane_loop(round_kernel(type(self).choose))
        act_in_lanes(self.params, self.kernel_memory(memory), arms, rewards, actions)
        return actions


def _params_for(task: BanditTask, actions: np.ndarray, queries: int) -> BanditParams:
    arms = len(actions)
    rewards = len(task.reward_names)
    arm_of = np.full(len(task.arms) + 1, NO_ARM, np.int64)
    arm_of[actions] = np.arange(arms)
    low, high = np.array(task.reward_range, order="C")
    span = np.where(high > low, high - low, 1.0)
    return BanditParams(
        actions=actions,
        arm_of=arm_of,
        low=low,
        span=span,
        weights=task.weights * span / (task.weights @ span),
        floors=(task.floors - low) / span,
        confidence=math.log(2 * arms * rewards * task.horizon) / 2,
        queries=queries,
        program=new_program(arms, rewards),
    )
