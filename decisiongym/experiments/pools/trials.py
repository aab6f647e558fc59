"""The tests that a candidate must pass: it is competent, contributes, is robust, and does not sabotage."""

from typing import NamedTuple

import numpy as np

from decisiongym.agents.common.random_agent import RandomAgent
from decisiongym.agents.population.trainers import Pair
from decisiongym.agents.population.wrappers import BURST_CHANCE, longest_burst
from decisiongym.core.agent import Memory
from decisiongym.core.network import Network
from decisiongym.core.partner import Partner
from decisiongym.core.streams import uniforms
from decisiongym.core.team import TeamTask
from decisiongym.episodes.runner import EpisodeRunner, episode_keys, own_rewards
from decisiongym.evaluation.cross_play import returns_by_seating, seating_options
from decisiongym.loading.frozen import FrozenPolicy

LEAST_ROBUSTNESS = 0.5
LEAST_RECOVERY = 0.9
_WRONG_STEPS = 10
_SHORTEST_LONG_EPISODE = 64
_TRIAL_STEPS = 40_000  # For each measurement, which so takes more episodes where they are short.
_FEWEST_REPEATS = 48


class Trial(NamedTuple):
    """What a partner and its own teammate measured together."""

    pair_return: float
    worst_return: float
    """In the seating where they earn least."""
    contributes: bool
    robustness: float
    """The share of the return that is left when the teammate acts at random in bursts."""
    recovery: float
    """The share that is left in a long episode, when the teammate's first ten steps are random."""
    response_events: list[float]
    """The teammate's mean events in each seating, which describe the partner."""

    def flaw(self, least_return: float) -> str | None:
        """Name the first test that it fails, or return None."""
        if self.worst_return < least_return:
            return "earns too little"
        if not self.contributes:
            return "does not contribute"
        if self.robustness < LEAST_ROBUSTNESS:
            return "is brittle"
        if self.recovery < LEAST_RECOVERY:
            return "does not recover"
        return None


class _Lapsing(FrozenPolicy):
    """Plays a network, but acts at random in its first steps, and in bursts that begin with some chance."""

    def __init__(self, task: TeamTask, network: Network, first_steps: int, burst_chance: float) -> None:
        super().__init__(task, network)
        self._first_steps = first_steps
        self._burst_chance = burst_chance
        self._random = RandomAgent(task)

    def initial_state(self, keys: np.ndarray) -> Memory:
        (streams,) = super().initial_state(keys)
        return streams, np.full(len(streams), self._first_steps)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        streams, random_steps_left = memory
        actions = super().act(observation, memory, episode_start, deterministic)
        lapsing = random_steps_left > 0
        actions[lapsing] = self._random.act(observation, (streams,), episode_start, False)[lapsing]
        chance, length = uniforms(streams, 2).T
        begins = ~lapsing & (chance < self._burst_chance)
        random_steps_left -= lapsing
        random_steps_left[begins] = 1 + length[begins] * longest_burst(self.task.horizon)
        return actions


def beside(task: TeamTask, partner: Network) -> TeamTask:
    """Return the task with this one partner."""
    return task.replace(partners=[Partner("candidate", partner)])


def try_pair(task: TeamTask, pair: Pair, seed: int) -> Trial:
    """Measure a partner with its own teammate."""
    task = beside(task, pair.partner)
    repeats = max(_TRIAL_STEPS // (2 * task.horizon), _FEWEST_REPEATS)
    returns, partner_events, response_events = _play_and_count(task, pair.response, seed, repeats)
    pair_return = float(returns.mean())

    def mean_return(horizon: int, first_steps: int, burst_chance: float) -> float:
        timed = task.replace(horizon=horizon) if horizon != task.horizon else task
        runner = EpisodeRunner(_Lapsing(timed, pair.response, first_steps, burst_chance), timed)
        return float(returns_by_seating(runner, seed, repeats).mean())

    has_horizon_option = hasattr(task.options, "horizon")
    long_horizon = max(2 * task.horizon, _SHORTEST_LONG_EPISODE) if has_horizon_option else task.horizon
    undisturbed = mean_return(long_horizon, 0, 0)
    recovered = mean_return(long_horizon + _WRONG_STEPS * has_horizon_option, _WRONG_STEPS, 0)
    return Trial(
        pair_return=pair_return,
        worst_return=float(returns.min()),
        contributes=task.event_counter().contributes(partner_events.mean(axis=0), response_events.mean(axis=0)),
        robustness=_share_left(mean_return(task.horizon, 0, BURST_CHANCE), pair_return),
        recovery=_share_left(recovered, undisturbed),
        response_events=response_events.ravel().tolist(),
    )


def _share_left(disturbed: float, undisturbed: float) -> float:
    """One less the loss as a share of the return's size, which is their ratio where returns are positive."""
    return 1 - (undisturbed - disturbed) / abs(undisturbed) if undisturbed else 0.0


def _play_and_count(
    task: TeamTask, response: Network, seed: int, repeats: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return, by seating, the mean return, and the mean events of one of the partner's seats and of the response's."""
    runner = EpisodeRunner(FrozenPolicy(task, response), task)
    options = seating_options(task, repeats)
    lanes = len(options["partner"])
    simulator = runner.simulator(lanes)
    counter = task.event_counter()
    returns = np.zeros(lanes)
    events = np.zeros((lanes, task.seats, len(counter.names)))
    running = np.ones(lanes, bool)
    steps = runner.play(simulator, episode_keys(seed, "trial", lanes), options)
    next(steps)
    for after in steps:
        returns += own_rewards(simulator, after)
        events += counter.count(simulator.states, simulator.actions) * running[:, None, None]
        running = ~(after.terminated | after.truncated)
    order = simulator.seating.order
    response_events = events[np.arange(lanes), order[:, 0]]
    partner_events = events[np.arange(lanes), order[:, task.team_size - 1]]

    def by_seating(values: np.ndarray) -> np.ndarray:
        return values.reshape(repeats, -1, *values.shape[1:]).mean(axis=0)

    return by_seating(returns), by_seating(partner_events), by_seating(response_events)
