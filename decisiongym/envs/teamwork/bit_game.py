"""``BitGame-v0``."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, lane_type
from decisiongym.core.options import Count, option
from decisiongym.core.partner import SPLITS
from decisiongym.core.task import Form, Rules, View
from decisiongym.core.team import Keys, Pools, TeamOptions
from decisiongym.envs.teamwork.task import TEAM_FIELDS, Teamwork

SEATS, PRIZE = 3, 3.0
_NO_BIT = -1


class BitParams(NamedTuple):
    """The game's length."""

    horizon: int


@kernel
def reset(params: BitParams, lane: Any) -> None:
    lane.team_return = 0.0
    for seat in range(SEATS):
        lane.bits[seat], lane.own_reward[seat] = _NO_BIT, 0.0


@kernel
def step(params: BitParams, lane: Any, actions: np.ndarray, rewards: np.ndarray) -> int:
    reward = PRIZE * (actions[0] + actions[1] + actions[2] == 1)
    lane.team_return += reward
    for seat in range(SEATS):
        lane.bits[seat], lane.own_reward[seat], rewards[seat] = actions[seat], reward / SEATS, reward
    return TERMINATED if lane.steps == params.horizon else RUNNING


@kernel
def observe_bits(params: BitParams, lane: Any, out: np.ndarray) -> None:
    for seat in range(SEATS):
        out[seat, 0] = seat
        for other in range(SEATS):
            out[seat, 1 + other] = lane.bits[other]


@kernel
def observe_state(params: BitParams, lane: Any, out: np.ndarray) -> None:
    observe_bits(params, lane, out)
    for seat in range(SEATS):
        out[seat, 1 + SEATS] = 1 - lane.steps / params.horizon


@dataclass(frozen=True)
class BitGameOptions(TeamOptions):
    observation: str = option("bits", "`bits`: own seat and the last joint action. `state` adds the time left.")
    horizon: Count = option(25, "Steps in an episode.")


class BitGame(Teamwork):
    """Three seats each pick a bit, and the team earns 3 when exactly one picks 1."""

    Options = BitGameOptions
    seats = SEATS
    button = "pick 1"

    def prepare(self) -> None:
        self.action_space, self.horizon = spaces.Discrete(2), self.options.horizon

    @functools.cached_property
    def rules(self) -> Rules:
        return Rules(lane_type(*TEAM_FIELDS, ("bits", np.int8, (SEATS,))), BitParams(self.horizon), reset, step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        low, high = np.array([[0, -1, -1, -1, 0], [SEATS - 1, 1, 1, 1, 1]], np.float32)
        return {
            "bits": Form(spaces.Box(low[:-1], high[:-1]), observe_bits),
            "state": Form(spaces.Box(low, high), observe_state, privileged=True),
        }

    def default_partners(self) -> Pools:
        return dict.fromkeys(SPLITS, ("coin",))

    def action_for_keys(self, keys: Keys, state: Any, seat: int) -> int:
        return int(keys.button or keys.y > 0)

    def view(self) -> View:
        from decisiongym.envs.teamwork.views.bits import BitView

        return BitView(self.horizon)
