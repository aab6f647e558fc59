"""The rules of the bit game, and its observations."""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, stored
from decisiongym.envs.teamwork.task import TeamworkLane

SEATS = 3
PRIZE = 3.0
"""What the team earns in a step in which exactly one seat picks 1."""
NO_BIT = -1
"""Stands for a seat's last bit before it has picked one."""


class BitLane(TeamworkLane):
    """The state of one bit game."""

    bits: np.ndarray = stored(np.int8, SEATS)
    """The bit that each seat picked last."""


class BitParams(NamedTuple):
    """The game's length."""

    horizon: int


@kernel
def reset(params: BitParams, lane: BitLane) -> None:
    """Begin a game in which nobody has picked a bit."""
    lane.team_return = 0.0
    for seat in range(SEATS):
        lane.bits[seat] = NO_BIT
        lane.own_reward[seat] = 0.0


@kernel
def step(params: BitParams, lane: BitLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Pay the prize if exactly one seat picks 1. The game terminates at its horizon."""
    ones = actions[0] + actions[1] + actions[2]
    reward = PRIZE if ones == 1 else 0.0
    lane.team_return += reward
    for seat in range(SEATS):
        lane.bits[seat] = actions[seat]
        lane.own_reward[seat] = reward / SEATS
        rewards[seat] = reward
    return TERMINATED if lane.steps == params.horizon else RUNNING


@kernel
def observe_bits(params: BitParams, lane: BitLane, out: np.ndarray) -> None:
    """Write for each seat its number, and then every seat's last bit."""
    for seat in range(SEATS):
        out[seat, 0] = seat
        for other in range(SEATS):
            out[seat, 1 + other] = lane.bits[other]


@kernel
def observe_state(params: BitParams, lane: BitLane, out: np.ndarray) -> None:
    """Write the same, and then the share of the game that is left."""
    observe_bits(params, lane, out)
    for seat in range(SEATS):
        out[seat, 1 + SEATS] = 1 - lane.steps / params.horizon
