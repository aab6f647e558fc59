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
from decisiongym.core.guards import MOST_COUNTED, foreign_memory, is_within, require_within
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.lanes import Stream
from decisiongym.core.lookup import make_task
from decisiongym.core.options import option
from decisiongym.core.registry import name_of_agent
from decisiongym.core.task import Task
from decisiongym.envs.common.bandit import UNBOUNDED_VALUE, BanditTask
from decisiongym.envs.common.programs import new_program

Algorithm = Callable[[BanditParams, BanditState], int]
"""A kernel that chooses the next of the agent's arms."""
RoundKernel = Callable[..., int]
"""A kernel ``(params, memory, lane, arm, rewards, variables)``, from what a lane last observed to its next action."""

STREAM = Stream.dtype()
COUNTERS = Counters.dtype()
_COUNTER_COUNT = len(COUNTERS.names or ())
_REWARD_SLACK = 1e-6  # For rounding, as a share of a reward's range.
_SUM_SLACK = 0.5  # For rounding too. A posterior can be drawn from until a sum is 2/3 beyond its range.


@dataclass(frozen=True)
class BanditSettings:
    """The settings of most bandit algorithms."""

    arms: str | None = option(None, "Play only the task's arms of this kind, such as `mis`. None: all of them.")


@functools.cache
def _round_kernel(choose: Algorithm) -> RoundKernel:
    """A whole round of an algorithm: count the last sample, then spend a query or choose an arm."""

    @kernel
    def play_round(
        params: BanditParams,
        memory: BanditMemory,
        lane: int,
        observed_arm: int,
        rewards: np.ndarray,
        variables: np.ndarray,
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
        params: tuple[Any, ...],
        memory: tuple[Any, ...],
        arms: np.ndarray,
        rewards: np.ndarray,
        variables: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        for lane in range(len(actions)):
            actions[lane] = play_round(params, memory, lane, int64(arms[lane]), rewards[lane], variables[lane])

    return act_in_lanes


SettingsT = TypeVar("SettingsT", default=BanditSettings, covariant=True)


class CompiledBandit(Agent[SettingsT]):
    """A bandit algorithm whose round is one kernel, so that it can be scored in one loop with the rules.

    It learns within an episode, so ``learn`` has nothing to do and ``episode_start`` clears its memory.
    """

    Settings: ClassVar[type[Any]] = BanditSettings
    reads_variables: ClassVar[bool] = False
    """Whether its kernel is given a causal model's observed variables. Otherwise that array is empty."""
    needs_bounded_rewards: ClassVar[bool] = False
    observation = "sample"
    task: BanditTask

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        task = make_task(task)
        if not isinstance(task, BanditTask):
            raise InputError(f"{name_of_agent(type(self))} is for bandits, and {task.name} is not one")
        if self.needs_bounded_rewards and not task.has_bounded_rewards:
            raise InputError(f"{name_of_agent(type(self))} needs bounded rewards, and those of this task are not")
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

    def round_kernel(self) -> RoundKernel:
        """The kernel that plays a round in one lane."""
        raise NotImplementedError

    def kernel_params(self) -> tuple[Any, ...]:
        """The parameters that this kernel takes."""
        return self.params

    def kernel_memory(self, memory: Memory) -> tuple[Any, ...]:
        """A view of the memory as this kernel takes it, with records in place of rows of integers."""
        raise NotImplementedError

    def initial_state(self, keys: Any) -> Memory:
        """The streams and the counters. A subclass appends its statistics."""
        (streams,) = super().initial_state(keys)
        return streams, np.zeros((len(streams), _COUNTER_COUNT), np.int64)

    def guard_observation(self, observation: np.ndarray) -> None:
        was_pulled = observation["arm"] < len(self.task.arms)
        low, high = self.task.reward_range.clip(-UNBOUNDED_VALUE, UNBOUNDED_VALUE)
        slack = _REWARD_SLACK * self.params.span
        if not is_within(observation["rewards"][was_pulled], low - slack, high + slack):
            raise InputError(f"the observation's rewards are not all in the task's range, from {low} to {high}")

    def guard_memory(self, memory: Memory) -> None:
        require_within(memory[1].view(COUNTERS)["round"], 0, MOST_COUNTED, "rounds")

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        if episode_start.any():
            for array in memory[1:]:  # All but the random streams.
                array[episode_start] = 0
        # Copies are contiguous, so that one compiled loop serves every observation space.
        lanes = len(observation)
        arms = observation["arm"].copy()
        rewards = observation["rewards"].copy()
        variables = observation["variables"].astype(float, "C") if self.reads_variables else np.zeros((lanes, 0))
        actions = np.zeros(lanes, np.int64)
        act_in_lanes = _lane_loop(self.round_kernel())
        act_in_lanes(self.kernel_params(), self.kernel_memory(memory), arms, rewards, variables, actions)
        return actions


class BanditAgent(CompiledBandit[SettingsT]):
    """A bandit algorithm that goes by each arm's own samples. A subclass sets ``choose``."""

    choose: ClassVar[Algorithm]

    def round_kernel(self) -> RoundKernel:
        return _round_kernel(type(self).choose)

    def initial_state(self, keys: Any) -> Memory:
        streams, counters = super().initial_state(keys)
        lanes = len(streams)
        arms = len(self.params.actions)
        rewards = len(self.params.low)
        memory = BanditMemory(
            stream=streams,
            counters=counters,
            pulls=np.zeros((lanes, arms)),
            sums=np.zeros((lanes, arms, rewards)),
            notes=np.zeros((lanes, arms, rewards + 1)),
            last_rewards=np.zeros((lanes, rewards)),
            queues=np.zeros((lanes, rewards)),
        )
        return tuple(memory)

    def kernel_memory(self, memory: Memory) -> BanditMemory:
        streams, counters, *statistics = memory
        return BanditMemory(streams.view(STREAM), counters.view(COUNTERS), *statistics)

    def guard_memory(self, memory: Memory) -> None:
        super().guard_memory(memory)
        state = self.kernel_memory(memory)
        require_within(state.counters["next_arm"], 0, len(self.params.actions), "next arms")
        require_within(state.pulls, 0, state.counters["round"], "pulls")
        if self.params.bounded:
            require_within(state.sums, -_SUM_SLACK, state.pulls[..., None] + _SUM_SLACK, "sums")
        elif not np.isfinite(state.sums).all():
            raise foreign_memory("its sums are not all finite")


def _params_for(task: BanditTask, actions: np.ndarray, queries: int) -> BanditParams:
    arms = len(actions)
    rewards = len(task.reward_names)
    arm_of = np.full(len(task.arms) + 1, NO_ARM, np.int64)
    arm_of[actions] = np.arange(arms)
    low = task.reward_range[0].copy() if task.has_bounded_rewards else np.zeros(rewards)
    span = np.where(task.reward_scale > 0, 2 * task.reward_scale, 1.0)
    return BanditParams(
        actions=actions,
        arm_of=arm_of,
        bounded=task.has_bounded_rewards,
        low=low,
        span=span,
        weights=task.weights * span / (task.weights @ span),
        floors=(task.floors - low) / span,
        confidence=math.log(2 * arms * rewards * task.horizon) / 2,
        queries=queries,
        program=new_program(arms, rewards),
    )
