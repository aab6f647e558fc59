"""``causal-thompson``: Thompson sampling over a causal model's mechanisms, so that a round teaches about every arm."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from decisiongym.agents.bandits.bandit import COUNTERS, STREAM, CompiledBandit, RoundKernel
from decisiongym.agents.bandits.posterior import draw_simplex_weights
from decisiongym.agents.bandits.state import NO_ARM, BanditParams
from decisiongym.agents.causal import regressions, tables
from decisiongym.agents.causal.contexts import Lists, joined
from decisiongym.agents.causal.factorisation import factorise
from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError
from decisiongym.core.guards import MOST_COUNTED, is_within, require_within
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.task import Task
from decisiongym.envs.causal.arms import indices_by_set
from decisiongym.envs.causal.bandit import CausalBandit
from decisiongym.envs.common.bandit import UNBOUNDED_VALUE

# A model is drawn anew when an arm's pulls have grown by this factor. If only the rounds counted, one lucky draw late
# in a run would give a poor arm a fiftieth of all rounds so far.
_GROWTH_BETWEEN_DRAWS = 1.02


class CausalParams(NamedTuple):
    """What is the same in every lane."""

    bandit: BanditParams
    set_of_arm: np.ndarray
    sampled: Lists
    """For each intervention set, the conditionals of which a round is a sample."""
    posterior: tables.TableParams | regressions.RegressionParams


class CausalMemory(NamedTuple):
    """What every lane has learned. The lanes are the first axis."""

    stream: np.ndarray
    counters: np.ndarray
    pulls: np.ndarray
    """As (lanes, arms), like ``pulls_at_draw``."""
    pulls_at_draw: np.ndarray
    statistics: np.ndarray
    """The posterior's counts or sums."""
    drawn_means: np.ndarray
    """The arms' means in the model that was drawn last, as (lanes, arms, rewards)."""


@functools.cache
def _round_kernel(add_sample: Callable[..., None], draw_means: Callable[..., None]) -> RoundKernel:
    """A whole round, with the two kernels of one kind of posterior."""

    @kernel
    def play_round(
        params: CausalParams,
        memory: CausalMemory,
        lane: int,
        observed_arm: int,
        rewards: np.ndarray,
        variables: np.ndarray,
    ) -> int:
        counters = memory.counters[lane, 0]
        stream = memory.stream[lane, 0]
        statistics = memory.statistics[lane]
        arm = params.bandit.arm_of[observed_arm]
        pulls = memory.pulls[lane]
        pulls_at_draw = memory.pulls_at_draw[lane]
        needs_draw = counters.round == 0
        if arm != NO_ARM and counters.round > 0:
            pulls[arm] += 1
            needs_draw = pulls[arm] >= _GROWTH_BETWEEN_DRAWS * pulls_at_draw[arm]
            members = params.set_of_arm[arm]
            for place in range(params.sampled.start[members], params.sampled.start[members + 1]):
                add_sample(params.posterior, statistics, params.sampled.entries[place], variables)
        counters.round += 1
        if needs_draw:
            draw_means(params.posterior, statistics, stream, True, memory.drawn_means[lane])
            for each_arm in range(len(pulls)):
                pulls_at_draw[each_arm] = pulls[each_arm]

        weights = params.bandit.program.weights  # Scratch space.
        draw_simplex_weights(stream, weights)
        for reward in range(len(weights)):
            weights[reward] /= params.bandit.span[reward]
        return params.bandit.actions[_best_arm(memory.drawn_means[lane], weights)]

    return play_round


@kernel
def _best_arm(means: np.ndarray, weights: np.ndarray) -> int:
    best = -np.inf
    chosen = int64(0)
    for arm in range(len(means)):
        value = 0.0
        for reward in range(len(weights)):
            value += weights[reward] * means[arm, reward]
        if value > best:
            best = value
            chosen = arm
    return chosen


