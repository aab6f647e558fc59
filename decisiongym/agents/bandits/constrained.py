"""Algorithms that maximise the first reward above floors on the others."""

import numpy as np

from decisiongym.agents.bandits.bandit import BanditAgent
from decisiongym.agents.bandits.state import NO_ARM, BanditParams, BanditState, empirical_mean, first_unpulled
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.streams import uniform
from decisiongym.envs.common.programs import best_above_floors, best_margin

# The columns of ``BanditState.notes``: an arm's share of the mixture, and its pulls when that was solved for.
_SHARE = 0
_PULLS_WHEN_SOLVED = 1

_GROWTH_BETWEEN_PROGRAMS = 1.1


@kernel
def constrained_ucb(params: BanditParams, state: BanditState) -> int:
    """Draw from the optimistic mixture, which is solved for again when an arm's pulls have grown by a tenth."""
    unpulled = first_unpulled(state)
    if unpulled != NO_ARM:
        return unpulled
    if _mixture_is_stale(state):
        _solve_optimistic_mixture(params, state)
    return _draw_from_mixture(state)


@kernel
def _mixture_is_stale(state: BanditState) -> bool:
    stale = False
    for arm in range(len(state.pulls)):
        stale |= state.pulls[arm] >= _GROWTH_BETWEEN_PROGRAMS * state.notes[arm, _PULLS_WHEN_SOLVED]
    return stale


@kernel
def _solve_optimistic_mixture(params: BanditParams, state: BanditState) -> None:
    """The best mixture under the upper bounds. If none meets the floors, the one that comes closest."""
    program = params.program
    arms = len(state.pulls)
    for arm in range(arms):
        radius = np.sqrt(params.confidence / state.pulls[arm])
        for reward in range(len(params.floors)):
            program.points[arm, reward] = empirical_mean(state, arm, reward) + radius
    if not best_above_floors(program, arms, params.floors):
        best_margin(program, arms, params.floors)
    for arm in range(arms):
        state.notes[arm, _SHARE] = program.mixture[arm]
        state.notes[arm, _PULLS_WHEN_SOLVED] = state.pulls[arm]


@kernel
def _draw_from_mixture(state: BanditState) -> int:
    """If rounding leaves the shares' sum below the draw, the last arm with a share is played."""
    chosen = NO_ARM
    draw = uniform(state.stream)
    for arm in range(len(state.pulls)):
        share = state.notes[arm, _SHARE]
        if share > 0 and draw >= 0:
            chosen = arm
            draw -= share
    return chosen


class ConstrainedUCB(BanditAgent):
    """Plays the mixture that is best under optimistic means."""

    choose = constrained_ucb


@kernel
def constrained_queue(params: BanditParams, state: BanditState) -> int:
    """The arm with the highest U₁ + Σⱼ (Qⱼ ÷ √t)·Uⱼ, for upper bounds U and queues Q in round t."""
    if state.counters.last_arm != NO_ARM:
        _update_queues(params, state)
    chosen = first_unpulled(state)
    if chosen != NO_ARM:
        return chosen

    root_round = np.sqrt(state.counters.round)
    half_log_round = np.log(state.counters.round) / 2
    best = -np.inf
    for arm in range(len(state.pulls)):
        radius = np.sqrt(half_log_round / state.pulls[arm])
        value = 0.0
        for reward in range(len(state.queues)):
            price = 1.0 if reward == 0 else state.queues[reward] / root_round
            value += price * (empirical_mean(state, arm, reward) + radius)
        if value > best:
            best = value
            chosen = arm
    return chosen


@kernel
def _update_queues(params: BanditParams, state: BanditState) -> None:
    """Q ← max(0, Q + floor + 1/√t − y), for the reward y of the last round t."""
    slack = 1 / np.sqrt(state.counters.round - 1)
    for reward in range(len(state.queues)):
        demand = params.floors[reward] + slack
        state.queues[reward] = max(state.queues[reward] + demand - state.last_rewards[reward], 0.0)


class ConstrainedQueue(BanditAgent):
    """Prices each floor by a queue of its shortfall, and solves no program."""

    choose = constrained_queue
