"""What a bandit algorithm knows, as its kernels see it.

Rewards are scaled here to the sub-Gaussian scale ½, so that one radius serves all. Bounded ones then lie in [0, 1].
"""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import Record, Stream, stored
from decisiongym.envs.common.programs import Program

NO_ARM = -1


class BanditParams(NamedTuple):
    """What is the same in every lane. The agent numbers the arms that it plays from 0, and they may not be all."""

    actions: np.ndarray
    """The task's action for each of the agent's arms."""
    arm_of: np.ndarray
    """The agent's arm, or ``NO_ARM``, for each value that the observation's ``arm`` can take."""
    bounded: bool
    """Whether the rewards have a range."""
    low: np.ndarray
    """The value of each reward that is scaled to 0: its least, if it has one."""
    span: np.ndarray
    """Twice each reward's sub-Gaussian scale. For a bounded one, that is the width of its range."""
    weights: np.ndarray
    """The task's weights for the scaled rewards. They sum to 1."""
    floors: np.ndarray
    """The task's floors on the scaled rewards."""
    confidence: float
    """ln(2KmT) ÷ 2, for K arms, m rewards and T rounds. A mean of n pulls has the radius √(confidence ÷ n)."""
    queries: int
    """How many of the first rounds are spent on queries."""
    program: Program
    """Scratch space, which holds nothing from one round to the next."""


class Counters(Record):
    """The whole numbers that an algorithm keeps for one lane."""

    round: int = stored(np.int64)
    """The round that is being chosen for, counted from 1."""
    last_arm: int = stored(np.int64)
    """The arm whose sample was just counted, or ``NO_ARM``."""
    next_arm: int = stored(np.int64)
    """Whose turn it is, for an algorithm that pulls the arms in turn."""
    next_check: int = stored(np.int64)
    """The pulls of each arm at which such an algorithm next looks for arms to drop."""


class BanditState(NamedTuple):
    """What an algorithm has learned in one lane. An episode begins with zeros in all but the stream."""

    stream: Stream
    counters: Counters
    pulls: np.ndarray
    """The number of samples of each arm."""
    sums: np.ndarray
    """The sum of those samples, as (arms, rewards)."""
    notes: np.ndarray
    """Room for what one algorithm alone keeps, as (arms, rewards + 1)."""
    last_rewards: np.ndarray
    """The sample that was just counted."""
    queues: np.ndarray
    """For each reward, the shortfall from its floor that has built up."""


class BanditMemory(NamedTuple):
    """The ``BanditState`` of every lane: the same fields, with the lanes as their first axis."""

    stream: np.ndarray
    counters: np.ndarray
    pulls: np.ndarray
    sums: np.ndarray
    notes: np.ndarray
    last_rewards: np.ndarray
    queues: np.ndarray


@kernel
def record_sample(params: BanditParams, state: BanditState, observed_arm: int, rewards: np.ndarray) -> None:
    """Count the last round and begin the next. A query's sample is biased upward, so it is dropped."""
    counters = state.counters
    arm = params.arm_of[observed_arm] if counters.round > params.queries else NO_ARM
    counters.round += 1
    counters.last_arm = arm
    if arm != NO_ARM:
        state.pulls[arm] += 1
        for reward in range(len(params.low)):
            scaled = (rewards[reward] - params.low[reward]) / params.span[reward]
            state.last_rewards[reward] = scaled
            state.sums[arm, reward] += scaled


@kernel
def first_unpulled(state: BanditState) -> int:
    """The first arm with no sample yet, or ``NO_ARM``."""
    for arm in range(len(state.pulls)):
        if state.pulls[arm] == 0:
            return arm
    return NO_ARM


@kernel
def empirical_mean(state: BanditState, arm: int, reward: int) -> float:
    """The mean of one reward over the arm's samples, of which there must be one."""
    return state.sums[arm, reward] / state.pulls[arm]


@kernel
def scalar_sum(params: BanditParams, state: BanditState, arm: int) -> float:
    """The sum of the arm's scalar rewards. If they are bounded, rounding cannot lift it above the number of pulls."""
    total = 0.0
    for reward in range(len(params.weights)):
        total += params.weights[reward] * state.sums[arm, reward]
    return min(total, state.pulls[arm]) if params.bounded else total
