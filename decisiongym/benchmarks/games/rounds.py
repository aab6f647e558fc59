"""Playing a game's repetitions as lanes."""

import functools
from collections.abc import Callable

import numpy as np

from decisiongym.agents.games.ftrl import FTRL, FTRLMemory, FTRLParams, RoundKernel
from decisiongym.benchmarks.shared.shortcuts import acts_as
from decisiongym.core.jit.kernels import compiled
from decisiongym.core.simulator import Simulator
from decisiongym.envs.games.rules import GameParams, observe_payoff_vector, step_with_strategies
from decisiongym.episodes.runner import EpisodeRunner

_PRODUCTS_PER_CALL = 50_000_000  # A fraction of a second, so that Ctrl-C is heard.

PlayRounds = Callable[[int], None]
"""Plays this many more rounds in every lane."""


def begin_rounds(runner: EpisodeRunner, simulator: Simulator, keys: np.ndarray, is_self_play: bool) -> PlayRounds:
    """Reset the simulator with one repetition for each row of ``keys``, and return what plays on.

    FTRL in self-play runs with the rules as one compiled loop, which gives what ``predict`` gives, but faster.
    """
    if is_self_play and acts_as(runner.agent, FTRL) and not runner.wrap:
        return _in_joined_loop(runner.agent, runner, simulator, keys)
    steps = runner.play(simulator, keys)
    next(steps)  # The reset.

    def play_rounds(rounds: int) -> None:
        for _ in range(rounds):
            next(steps)

    return play_rounds


def _in_joined_loop(agent: FTRL, runner: EpisodeRunner, simulator: Simulator, keys: np.ndarray) -> PlayRounds:
    start, memory = runner.begin(simulator, keys)
    params = simulator.task.rules.params
    assert isinstance(params, GameParams)
    seats = simulator.task.seats
    loop = _joined_loop(type(agent).play_round)
    rounds_per_call = max(_PRODUCTS_PER_CALL // (simulator.lanes * params.payoffs.size * seats), 1)
    # Actions and observations pass through single precision, as they do in ``predict``.
    actions = np.zeros(simulator.actions.shape[1:], np.float32)
    arrays = (simulator.states, simulator.seating.order, start.observation, actions, np.zeros(seats))

    def play_rounds(rounds: int) -> None:
        for played in range(0, rounds, rounds_per_call):
            loop(agent.params, FTRLMemory(*memory), params, min(rounds_per_call, rounds - played), *arrays)

    return play_rounds


@functools.cache
def _joined_loop(play_round: RoundKernel) -> Callable[..., None]:
    @compiled
    def play_rounds(
        agent_params: FTRLParams,
        memory: FTRLMemory,
        game: GameParams,
        rounds: int,
        lanes: np.ndarray,
        seat_order: np.ndarray,
        observations: np.ndarray,
        actions: np.ndarray,
        rewards: np.ndarray,
    ) -> None:
        seats, count = actions.shape
        for index in range(len(lanes)):
            lane = lanes[index]
            for _ in range(rounds):
                for place in range(seats):
                    seat = seat_order[index, place]
                    payoffs = observations[index, seat, count:]
                    play_round(agent_params, memory, index * seats + place, payoffs, actions[seat])
                lane.steps += 1
                step_with_strategies(game, lane, actions, rewards)
                observe_payoff_vector(game, lane, observations[index])

    return play_rounds
