"""Playing a bandit's repetitions as lanes. Only tallies are kept, so memory does not grow with the rounds."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from decisiongym.agents.bandits.bandit import CompiledBandit, RoundKernel
from decisiongym.agents.bandits.scalar import Uniform
from decisiongym.agents.common.random_agent import RandomAgent
from decisiongym.benchmarks.shared.shortcuts import acts_as
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.simulator import Simulator
from decisiongym.envs.causal.rules import copy_observed
from decisiongym.envs.common.bandit import BanditTask
from decisiongym.episodes.runner import EpisodeRunner

_ARM_ROUNDS_PER_CALL = 2_000_000  # Lanes × arms × rounds: a fraction of a second, so that Ctrl-C is heard.

PlayRounds = Callable[[int], None]
"""Plays this many more rounds in every lane, and adds them to the tally."""


class Tally(NamedTuple):
    """What has been played so far. A choice is an arm or, after the last arm, a query."""

    pulls: np.ndarray
    """How often each choice was made, as (lanes, choices)."""
    sums: np.ndarray
    """What it paid in all, as (lanes, choices, rewards)."""


def tallies(runner: EpisodeRunner, task: BanditTask, keys: np.ndarray, checkpoints: Sequence[int]) -> Iterator[Tally]:
    """Play one repetition for each row of ``keys``, and yield the running tally after each checkpoint's round.

    A bandit algorithm and the rules run as one compiled loop, which gives what ``predict`` gives, but faster.
    """
    if type(runner.agent) is RandomAgent and not runner.wrap:
        runner = EpisodeRunner(Uniform(task), task)
    lanes = len(keys)
    choices = len(task.arms) + 1
    tally = Tally(pulls=np.zeros((lanes, choices)), sums=np.zeros((lanes, choices, len(task.reward_names))))

    simulator = runner.simulator(lanes)
    if acts_as(runner.agent, CompiledBandit) and not runner.wrap:
        play_rounds = _in_joined_loop(runner.agent, runner, simulator, keys, tally)
    else:
        play_rounds = _through_predict(runner, simulator, keys, tally)
    for played, checkpoint in itertools.pairwise([0, *checkpoints]):
        play_rounds(checkpoint - played)
        yield tally


def _in_joined_loop(
    agent: CompiledBandit, runner: EpisodeRunner, simulator: Simulator, keys: np.ndarray, tally: Tally
) -> PlayRounds:
    rules = simulator.task.rules
    buffers, memory = runner.begin(simulator, keys)
    kernel_memory = agent.kernel_memory(memory)
    params = agent.kernel_params()
    loop = _joined_loop(agent.round_kernel(), rules.step, copy_observed if agent.reads_variables else _copy_nothing)
    variables = np.zeros(buffers.observation["variables"].shape[-1] if agent.reads_variables else 0)
    rounds_per_call = max(_ARM_ROUNDS_PER_CALL // tally.pulls.size, 1)
    # The step kernel needs these two. The tally takes the rewards from the lane instead.
    actions = np.zeros(1, np.int64)
    rewards = buffers.reward[0]

    def play_rounds(rounds: int) -> None:
        for played in range(0, rounds, rounds_per_call):
            count = min(rounds_per_call, rounds - played)
            loop(params, kernel_memory, rules.params, simulator.states, tally, count, actions, rewards, variables)

    return play_rounds


@kernel
def _copy_nothing(params: tuple[Any, ...], lane: np.void, variables: np.ndarray) -> None:
    """Stands in for ``copy_observed`` where the agent does not read the variables."""


@functools.cache
def _joined_loop(
    play_round: RoundKernel, step: Callable[..., int], copy_variables: Callable[..., None]
) -> Callable[..., None]:
    @compiled
    def play_rounds(
        agent_params: tuple[Any, ...],
        memory: tuple[Any, ...],
        task_params: tuple[Any, ...],
        lanes: np.ndarray,
        tally: Tally,
        rounds: int,
        actions: np.ndarray,
        rewards: np.ndarray,
        variables: np.ndarray,
    ) -> None:
        for index in range(len(lanes)):
            lane = lanes[index]
            for _ in range(rounds):
                copy_variables(task_params, lane, variables)
                actions[0] = play_round(agent_params, memory, index, int64(lane.arm), lane.rewards[:], variables)
                lane.steps += 1
                step(task_params, lane, actions, rewards)
                tally.pulls[index, lane.choice] += 1
                for reward in range(tally.sums.shape[2]):
                    tally.sums[index, lane.choice, reward] += lane.rewards[reward]

    return play_rounds


def _through_predict(runner: EpisodeRunner, simulator: Simulator, keys: np.ndarray, tally: Tally) -> PlayRounds:
    steps = runner.play(simulator, keys)
    next(steps)  # The reset.
    every_lane = np.arange(len(keys))
    # These are views of the lanes, so they follow each step.
    choices = simulator.states["choice"]
    rewards = simulator.states["rewards"][:, : tally.sums.shape[2]]

    def play_rounds(rounds: int) -> None:
        for _ in range(rounds):
            next(steps)
            tally.pulls[every_lane, choices] += 1
            tally.sums[every_lane, choices] += rewards

    return play_rounds
