"""The rules of a repeated game, under full and under bandit feedback."""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, Lane, stored
from decisiongym.core.task import Rules

MOST_SEATS = 16


class GameLane(Lane):
    """The state of one run. Its tables have a row for each seat and a column for each action, and begin at 0."""

    strategies: np.ndarray = stored(np.float64, 0, 0)
    """What was played last. Under bandit feedback each row marks one action."""
    payoff_vectors: np.ndarray = stored(np.float64, 0, 0)
    """What each action would have earned against the other seats' last strategies."""
    strategy_sums: np.ndarray = stored(np.float64, 0, 0)
    regrets: np.ndarray = stored(np.float64, 0, 0)
    """How much more each action would have earned over all rounds than the seat did."""
    gap: float = stored(np.float64)
    """The Nash gap of the last strategies."""
    gap_sum: float = stored(np.float64)
    controlled: np.ndarray = stored(np.uint8, MOST_SEATS)
    """1 for each seat that no partner holds. The partners wrapper writes it, for the view."""


class GameParams(NamedTuple):
    """A game, with its profiles in one axis."""

    rounds: int
    profiles: np.ndarray
    """Each seat's action in each profile, as (profiles, seats)."""
    payoffs: np.ndarray
    """As (profiles, seats)."""


@kernel
def reset(params: GameParams, lane: GameLane) -> None:
    """Begin a run in which nothing has been played."""
    seats, actions = lane.strategies.shape
    for seat in range(seats):
        for action in range(actions):
            lane.strategies[seat, action] = 0.0
            lane.payoff_vectors[seat, action] = 0.0
            lane.strategy_sums[seat, action] = 0.0
            lane.regrets[seat, action] = 0.0
    lane.gap = 0.0
    lane.gap_sum = 0.0


@kernel
def step_with_strategies(params: GameParams, lane: GameLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Play a round in which each seat's action, plus 1 and normalised, is its mixed strategy."""
    seats, count = lane.strategies.shape
    for seat in range(seats):
        total = 0.0
        for action in range(count):
            total += actions[seat, action] + 1.0
        for action in range(count):
            lane.strategies[seat, action] = (actions[seat, action] + 1.0) / total if total > 0 else 1 / count
    return _settle(params, lane, rewards)


@kernel
def step_with_actions(params: GameParams, lane: GameLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Play a round in which each seat picks one action."""
    seats, count = lane.strategies.shape
    for seat in range(seats):
        for action in range(count):
            lane.strategies[seat, action] = action == actions[seat]
    return _settle(params, lane, rewards)


@kernel
def _fill_payoff_vectors(params: GameParams, lane: GameLane) -> None:
    seats, actions = lane.strategies.shape
    for seat in range(seats):
        for action in range(actions):
            lane.payoff_vectors[seat, action] = 0.0
    for profile in range(len(params.profiles)):
        for seat in range(seats):
            payoff = params.payoffs[profile, seat]
            for other in range(seats):
                if other != seat:
                    payoff *= lane.strategies[other, params.profiles[profile, other]]
            lane.payoff_vectors[seat, params.profiles[profile, seat]] += payoff


@kernel
def _settle(params: GameParams, lane: GameLane, rewards: np.ndarray) -> int:
    """Pay each seat for the lane's strategies, and add the round to the running sums."""
    _fill_payoff_vectors(params, lane)
    seats, actions = lane.strategies.shape
    lane.gap = 0.0
    for seat in range(seats):
        earned = 0.0
        for action in range(actions):
            earned += lane.strategies[seat, action] * lane.payoff_vectors[seat, action]
        best = earned
        for action in range(actions):
            best = max(best, lane.payoff_vectors[seat, action])
            lane.regrets[seat, action] += lane.payoff_vectors[seat, action] - earned
            lane.strategy_sums[seat, action] += lane.strategies[seat, action]
        lane.gap += best - earned
        rewards[seat] = earned
    lane.gap_sum += lane.gap
    return TERMINATED if lane.steps >= params.rounds else RUNNING


@kernel
def observe_payoff_vector(params: GameParams, lane: GameLane, out: np.ndarray) -> None:
    """Write each seat's last strategy, and then its payoff vector."""
    seats, actions = lane.strategies.shape
    for seat in range(seats):
        for action in range(actions):
            out[seat, action] = lane.strategies[seat, action]
            out[seat, actions + action] = lane.payoff_vectors[seat, action]


@kernel
def observe_payoff(params: GameParams, lane: GameLane, out: np.ndarray) -> None:
    """Write each seat's last action, one-hot, and then its payoff."""
    seats, actions = lane.strategies.shape
    for seat in range(seats):
        out[seat, actions] = 0.0
        for action in range(actions):
            out[seat, action] = lane.strategies[seat, action]
            out[seat, actions] += lane.strategies[seat, action] * lane.payoff_vectors[seat, action]


@kernel
def _append_others(lane: GameLane, out: np.ndarray) -> None:
    """End each seat's observation with the other seats' last strategies, in the order of the seats."""
    seats, actions = lane.strategies.shape
    for seat in range(seats):
        column = out.shape[1] - (seats - 1) * actions
        for other in range(seats):
            if other != seat:
                for action in range(actions):
                    out[seat, column + action] = lane.strategies[other, action]
                column += actions


@kernel
def observe_full_state(params: GameParams, lane: GameLane, out: np.ndarray) -> None:
    """The form ``state`` under full feedback."""
    observe_payoff_vector(params, lane, out)
    _append_others(lane, out)


@kernel
def observe_bandit_state(params: GameParams, lane: GameLane, out: np.ndarray) -> None:
    """The form ``state`` under bandit feedback."""
    observe_payoff(params, lane, out)
    _append_others(lane, out)


def rules_of(payoffs: np.ndarray, rounds: int, is_bandit: bool) -> Rules:
    """The kernels, with these payoffs of (N, A, …, A) as their parameters."""
    seats = len(payoffs)
    profiles = np.indices(payoffs.shape[1:], np.uint32).reshape(seats, -1)
    params = GameParams(rounds, profiles.T.copy(), payoffs.reshape(seats, -1).T.copy())
    table = payoffs.shape[:2]
    lane = GameLane.dtype(strategies=table, payoff_vectors=table, strategy_sums=table, regrets=table)
    return Rules(lane, params, reset, step_with_actions if is_bandit else step_with_strategies)