@functools.cache
def _estimating_loop(draw_means: Callable[..., None]) -> Callable[..., None]:
    @compiled
    def estimate_in_lanes(params: CausalParams, memory: CausalMemory) -> None:
        for lane in range(len(memory.stream)):
            stream = memory.stream[lane, 0]
            draw_means(params.posterior, memory.statistics[lane], stream, False, memory.drawn_means[lane])

    return estimate_in_lanes


class CausalThompson(CompiledBandit):
    """Learns the mechanisms from the observed variables, and plays the best arm of a model drawn from its posterior."""

    reads_variables = True
    task: CausalBandit

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if not isinstance(self.task, CausalBandit):
            raise InputError(f"causal-thompson is for causal bandits, and {self.task.name} is not one")
        try:
            self._causal_params = self._lay_out()
        except InputError as error:
            raise InputError(
                f"causal-thompson cannot learn this model: {error}. Choose rewards with fewer ancestors, "
                "or use hull-thompson"
            ) from None

    def _lay_out(self) -> CausalParams:
        task = self.task
        arms = [task.arms[action] for action in self.params.actions]
        by_set = indices_by_set(arms)
        factorisation = factorise(task.graph, task.reward_names, list(by_set))
        set_of_arm = np.zeros(len(arms), np.int64)
        for number, indices in enumerate(by_set.values()):
            set_of_arm[indices] = number

        posterior: tables.TableParams | regressions.RegressionParams
        if task.states is None:
            posterior = regressions.regression_params(factorisation, task.graph, arms, task.payoffs)
        else:
            posterior = tables.table_params(factorisation, task.graph, task.states, arms, task.payoffs)
        return CausalParams(self.params, set_of_arm, joined(factorisation.sampled), posterior)

    def _posterior_kernels(self) -> tuple[Callable[..., None], Callable[..., None]]:
        """The kernel that learns from a sample, and the one that draws the arms' means."""
        if self.task.states is None:
            return regressions.add_sample, regressions.draw_means
        return tables.count_sample, tables.draw_means

    def round_kernel(self) -> RoundKernel:
        return _round_kernel(*self._posterior_kernels())

    def kernel_params(self) -> CausalParams:
        return self._causal_params

    def initial_state(self, keys: Any) -> Memory:
        streams, counters = super().initial_state(keys)
        lanes = len(streams)
        statistics = np.zeros((lanes, self._causal_params.posterior.start[-1]))
        arms = len(self.params.actions)
        drawn_means = np.zeros((lanes, arms, len(self.params.span)))
        return streams, counters, np.zeros((lanes, arms)), np.zeros((lanes, arms)), statistics, drawn_means

    def kernel_memory(self, memory: Memory) -> CausalMemory:
        streams, counters, *learned = memory
        return CausalMemory(streams.view(STREAM), counters.view(COUNTERS), *learned)

    def guard_observation(self, observation: np.ndarray) -> None:
        super().guard_observation(observation)
        if not is_within(observation["variables"], -UNBOUNDED_VALUE, UNBOUNDED_VALUE):
            raise InputError("the observation's variables are not all finite")

    def guard_memory(self, memory: Memory) -> None:
        super().guard_memory(memory)
        statistics = self.kernel_memory(memory).statistics
        if self.task.states is None:
            largest_sum = MOST_COUNTED * UNBOUNDED_VALUE**2
            require_within(statistics, -largest_sum, largest_sum, "sums")
        else:
            require_within(statistics, 0, MOST_COUNTED, "counts")

    def estimated_means(self, state: Memory) -> np.ndarray:
        """Work out what the agent has learned about its arms, also about those that it never pulled.

        Args:
            state: The memory that ``predict`` returned.

        Returns:
            The posterior mean of each reward under each of its arms, as (lanes, arms, rewards).

        Raises:
            InputError: The memory is not this agent's.
        """
        memory = self.kernel_memory(self._checked_copy(state, len(state[0])))
        _, draw_means = self._posterior_kernels()
        _estimating_loop(draw_means)(self._causal_params, memory)
        return memory.drawn_means
