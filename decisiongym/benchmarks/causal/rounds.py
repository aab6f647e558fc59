"""Playing a bandit's repetitions as lanes. Only tallies are kept, so memory does not grow with the rounds."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from decisiongym.agents.bandits.bandit import BanditAgent, round_kernel
from decisiongym.agents.bandits.scalar import Uniform
from decisiongym.agents.bandits.state import Known, Mind, mind_of
from decisiongym.agents.common.random_agent import RandomAgent
from decisiongym.core.jit.kernels import compiled, int64
from decisiongym.core.simulator import Simulator
from decisiongym.envs.causal.task import BanditTask
from decisiongym.episodes.runner import EpisodeRunner

_ARM_ROUNDS_PER_CALL = 2_000_000  # A fraction of a second, so that Ctrl-C is heard.


class Tally(NamedTuple):
    """By lane and choice: each arm, then the query."""

    pulls: np.ndarray
    sums: np.ndarray


@functools.cache
def _joined_loop(play_round: Callable[..., int], step: Callable[..., int]) -> Callable[..., None]:
    @compiled
    def play_rounds(
        known: Known,
        minds: Mind,
        params: Any,
        states: np.ndarray,
        tally: Tally,
        rounds: int,
        action: np.ndarray,
        paid: np.ndarray,
    ) -> None:
        for index in range(len(states)):
            lane, mind = states[index], mind_of(minds, index)
            for _ in range(rounds):
                action[0] = play_round(known, mind, int64(lane.arm), lane.rewards[:])
                lane.steps += 1
                step(params, lane, action, paid)
                tally.pulls[index, lane.choice] += 1
                for reward in range(tally.sums.shape[2]):
                    tally.sums[index, lane.choice, reward] += lane.rewards[reward]

    return play_rounds


def tallies(runner: EpisodeRunner, task: BanditTask, keys: np.ndarray, checkpoints: Sequence[int]) -> Iterator[Tally]:
    """Play one repetition for each row of ``keys``, and yield the running tally after each checkpoint's round."""
    if type(runner.agent) is RandomAgent and not runner.wrap:
        runner = EpisodeRunner(Uniform(task), task)
    simulator, choices, agent = runner.simulator(len(keys)), len(task.arms) + 1, runner.agent
    tally = Tally(np.zeros((len(keys), choices)), np.zeros((len(keys), choices, len(task.reward_names))))
    # Our own agents and the rules run as one compiled loop, which gives what ``predict`` gives.
    unchanged = all(getattr(type(agent), name, None) is getattr(BanditAgent, name) for name in ("act", "predict"))
    joined = isinstance(agent, BanditAgent) and unchanged and not runner.wrap
    advance = (_joined if joined else _through_predict)(runner, simulator, keys, tally)
    for played, checkpoint in zip([0, *checkpoints], checkpoints, strict=False):
        advance(checkpoint - played)
        yield tally


def _joined(runner: EpisodeRunner, simulator: Simulator, keys: np.ndarray, tally: Tally) -> Callable[[int], None]:
    agent: Any = runner.agent
    rules, (after, memory) = simulator.task.rules, runner.begin(simulator, keys)
    loop = _joined_loop(round_kernel(type(agent).choose), rules.step)
    fixed = (agent.known, agent.minds(memory), rules.params, simulator.states, tally)
    stride = max(_ARM_ROUNDS_PER_CALL // tally.pulls.size, 1)

    def advance(rounds: int) -> None:
        for first in range(0, rounds, stride):
            loop(*fixed, min(stride, rounds - first), np.zeros(1, np.int64), after.reward[0])

    return advance


def _through_predict(
    runner: EpisodeRunner, simulator: Simulator, keys: np.ndarray, tally: Tally
) -> Callable[[int], None]:
    steps, lanes = runner.play(simulator, keys), np.arange(len(keys))
    choice, rewards = simulator.states["choice"], simulator.states["rewards"][:, : tally.sums.shape[2]]
    next(steps)

    def advance(rounds: int) -> None:
        for _ in range(rounds):
            next(steps)
            tally.pulls[lanes, choice] += 1
            tally.sums[lanes, choice] += rewards

    return advance
