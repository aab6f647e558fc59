"""A bandit algorithm as an agent: an ordinary ``predict`` whose memory holds all that it has learned."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from decisiongym.agents.bandits.state import NO_ARM, ROUND, Known, Mind, absorb, mind_of
from decisiongym.core.agent import Agent, Memory
from decisiongym.core.errors import InputError
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.options import option
from decisiongym.core.registry import name_of_agent
from decisiongym.core.task import Task
from decisiongym.envs.causal.bandit import CausalBandit
from decisiongym.envs.causal.sets import intervention_sets
from decisiongym.envs.causal.task import BanditTask
from decisiongym.envs.common.programs import new_program

_STREAM = np.dtype([("key", np.uint64), ("counter", np.uint64)])


@dataclass(frozen=True)
class BanditSettings:
    arms: str | None = option(None, "Play only this kind of set among the task's arms. None: all of them.")


@functools.cache
def round_kernel(choose: Callable[[Known, Mind], int]) -> Callable[..., int]:
    """A whole round of an algorithm: from the last arm and its rewards to the next action."""

    @kernel
    def play_round(known: Known, mind: Mind, observed_arm: int, rewards: np.ndarray) -> int:
        absorb(known, mind, observed_arm, rewards)
        if mind.counters[ROUND] <= known.queries:
            return len(known.arm_of) - 1
        return known.actions[choose(known, mind)]

    return play_round


@functools.cache
def _lane_loop(play_round: Callable[..., int]) -> Callable[..., None]:
    @compiled
    def act_in_lanes(known: Known, minds: Mind, arms: np.ndarray, rewards: np.ndarray, actions: np.ndarray) -> None:
        for lane in range(len(actions)):
            actions[lane] = play_round(known, mind_of(minds, lane), int64(arms[lane]), rewards[lane])

    return act_in_lanes


class BanditAgent(Agent):
    """It learns within an episode, so ``learn`` has nothing to do and ``episode_start`` clears its memory."""

    Settings: ClassVar[type[Any]] = BanditSettings
    choose: ClassVar[Any]
    """A kernel from ``Known`` and one lane's ``Mind`` to the next of its arms."""
    task: BanditTask

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if not isinstance(self.task, BanditTask):
            raise InputError(f"{name_of_agent(type(self))} is for bandits, and {self.task.name} is not one")
        self.observation, own = "sample", self.task
        actions = self.actions_to_play()
        arm_of = np.full(len(own.arms) + 1, NO_ARM, np.int64)
        arm_of[actions] = np.arange(len(actions))
        low, high = np.array(own.reward_range, order="C")
        span, rewards = np.where(high > low, high - low, 1.0), len(low)
        self.known = Known(
            actions=actions,
            arm_of=arm_of,
            low=low,
            span=span,
            weights=own.weights * span / (own.weights @ span),
            floors=(own.floors - low) / span,
            confidence=math.log(2 * len(actions) * rewards * own.horizon) / 2,
            queries=self.queries_to_spend(),
            program=new_program(len(actions), rewards),
        )
        self._layout = [(array.shape[1:], array.dtype) for array in self.initial_state(())]

    def queries_to_spend(self) -> int:
        """In the first rounds."""
        return 0

    def actions_to_play(self) -> np.ndarray:
        """The task's arms, or those of one kind of set."""
        task, kind = self.task, getattr(self.settings, "arms", None)
        if kind is None:
            return np.arange(len(task.arms), dtype=np.int64)
        if not isinstance(task, CausalBandit):
            raise InputError(f"the setting 'arms' needs a causal graph, and {task.name} has none")
        sets = intervention_sets(task.graph, task.reward_names, task.manipulable, kind.lower())
        if sets - set(map(frozenset, task.sets)):
            raise InputError(
                f"the task's arms ({task.options.arms}) lack some of the kind {kind!r}: give it arms='all'"
            )
        return np.array([index for index, arm in enumerate(task.arms) if frozenset(arm) in sets], np.int64)

    def initial_state(self, keys: Any) -> Memory:
        (streams,) = super().initial_state(keys)
        (arms, rewards), lanes = self.known.program.points.shape, len(streams)
        shapes = ((arms,), (arms, rewards), (arms, rewards + 1), (2, rewards))
        return streams, np.zeros((lanes, 4), np.int64), *(np.zeros((lanes, *shape)) for shape in shapes)

    def minds(self, memory: Memory) -> Mind:
        """The memory as kernels take it."""
        if [(array.shape[1:], array.dtype) for array in memory] != self._layout:
            raise InputError("this memory belongs to another agent")
        return Mind(memory[0].view(_STREAM), *memory[1:])

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        if episode_start.any():
            for array in memory[1:]:
                array[episode_start] = 0
        actions, rewards = np.zeros(len(observation), np.int64), observation["rewards"].copy()
        _lane_loop(round_kernel(type(self).choose))(
            self.known, self.minds(memory), observation["arm"].copy(), rewards, actions
        )
        return actions
