"""Small tasks with what no POMDP has: continuous actions, dict observations, vector rewards and opposed seats."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from decisiongym.core.agent import Agent
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, lane_type
from decisiongym.core.options import option
from decisiongym.core.streams import uniform
from decisiongym.core.task import Form, Rules, Task, TaskOptions
from decisiongym.core.team import TeamTask

EDGE = 2.0


class WalkParams(NamedTuple):
    seats: int


@kernel
def reset(params, lane):
    for seat in range(params.seats):
        lane.position[seat] = uniform(lane) - 0.5


@kernel
def move(params, lane, actions):
    status = RUNNING
    for seat in range(params.seats):
        lane.position[seat] += actions[seat, 0] + 0.1 * (uniform(lane) - 0.5)
        if abs(lane.position[seat]) > EDGE:
            status = TERMINATED
    return status


@kernel
def step(params, lane, actions, rewards):
    status = move(params, lane, actions)
    for seat in range(params.seats):
        rewards[seat] = 1 - abs(lane.position[seat] - 1)
    return status


@kernel
def step_with_two_rewards(params, lane, actions, rewards):
    status = move(params, lane, actions)
    for seat in range(params.seats):
        rewards[seat, 0], rewards[seat, 1] = lane.position[seat], -abs(actions[seat, 0])
    return status


@kernel
def observe_state(params, lane, out):
    for seat in range(params.seats):
        out[seat, 0] = lane.position[seat]


@kernel
def observe_parts(params, lane, out):
    for seat in range(params.seats):
        out[seat].side = lane.position[seat] > 0
        out[seat].distance[0] = abs(lane.position[seat])


@dataclass(frozen=True)
class WalkOptions(TaskOptions):
    observation: str = option("parts", "")
    seats: int = option(1, "")
    vector_reward: bool = option(False, "")


class Walk(Task):
    """Stay near +1 on a line. Passing ±2 terminates, and the tenth step truncates."""

    Options = WalkOptions
    info_fields = ("steps",)

    def prepare(self):
        self.seats, self.horizon = self.options.seats, 10
        self.action_space = spaces.Box(-1, 1, (1,), np.float32)
        self.reward_space = spaces.Box(-4, 4, (2,)) if self.options.vector_reward else None

    @functools.cached_property
    def rules(self):
        lane = lane_type(("position", np.float64, (3,)))
        return Rules(lane, WalkParams(self.seats), reset, step_with_two_rewards if self.reward_space else step)

    @functools.cached_property
    def forms(self):
        parts = spaces.Dict(side=spaces.Discrete(2), distance=spaces.Box(0, 4, (1,)))
        return {"parts": Form(parts, observe_parts), "state": Form(spaces.Box(-4, 4, (1,)), observe_state, True)}


class CoinParams(NamedTuple):
    prize: float


@kernel
def reset_coins(params, lane):
    lane.matches = 0


@kernel
def step_pennies(params, lane, actions, rewards):
    matched = actions[0] == actions[1]
    lane.matches += matched
    rewards[0] = params.prize if matched else -params.prize
    rewards[1] = -rewards[0]
    return RUNNING


@kernel
def observe_round(params, lane, out):
    for seat in range(len(out)):
        out[seat, 0] = lane.steps + 1
        out[seat, 1] = lane.matches + 1


class Pennies(Task):
    """Four rounds of matching pennies. Seat 0 wins 1 from seat 1 if their coins match, and loses 1 otherwise."""

    seats = 2
    step = staticmethod(step_pennies)

    def prepare(self):
        self.horizon = 4
        self.action_space = spaces.Discrete(2)

    @functools.cached_property
    def rules(self):
        return Rules(lane_type(("matches", np.int64)), CoinParams(1.0), reset_coins, self.step)

    @functools.cached_property
    def forms(self):
        return {"state": Form(spaces.Box(1, 5, (2,)), observe_round, privileged=True)}


class TeamPennies(TeamTask, Pennies):
    """The same game, for a team of one."""

    team_size = 1


@kernel
def step_fixed_vector(params, lane, actions, rewards):
    rewards[0, 0] = 10.0
    rewards[0, 1] = -10.0
    return TERMINATED


class FixedVector(Pennies):
    """One seat and one step, whose reward is (10, -10) whatever the action."""

    seats = 1
    step = staticmethod(step_fixed_vector)
    reward_space = spaces.Box(-10, 10, (2,))


@kernel
def step_coin_vector(params, lane, actions, rewards):
    rewards[0, 0] = actions[0]
    rewards[0, 1] = 3 * actions[0]
    return TERMINATED


class CoinVector(FixedVector):
    """The reward is (0, 0) or (1, 3), as the action says, so the objectives are perfectly correlated."""

    step = staticmethod(step_coin_vector)


class Heads(Agent):
    """Always shows side 1."""

    def act(self, observation, memory, episode_start, deterministic):
        return np.ones(len(observation), int)


class Tails(Agent):
    """Always shows side 0."""

    def act(self, observation, memory, episode_start, deterministic):
        return np.zeros(len(observation), int)
