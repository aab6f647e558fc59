"""Tasks with what no POMDP has: continuous actions, dict observations, vector rewards, seats, time limits."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, lane_type
from decisiongym.core.options import option
from decisiongym.core.streams import uniform
from decisiongym.core.task import Form, Rules, Task, TaskOptions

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
